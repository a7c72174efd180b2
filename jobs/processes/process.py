"""A child process, seen from its caller."""

import _thread
import atexit
import io
import itertools
import math
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from ..safe_text import printable
from ..threads import WakeOnCancel, stop_if_asked
from ..user_faults import Fault, FaultInRow, MachineError
from .child import Child, ProcessContext
from .connecting import ProcessListener, receiver
from .launcher import DescendantsSeconds, End, ExitReport, IsAlive, Request, Setup, Start, launch

# Elsewhere, system libraries do not bear forking, or there is none.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_LAUNCH = f"from {launch.__module__} import launch; launch()"
_THREADED_LIBRARIES = ("OMP", "MKL", "OPENBLAS", "BLIS", "NUMEXPR")  # each obeys its own first
_SETTINGS = {f"{library}_NUM_THREADS": "1" for library in _THREADED_LIBRARIES}
_SETTINGS |= {"VECLIB_MAXIMUM_THREADS": "1", "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
_LONG_CALL_SECONDS = 1
_numbers = itertools.count()


class ProcessEnded(FaultInRow):
    """A child process died, or was ended for passing a limit."""


class Process:
    """A fresh process, which ends once it is closed or forgotten.

    Where it is forked, it starts with `libraries` imported.
    Ctrl-C ends it. With `may_finish`, it first gets a message, and time to answer.
    With `keeps_output`, what it prints is in its `exit_report`, and not on standard error.
    """

    def __init__(
        self,
        libraries: tuple[str, ...] = (),
        max_bytes: float = math.inf,
        may_finish: bool = False,
        keeps_output: bool = False,
    ) -> None:
        self._number = next(_numbers)
        self._owner = os.getpid()
        self._may_finish = may_finish
        self.exit_report: ExitReport | None = None
        self._one_ends_it = threading.Lock()
        self.interrupted_call: Fault | None = None  # where Ctrl-C found a long one
        try:
            with ProcessListener() as listener:
                start = Start(
                    self._number, listener.address, max_bytes, _current_context(), keeps_output
                )
                self._launcher = launcher = _start(libraries, start)
                self._connection = listener.wait_for(lambda: launcher.ask(IsAlive(start.number)))
            self._receive = receiver(self._connection)
        except OSError as error:
            raise MachineError(f"no process could be started: {error}") from error
        except EOFError:
            raise MachineError("no process could be started; what it printed says why") from None

    @property
    def is_usable(self) -> bool:
        """A fork of the caller must not share the connection."""
        return not self._connection.closed and os.getpid() == self._owner

    def close(self) -> None:
        """When this returns, the process and all that it has started are gone."""
        if self.is_usable:
            self._end(with_location=False)
        self._connection.close()

    def descendants_seconds(self) -> float:
        """The CPU time so far of the processes that it has started."""
        try:
            return self._launcher.ask(DescendantsSeconds(self._number))
        except (EOFError, OSError):  # its next call says so
            return 0.0

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(child, *arguments)` in the process. What it raises is raised here."""
        request = pickle.dumps((function, arguments))
        began = time.monotonic()
        try:
            error, value = pickle.loads(self._exchange(request))
        except KeyboardInterrupt:
            place = self._end().fault.place
            self.close()
            if time.monotonic() - began > _LONG_CALL_SECONDS:
                self.interrupted_call = Fault("was still in a long call", place)
            raise
        if error:
            raise error
        return value

    def _exchange(self, request: bytes) -> bytes:
        with WakeOnCancel(self._interrupt):
            try:
                self._connection.send_bytes(request)
                return self._receive()
            except (EOFError, OSError):
                stop_if_asked()
                fault, row, machine_failed, *_ = self._end()
                self.close()
            except KeyboardInterrupt:
                if self._may_finish:
                    self._interrupt()
                    with suppress(EOFError, OSError):
                        self._connection.recv_bytes()
                raise
        raise MachineError(fault.cause) if machine_failed else ProcessEnded(fault, row)

    def _interrupt(self) -> None:
        if self._may_finish:
            with suppress(OSError):
                self._connection.send_bytes(b"")
        else:
            self._end()

    def _end(self, with_location: bool = True) -> ExitReport:
        with self._one_ends_it:
            self.exit_report = self.exit_report or self._ask_for_the_end(with_location)
            return self.exit_report

    def _ask_for_the_end(self, with_location: bool) -> ExitReport:
        try:
            exit_report = self._launcher.ask(End(self._number, with_location))
        except (EOFError, OSError):
            return ExitReport(Fault("the process that watches the others has ended"), 0, True)
        return exit_report or ExitReport(Fault("broke its process's connection"), 0)


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)` in a fresh process.

    Ctrl-C, or the end of the job on `Workers`, raises KeyboardInterrupt there, and waits for it.
    """
    process = Process(("torch",), may_finish=True)
    try:
        return process.call(_until_told, cloudpickle.dumps((function, arguments)))
    finally:
        process.close()


def _until_told(child: Child, work: bytes) -> Any:
    def listen() -> None:
        child.connection.poll(None)
        _thread.interrupt_main()

    threading.Thread(target=listen, daemon=True).start()
    function, arguments = pickle.loads(work)
    return function(*arguments)


def _current_context() -> ProcessContext:
    # One order for sets of strings, so that an agent plays alike in every process.
    environment = {"PYTHONHASHSEED": "0"} | dict(os.environ) | _SETTINGS
    search_path = [str(Path(entry).absolute()) for entry in sys.path]
    return ProcessContext(str(Path.cwd()), search_path, environment)


class _Launcher:
    def __init__(self, libraries: tuple[str, ...], caller_context: ProcessContext) -> None:
        self._lock = threading.Lock()
        search_path = os.pathsep.join(caller_context.search_path)
        # In a group of its own, Ctrl-C passes it by.
        options: Any = {"start_new_session": True}
        if sys.platform == "win32":
            options = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        with ProcessListener() as listener:
            process: Any = subprocess.Popen(
                [sys.executable, "-P", "-c", _LAUNCH],
                cwd=tempfile.gettempdir(),
                env=caller_context.environment | {"PYTHONPATH": search_path},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                **options,
            )
            self._relay = threading.Thread(target=_relay_output, args=(process,), daemon=True)
            self._relay.start()
            try:
                with process.stdin:
                    pickle.dump(Setup(listener.address, START_METHOD, libraries), process.stdin)
                self._connection = listener.wait_for(lambda: process.poll() is None)
            except BaseException:
                process.kill()
                self._relay.join(1)
                raise

    def ask(self, request: Request) -> Any:
        with self._lock:
            try:
                self._connection.send(request)
                return self._connection.recv()
            except BaseException:
                self._connection.close()  # its next answer would be to this question
                raise

    def close(self) -> None:
        self._connection.close()
        self._relay.join(1)


def _relay_output(process: Any) -> None:
    """Through `sys.stderr`, which a progress bar, a notebook or the game's screen replaces."""
    with io.TextIOWrapper(process.stdout, "utf-8", "replace") as lines:
        for line in lines:
            with suppress(Exception):
                print(printable(line.rstrip("\n").expandtabs()), file=sys.stderr, flush=True)
    process.wait()


_launchers: dict[tuple[str, ...], _Launcher] = {}
_choosing = threading.Lock()


def _start(libraries: tuple[str, ...], request: Start) -> _Launcher:
    """The launcher that has started the child."""
    with _choosing:
        try:
            launcher = _launchers[libraries]
            error = launcher.ask(request)
        except (KeyError, EOFError, OSError):  # an idle launcher ends by itself
            launcher = _launchers[libraries] = _Launcher(libraries, request.caller_context)
            error = launcher.ask(request)
    if error:
        raise error
    return launcher


@atexit.register
def _close_launchers() -> None:
    while _launchers:
        _launchers.popitem()[1].close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_launchers)
