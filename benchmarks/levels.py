"""The levels' win rates, beside those of a separate implementation of the same rules."""

import numpy as np

from crazy_eights.agents import Easy
from crazy_eights.agents.players import Player
from crazy_eights.arena import evaluate
from crazy_eights.arena.games import play_games
from crazy_eights.game import Rules
from crazy_eights.game.game import rewards
from crazy_eights.game.plumbing.streams import child_seeds, seat_seeds

from timing import print_table

REFERENCE = {
    "classic": {"medium": [57.1], "hard": [62.8, 55.9], "expert": [70.1, 62.0, 59.0]},
    "olsen": {"medium": [28.7], "hard": [31.1, 27.2], "expert": [33.1, 28.9, 26.7]},
}
EXPERT_GAMES = {"classic": 30_000, "olsen": 90_000}


def cells(rules: str, level: str) -> list[tuple[object, ...]]:
    reference = REFERENCE[rules][level]
    games = EXPERT_GAMES[rules] if level == "expert" else 1_000_000
    results = evaluate(level, ["easy", "medium", "hard"][: len(reference)], rules, games).results
    return [
        (
            rules,
            level,
            r.opponent,
            f"{games:,}",
            f"{100 * r.win_rate:.1f} ±{100 * r.margin:.1f}",
            theirs,
        )
        for r, theirs in zip(results, reference, strict=True)
    ]


def all_easy(rules: Rules, games: int = 200_000) -> str:
    seeds, seating = child_seeds(0, np.arange(games)), np.zeros((games, rules.players), np.int64)
    states = play_games(
        rules, [Player("easy", Easy())], seating, seeds, seat_seeds(seeds, rules.players)
    )
    first_seat = (
        rewards(states, rules.players)[:, 0].mean() * (rules.players - 1) + 1
    ) / rules.players
    length = states["habits"]["actions"].sum() / games
    return f"{rules.name}, {games:,} Easy games: {length:.1f} actions, seat 0 {first_seat:.1%}"


if __name__ == "__main__":
    print_table(
        ("rules", "agent", "opponent", "games", "win %", "reference"),
        (
            cell
            for rules, levels in REFERENCE.items()
            for level in levels
            for cell in cells(rules, level)
        ),
    )
    print("", *(all_easy(Rules.load(preset)) for preset in REFERENCE), sep="\n")
