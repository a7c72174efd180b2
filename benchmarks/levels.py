"""The levels' win rates on every preset."""

from crazy_eights.arena import evaluate
from crazy_eights.game.rules import PRESETS

from timing import print_table

LEVELS = ["easy", "medium", "hard", "expert"]
GAMES = {"medium": 1_000_000, "hard": 1_000_000, "expert": 20_000}


def cells(rules: str) -> list[str]:
    return [
        f"{100 * result.win_rate:.1f} ±{100 * result.margin:.1f}"
        for level, games in GAMES.items()
        for result in evaluate(level, LEVELS[: LEVELS.index(level)], rules, games).results
    ]


if __name__ == "__main__":
    pairs = [f"{level} against {b}" for level in GAMES for b in LEVELS[: LEVELS.index(level)]]
    print_table(("rules", *pairs), ((f"`{rules}`", *cells(rules)) for rules in PRESETS))
