"""The process that starts child processes, holds them to their limits, and leaves none behind.

It runs no code of a user's, so it can act even while a child hangs in native code. Where the
system can fork, a child starts in milliseconds, with the libraries that were imported here.
"""

import gc
import importlib
import math
import multiprocessing
import os
import re
import signal
import tempfile
import time
from contextlib import suppress
from multiprocessing import connection as connections
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from ...game import Game, Views
from ..faults import Fault, Place, own_place
from .child import LEFT_IN_ORDER, TRACE_SIGNAL, Surroundings, serve
from .clock import LIMIT, MARKS, ROW, overrun

POLL_SECONDS = 0.05
_WAITING_FACTOR = 10  # a call that uses no CPU is ended after so many times its limit
_SHORTEST_WAIT_SECONDS = 2  # on a busy machine, any call may have to wait a little
_IDLE_SECONDS = 15  # without a child; then the launcher ends, and frees its memory
_Connection: Any = getattr(connections, "PipeConnection", connections.Connection)
_context: Any = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn")


class Start(NamedTuple):
    """A request, which the handle of the child's connection follows. A bare number ends a child."""

    number: int
    max_bytes: float
    surroundings: Surroundings


class Ending(NamedTuple):
    fault: Fault
    row: int  # of the batch that the child was answering


def launch(handle: int, *libraries: str) -> None:
    """Serve one caller until it ends, in whatever way."""
    caller = _Connection(handle)
    if _context.get_start_method() == "fork":
        _preload(libraries)
        os.register_at_fork(after_in_child=caller.close)
    children: dict[int, _Watched] = {}
    endings: dict[int, Ending] = {}
    last_used = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="crazy-eights-", ignore_cleanup_errors=True) as traces:
        with suppress(EOFError, OSError):
            caller.send(True)  # it is ready
            while time.monotonic() - last_used < _IDLE_SECONDS:
                if caller.poll(POLL_SECONDS):
                    caller.send(_answer(caller, children, endings, Path(traces)))
                for number, child in list(children.items()):
                    last_used = time.monotonic()
                    if child.has_to_end():
                        endings[number] = children.pop(number).end()
                        if endings[number].row == LEFT_IN_ORDER:  # nobody will ask
                            del endings[number]
        for child in children.values():
            child.kill()


def _answer(
    caller: Any, children: dict[int, "_Watched"], endings: dict[int, Ending], traces: Path
) -> Ending | None:
    request = caller.recv()
    if isinstance(request, Start):
        with _Connection(recv_handle(caller)) as connection:
            children[request.number] = _Watched(connection, request, traces / str(request.number))
        return None
    return children.pop(request).end() if request in children else endings.pop(request, None)


def _preload(libraries: tuple[str, ...]) -> None:
    for library in libraries:
        with suppress(Exception):  # the child that needs it will say what is wrong
            importlib.import_module(library)
    # Numba takes half a second to load its first function, and a moment for each further one.
    views = Views.of([Game(seed=0).view()])[:1]
    _ = views.observation(), views.action_mask(), views.history(1), views.random()
    gc.freeze()  # or each child's first collection would copy every page


class _Watched:
    def __init__(self, connection: Any, request: Start, trace: Path) -> None:
        self._marks, self._trace = _context.RawArray("d", [math.inf] + [0] * (MARKS - 1)), trace
        arguments = connection, self._marks, trace, request.surroundings
        self._process = _context.Process(target=serve, args=arguments)
        self._process.start()
        self._usage, self._max_bytes = psutil.Process(self._process.pid), request.max_bytes
        self._excess: str | None = None
        self._call: list[float] = []  # the stage and the row at the last look
        self._cpu_at_first_look = self._waited = self._looked_at = 0.0

    def has_to_end(self) -> bool:
        if time.monotonic() - self._looked_at >= POLL_SECONDS:
            with suppress(psutil.Error):
                self._excess = self._look()
        return bool(self._excess) or not self._process.is_alive()

    def _look(self) -> str | None:
        """The limit that the child has passed, if any."""
        # Read first, so that the CPU time cannot include anything after the call.
        cpu, marks = sum(self._usage.cpu_times()[:2]), self._marks[:]
        limit, call = marks[LIMIT], marks[LIMIT + 1 :]
        # Time for which the machine slept does not count.
        self._waited += min(time.monotonic() - self._looked_at, 1)
        self._looked_at = time.monotonic()
        if call != self._call:
            self._call, self._cpu_at_first_look, self._waited = call, cpu, 0.0
        if cpu - self._cpu_at_first_look > limit:
            return overrun(limit)
        if self._waited > (patience := max(_WAITING_FACTOR * limit, _SHORTEST_WAIT_SECONDS)):
            return f"waited more than {patience:g} s in one call"
        if self._usage.memory_info().rss > self._max_bytes:
            return f"used more than {self._max_bytes / 1e9:g} GB of memory"
        return None

    def end(self) -> Ending:
        if TRACE_SIGNAL and self._process.is_alive():
            os.kill(self._process.pid, TRACE_SIGNAL)
            self._process.join(4 * POLL_SECONDS)
        status = self._process.exitcode
        self.kill()
        if status is None:
            cause = "broke its process's connection"
        elif status < 0:
            cause = f"its process was killed by a signal ({signal.strsignal(-status)})"
        else:
            cause = f"ended its process with exit status {status}"
        return Ending(Fault(self._excess or cause, self._traced_place()), int(self._marks[ROW]))

    def kill(self) -> None:
        family = []
        with suppress(psutil.Error):
            family = [self._usage, *self._usage.children(recursive=True)]
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        if hasattr(os, "killpg"):  # for those whose parent has ended
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.join()

    def _traced_place(self) -> Place | None:
        """From what faulthandler wrote last: the main thread, innermost frame first."""
        with suppress(OSError):
            trace = self._trace.read_text("ascii", "replace")
            self._trace.unlink()
            last = trace.rpartition("(most recent call first):")[2]
            frames = re.findall(r'File "([^<].*)", line (\d+) in', last)
            return own_place((_unescaped(file), int(line)) for file, line in reversed(frames))


def _unescaped(text: str) -> str:
    escape = r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})"
    return re.sub(escape, lambda found: chr(int(found[1][1:], 16)), text)
