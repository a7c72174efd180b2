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


def difference(scores: Sequence[Score], best: Sequence[Score], settings: int) -> dict[str, Any]:
    """A setting's mean minus the best one's, with Welch's 95% interval.

    The best was picked by its score, so the 5% is shared among all pairs of `settings`.
    """
    from scipy.stats import t

    if len(scores) < 2 or len(best) < 2 or scores is best:
        return {"difference": None, "difference_ci95": None}
    lead = summarise(scores)["mean"] - summarise(best)["mean"]
    own, other = (_spread(each) ** 2 / len(each) for each in (scores, best))
    shares = own**2 / (len(scores) - 1) + other**2 / (len(best) - 1)
    freedom = (own + other) ** 2 / shares if shares else 1
    half = float(t.isf(_LEVEL / math.comb(settings, 2) / 2, freedom)) * math.sqrt(own + other)
    return {"difference": lead, "difference_ci95": [lead - half, lead + half]}


def verdicts(settings: Sequence[Sequence[Score]]) -> list[str | None]:
    """Whether each setting can be told from the first, the best. That takes two seeds of both."""
    best = settings[0]
    intervals = [difference(each, best, len(settings))["difference_ci95"] for each in settings]

    def verdict(scores: Sequence[Score], interval: list[float] | None) -> str | None:
        if not scores:
            return "diverged"
        if not interval:
            return "best" if scores is best and any(intervals) else None
        return "cannot tell" if interval[0] <= 0 <= interval[1] else "worse"

    return list(map(verdict, settings, intervals))
