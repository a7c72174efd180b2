"""Ratings by Bradley and Terry (1952) on the Elo scale, with cluster-robust intervals."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...game.engine import WHOLE_WIN
from .intervals import Interval, critical_value
from .tally import Tally

_ELO_PER_LOG_ODDS = 400 / np.log(10)


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    ci95: Interval


def ranking_key(rating: Rating) -> float:
    """Lowest for the best, and equal for ratings that differ only by the fit's rounding."""
    return -round(rating.elo, 4)


def rate(
    names: list[str], tallies: Mapping[tuple[int, int], Tally], anchor: int | None
) -> list[Rating]:
    """Ratings in the order of `names`, with `anchor` at 0, or else the mean.

    An agent of strength a, among n - 1 opponents of strength b, wins a / (a + (n - 1) b).
    """
    any_tally = next(iter(tallies.values()))
    count = len(names)
    seats = any_tally.seats
    groups = np.flatnonzero(any_tally.deals_by_group)
    games = any_tally.deals_by_group[groups] * seats
    wins = np.array([tally.wins_by_group for tally in tallies.values()])[:, groups] / WHOLE_WIN
    design = np.zeros((len(tallies), count))
    for row, pair in enumerate(tallies):
        design[row, pair] = 1, -1

    # Each agent's one imaginary game at par keeps a perfect score's rating finite. It is spread
    # over its pairings, as one in each would pull a large field together.
    opponents = Counter(agent for pair in set(map(frozenset, tallies)) for agent in pair)
    imaginary = 1 / min(opponents.values())
    all_games = games.sum() + imaginary
    rates = (wins.sum(axis=1) + imaginary / seats) / all_games
    strengths, curvature = _fit(design, rates, np.log(seats - 1))
    zero = np.full(count, 1 / count) if anchor is None else np.eye(count)[anchor]
    to_elo = _ELO_PER_LOG_ODDS * (np.eye(count) - zero)
    elos = to_elo @ strengths
    elos[elos == 0] = 0.0  # and not -0.0

    # How far one more win in each pairing would move each rating. All pairings share their deals,
    # so a group of deals moves all of them at once.
    per_win = to_elo @ np.linalg.solve(curvature, design.T) / all_games
    by_group = per_win @ (wins - np.outer(wins.sum(axis=1), games / games.sum()))
    variances = (by_group**2).sum(axis=1) * len(groups) / (len(groups) - 1)
    # A few deals that happen to come out alike must not pass for certainty.
    one_game = (per_win**2).sum(axis=1) * imaginary
    margins = np.sqrt(critical_value(len(groups)) ** 2 * variances + 1.96**2 * one_game)
    return [
        Rating(name, elo, (elo - margin, elo + margin))
        for name, elo, margin in zip(names, elos.tolist(), margins.tolist(), strict=True)
    ]


def _fit(design: Any, rates: Any, log_opponents: float) -> tuple[Any, Any]:
    """The log strengths of greatest likelihood, with mean 0, and the loss's curvature there."""
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    def loss(strengths: Any) -> tuple[float, Any]:
        log_odds = design @ strengths - log_opponents
        drift = strengths.sum()
        likelihood = rates @ log_expit(log_odds) + (1 - rates) @ log_expit(-log_odds)
        return drift**2 / 2 - likelihood, drift + design.T @ (expit(log_odds) - rates)

    def curvature(strengths: Any) -> Any:
        chances = expit(design @ strengths - log_opponents)
        return 1 + (design.T * chances * (1 - chances)) @ design

    start = np.zeros(design.shape[1])
    fit = minimize(loss, start, method="trust-exact", jac=True, hess=curvature, tol=1e-10)
    return fit.x, curvature(fit.x)
