"""An agent's memory for each seat of each game, when many games are played side by side."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..game import Views
from ..game.plumbing.structs import Integers
from ..game.views import SEAT_SEED, RunnerContext


class SeatMemory:
    """An array with an item for each place at a runner's tables. It goes when the runner does."""

    def __init__(self, dtype: Any) -> None:
        self._dtype = dtype
        self._by_runner: WeakKeyDictionary[RunnerContext, Any] = WeakKeyDictionary()

    def items_for(self, views: Views) -> Any:
        """Zeros at first. A view's item is at its SEAT_INDEX, which the next game there has too."""
        if (items := self._by_runner.get(views._context)) is None:
            items = self._by_runner[views._context] = np.zeros(views._context.seats, self._dtype)
        return items

    def __getstate__(self) -> tuple[Any, ...]:
        return self._dtype, list(self._by_runner.items())

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._dtype = state[0]
        self._by_runner = WeakKeyDictionary(state[1])


def seat_seeds_of(views: Views) -> Integers:
    """What `reset(seed)` gets for each view's seat and game."""
    return views._metadata[SEAT_SEED]
