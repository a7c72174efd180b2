"""Bradley-Terry ratings on the Elo scale, with intervals from resampling the deals."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from ..game.engine import WHOLE_WIN
from .statistics import Interval
from .tally import Tally

_ELO_PER_LOG_ODDS = 400 / np.log(10)
_RESAMPLES = 999


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    ci95: Interval


def rate(
    names: list[str], tallies: Mapping[tuple[int, int], Tally], anchor: int | None
) -> list[Rating]:
    """Ratings in the order of `names`, with `anchor` at 0, or else the mean.

    An agent of strength a, among n - 1 opponents of strength b, wins a / (a + (n - 1) b).
    """
    from scipy.stats import bootstrap  # takes a second to import

    any_tally = next(iter(tallies.values()))
    seats = any_tally.seats
    games = any_tally.deals_by_group * seats
    wins = np.array([tally.wins_by_group for tally in tallies.values()]) / WHOLE_WIN
    design = np.zeros((len(tallies), len(names)))
    for row, pair in enumerate(tallies):
        design[row, pair] = 1, -1

    def elo(groups: Any) -> Any:
        # One imaginary game at par keeps a perfect score's rating finite.
        rates = (wins[:, groups].sum(axis=1) + 1 / seats) / (games[groups].sum() + 1)
        strengths = _fit(design, rates, np.log(seats - 1))
        return _ELO_PER_LOG_ODDS * (strengths - (0 if anchor is None else strengths[anchor]))

    # All pairings share their deals, so a group of deals is resampled for all of them at once.
    groups = np.flatnonzero(games)
    rng = np.random.default_rng(0)
    lows, highs = bootstrap(
        (groups,), elo, vectorized=False, n_resamples=_RESAMPLES, method="percentile", rng=rng
    ).confidence_interval
    return [
        Rating(name, float(value), (float(low), float(high)))
        for name, value, low, high in zip(names, elo(groups), lows, highs, strict=True)
    ]


def _fit(design: Any, rates: Any, log_opponents: float) -> Any:
    """The log strengths of greatest likelihood, with mean 0."""
    from scipy.optimize import minimize

    def loss(strengths: Any) -> tuple[float, Any]:
        log_odds = design @ strengths - log_opponents
        likelihood = rates @ log_expit(log_odds) + (1 - rates) @ log_expit(-log_odds)
        return -likelihood, design.T @ (expit(log_odds) - rates)

    strengths = minimize(loss, np.zeros(design.shape[1]), jac=True, options={"gtol": 1e-7}).x
    return strengths - strengths.mean()
