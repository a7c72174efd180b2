"""A worker process, seen from outside: it is timed, ended if need be, and never left behind."""

import json
import math
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from ..agents.faults import Fault, Place, own_place
from .clock import WAITING_FACTOR, Call, Clock, overrun

CLOCK_FILE, TRACE_FILE = "clock", "trace"
TRACE_SIGNAL = getattr(signal, "SIGUSR1", None)
_POLL_SECONDS = 0.05
_LONG_CALL_SECONDS = 1

_WORKER = f"""
import json, os, sys
pipes = os.dup(0), os.dup(1)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.path[:] = json.loads(sys.argv[2])
from {__package__}.worker_loop import work
work(sys.argv[1], *pipes)
"""
# Its input ends when the supervisor dies. A thread in the worker could not act on that, since
# an agent's native code may hold the GIL for ever.
_GUARD = """
import os, sys
sys.stdin.read()
try:
    getattr(os, "killpg", os.kill)(int(sys.argv[1]), 9)
finally:
    import shutil
    shutil.rmtree(sys.argv[2], ignore_errors=True)
"""


class ProcessEnded(Exception):
    """The worker died or had to be ended, during `call` if that is not None."""

    def __init__(self, fault: Fault, call: Call | None) -> None:
        super().__init__(fault, call)
        self.fault, self.call = fault, call


class Abandoned(Exception):
    """Nobody wants the work in hand any more."""


class WorkerProcess:
    """Runs one function at a time. It starts when it is first needed, and again after it ended."""

    def __init__(self) -> None:
        self._worker: Any = None
        self._ending = threading.Lock()
        self.long_call: Call | None = None

    def run(
        self, function: Callable[..., Any], *args: Any, is_abandoned: Callable[[], bool] = bool
    ) -> Any:
        """`function(clock, *args)` in the worker. What it raises is raised here."""
        if self._worker and self._worker.poll() is not None:
            self.end()
        if not self._worker:
            self._start()
        reply = self._postman.submit(self._exchange, self._worker, pickle.dumps((function, args)))
        try:
            self._watch(reply, is_abandoned)
        except (ProcessEnded, Abandoned):
            self.end()
            raise
        error, value = reply.result()
        if error:
            raise error
        return value

    def _start(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="crazy-eights-"))
        self._clock, self._postman = Clock(self._folder / CLOCK_FILE), ThreadPoolExecutor(1)
        # In a session of its own, Ctrl-C passes it by, and whatever it starts can be ended with it.
        options: Any = {"stdin": subprocess.PIPE, "start_new_session": True}
        settings = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1"}
        # One order for sets of strings, so that an agent plays alike in every worker.
        settings.setdefault("PYTHONHASHSEED", "0")
        search_path = json.dumps([os.fspath(entry) for entry in sys.path])
        worker = psutil.Popen(
            [sys.executable, "-P", "-c", _WORKER, self._folder, search_path],
            stdout=subprocess.PIPE,
            env=settings,
            **options,
        )
        guard = [sys.executable, "-I", "-S", "-c", _GUARD, str(worker.pid), self._folder]
        quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._guard, self._worker = subprocess.Popen(guard, **options, **quiet), worker

    @staticmethod
    def _exchange(worker: Any, request: bytes) -> Any:
        try:
            worker.stdin.write(request)
            worker.stdin.flush()
            return pickle.load(worker.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            return None

    def _watch(self, reply: Any, is_abandoned: Callable[[], bool]) -> None:
        """Returns once the reply has come."""
        started, waited, polled = math.nan, 0.0, time.monotonic()
        while not (wait([reply], _POLL_SECONDS).done and reply.result()):
            if reply.done() or self._worker.poll() is not None:
                raise self._death()
            if is_abandoned():
                raise Abandoned
            self._clock.relay_compilation()
            # Read first, so that the CPU time cannot include anything after the call.
            cpu, call = self._cpu_seconds(), self._clock.current_call()
            # Time for which the machine slept, or the command was suspended, does not count.
            elapsed, polled = min(time.monotonic() - polled, 1), time.monotonic()
            if not call or call.started != started:
                started, waited, self.long_call = call.started if call else math.nan, 0.0, None
                continue
            waited += elapsed
            self.long_call = call if waited > _LONG_CALL_SECONDS else None
            if cpu - call.started > call.limit:
                cause = overrun(call.limit, call.decisions)
            elif waited > WAITING_FACTOR * call.limit:
                cause = f"waited more than {WAITING_FACTOR * call.limit:g} s in one call"
            else:
                continue
            raise ProcessEnded(Fault(cause, self.place_now()), call)
        self.long_call = None

    def _cpu_seconds(self) -> float:
        with suppress(psutil.Error):
            return sum(self._worker.cpu_times()[:2])
        return 0.0

    def _death(self) -> ProcessEnded:
        with suppress(psutil.TimeoutExpired):
            self._worker.wait(2)
        code = self._worker.poll()
        if code is None:
            cause = "broke its process's connection"
        elif code < 0:
            cause = f"its process was killed by a signal ({signal.strsignal(-code)})"
        else:
            cause = f"ended its process with exit status {code}"
        return ProcessEnded(Fault(cause, self._traced_place()), self._clock.current_call())

    def place_now(self) -> Place | None:
        """Where the agent's code is, also if it is deep in native code."""
        with suppress(psutil.Error, OSError):
            if TRACE_SIGNAL and self._worker:
                self._worker.send_signal(TRACE_SIGNAL)
                for _ in range(10):
                    time.sleep(_POLL_SECONDS)
                    if place := self._traced_place():
                        return place
        return None

    def _traced_place(self) -> Place | None:
        """From what faulthandler wrote last: the main thread, innermost frame first."""
        with suppress(OSError):
            trace = (self._folder / TRACE_FILE).read_text("ascii", "replace")
            last = trace.rpartition("(most recent call first):")[2]
            frames = re.findall(r'File "(.*)", line (\d+) in', last)[:-1]  # the last is _WORKER
            return own_place((_unescaped(file), int(line)) for file, line in reversed(frames))

    def end(self) -> None:
        with self._ending:
            worker, self._worker, self.long_call = self._worker, None, None
            if not worker:
                return
            offspring = []
            with suppress(psutil.Error):
                offspring = worker.children(recursive=True)
            with suppress(OSError):
                getattr(os, "killpg", os.kill)(worker.pid, 9)
            for process in (*offspring, self._guard):
                with suppress(psutil.Error):
                    process.kill()
            self._guard.communicate()
            worker.wait()
            self._postman.shutdown(wait=False)
            for pipe in (worker.stdin, worker.stdout):
                with suppress(OSError):
                    pipe.close()
            self._clock.close()
            shutil.rmtree(self._folder, ignore_errors=True)


def _unescaped(text: str) -> str:
    escape = r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})"
    return re.sub(escape, lambda found: chr(int(found[1][1:], 16)), text)


class ProcessPool:
    """As many workers as are ever borrowed at once."""

    def __init__(self) -> None:
        self._all: list[WorkerProcess] = []
        self._idle: list[WorkerProcess] = []

    @contextmanager
    def borrowed(self) -> Iterator[WorkerProcess]:
        try:
            process = self._idle.pop()
        except IndexError:
            self._all.append(process := WorkerProcess())
        try:
            yield process
        finally:
            self._idle.append(process)

    def end(self) -> None:
        for process in self._all:
            process.end()
