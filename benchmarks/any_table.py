"""The champion against Expert on the newer presets, and on rule sets kept out of its training."""

from typing import Annotated

import typer

from crazy_eights.arena import evaluate
from crazy_eights.game import Rules
from crazy_eights.train import random_rules

from timing import print_table

SEED = 1000


def row(label: str, rules: Rules, games: int) -> tuple[object, ...]:
    result = evaluate("champion", "expert", rules, games, SEED).results[0]
    par, (low, high) = 1 / rules.players, result.ci95
    verdict = "above" if low > par else "below" if high < par else "cannot tell"
    rate = f"{100 * result.win_rate:.1f} ({100 * low:.1f}–{100 * high:.1f})"
    return label, rules.players, f"{result.games:,}", f"{100 * par:.1f}", rate, verdict


def main(games: Annotated[int, typer.Option()] = 10_000) -> None:
    tables = [
        (f"`{name}`", Rules(name, players=players))
        for name in ("mau-mau", "tschau-sepp", "pesten")
        for players in (2, 4)
    ]
    tables += [(f"held out {seed}", random_rules(seed, held_out=True)) for seed in range(20)]
    headers = ("rules", "players", "games", "par", "win %", "against par")
    print_table(headers, (row(label, rules, games) for label, rules in tables))


if __name__ == "__main__":
    typer.run(main)
