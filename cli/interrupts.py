"""Makes one Ctrl-C enough, even while code is being compiled, and a repeated one harmless."""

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
_SECONDS_FOR_SAVING = 5
_SHOW_CURSOR = b"\x1b[?25h"


@contextmanager
def responsive_ctrl_c() -> Iterator[None]:
    """A signal's number reaches a thread at once, even while the main one is in native code."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    listener, sender = socket.socketpair()
    sender.setblocking(False)
    usual_descriptor = signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)
    is_over = threading.Event()
    threading.Thread(target=_watch, args=(listener, is_over), daemon=True).start()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop_in_order)
    try:
        yield
    finally:
        signal.set_wakeup_fd(usual_descriptor)
        is_over.set()
        sender.close()
        if signal.getsignal(signal.SIGINT) is _stop_in_order:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _stop_in_order(*_: object) -> None:
    """A repeated Ctrl-C must not break off the saving. After some seconds it ends the process."""
    patience_ends = time.monotonic() + _SECONDS_FOR_SAVING

    def stop_at_once(*_: object) -> None:
        if time.monotonic() > patience_ends:
            _exit_saying(b"Stopped at once.")

    signal.signal(signal.SIGINT, stop_at_once)
    raise KeyboardInterrupt


def _exit_saying(message: bytes) -> None:
    cursor = _SHOW_CURSOR if os.isatty(2) else b""
    os.write(2, cursor + b"\n" + message + b"\n")
    os._exit(INTERRUPTED)


def _watch(listener: socket.socket, is_over: threading.Event) -> None:
    with listener:  # open to the end, since every further Ctrl-C writes to it
        while signal.SIGINT not in (numbers := listener.recv(64)):
            if not numbers:
                return
        time.sleep(_SECONDS_TO_STOP_IN_ORDER)
        # Anything else, such as saving a checkpoint, is left to finish.
        while not is_over.wait(0.1):
            if _is_compiling():
                _exit_saying(b"Stopped while compiling.")


def _is_compiling() -> bool:
    # Not imported here, since --help loads this file and must not wait for Numba.
    compiled = sys.modules.get("crazy_eights.game.plumbing.compiled")
    return compiled is not None and hasattr(compiled, "is_compiling") and compiled.is_compiling()
