"""Sums over deals. They are whole numbers, so the order of adding never changes a result."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic import BaseModel

from ...game.engine import WHOLE_WIN
from ...game.plumbing.structs import Integers

GROUPS = 256  # deals are also summed by number modulo this, for resampling in constant memory


class Sums(BaseModel):
    """A set of numbers that can be added field by field."""

    def __add__(self, other: Any) -> Any:
        return self.model_construct(
            **{name: _add(mine, getattr(other, name)) for name, mine in self}
        )


def _add(first: Any, second: Any) -> Any:
    if isinstance(first, list):
        return [a + b for a, b in zip(first, second, strict=True)]
    return first + second


def total(parts: Iterable[Any]) -> Any:
    parts = iter(parts)
    return sum(parts, next(parts))


class Moments(Sums):
    """Of one number for each deal."""

    deals: int
    sum: int
    sum_of_squares: int

    @classmethod
    def of(cls, values: Integers) -> "Moments":
        return cls(deals=len(values), sum=int(values.sum()), sum_of_squares=int(values @ values))

    @property
    def mean(self) -> float:
        return self.sum / self.deals

    @property
    def variance_of_mean(self) -> float:
        spread = self.deals * self.sum_of_squares - self.sum**2
        return spread / (self.deals**2 * (self.deals - 1))


class PlayCounts(Sums):
    """How an agent played: sums over the seats that it filled."""

    seats: int
    game_actions: int  # everybody's
    cards_drawn: int
    wild_choices: int
    wilds_held_back: int


class Tally(Sums):
    """One agent against a table of another. A deal is played once from each seat."""

    wins: Moments  # in parts of WHOLE_WIN, summed over a deal's games
    wins_by_seat: list[int]
    wins_by_group: list[int]
    agent: PlayCounts
    opponent: PlayCounts

    @classmethod
    def of(
        cls, wins: Integers, first_deal: int, agent: PlayCounts, opponent: PlayCounts
    ) -> "Tally":
        """From [deals, seats] of wins."""
        by_deal = wins.sum(axis=1)
        groups = (first_deal + np.arange(len(wins))) % GROUPS
        return cls(
            wins=Moments.of(by_deal),
            wins_by_seat=wins.sum(axis=0).tolist(),
            wins_by_group=np.bincount(groups, by_deal, GROUPS).astype(np.int64).tolist(),
            agent=agent,
            opponent=opponent,
        )

    @property
    def seats(self) -> int:
        return len(self.wins_by_seat)

    @property
    def games(self) -> int:
        return self.wins.deals * self.seats

    @property
    def whole_deal(self) -> int:
        """The wins of a deal that is won from every seat."""
        return WHOLE_WIN * self.seats

    @property
    def deals_by_group(self) -> Integers:
        return (self.wins.deals + GROUPS - 1 - np.arange(GROUPS)) // GROUPS

    def mirrored(self) -> "Tally":
        """The same two-player games, from the opponent's side."""
        deals, won, whole = self.wins.deals, self.wins.sum, self.whole_deal
        squares = deals * whole**2 - 2 * whole * won + self.wins.sum_of_squares
        return Tally(
            wins=Moments(deals=deals, sum=deals * whole - won, sum_of_squares=squares),
            wins_by_seat=[deals * WHOLE_WIN - wins for wins in reversed(self.wins_by_seat)],
            wins_by_group=(self.deals_by_group * whole - self.wins_by_group).tolist(),
            agent=self.opponent,
            opponent=self.agent,
        )
