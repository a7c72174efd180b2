"""Many decisions at once, each as its seat sees it."""

import math
import secrets
from collections.abc import Iterator, Sequence, Sized
from numbers import Integral
from operator import itemgetter
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from .cards import ACTIONS
from .events import Events, Histories, Move, write_history
from .knowledge.observation import observations
from .knowledge.opponent_history import HistoryCache
from .plumbing.bits import write_set
from .plumbing.buffer_pool import BufferPool
from .plumbing.compiled import entry
from .plumbing.errors import InputError, brief, whole_number
from .plumbing.streams import child_seeds
from .plumbing.structs import Flags, Floats, Integers, Seeds, Structs
from .rules import Rules
from .state import INFO_STATE
from .view import View

MAX_HISTORY = 10_000
_WORDS_BEFORE_CLUES = (INFO_STATE.itemsize - INFO_STATE["clues"].itemsize) // 8
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
# The rows of a Views' metadata. SEAT_INDEX is a seat's place among those of all a runner's games.
METADATA_ROWS = 7
VIEWER, LEGAL, GAME_NUMBER, SEAT_INDEX, SEAT_SEED, FIRST_EVENT, EVENT_COUNT = range(METADATA_ROWS)
_FOR_A_VIEW = itemgetter(VIEWER, LEGAL, FIRST_EVENT, EVENT_COUNT)


class RunnerContext:
    """What one runner's views share. An agent keeps its memory of that runner's seats under it."""

    def __init__(self, seats: int, threads: int = 1, number: int | None = None) -> None:
        self.seats = seats
        self.threads = threads
        self.memory = BufferPool()
        self.number = secrets.randbits(63) if number is None else number  # a pickle keeps it
        self.cache: HistoryCache | None = None  # only saves time, so a copy starts without

    def __reduce__(self) -> tuple[Any, ...]:
        return RunnerContext, (self.seats, self.threads, self.number)


class Views:
    """A batch of views, which `act_batch` gets. Each array is made anew when it is asked for.

    It is immutable, and holds no hidden card. `views[0]` is a `View`.
    """

    rules: Rules
    _context: RunnerContext
    _info: Structs
    _metadata: Integers  # [METADATA_ROWS, decisions]
    _events: Events

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("get Views from a BatchEnv, in act_batch, or from Views.of([view, ...])")

    @classmethod
    def _from_parts(
        cls,
        rules: Rules,
        context: RunnerContext,
        info: Structs,
        metadata: Integers,
        events: Events,
    ) -> "Views":
        views = object.__new__(cls)
        vars(views).update(
            rules=rules, _context=context, _info=info, _metadata=metadata, _events=events
        )
        return views

    @classmethod
    def of(
        cls, views: Sequence[View], seed: int = 0, context: RunnerContext | None = None
    ) -> "Views":
        """Single views as a batch. They count as the games `seed`, `seed + 1` and so on."""
        if not isinstance(views, Sequence) or not views or {*map(type, views)} != {View}:
            raise InputError(f"Views.of takes a list of one or more View, not {brief(views)}")
        if any(view.rules != views[0].rules for view in views):
            raise InputError("Views.of takes views under one set of rules")
        info = np.frombuffer(bytearray().join(view._info for view in views), INFO_STATE)
        metadata = np.empty((METADATA_ROWS, len(views)), np.int64)
        rules, rows = views[0].rules, np.arange(len(views))
        metadata[VIEWER], metadata[LEGAL] = info["seat"], info["legal"]
        metadata[SEAT_INDEX] = rows * rules.players + metadata[VIEWER]
        metadata[GAME_NUMBER] = metadata[SEAT_SEED] = rows + whole_number("seed", seed, 0, 2**62)
        events, metadata[FIRST_EVENT], metadata[EVENT_COUNT] = Histories.of(
            [v._events for v in views]
        )
        context = context or RunnerContext(len(views) * rules.players)
        return cls._from_parts(rules, context, info, metadata, events)

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"Views cannot be changed, so neither can their {name}")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        return f"<Views: {len(self):,} decisions under {self.rules.name}>"

    def __len__(self) -> int:
        return len(self._info)

    def __iter__(self) -> Iterator[View]:
        # Agents with only `act` spend most of their time here, so NumPy is called once for all.
        info = self._info.tobytes()
        size = INFO_STATE.itemsize
        events = self._events.data
        rows = _FOR_A_VIEW(self._metadata.tolist())
        for at, seat, legal, first, length in zip(range(0, len(info), size), *rows, strict=True):
            history = events[first : first + length].tobytes()
            yield View._from_parts(self.rules, seat, legal, info[at : at + size], history)

    @overload
    def __getitem__(self, which: int) -> View: ...
    @overload
    def __getitem__(self, which: slice | NDArray[Any] | list[Any]) -> "Views": ...
    def __getitem__(self, which: Any) -> "View | Views":
        """A `View` for a number; fewer `Views` for a mask, a slice or a list of numbers."""
        if not (rows := rows_of(self, which)).ndim:
            row = int(rows)
            seat, legal = self._metadata[[VIEWER, LEGAL], row].tolist()
            parts = self._info[row : row + 1].tobytes(), self.histories.as_bytes(row)
            return View._from_parts(self.rules, seat, legal, *parts)
        return self._from_parts(self.rules, self._context, self._info.take(rows), *self._own(rows))

    def _own(self, rows: Integers) -> tuple[Integers, Events]:
        """The metadata of these rows, and their histories with nobody else's."""
        metadata = self._metadata.take(rows, axis=1)
        events, metadata[FIRST_EVENT], _ = self.histories.take(rows).packed()
        return metadata, events

    def __reduce__(self) -> tuple[Any, ...]:
        # As bytes, since pickling a struct's description takes longer than most batches.
        arrays = self._info, *self._own(np.arange(len(self)))
        return _unpickled, (self.rules, self._context, *(array.tobytes() for array in arrays))

    def with_context(self, context: RunnerContext) -> "Views":
        """For another process, in which one context must stand for all that have its number."""
        return self._from_parts(self.rules, context, self._info, self._metadata, self._events)

    @property
    def seat(self) -> Integers:
        """[n]: the seat of each view."""
        return self._metadata[VIEWER].copy()

    @property
    def game(self) -> Integers:
        """[n]: for each view's game, a number that no other game of this env or evaluation has."""
        return self._metadata[GAME_NUMBER].copy()

    @property
    def hand_sizes(self) -> Integers:
        """[n, players]: the number of cards of each seat."""
        return self._info["public"]["hand_sizes"][:, : self.rules.players].astype(np.int64)

    def observation(self) -> Floats:
        """[n, size]: the observations that the environments give."""
        context = self._context
        return observations(self._info, self.rules, context.threads, context.memory)

    def action_mask(self) -> Flags:
        """[n, 58]: True for each legal action."""
        return masks_of(self._metadata[LEGAL])

    def history(self, length: int) -> NDArray[np.int32]:
        """[n, length, 6]: the latest events, newest last, with zeros in front of the first."""
        length = whole_number("length", length, 1, MAX_HISTORY)
        history = np.zeros((len(self), length, len(Move._fields)), np.int32)
        write_history(history, *self.histories, self._metadata[VIEWER], self.rules.players)
        return history

    def random(self) -> NDArray[np.float64]:
        """A number in [0, 1) for each decision, which depends on its seat's seed and its move."""
        return (self.seeds() >> np.uint64(11)) / 2.0**53

    def distinct(self) -> tuple["Views", Integers]:
        """One view for each information state, and [n]: where each view's is among those."""
        keys = np.empty(len(self), np.uint64)
        words = self._info.view(np.uint64).reshape(len(self), INFO_STATE.itemsize // 8)
        _fill_keys(keys, words, *self.histories)
        _, firsts, alike = np.unique(keys, return_index=True, return_inverse=True)
        return self[firsts], alike

    # The rest is for this package's own agents, whose compiled code reads structs.

    def seeds(self) -> Seeds:
        """The bits behind `random`."""
        return child_seeds(self._metadata[SEAT_SEED].view(np.uint64), self._metadata[EVENT_COUNT])

    @property
    def histories(self) -> Histories:
        return Histories(self._events, self._metadata[FIRST_EVENT], self._metadata[EVENT_COUNT])

    def info_states(self) -> Structs:
        """An INFO_STATE for each decision. It is not a copy, and must not be changed."""
        return self._info

    def opponent_histories(self) -> Structs:
        """An OPPONENT_HISTORY for each decision."""
        context, players = self._context, self.rules.players
        context.cache = context.cache or HistoryCache(math.ceil(context.seats / players))
        rows = self._metadata[SEAT_INDEX] // players
        games = self._metadata[GAME_NUMBER]
        return context.cache.read(self._info, rows, games, self.histories)


def _unpickled(
    rules: Rules, context: RunnerContext, info: bytes, metadata: bytes, events: bytes
) -> Views:
    return Views._from_parts(
        rules,
        context,
        np.frombuffer(bytearray(info), INFO_STATE),
        np.frombuffer(bytearray(metadata), np.int64).reshape(METADATA_ROWS, -1),
        np.frombuffer(bytearray(events), np.uint32),
    )


def masks_of(action_sets: Integers) -> Flags:
    masks = np.empty((len(action_sets), ACTIONS), bool)
    _fill_masks(masks, action_sets)
    return masks


@entry
def _fill_masks(masks: Flags, action_sets: Integers) -> None:
    for row in range(len(masks)):
        write_set(masks[row], 0, action_sets[row], ACTIONS)


def rows_of(batch: Sized, which: Any) -> Integers:
    """The rows that a number, a slice, a mask or a list of numbers picks."""
    if isinstance(which, Integral):
        return np.asarray(range(len(batch))[which])
    return np.asarray(np.arange(len(batch))[as_index(which)])


def as_index(which: Any) -> Any:
    """A slice, or an array of one dimension at most."""
    if isinstance(which, slice):
        return which
    which = np.asarray(which)
    if which.ndim > 1:
        raise IndexError(f"a batch has one dimension, but the index has {which.ndim}")
    return which if which.size else which.astype(np.int64)


@entry
def _fill_keys(
    keys: Seeds, info: Seeds, events: Events, starts: Integers, lengths: Integers
) -> None:
    """A hash of all that a seat knows. The clues follow from the rest."""
    for row in range(len(keys)):
        key, history = np.uint64(0), events[starts[row] :]
        for word in range(_WORDS_BEFORE_CLUES):
            key = (key ^ key >> np.uint64(29) ^ info[row, word]) * _HASH_FACTOR
        for at in range(np.uint64(lengths[row])):
            key = (key ^ history[at]) * _HASH_FACTOR
        keys[row] = key
