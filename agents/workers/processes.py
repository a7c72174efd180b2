"""A child process, seen from its caller."""

import _thread
import atexit
import itertools
import math
import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.reduction import send_handle
from pathlib import Path
from typing import Any

import cloudpickle

from ...game import InputError
from ...game.plumbing.threads import stop_if_asked
from ..faults import Fault, FaultInRow
from .child import Child, Surroundings
from .launcher import POLL_SECONDS, Ending, Start

_LAUNCH = f"import sys, {__package__}.launcher as it; it.launch(int(sys.argv[1]), *sys.argv[2:])"
_SETTINGS = {"OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
_LONG_CALL_SECONDS = 1
_numbers = itertools.count()


class ProcessEnded(FaultInRow):
    """A child process died, or was ended for passing a limit."""


class Process:
    """A fresh process that has imported `libraries`. It ends once it is closed or forgotten."""

    def __init__(self, libraries: tuple[str, ...] = (), max_bytes: float = math.inf) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        self._start, self._owner = Start(next(_numbers), max_bytes, _surroundings()), os.getpid()
        self.interrupted_call: Fault | None = None  # where Ctrl-C found a long one
        with theirs:
            self._launcher = _start(libraries, self._start, theirs.fileno())

    @property
    def is_usable(self) -> bool:
        """A fork of the caller must not share the connection."""
        return not self._connection.closed and os.getpid() == self._owner

    def close(self) -> None:
        self._connection.close()

    def call(self, function: Callable[..., Any], *arguments: Any, may_finish: bool = False) -> Any:
        """`function(child, *arguments)` in the process. What it raises is raised here.

        Ctrl-C ends the process. With `may_finish`, it first gets a message, and time to answer.
        """
        request, waited = pickle.dumps((function, arguments)), 0.0
        try:
            self._connection.send_bytes(request)
            while not self._connection.poll(POLL_SECONDS):
                waited += POLL_SECONDS
                stop_if_asked()
            error, value = pickle.loads(self._connection.recv_bytes())
        except (EOFError, OSError):
            raise ProcessEnded(*self._end()) from None
        except KeyboardInterrupt:
            if may_finish:
                with suppress(EOFError, OSError):
                    self._connection.send_bytes(b"")
                    self._connection.recv_bytes()
            place = self._end().fault.place
            if waited > _LONG_CALL_SECONDS:
                self.interrupted_call = Fault("was still in a long call", place)
            raise
        if error:
            raise error
        return value

    def _end(self) -> Ending:
        ending = None
        with suppress(EOFError, OSError):
            ending = self._launcher.ask(self._start.number)
        self.close()
        return ending or Ending(Fault("its process was ended from outside"), 0)


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)` in a fresh process that has imported torch.

    Ctrl-C, or the end of the job on `Workers`, raises KeyboardInterrupt there, and waits for it.
    """
    process = Process(("torch",))
    try:
        return process.call(_until_told, cloudpickle.dumps((function, arguments)), may_finish=True)
    finally:
        process.close()


def _until_told(child: Child, work: bytes) -> Any:
    def listen() -> None:
        child.connection.poll(None)
        _thread.interrupt_main()

    threading.Thread(target=listen, daemon=True).start()
    function, arguments = pickle.loads(work)
    return function(*arguments)


def _surroundings() -> Surroundings:
    # One order for sets of strings, so that an agent plays alike in every process.
    environment = {"PYTHONHASHSEED": "0"} | dict(os.environ) | _SETTINGS
    search_path = [str(Path(entry).absolute()) for entry in sys.path]
    return Surroundings(str(Path.cwd()), search_path, environment)


class _Launcher:
    def __init__(self, libraries: tuple[str, ...], surroundings: Surroundings) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        self._turn, self._is_ready = threading.Lock(), False
        search_path = os.pathsep.join(surroundings.search_path)
        # In a group of its own, Ctrl-C passes it by.
        options: Any = {"pass_fds": [theirs.fileno()], "start_new_session": True}
        if sys.platform == "win32":
            os.set_handle_inheritable(theirs.fileno(), True)
            options = {"close_fds": False, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _LAUNCH, str(theirs.fileno()), *libraries],
                cwd=tempfile.gettempdir(),
                env=surroundings.environment | {"PYTHONPATH": search_path},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                **options,
            )
        self._relay = threading.Thread(target=self._relay_output, daemon=True)
        self._relay.start()

    def _relay_output(self) -> None:
        """Through `sys.stderr`, which a progress bar, a notebook or the game's screen replaces."""
        with self._process as process:
            for line in process.stdout or ():
                with suppress(Exception):
                    print(line.decode(errors="replace"), end="", file=sys.stderr, flush=True)

    def ask(self, request: Start | int, handle: int | None = None) -> Any:
        with self._turn:
            while not self._is_ready:
                stop_if_asked()
                self._is_ready = self._connection.poll(POLL_SECONDS) and self._connection.recv()
            try:
                self._connection.send(request)
                if handle is not None:
                    send_handle(self._connection, handle, self._process.pid)
                return self._connection.recv()
            except BaseException:
                self._connection.close()  # its next answer would be to this question
                raise

    def close(self) -> None:
        self._connection.close()
        if not self._is_ready and self._relay.is_alive():  # it is not, in a fork of the caller
            self._process.kill()
        self._relay.join(1)


_launchers: dict[tuple[str, ...], _Launcher] = {}
_choosing = threading.Lock()


def _start(libraries: tuple[str, ...], request: Start, handle: int) -> _Launcher:
    for _ in range(2):  # an idle launcher ends by itself
        with _choosing:
            if libraries not in _launchers:
                _launchers[libraries] = _Launcher(libraries, request.surroundings)
            launcher = _launchers[libraries]
        with suppress(EOFError, OSError):
            launcher.ask(request, handle)
            return launcher
        with _choosing:
            if _launchers.get(libraries) is launcher:
                del _launchers[libraries]
    raise InputError("no process could be started; what was printed above may say why")


@atexit.register
def _close_launchers() -> None:
    while _launchers:
        _launchers.popitem()[1].close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_launchers)
