"""The histories of a runner's games, in one array that is only ever appended to.

So `Views` can point into it instead of copying from it. Each game has a span, and the next game
at its table begins where it ended. When one span is full, all move to a new array.
"""

import numpy as np

from ...game.events import Events, Histories, copy_runs
from ...game.plumbing.buffer_pool import BufferPool
from ...game.plumbing.parallel import parallel_for

START, LENGTH, END = range(3)  # the rows of `spans`
# More room means fewer moves. It is no power of two, or all games' newest events would compete
# for the same places in the CPU's cache.
_LEAST_ROOM = 144
_AMPLE_ROOM = 656
_FILLS_WITH_LEAST_ROOM = 12  # a match's runner ends before, and so touches little new memory
_AMPLE_EVENTS = 2**22
_ROOM_FOR_A_FEW_MOVES = 48


class EventLog:
    """Compiled code appends to a game's span until it is full, and then asks for `make_room`."""

    def __init__(self, games: int, threads: int = 1) -> None:
        self._threads, self._memory = threads, BufferPool()
        self.events: Events = np.zeros(0, np.uint32)
        self.spans = np.zeros((3, games), np.int64)
        self._fills = 0

    @property
    def histories(self) -> Histories:
        return Histories(self.events, self.spans[START], self.spans[LENGTH])

    def make_room(self) -> None:
        self._fills += 1
        ample = min(_AMPLE_ROOM, max(_LEAST_ROOM, _AMPLE_EVENTS // self.spans.shape[1]))
        self.fill(self.histories, ample if self._fills > _FILLS_WITH_LEAST_ROOM else _LEAST_ROOM)

    def fill(self, histories: Histories, room: int = _ROOM_FOR_A_FEW_MOVES) -> None:
        """Hold copies of these, with at least `room` after each."""
        source, old_starts, lengths = histories
        sizes = lengths + np.maximum(room, lengths // 2)
        ends = sizes.cumsum()
        # New memory is cleared by the system page by page, which no second thread makes faster.
        self.events = self._memory.empty("events", (int(sizes.sum()),), self.events.dtype)
        runs = self.events, ends - sizes, source, old_starts, lengths
        parallel_for(copy_runs, len(lengths), self._threads, *runs)
        self.spans = np.stack([ends - sizes, lengths, ends])
