"""Many decisions at once, each as its seat sees it."""

import secrets
from collections.abc import Iterator, Sequence, Sized
from numbers import Integral
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from .cards import ACTIONS
from .events import Events, Histories, Move, write_history
from .knowledge.observation import observations
from .knowledge.traces import Tracer
from .plumbing.bits import write_set
from .plumbing.compiled import entry
from .plumbing.errors import InputError, brief, whole_number
from .plumbing.streams import child_seeds
from .plumbing.structs import Flags, Floats, Integers, Seeds, Structs
from .rules import Rules
from .state import SEEN
from .view import View

MAX_HISTORY = 10_000
_WORDS_BEFORE_CLUES = (SEEN.itemsize - SEEN["clues"].itemsize) // 8
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
# The rows of a Views' labels. A place is one seat in one of a runner's games, deal after deal.
SEAT, LEGAL, GAME, PLACE, SEAT_SEED, FIRST_EVENT, EVENTS = range(LABELS := 7)


class Origin:
    """Stands for whatever made some views, so that an agent can keep memory for its places."""

    def __init__(self, places: int, threads: int = 1, number: int | None = None) -> None:
        self.places, self.threads = places, threads
        self.number = secrets.randbits(63) if number is None else number  # a pickle keeps it
        self.tracer: Tracer | None = None  # only saves time, so a copy starts without

    def __reduce__(self) -> tuple[Any, ...]:
        return Origin, (self.places, self.threads, self.number)


class Views:
    """Immutable, and with no hidden card in it. Each array is made anew when it is asked for."""

    rules: Rules
    _origin: Origin
    _seen: Structs
    _labels: Integers  # [LABELS, decisions]
    _events: Events

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("get Views from a BatchEnv, in act_batch, or from Views.of([view, ...])")

    @classmethod
    def _from_parts(
        cls, rules: Rules, origin: Origin, seen: Structs, labels: Integers, events: Events
    ) -> "Views":
        views = object.__new__(cls)
        vars(views).update(rules=rules, _origin=origin, _seen=seen, _labels=labels, _events=events)
        return views

    @classmethod
    def of(cls, views: Sequence[View], seed: int = 0, origin: Origin | None = None) -> "Views":
        """Single views as a batch. They count as the games `seed`, `seed + 1` and so on."""
        if not isinstance(views, Sequence) or not views or {*map(type, views)} != {View}:
            raise InputError(f"Views.of takes a list of one or more View, not {brief(views)}")
        if any(view.rules != views[0].rules for view in views):
            raise InputError("Views.of takes views under one set of rules")
        seen = np.frombuffer(bytearray().join(view._seen for view in views), SEEN)
        labels = np.empty((LABELS, len(views)), np.int64)
        rules, rows = views[0].rules, np.arange(len(views))
        labels[SEAT], labels[LEGAL] = seen["seat"], seen["legal"]
        labels[PLACE] = rows * rules.players + labels[SEAT]
        labels[GAME] = labels[SEAT_SEED] = rows + whole_number("seed", seed, 0, 2**62)
        events, labels[FIRST_EVENT], labels[EVENTS] = Histories.of([v._events for v in views])
        origin = origin or Origin(len(views) * rules.players)
        return cls._from_parts(rules, origin, seen, labels, events)

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"Views cannot be changed, so neither can their {name}")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        return f"<Views: {len(self):,} decisions under {self.rules.name}>"

    def __len__(self) -> int:
        return len(self._seen)

    def __iter__(self) -> Iterator[View]:
        # Agents with only `act` spend most of their time here, so NumPy is called once for all.
        seen, size, events = self._seen.tobytes(), SEEN.itemsize, memoryview(self._events)
        rows = self._labels[[SEAT, LEGAL, FIRST_EVENT, EVENTS]].tolist()
        for at, seat, legal, first, length in zip(range(0, len(seen), size), *rows, strict=True):
            history = events[first : first + length].tobytes()
            yield View._from_parts(self.rules, seat, legal, seen[at : at + size], history)

    @overload
    def __getitem__(self, which: int) -> View: ...
    @overload
    def __getitem__(self, which: slice | NDArray[Any] | list[Any]) -> "Views": ...
    def __getitem__(self, which: Any) -> "View | Views":
        """A `View` for a number; fewer `Views` for a mask, a slice or a list of numbers."""
        if not (rows := rows_of(self, which)).ndim:
            row = int(rows)
            seat, legal = self._labels[[SEAT, LEGAL], row].tolist()
            parts = self._seen[row : row + 1].tobytes(), self.histories.as_bytes(row)
            return View._from_parts(self.rules, seat, legal, *parts)
        return self._from_parts(self.rules, self._origin, self._seen.take(rows), *self._own(rows))

    def _own(self, rows: Integers) -> tuple[Integers, Events]:
        """The labels of these rows, and their histories with nobody else's."""
        labels = self._labels.take(rows, axis=1)
        events, labels[FIRST_EVENT], _ = self.histories.take(rows).packed()
        return labels, events

    def __reduce__(self) -> tuple[Any, ...]:
        # As bytes, since pickling a struct's description takes longer than most batches.
        arrays = self._seen, *self._own(np.arange(len(self)))
        return _unpickled, (self.rules, self._origin, *(array.tobytes() for array in arrays))

    def with_origin(self, origin: Origin) -> "Views":
        """For another process, in which one origin must stand for all that have its number."""
        return self._from_parts(self.rules, origin, self._seen, self._labels, self._events)

    @property
    def seat(self) -> Integers:
        return self._labels[SEAT].copy()

    @property
    def game(self) -> Integers:
        """A number that no other game of this env or evaluation has."""
        return self._labels[GAME].copy()

    @property
    def hand_sizes(self) -> Integers:
        """[n, players], by seat."""
        return self._seen["table"]["hand_sizes"][:, : self.rules.players].astype(np.int64)

    def observation(self) -> Floats:
        return observations(self._seen, self.rules, self._origin.threads)

    def action_mask(self) -> Flags:
        return masks_of(self._labels[LEGAL])

    def history(self, length: int) -> NDArray[np.int32]:
        """[n, length, 6]: the latest events, newest last, with zeros in front of the first."""
        length = whole_number("length", length, 1, MAX_HISTORY)
        history = np.zeros((len(self), length, len(Move._fields)), np.int32)
        write_history(history, *self.histories, self._labels[SEAT], self.rules.players)
        return history

    def random(self) -> NDArray[np.float64]:
        """A number in [0, 1) for each decision, which depends on its seat's seed and its move."""
        return (self.seeds() >> np.uint64(11)) / 2.0**53

    def distinct(self) -> tuple["Views", Integers]:
        """One view for each information state, and [n]: where each view's is among those."""
        keys = np.empty(len(self), np.uint64)
        words = self._seen.view(np.uint64).reshape(len(self), SEEN.itemsize // 8)
        _fill_keys(keys, words, *self.histories)
        _, firsts, alike = np.unique(keys, return_index=True, return_inverse=True)
        return self[firsts], alike

    # The rest is for this package's own agents, whose compiled code reads structs.

    def seeds(self) -> Seeds:
        """The bits behind `random`."""
        return child_seeds(self._labels[SEAT_SEED].view(np.uint64), self._labels[EVENTS])

    @property
    def histories(self) -> Histories:
        return Histories(self._events, self._labels[FIRST_EVENT], self._labels[EVENTS])

    def as_seen(self) -> Structs:
        """A SEEN for each decision. It is not a copy, and must not be changed."""
        return self._seen

    def traces(self) -> Structs:
        origin, players = self._origin, self.rules.players
        origin.tracer = origin.tracer or Tracer(-(-origin.places // players))
        tables, games = self._labels[PLACE] // players, self._labels[GAME]
        return origin.tracer.traces(self._seen, tables, games, *self.histories)


def _unpickled(rules: Rules, origin: Origin, seen: bytes, labels: bytes, events: bytes) -> Views:
    return Views._from_parts(
        rules,
        origin,
        np.frombuffer(bytearray(seen), SEEN),
        np.frombuffer(bytearray(labels), np.int64).reshape(LABELS, -1),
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
    if not isinstance(which, slice):
        which = np.asarray(which)
        if which.ndim > 1:
            raise IndexError(f"a batch has one dimension, but the index has {which.ndim}")
        which = which if which.size else which.astype(np.int64)
    return np.asarray(np.arange(len(batch))[which])


@entry
def _fill_keys(
    keys: Seeds, seen: Seeds, events: Events, starts: Integers, lengths: Integers
) -> None:
    """A hash of all that a seat knows. The clues follow from the rest."""
    for row in range(len(keys)):
        key, history = np.uint64(0), events[starts[row] :]
        for word in range(_WORDS_BEFORE_CLUES):
            key = (key ^ key >> np.uint64(29) ^ seen[row, word]) * _HASH_FACTOR
        for at in range(np.uint64(lengths[row])):
            key = (key ^ history[at]) * _HASH_FACTOR
        keys[row] = key
