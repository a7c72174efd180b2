"""Win rates and paired differences, with 95% intervals. The deal is the unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...game.engine import WHOLE_WIN
from .tally import Moments, Tally

Interval = tuple[float, float]


def critical_value(deals: int) -> float:
    from scipy.special import stdtrit  # slow to import, and of no use in a worker

    return float(stdtrit(deals - 1, 0.975))


@dataclass(frozen=True)
class Result:
    """An agent's games against one opponent. A shared win counts as its share."""

    opponent: str
    games: int
    deals: int
    win_rate: float
    ci95: Interval
    win_rate_by_seat: tuple[float, ...]

    @classmethod
    def of(cls, opponent: str, tally: Tally) -> "Result":
        deals = tally.wins.deals
        rate = tally.wins.mean / tally.whole_deal
        variance = tally.wins.variance_of_mean / tally.whole_deal**2
        by_seat = tuple(wins / (deals * WHOLE_WIN) for wins in tally.wins_by_seat)
        return cls(opponent, tally.games, deals, rate, _wilson(rate, variance, deals), by_seat)

    @property
    def margin(self) -> float:
        return max(self.win_rate - self.ci95[0], self.ci95[1] - self.win_rate)


def _wilson(rate: float, variance: float, deals: int) -> Interval:
    """Wilson's interval for as many independent games as would give this variance.

    SciPy's takes whole counts only. Where all deals came out alike, a deal counts as one game.
    """
    games = rate * (1 - rate) / variance if variance else deals
    pull = critical_value(deals) ** 2 / games
    centre = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(rate, centre - half)), min(1.0, max(rate, centre + half))


def standard_error_of_mean(tallies: Sequence[Tally]) -> float | None:
    """Of the mean of several win rates, if they are from the same deals, which ties them."""
    first = tallies[0]
    if any(tally.wins.deals != first.wins.deals for tally in tallies):
        return None
    has_deals = first.deals_by_group > 0
    deals = first.deals_by_group[has_deals]
    wins = np.mean([tally.wins_by_group for tally in tallies], axis=0)[has_deals] / first.whole_deal
    residuals = wins - deals * wins.sum() / deals.sum()
    variance = (residuals**2).sum() / deals.sum() ** 2 * len(deals) / (len(deals) - 1)
    # A few deals that happen to come out alike must not pass for certainty.
    return math.sqrt(variance + 1 / first.games**2)


@dataclass(frozen=True)
class Comparison:
    """An agent's win rate minus a baseline's, on the same deals against the same opponent."""

    opponent: str
    games: int  # for each of the two
    baseline_win_rate: float
    difference: float
    ci95: Interval
    verdict: Literal["better", "worse", "cannot tell yet"]
    pairing_gain: float | None  # how many times as many games separate deals would need

    @classmethod
    def of(cls, opponent: str, agent: Tally, baseline: Tally, lead: Moments) -> "Comparison":
        whole = agent.whole_deal
        difference = lead.mean / whole
        # A few deals that happen to come out alike must not pass for certainty.
        variance = lead.variance_of_mean / whole**2 + 1 / (agent.seats * lead.deals) ** 2
        half = critical_value(lead.deals) * math.sqrt(variance)
        low = max(-1.0, difference - half)
        high = min(1.0, difference + half)
        verdict = "better" if low > 0 else "worse" if high < 0 else "cannot tell yet"
        unpaired = agent.wins.variance_of_mean + baseline.wins.variance_of_mean
        gain = unpaired / lead.variance_of_mean if lead.variance_of_mean else None
        rate = baseline.wins.mean / whole
        return cls(opponent, agent.games, rate, difference, (low, high), verdict, gain)

    @property
    def margin(self) -> float:
        return (self.ci95[1] - self.ci95[0]) / 2
