"""An agent's chance of winning after each move, and which differences are beyond the noise."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..game.plumbing.structs import Integers

_CHANCE_OF_A_FALSE_LEAD = 0.05  # for all of one move's comparisons together


class Estimates(dict[int, float]):
    """By legal action: the agent's own first, and then the others from the highest figure down."""

    def __init__(self, chances: Mapping[int, float]) -> None:
        """Figures that are given so, and not `measured`, are taken as exact."""
        super().__init__(chances)
        self.deals: int | None = None
        self._margins: dict[tuple[int, int], float] = {}

    @classmethod
    def measured(
        cls, shares: Mapping[int, NDArray[np.float64]], own_move: int, hands: Integers
    ) -> "Estimates":
        """From each action's share of the win in the same deals.

        `hands`, [deals], is equal for deals that differ only in the stock. Their results are
        alike, so the noise is measured between such groups.
        """
        means = {action: float(by_deal.mean()) for action, by_deal in shares.items()}
        others = sorted(means.keys() - {own_move}, key=lambda action: (-means[action], action))
        comparisons = max(1, len(others))
        deviations = NormalDist().inv_cdf(1 - _CHANCE_OF_A_FALSE_LEAD / (2 * comparisons))
        estimates = cls({action: means[action] for action in [own_move, *others]})
        estimates.deals = len(hands)
        estimates._margins = {
            (action, other): deviations * _standard_error(shares[action] - shares[other], hands)
            for action in shares
            for other in shares
        }
        return estimates

    @property
    def own_move(self) -> int:
        return next(iter(self))

    def margin(self, action: int, other: int) -> float:
        """The 95% margin of the difference between two figures."""
        return self._margins.get((action, other), 0.0)

    def is_better(self, action: int, other: int) -> bool:
        """Whether `action` leads `other` by more than the noise."""
        return self[action] - self[other] > self.margin(action, other)

    def best_rival_of(self, action: int) -> int | None:
        """The highest of the moves that are better than `action`, if any is."""
        better = [other for other in self if self.is_better(other, action)]
        return max(better, key=lambda other: self[other], default=None)


def as_estimates(chances: Mapping[Any, Any]) -> Estimates:
    """What any agent's `estimates` returned, in plain numbers."""
    if isinstance(chances, Estimates):
        return chances
    return Estimates({int(action): float(chance) for action, chance in chances.items()})


def _standard_error(leads: NDArray[np.float64], hands: Integers) -> float:
    by_group = np.bincount(hands, leads - leads.mean())
    # One more game, so that a few deals that come out alike do not pass for certainty.
    return float(np.sqrt(by_group @ by_group + 1) / len(leads))
