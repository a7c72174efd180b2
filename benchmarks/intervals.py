"""Checks the error bars by simulation, and measures what shared deals save."""

import sys

import numpy as np

from crazy_eights.agents import Hard
from crazy_eights.arena import Result, evaluate, tournament
from crazy_eights.arena.statistics.ratings import Rating
from crazy_eights.game import View

from timing import print_table

REPEATS = int(sys.argv[1]) if sys.argv[1:] else 1000
TRUE_GAMES, TRUE_SEED = 4_000_000, 10**9


class OtherHard:
    """Exactly as strong as Hard, with other random numbers."""

    def reset(self, seed: int) -> None:
        self._hard = Hard(seed + 1)

    def act(self, view: View) -> int:
        return self._hard.act(view) if len(view.legal_actions) > 1 else view.legal_actions[0]


def share_covering(intervals: list[tuple[float, float]], truth: float) -> str:
    return f"{np.mean([low <= truth <= high for low, high in intervals]):.1%}"


def win_rate_coverage(rules: str, sizes: tuple[int, ...]) -> list[str]:
    def result(games: int, seed: int) -> Result:
        return evaluate("hard", "medium", rules, games, seed, workers=1).results[0]

    truth = result(TRUE_GAMES, TRUE_SEED).win_rate
    return [share_covering([result(n, seed).ci95 for seed in range(REPEATS)], truth) for n in sizes]


def rating_coverage(agents: list[str], rules: str, sizes: tuple[int, ...]) -> list[str]:
    def hard(games: int, seed: int) -> Rating:
        ratings = tournament(agents, rules, games, seed, workers=1).ratings
        return next(rating for rating in ratings if rating.agent == "hard")

    truth = hard(TRUE_GAMES // len(agents), TRUE_SEED).elo
    return [share_covering([hard(n, seed).ci95 for seed in range(REPEATS)], truth) for n in sizes]


def false_differences(games: int) -> str:
    verdicts = [
        evaluate("hard", "medium", "classic", games, seed, compare=OtherHard(), workers=1)
        .comparisons[0]
        .verdict
        for seed in range(REPEATS)
    ]
    return f"{np.mean([verdict != 'cannot tell yet' for verdict in verdicts]):.1%}"


def savings(agent: str, baseline: str, opponent: str, rules: str) -> tuple[str, ...]:
    evaluation = evaluate(agent, opponent, rules, 100_000, compare=baseline)
    result, paired = evaluation.results[0], evaluation.comparisons[0]
    unpaired_margin = 1.96 * (result.win_rate * (1 - result.win_rate) / result.games) ** 0.5
    by_seats = (unpaired_margin / result.margin) ** 2
    return rules, agent, baseline, opponent, f"{by_seats:.2f}×", f"{paired.pairing_gain:.2f}×"


if __name__ == "__main__":
    presets, sizes = ("classic", "olsen"), (4, 10, 100, 2000)
    fields = (["easy", "hard"], ["easy", "medium", "hard"])
    print_table(
        (f"intervals that cover, of {REPEATS:,}", "rules", *(f"{n:,} games" for n in sizes)),
        [
            *(("hard's win rate", rules, *win_rate_coverage(rules, sizes)) for rules in presets),
            *(
                (f"hard's Elo among {len(agents)}", rules, *rating_coverage(agents, rules, sizes))
                for agents in fields
                for rules in presets
            ),
        ],
    )
    print(f"\nDifferences found between equals, at 100 games: {false_differences(100)}")
    print_table(
        ("rules", "agent", "baseline", "opponent", "games from one seat", "games unpaired"),
        (
            savings(agent, baseline, "hard", rules)
            for rules in presets
            for agent, baseline in (("hard", "medium"), ("champion", "hard"))
        ),
    )
