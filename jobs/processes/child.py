"""A child process, seen from inside: it answers its caller until the connection closes."""

import faulthandler
import importlib
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ...game import InputError
from ..user_faults import MachineError
from .clock import ROW, TRACE_WANTED, Clock
from .connecting import ListenerAddress, receiver
from .process_trees import adopt_orphans

TRACE_SIGNAL = getattr(signal, "SIGUSR1", None)
CLEAN_EXIT = -1  # in place of a row


class ProcessContext(NamedTuple):
    """The caller's, which may have changed since the launcher started."""

    folder: str
    search_path: list[str]
    environment: dict[str, str]


class Child:
    """What each function that is called in the process gets first."""

    def __init__(self, connection: Any, clock: Clock) -> None:
        self.connection, self.clock = connection, clock
        self.held: Any = None  # whatever one call leaves for the next


def import_libraries(libraries: Iterable[str]) -> None:
    for library in libraries:
        with suppress(Exception):  # the code that needs it will say what is wrong
            importlib.import_module(library)


def serve(
    listener_address: ListenerAddress,
    shared_status: Any,
    trace: Path,
    output: Path | None,
    caller_context: ProcessContext,
) -> None:
    if hasattr(os, "setsid"):
        os.setsid()  # so that whatever it starts can be ended with it
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(caller_context.folder)
    os.environ.clear()
    os.environ.update(caller_context.environment)
    sys.path[:] = caller_context.search_path
    adopt_orphans()
    if output:
        with output.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
    with trace.open("w") as stacks:
        connection = listener_address.connect()
        receive = receiver(connection)
        child = Child(connection, Clock(shared_status))
        own_id = os.getpid()
        faulthandler.enable(stacks)
        if TRACE_SIGNAL:
            faulthandler.register(TRACE_SIGNAL, stacks)
        else:
            threading.Thread(
                target=_trace_when_asked, args=(shared_status, stacks), daemon=True
            ).start()
        try:
            while True:
                reply = _answer(child, receive())
                if os.getpid() != own_id:  # a user's code has forked
                    break
                connection.send_bytes(pickle.dumps(reply))
        except (EOFError, OSError, KeyboardInterrupt):
            shared_status[ROW] = CLEAN_EXIT
        os._exit(0)  # without waiting for a user's threads


def _trace_when_asked(shared_status: Any, stacks: TextIO) -> None:
    """Unlike a signal, it has to wait for native code that holds Python's lock."""
    while not shared_status[TRACE_WANTED]:
        time.sleep(0.05)
    faulthandler.dump_traceback(stacks)


def _answer(child: Child, request: bytes) -> tuple[BaseException | None, Any]:
    try:
        function, arguments = pickle.loads(request)
        return None, function(child, *arguments)
    except (InputError, MachineError, KeyboardInterrupt) as error:
        return error, None
    except Exception as error:
        error.add_note(f"In a child process:\n{traceback.format_exc()}")
        return error, None
