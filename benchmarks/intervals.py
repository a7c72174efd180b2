"""Checks the error bars by simulation, and measures what shared deals save."""

import numpy as np

from crazy_eights.agents import Hard
from crazy_eights.arena import evaluate
from crazy_eights.game import View

from timing import print_table

EVALUATIONS = 1000


class OtherHard:
    """Exactly as strong as Hard, with other random numbers."""

    def reset(self, seed: int) -> None:
        self._hard = Hard(seed + 1)

    def act(self, view: View) -> int:
        return self._hard.act(view) if len(view.legal_actions) > 1 else view.legal_actions[0]


def coverage(rules: str, games: int) -> str:
    truth = evaluate("hard", "medium", rules, 4_000_000, seed=10**9).results[0].win_rate
    results = (evaluate("hard", "medium", rules, games, seed) for seed in range(EVALUATIONS))
    intervals = [evaluation.results[0].ci95 for evaluation in results]
    return f"{np.mean([low <= truth <= high for low, high in intervals]):.1%}"


def false_differences(games: int) -> str:
    verdicts = [
        evaluate("hard", "medium", "classic", games, seed, compare=OtherHard(), workers=1)
        .comparisons[0]
        .verdict
        for seed in range(EVALUATIONS)
    ]
    return f"{np.mean([verdict != 'cannot tell yet' for verdict in verdicts]):.1%}"


def savings(agent: str, baseline: str, opponent: str, rules: str) -> tuple[str, ...]:
    evaluation = evaluate(agent, opponent, rules, 100_000, compare=baseline)
    result, paired = evaluation.results[0], evaluation.comparisons[0]
    unpaired_margin = 1.96 * (result.win_rate * (1 - result.win_rate) / result.games) ** 0.5
    by_seats = (unpaired_margin / result.margin) ** 2
    return rules, agent, baseline, opponent, f"{by_seats:.2f}×", f"{paired.pairing_gain:.2f}×"


if __name__ == "__main__":
    presets = ("classic", "olsen")
    print_table(
        ("rules", "games", f"intervals that cover, of {EVALUATIONS:,}"),
        ((rules, games, coverage(rules, games)) for rules in presets for games in (100, 2000)),
    )
    print(f"\nDifferences found between equals, at 100 games: {false_differences(100)}")
    print_table(
        ("rules", "agent", "baseline", "opponent", "every seat saves", "pairing saves"),
        (
            savings(agent, baseline, "hard", rules)
            for rules in presets
            for agent, baseline in (("hard", "medium"), ("champion", "hard"))
        ),
    )
