"""An agent's memory for each seat of each game, when many games are played side by side."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..game import Views
from ..game.game import check_action
from ..game.plumbing.structs import Flags, Integers
from ..game.views import GAME, PLACE, SEAT_SEED, Origin
from .faults import AGENT_FAULTS, FaultInRow
from .protocols import reset_agent


class SeatMemory:
    """An array with an item for each place at a runner's tables. It goes when the runner does."""

    def __init__(self, dtype: Any) -> None:
        self._dtype = dtype
        self._by_origin: WeakKeyDictionary[Origin, tuple[Any, Integers]] = WeakKeyDictionary()

    def recall(self, views: Views) -> tuple[Any, Integers, Flags]:
        """The array, each view's place in it, and whether that place has a new game."""
        if (memory := self._by_origin.get(views._origin)) is None:
            size = views._origin.places
            memory = self._by_origin[views._origin] = np.zeros(size, self._dtype), np.full(size, -1)
        (items, latest_games), places, games = memory, views._labels[PLACE], views._labels[GAME]
        is_new = latest_games[places] != games
        latest_games[places] = games
        return items, places, is_new

    def __getstate__(self) -> tuple[Any, ...]:
        return self._dtype, list(self._by_origin.items())

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._dtype, self._by_origin = state[0], WeakKeyDictionary(state[1])


def seat_seeds_of(views: Views) -> Integers:
    """What `reset(seed)` gets for each view's seat and game."""
    return views._labels[SEAT_SEED]


class CopyForEachSeat:
    """Gives `act_batch` to an agent with `act`, so that no copy remembers two hands or games."""

    def __init__(self, make_copy: Callable[[], Any]) -> None:
        self._make_copy = make_copy
        self._copies = SeatMemory(object)

    def seat(self, views: Views) -> list[Any]:
        """The copy for each view. It is made once, and reset for each new game."""
        copies, places, is_new = self._copies.recall(views)
        for row in is_new.nonzero()[0].tolist():
            try:
                if type(copies[places[row]]) is int:  # still as np.zeros left it
                    copies[places[row]] = self._make_copy()
                reset_agent(copies[places[row]], int(seat_seeds_of(views)[row]))
            except AGENT_FAULTS as error:
                raise FaultInRow(row) from error
        return copies[places].tolist()

    def act_batch(self, views: Views) -> Integers:
        actions: list[int] = []
        try:
            for agent, view in zip(self.seat(views), views, strict=True):
                actions.append(check_action(agent.act(view)))
        except FaultInRow:
            raise
        except AGENT_FAULTS as error:
            raise FaultInRow(len(actions)) from error
        return np.array(actions, np.int64)
