"""Lets work be saved when a cluster's time limit or a closed terminal ends it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def termination_as_ctrl_c() -> Iterator[None]:
    """A signal that the program handles itself, or that `nohup` ignores, is left alone."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [n for n in _ENDING if in_main_thread and signal.getsignal(n) is signal.SIG_DFL]

    def interrupt(*_: object) -> None:
        for number in taken:  # a repeated one must not break off the saving
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in taken:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
