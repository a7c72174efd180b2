"""Times the calls of agents, in memory that a worker process shares with its supervisor.

So the supervisor knows who is thinking, since when and in which game, even after a crash.
"""

import mmap
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NamedTuple

from numba.core import event

from ..agents.faults import Fault, FaultError
from ..game import View, Views
from ..game.views import EVENTS, FIRST_EVENT

LOADING_SECONDS = 20  # for importing a file or building its class, on top of the limit for a move
WAITING_FACTOR = 10  # a call that uses no CPU is ended after so many times its limit
_COMPILING_SECONDS = 120
# Asking for the CPU time costs as much as a simple move. Over spans shorter than this, the process
# is taken to have been running, and the time is read off the wall clock.
_SHORT_SPAN = 0.0003

_CALL = struct.Struct("<BBIIdd")  # the player from 1, seat, decisions, history bytes, start, limit
_GAME = struct.Struct("<q")
_HAS_COMPILED_AT, _GAME_AT, _HISTORY_AT, _HISTORY_BYTES = 31, 32, 40, 2**20
_LOADING = 255  # in place of a seat


class Call(NamedTuple):
    """A call that has not returned."""

    player: int
    seat: int | None  # None while it is being loaded, before any game
    decisions: int
    started: float  # the process's CPU time
    limit: float
    game: int
    history: bytes


class Untimed:
    """For agents in the caller's own process. `player` is an index into a match's players."""

    def note_game(self, number: int) -> None:
        pass

    def act(self, player: int, method: Callable[[View], Any]) -> Callable[[View], Any]:
        return method

    def in_batches(
        self, player: int, method: Callable[[Views], Any], counted: bool = True
    ) -> Callable[[Views], Any]:
        return method

    @contextmanager
    def before_game(self, player: int, seat: int | None) -> Iterator[None]:
        yield

    @contextmanager
    def loading(self) -> Iterator[None]:
        yield


class Clock(Untimed):
    def __init__(self, file: Path) -> None:
        with file.open("a+b") as opened:
            opened.truncate(_HISTORY_AT + _HISTORY_BYTES)
            self._memory = mmap.mmap(opened.fileno(), 0)
        self.start([])

    def close(self) -> None:
        self._memory.close()

    def start(self, limits: Sequence[float]) -> None:
        """Begin a piece of work, with each player's CPU seconds for a call."""
        self._limits = limits
        self._excused = 0.0  # the CPU time of the current call that does not count
        self._read_cpu_time()
        self.seconds, self.decisions = [0.0] * len(limits), [0] * len(limits)

    def stop(self) -> None:
        self._memory[0] = 0

    def current_call(self) -> Call | None:
        player, seat, decisions, length, started, limit = _CALL.unpack_from(self._memory)
        if not player:
            return None
        (game,), end = _GAME.unpack_from(self._memory, _GAME_AT), _HISTORY_AT + length
        seat, history = None if seat == _LOADING else seat, self._memory[_HISTORY_AT:end]
        return Call(player - 1, seat, decisions, started, limit, game, history)

    def note_game(self, number: int) -> None:
        _GAME.pack_into(self._memory, _GAME_AT, number)

    def act(self, player: int, method: Callable[[View], Any]) -> Callable[[View], Any]:
        def timed(view: View) -> Any:
            started = self._begin(player, view.seat, 1, view._events)
            action = method(view)
            self._end(player, 1, started)
            return action

        return timed

    def in_batches(
        self, player: int, method: Callable[[Views], Any], counted: bool = True
    ) -> Callable[[Views], Any]:
        def timed(views: Views) -> Any:
            first, length = views._labels[[FIRST_EVENT, EVENTS], 0].tolist()
            history, count = views._events[first : first + length].tobytes(), len(views) * counted
            self.note_game(int(views.game[0]))
            started = self._begin(player, int(views.seat[0]), count, history)
            actions = method(views)
            self._end(player, count, started)
            return actions

        return timed

    @contextmanager
    def before_game(self, player: int, seat: int | None) -> Iterator[None]:
        """Around `reset`, or with no seat, around loading."""
        started = self._begin(player, _LOADING if seat is None else seat, 0, b"")
        yield
        self._end(player, 0, started)

    def _begin(self, player: int, seat: int, decisions: int, history: bytes) -> float:
        if (length := len(history)) > _HISTORY_BYTES:
            history, length = history[:_HISTORY_BYTES], _HISTORY_BYTES
        self._memory[_HISTORY_AT : _HISTORY_AT + length] = history
        if (since := perf_counter() - self._read_at) > _SHORT_SPAN:
            since = self._read_cpu_time()
        self._excused, started, limit = 0.0, self._cpu_time + since, self._limits[player]
        _CALL.pack_into(self._memory, 0, player + 1, seat, decisions, length, started, limit)
        return started

    def _end(self, player: int, decisions: int, started: float) -> None:
        if (since := perf_counter() - self._read_at) > _SHORT_SPAN:
            since = self._read_cpu_time()
        spent = self._cpu_time + since - started - self._excused
        self._memory[0] = 0
        if spent > self._limits[player]:
            raise FaultError(Fault(overrun(self._limits[player], decisions)))
        self.seconds[player] += spent
        self.decisions[player] += decisions

    def _read_cpu_time(self) -> float:
        """Returns the time since the reading."""
        self._cpu_time, self._read_at = process_time(), perf_counter()
        return 0.0

    @contextmanager
    def loading(self, allowance: float = LOADING_SECONDS) -> Iterator[None]:
        """Within a call, a block that has its own allowance and is not thinking time."""
        player, *call, started, limit = _CALL.unpack_from(self._memory)
        if not player:
            yield
            return
        entered, excused = process_time(), self._excused
        _CALL.pack_into(self._memory, 0, player, *call, started, limit + allowance)
        try:
            yield
        finally:
            spent = process_time() - entered
            self._excused = excused + spent
            _CALL.pack_into(self._memory, 0, player, *call, started + spent, limit)

    def excuse_compilation(self) -> None:
        """An agent that is the first to ask for an observation must not pay for compiling it."""
        event.register("numba:compiler_lock", _Compilations(self))

    def note_compilation(self) -> None:
        self._memory[_HAS_COMPILED_AT] = True

    def relay_compilation(self) -> None:
        """Tell this process's listeners that the worker has begun to compile."""
        if self._memory[_HAS_COMPILED_AT]:
            self._memory[_HAS_COMPILED_AT] = False
            with event.trigger_event("numba:compile"):
                pass


class _Compilations(event.Listener):
    def __init__(self, clock: Clock) -> None:
        self._clock, self._open = clock, []

    def on_start(self, event: event.Event) -> None:
        self._open.append(self._clock.loading(0 if self._open else _COMPILING_SECONDS))
        self._open[-1].__enter__()

    def on_end(self, event: event.Event) -> None:
        self._open.pop().__exit__(None, None, None)


def overrun(limit: float, decisions: int) -> str:
    batch = f" for {decisions:,} decisions" if decisions > 1 else ""
    return f"used more than {limit:g} s of CPU time in one call{batch}"
