"""The public history. An event is an action as everybody saw it, packed into 32 bits."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from .engine import mover_of
from .plumbing.bits import widened
from .plumbing.compiled import entry, inlined
from .plumbing.structs import Integers
from .state import PublicState

Events: TypeAlias = NDArray[np.uint32]

# Each part's first bit and width. All but DRAWN and RESHUFFLED are as before the action.
SEAT, ACTION, SUIT_PLUS_ONE, PENALTY_PAIRS = (0, 3), (3, 6), (9, 3), (12, 6)
HAND_SIZE, AFTER_DRAW, DRAWN, RESHUFFLED = (18, 6), (24, 1), (25, 6), (31, 1)


class Move(NamedTuple):
    """An action as everybody saw it."""

    seat: int
    action: int
    suit: int | None  # active before the action
    cards_drawn: int
    penalty: int  # owed before the action
    reshuffled: bool


class Histories(NamedTuple):
    """Several games' events, each a run within one array."""

    events: Events
    starts: Integers  # [games]
    lengths: Integers  # [games]

    @classmethod
    def of(cls, buffers: Sequence[Any]) -> "Histories":
        lengths = np.array([memoryview(buffer).nbytes // 4 for buffer in buffers], np.int64)
        events = np.frombuffer(bytearray().join(buffers), np.uint32)
        return cls(events, lengths.cumsum() - lengths, lengths)

    def take(self, rows: Integers) -> "Histories":
        return Histories(self.events, self.starts.take(rows), self.lengths.take(rows))

    def packed(self) -> "Histories":
        """A copy that holds no other events."""
        starts = self.lengths.cumsum() - self.lengths
        events = np.empty(self.lengths.sum(), np.uint32)
        copy_runs(0, len(starts), events, starts, *self)
        return Histories(events, starts, self.lengths)

    def as_bytes(self, row: int) -> bytes:
        return self.events[self.starts[row] :][: self.lengths[row]].tobytes()


@inlined
def part_of(event: Any, part: tuple[int, int]) -> Any:
    first_bit, width = part
    return (np.int64(event) >> first_bit) & ((1 << width) - 1)


@inlined
def event_for(public: PublicState, action: int) -> Any:
    """The event of an action that is about to be made, but for what a draw brings."""
    return (
        public.mover << SEAT[0]
        | action << ACTION[0]
        | (public.suit + 1) << SUIT_PLUS_ONE[0]
        | (public.penalty >> 1) << PENALTY_PAIRS[0]
        | widened(public.hand_sizes[mover_of(public)]) << HAND_SIZE[0]
        | widened(public.draws_this_turn > 0) << AFTER_DRAW[0]
    )


@lru_cache(maxsize=2**16)
def as_move(event: int) -> Move:
    seat, action, suit, drawn, pairs, reshuffled = (
        (event >> start) & ((1 << width) - 1)
        for start, width in (SEAT, ACTION, SUIT_PLUS_ONE, DRAWN, PENALTY_PAIRS, RESHUFFLED)
    )
    return Move(seat, action, suit - 1 if suit else None, drawn, 2 * pairs, bool(reshuffled))


class History(Sequence[Move]):
    """A game's moves, as a tuple would hold them. Each is decoded only when it is read."""

    def __init__(self, events: bytes) -> None:
        self._bytes = events
        self._events = memoryview(events).cast("I")

    def __len__(self) -> int:
        return len(self._events)

    @overload
    def __getitem__(self, which: int) -> Move: ...
    @overload
    def __getitem__(self, which: slice) -> tuple[Move, ...]: ...
    def __getitem__(self, which: int | slice) -> Move | tuple[Move, ...]:
        if isinstance(which, slice):
            return tuple(map(as_move, self._events[which]))
        return as_move(self._events[which])

    def __iter__(self) -> Iterator[Move]:
        return map(as_move, self._events)

    def __reversed__(self) -> Iterator[Move]:
        return map(as_move, self._events[::-1])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, History | tuple):
            return NotImplemented
        return len(self) == len(other) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __add__(self, later: Sequence[Any]) -> tuple[Any, ...]:
        return (*self, *later)

    def __radd__(self, earlier: Sequence[Any]) -> tuple[Any, ...]:
        return (*earlier, *self)

    def __repr__(self) -> str:
        return repr(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (self._bytes,)


HISTORY_VALUES = 64  # every number in `Views.history` is below this


@entry
def write_history(
    out: NDArray[np.int32],
    events: Events,
    starts: Integers,
    lengths: Integers,
    observers: Integers,
    players: int,
) -> None:
    """Fill the end of each row of `out` with the fields of Move, none of them 0 for "padding"."""
    for row in range(len(out)):
        end = starts[row] + lengths[row]
        for back in range(1, min(lengths[row], out.shape[1]) + 1):
            event = events[end - back]
            fields = out[row, out.shape[1] - back]
            seat = part_of(event, SEAT) - observers[row]
            fields[0] = 1 + seat + players * (seat < 0)
            fields[1] = 1 + part_of(event, ACTION)
            fields[2] = part_of(event, SUIT_PLUS_ONE)
            fields[3] = part_of(event, DRAWN)
            fields[4] = min(2 * part_of(event, PENALTY_PAIRS), HISTORY_VALUES - 1)
            fields[5] = part_of(event, RESHUFFLED)


@entry
def copy_runs(
    first: int,
    end: int,
    target: Events,
    target_starts: Integers,
    source: Events,
    starts: Integers,
    lengths: Integers,
) -> None:
    """The room after each run is cleared."""
    for run in range(first, end):
        room_ends = target_starts[run + 1] if run + 1 < len(starts) else len(target)
        copy, original = target[target_starts[run] : room_ends], source[starts[run] :]
        for at in range(np.uint64(lengths[run])):
            copy[at] = original[at]
        for at in range(np.uint64(lengths[run]), np.uint64(len(copy))):  # a slice is far slower
            copy[at] = 0
