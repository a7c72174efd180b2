"""The process that starts child processes, holds them to their limits, and leaves none behind.

It runs no code of a user's, so it can act even while a child hangs in native code. On Linux it
forks, so a child starts in milliseconds, with the libraries that were imported here.
"""

import gc
import math
import multiprocessing
import os
import pickle
import re
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from ...game import Game, Views
from ..user_faults import Fault, SourceLocation, user_location
from .child import CLEAN_EXIT, TRACE_SIGNAL, ProcessContext, import_libraries, serve
from .clock import IN_ONE_CALL, LIMIT, ROW, STATUS_FIELDS, TRACE_WANTED, overrun
from .connecting import ListenerAddress
from .process_trees import ProcessTree, adopt_orphans, kill_orphans, kills_for_lack_of_memory

KILLED = "its process was killed from outside, or by itself"
AT_NO_KNOWN_LINE = ", at a line that could not be found"
MAX_OUTPUT_BYTES = 10**6
_POLL_SECONDS = 0.05
_TREE_POLL_SECONDS = 0.25  # each reads the system's whole list of processes
_WAITING_FACTOR = 10  # a call that uses no CPU is ended after so many times its limit
_SHORTEST_WAIT_SECONDS = 2  # on a busy machine, any call may have to wait a little
_IDLE_SECONDS = 15  # without a child; then the launcher ends, and frees its memory


class Setup(NamedTuple):
    listener_address: ListenerAddress
    start_method: str  # multiprocessing's
    libraries: tuple[str, ...]


class Start(NamedTuple):
    """A request for a child. The answer is None, or the OSError that prevented it."""

    number: int
    listener_address: ListenerAddress
    max_bytes: float
    caller_context: ProcessContext
    keeps_output: bool  # for its ExitReport. Else it goes to the caller's standard error


class IsAlive(NamedTuple):
    number: int


class DescendantsSeconds(NamedTuple):
    """A request for the CPU time of the processes that a child has started."""

    number: int


class End(NamedTuple):
    """A request to end a child. The answer is its ExitReport, or None after a clean exit."""

    number: int
    with_location: bool  # finding the line that it is at takes a moment


class ExitReport(NamedTuple):
    fault: Fault
    row: int  # of the batch that the child was answering
    machine_failed: bool = False
    descendants_seconds: float = 0.0
    output: bytes = b""  # up to a little over MAX_OUTPUT_BYTES


Request = Start | IsAlive | DescendantsSeconds | End


def launch() -> None:
    """Serve one caller until it ends, in whatever way. The Setup comes on standard input."""
    setup: Setup = pickle.load(sys.stdin.buffer)
    if setup.start_method == "fork":
        _preload(setup.libraries)
    adopt_orphans()
    with (
        suppress(ConnectionError, EOFError),
        setup.listener_address.connect() as caller,
        tempfile.TemporaryDirectory(prefix="crazy-eights-", ignore_cleanup_errors=True) as traces,
    ):
        if setup.start_method == "fork":
            os.register_at_fork(after_in_child=caller.close)
        children = _Children(multiprocessing.get_context(setup.start_method), Path(traces))
        try:
            while not children.is_idle:
                if caller.poll(_POLL_SECONDS):
                    caller.send(children.answer(caller.recv()))
                children.watch()
        finally:
            children.end_all()


class _Children:
    def __init__(self, context: Any, traces: Path) -> None:
        self._context, self._traces = context, traces
        self._living: dict[int, _MonitoredChild] = {}
        self._exit_reports: dict[int, ExitReport] = {}  # that nobody has asked for yet
        self._last_used = time.monotonic()

    @property
    def is_idle(self) -> bool:
        return time.monotonic() - self._last_used > _IDLE_SECONDS

    def answer(self, request: Request) -> Any:
        number = request.number
        if isinstance(request, IsAlive):
            return number in self._living
        if isinstance(request, DescendantsSeconds):
            return self._living[number].descendants_seconds() if number in self._living else 0.0
        if isinstance(request, End):
            if number in self._living:
                return self._end(number, request.with_location)
            return self._exit_reports.pop(number, None)
        try:
            self._living[number] = _MonitoredChild(
                self._context, request, self._traces / str(number)
            )
        except OSError as error:
            return error
        return None

    def watch(self) -> None:
        for number, child in list(self._living.items()):
            self._last_used = time.monotonic()
            if child.has_to_end():
                report = self._end(number, with_location=True)
                if report.row != CLEAN_EXIT:
                    self._exit_reports[number] = report

    def _end(self, number: int, with_location: bool) -> ExitReport:
        report = self._living.pop(number).end(with_location)
        kill_orphans({child.pid for child in self._living.values()})
        return report

    def end_all(self) -> None:
        for number in list(self._living):
            self._end(number, with_location=False)


def _preload(libraries: tuple[str, ...]) -> None:
    import_libraries(libraries)
    # Numba takes half a second to load its first function, and a moment for each further one.
    views = Views.of([Game(seed=0).view()])[:1]
    _ = views.observation(), views.action_mask(), views.history(1), views.random()
    gc.freeze()  # or each child's first collection would copy every page


class _MonitoredChild:
    def __init__(self, context: Any, request: Start, trace: Path) -> None:
        self._status = context.RawArray("d", [math.inf] + [0] * (STATUS_FIELDS - 1))
        self._trace, self._max_bytes = trace, request.max_bytes
        self._memory_kills_before = kills_for_lack_of_memory()
        self._output = trace.with_suffix(".output") if request.keeps_output else None
        arguments = (
            request.listener_address,
            self._status,
            trace,
            self._output,
            request.caller_context,
        )
        self._process = context.Process(target=serve, args=arguments)
        self._process.start()
        self.pid: int = self._process.pid
        self._tree = ProcessTree(self.pid)
        self._limit_passed: str | None = None
        self._call: list[float] = []  # the stage and the row at the last poll
        self._cpu_at_first_poll = self._waited = 0.0
        self._descendants_at_second_poll: float | None = None
        self._polled_at = self._tree_polled_at = time.monotonic()

    def has_to_end(self) -> bool:
        if time.monotonic() - self._polled_at >= _POLL_SECONDS:
            with suppress(psutil.Error):
                self._limit_passed = self._time_limit_passed() or self._memory_limit_passed()
            self._cut_output()
        return bool(self._limit_passed) or not self._process.is_alive()

    def descendants_seconds(self) -> float:
        self._tree.find_descendants()
        return self._tree.descendants_cpu_seconds()

    def _cut_output(self) -> None:
        with suppress(OSError):
            if self._output and self._output.stat().st_size > MAX_OUTPUT_BYTES:
                os.truncate(self._output, MAX_OUTPUT_BYTES + 1)

    def _take_output(self) -> bytes:
        self._cut_output()
        with suppress(OSError):
            if self._output:
                output = self._output.read_bytes()
                self._output.unlink()
                return output
        return b""

    def _time_limit_passed(self) -> str | None:
        # Read first, so that the CPU time cannot include anything after the call.
        times = self._tree.root.cpu_times()
        cpu = times.user + times.system
        descendants = self._tree.descendants_cpu_seconds()
        shared_status = self._status[:]
        limit, call = shared_status[LIMIT], shared_status[LIMIT + 1 :]
        # Time for which the machine slept does not count.
        self._waited += min(time.monotonic() - self._polled_at, 1)
        self._polled_at = time.monotonic()
        if call != self._call:
            self._call, self._cpu_at_first_poll, self._waited = call, cpu, 0.0
            self._descendants_at_second_poll = None
        elif self._descendants_at_second_poll is not None:
            cpu += descendants - self._descendants_at_second_poll
        elif limit < math.inf:  # finding them all is too slow for every short call
            self._descendants_at_second_poll = self.descendants_seconds()
        if cpu - self._cpu_at_first_poll > limit:
            return overrun(limit)
        if self._waited > (patience := max(_WAITING_FACTOR * limit, _SHORTEST_WAIT_SECONDS)):
            return f"waited more than {patience:g} s {IN_ONE_CALL}"
        return None

    def _memory_limit_passed(self) -> str | None:
        if time.monotonic() - self._tree_polled_at >= _TREE_POLL_SECONDS:
            self._tree.find_descendants()
            self._tree_polled_at = time.monotonic()
        if self._tree.memory_bytes() > self._max_bytes:
            return f"used more than {self._max_bytes / 1e9:g} GB of memory"
        return None

    def end(self, with_location: bool) -> ExitReport:
        if with_location and self._process.is_alive():
            self._status[TRACE_WANTED] = True
            if TRACE_SIGNAL:
                os.kill(self.pid, TRACE_SIGNAL)
            self._process.join(4 * _POLL_SECONDS)
        status = self._process.exitcode
        seconds = self.descendants_seconds()
        self._tree.kill()
        self._process.join()
        self._process.close()
        cause = self._limit_passed or _cause_of(status)
        row = int(self._status[ROW])
        place = self._traced_location()
        fault = Fault(cause + (AT_NO_KNOWN_LINE if self._limit_passed and not place else ""), place)
        machine_failed = cause == KILLED and kills_for_lack_of_memory() > self._memory_kills_before
        if machine_failed:
            fault = Fault("the system ended a process for lack of memory")
        return ExitReport(fault, row, machine_failed, seconds, self._take_output())

    def _traced_location(self) -> SourceLocation | None:
        """From what faulthandler wrote last: the main thread, innermost frame first."""
        with suppress(OSError):
            trace = self._trace.read_text("ascii", "replace")
            self._trace.unlink()
            in_python = trace.partition("C stack trace")[0]  # which Python 3.14 and later append
            last = in_python.rpartition("(most recent call first):")[2]
            frames = re.findall(r'File "([^<].*)", line (\d+) in', last)
            return user_location((_unescaped(file), int(line)) for file, line in reversed(frames))


def _cause_of(exit_status: int | None) -> str:
    if exit_status is None:
        return "broke its process's connection"
    if exit_status >= 0:
        return f"ended its process with exit status {exit_status}"
    if -exit_status == getattr(signal, "SIGKILL", None):
        return KILLED
    return f"its process was killed by a signal ({signal.strsignal(-exit_status)})"


def _unescaped(text: str) -> str:
    escape = r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})"
    return re.sub(escape, lambda found: chr(int(found[1][1:], 16)), text)
