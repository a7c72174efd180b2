"""The statistics that compare a sweep's settings. The seed is the unit."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...arena.statistics.intervals import critical_value

_LEVEL = 0.05


class Score(NamedTuple):
    """Of one run: a win rate."""

    value: float
    standard_error: float  # from the luck of its games


def summarise(scores: Sequence[Score]) -> dict[str, Any]:
    """The mean over seeds, their standard deviation, and Student's 95% interval for the mean."""
    values = [score.value for score in scores]
    mean = statistics.mean(values) if values else None
    if mean is None or len(values) < 2:
        return {"mean": mean, "standard_deviation": None, "ci95": None}
    half = critical_value(len(values)) * _spread(scores) / math.sqrt(len(values))
    interval = [max(0.0, mean - half), min(1.0, mean + half)]
    return {"mean": mean, "standard_deviation": statistics.stdev(values), "ci95": interval}


def _spread(scores: Sequence[Score]) -> float:
    """A few seeds may happen to agree more closely than the luck of their games allows."""
    of_games = math.sqrt(statistics.mean(score.standard_error**2 for score in scores))
    return max(of_games, statistics.stdev(score.value for score in scores))


def verdicts(settings: Sequence[Sequence[Score]]) -> list[str | None]:
    """Whether each setting can be told from the first, the best, by Welch's test.

    The best was picked by its score, so the 5% is shared among all pairs of settings. Settings with
    one seed are not compared.
    """
    from scipy.stats import ttest_ind_from_stats

    best = settings[0]
    can_compare = len(best) > 1 and sum(len(scores) > 1 for scores in settings) > 1

    def verdict(scores: Sequence[Score]) -> str | None:
        if not scores:
            return "diverged"
        if not can_compare or len(scores) < 2:
            return None
        if scores is best:
            return "best"
        first, second = (
            (statistics.mean(score.value for score in each), _spread(each), len(each))
            for each in (best, scores)
        )
        _, chance = ttest_ind_from_stats(*first, *second, equal_var=False)
        return "worse" if chance < _LEVEL / math.comb(len(settings), 2) else "cannot tell"

    return list(map(verdict, settings))
