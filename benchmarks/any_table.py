"""The champion against Expert on the newer presets, and on newly drawn rule sets."""

import typer

from crazy_eights.arena import evaluate
from crazy_eights.game import Rules
from crazy_eights.train import random_rules

from timing import print_table

SEED = 3000
_FEWER_FOR_DRAWN = 4  # only their side of par is wanted, and most are far from it
PRESETS = {
    f"`{name}` for {players}": Rules(name, players=players)
    for name in ("mau-mau", "tschau-sepp", "pesten")
    for players in (2, 4)
}
TABLES = PRESETS | {f"drawn from seed {seed}": random_rules(seed) for seed in range(1000, 1040)}


def percent(value: float, interval: tuple[float, float]) -> str:
    return f"{100 * value:.1f} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def against_par(label: str, games: int) -> tuple[object, ...]:
    """Where the interval includes par, a second look takes eight times as many other deals."""
    rules, par = TABLES[label], 1 / TABLES[label].players
    games = games if label in PRESETS else games // _FEWER_FOR_DRAWN
    result = evaluate("champion", "expert", rules, games, SEED).results[0]
    if result.ci95[0] <= par <= result.ci95[1]:
        result = evaluate("champion", "expert", rules, 8 * games, SEED + 1).results[0]
    verdict = (
        "above" if result.ci95[0] > par else "below" if result.ci95[1] < par else "cannot tell"
    )
    rate = percent(result.win_rate, result.ci95)
    return label, rules.players, f"{result.games:,}", f"{100 * par:.1f}", rate, verdict


def main(games: int = 10_000) -> None:
    headers = ("rules", "players", "games", "par", "win %", "against par")
    print_table(headers, (against_par(label, games) for label in TABLES))


if __name__ == "__main__":
    typer.run(main)
