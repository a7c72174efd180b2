"""A worker process, seen from inside: it answers its supervisor until it is ended."""

import faulthandler
import os
import pickle
import signal
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from ..agents.faults import AgentError, fault_of
from ..game import InputError
from ..game.plumbing.compiled import on_compilation
from .clock import Clock
from .processes import CLOCK_FILE, TRACE_FILE, TRACE_SIGNAL, ProcessEnded


def work(folder: str, requests_descriptor: int, replies_descriptor: int) -> None:
    tempfile.tempdir = folder  # which is deleted however this process ends
    clock, process, working_folder = Clock(Path(folder, CLOCK_FILE)), os.getpid(), Path.cwd()
    clock.excuse_compilation()
    with (
        on_compilation(clock.note_compilation),
        open(requests_descriptor, "rb") as requests,
        open(replies_descriptor, "wb") as replies,
        Path(folder, TRACE_FILE).open("w") as trace,
    ):
        _trace_sudden_ends(trace)
        while requests.peek(1):
            reply = _answer(clock, *pickle.load(requests))
            if os.getpid() != process:  # an agent has forked
                os._exit(0)
            os.chdir(working_folder)
            replies.write(pickle.dumps(reply))
            replies.flush()


def _answer(clock: Clock, function: Callable[..., Any], args: tuple[Any, ...]) -> tuple[Any, Any]:
    """An error or None, and the value. Errors go as plain data, with no class of a user's."""
    try:
        return None, function(clock, *args)
    except (AgentError, InputError) as error:
        return error, None
    except BaseException as error:
        if call := clock.current_call():  # such as a KeyboardInterrupt that an agent raised
            return ProcessEnded(fault_of(error), call), None
        return RuntimeError(f"a worker failed:\n{traceback.format_exc()}"), None
    finally:
        clock.stop()


def _trace_sudden_ends(trace: IO[str]) -> None:
    """Leave the stack in `trace` on a crash, on request, and before the process ends itself."""
    faulthandler.enable(trace)
    if TRACE_SIGNAL:
        faulthandler.register(TRACE_SIGNAL, trace)
        faulthandler.register(signal.SIGTERM, trace, chain=True)
    leave, kill, process = os._exit, os.kill, os.getpid()

    def traced_exit(status: int) -> Any:
        if os.getpid() == process:
            faulthandler.dump_traceback(trace)
        leave(status)

    def traced_kill(pid: int, number: int, /) -> None:
        if pid == process and number:
            faulthandler.dump_traceback(trace)
        kill(pid, number)

    os._exit, os.kill = traced_exit, traced_kill
