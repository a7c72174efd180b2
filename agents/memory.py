"""An agent's memory for each seat of each game, when many games are played side by side."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..game import Views
from ..game.game import check_action
from ..game.plumbing.structs import Integers
from ..game.views import GAME, PLACE, SEAT, SEAT_SEED, Origin
from .faults import AGENT_FAULTS, FaultInRow, fault_of
from .protocols import reset_agent


class SeatMemory:
    """An array with an item for each place at a runner's tables. It goes when the runner does."""

    def __init__(self, dtype: Any) -> None:
        self._dtype = dtype
        self._by_origin: WeakKeyDictionary[Origin, Any] = WeakKeyDictionary()

    def items_for(self, views: Views) -> Any:
        """Zeros at first. A view's item is at its PLACE, which the next game there has too."""
        if (items := self._by_origin.get(views._origin)) is None:
            items = self._by_origin[views._origin] = np.zeros(views._origin.places, self._dtype)
        return items

    def __getstate__(self) -> tuple[Any, ...]:
        return self._dtype, list(self._by_origin.items())

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._dtype, self._by_origin = state[0], WeakKeyDictionary(state[1])


def seat_seeds_of(views: Views) -> Integers:
    """What `reset(seed)` gets for each view's seat and game."""
    return views._labels[SEAT_SEED]


class _CopiesAtTable:
    def __init__(self) -> None:
        self.game, self.made, self.by_seat = -1, [], {}


class CopyForEachSeat:
    """Gives `act_batch` to an agent with `act`, so that no copy remembers two hands or games."""

    def __init__(self, make_copy: Callable[[], Any]) -> None:
        self._make_copy = make_copy
        self._tables = SeatMemory(object)

    def seat(self, views: Views) -> list[Any]:
        """The copy for each view. It is made once, and reset for each new game."""
        tables, seated = self._tables.items_for(views), []
        for labels in views._labels.T.tolist():
            seat, first_place = labels[SEAT], labels[PLACE] - labels[SEAT]
            table = tables[first_place] = tables[first_place] or _CopiesAtTable()
            if table.game != labels[GAME]:
                table.game, table.by_seat = labels[GAME], {}
            if seat not in table.by_seat:
                try:
                    if len(table.made) == len(table.by_seat):
                        table.made.append(self._make_copy())
                    table.by_seat[seat] = table.made[len(table.by_seat)]
                    reset_agent(table.by_seat[seat], labels[SEAT_SEED])
                except AGENT_FAULTS as error:
                    raise FaultInRow(fault_of(error), len(seated)) from error
            seated.append(table.by_seat[seat])
        return seated

    def act_batch(self, views: Views) -> Integers:
        actions: list[int] = []
        try:
            for agent, view in zip(self.seat(views), views, strict=True):
                actions.append(check_action(agent.act(view)))
        except FaultInRow:
            raise
        except AGENT_FAULTS as error:
            raise FaultInRow(fault_of(error), len(actions)) from error
        return np.array(actions, np.int64)
