"""Makes one Ctrl-C enough while code is being compiled, which Python cannot interrupt."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130
_SECONDS_TO_STOP_IN_ORDER = 0.7
_SHOW_CURSOR = b"\x1b[?25h"


@contextmanager
def prompt_ctrl_c() -> Iterator[None]:
    """A signal's number reaches a thread at once, even while the main one is in native code."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    listener, sender = socket.socketpair()
    sender.setblocking(False)
    usual, is_over = signal.set_wakeup_fd(sender.fileno()), threading.Event()
    threading.Thread(target=_watch, args=(listener, is_over), daemon=True).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(usual)
        is_over.set()
        sender.close()


def _watch(listener: socket.socket, is_over: threading.Event) -> None:
    with listener:
        while signal.SIGINT not in (numbers := listener.recv(64)):
            if not numbers:
                return
    time.sleep(_SECONDS_TO_STOP_IN_ORDER)
    # Anything else, such as saving a checkpoint, is left to finish.
    while not is_over.wait(0.1):
        if _is_compiling():
            os.write(2, _SHOW_CURSOR * os.isatty(2) + b"\nStopped while compiling.\n")
            os._exit(INTERRUPTED)


def _is_compiling() -> bool:
    # Not imported here, since --help loads this file and must not wait for Numba.
    compiled = sys.modules.get("crazy_eights.game.plumbing.compiled")
    return getattr(compiled, "is_compiling", bool)()
