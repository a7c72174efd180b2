"""The histories of a runner's games, in one array, so that a long game costs only its own room."""

import numpy as np

from ..game.events import Events, copy_runs
from ..game.plumbing.structs import Integers

START, LENGTH, ROOM = range(3)  # the rows of `spans`
# Few games outgrow the larger room, which saves a tenth of a step at 1,024 games. It is no power
# of two, or all games' events would compete for the same places in the CPU's cache.
_SMALLEST_ROOM, _AMPLE_ROOM, _AMPLE_EVENTS = 144, 656, 2**22


class EventLog:
    """Compiled code appends to a game's span until it is full, and then asks for `widen`."""

    def __init__(self, games: int) -> None:
        self.events: Events = np.zeros(0, np.uint32)
        self.spans = np.zeros((3, games), np.int64)
        self._used = 0
        self._least_room = min(_AMPLE_ROOM, max(_SMALLEST_ROOM, _AMPLE_EVENTS // games))

    def widen(self, rows: Integers) -> None:
        """Move these games to wider spans. Once the array is used up, all move to a new one."""
        source, rooms = self.events, self._rooms_for(rows)
        if self._used + rooms.sum() > len(source):
            rows = np.arange(self.spans.shape[1])
            rooms = self._rooms_for(rows)
            self.events, self._used = np.empty(rooms.sum() * 3 // 2, np.uint32), 0
        starts = self._used + rooms.cumsum() - rooms
        copy_runs(self.events, starts, source, self.spans[START, rows], self.spans[LENGTH, rows])
        self.spans[START, rows], self.spans[ROOM, rows] = starts, rooms
        self._used += int(rooms.sum())

    def _rooms_for(self, rows: Integers) -> Integers:
        return np.maximum(self._least_room, 2 * self.spans[LENGTH, rows])

    def of_game(self, row: int) -> bytes:
        start, length, _ = self.spans[:, row]
        return self.events[start : start + length].tobytes()
