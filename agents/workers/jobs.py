"""A job on one of this machine's threads, which can be cancelled even while it runs."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, wait
from typing import Any

from ...game.plumbing.threads import Threads

_POLL_SECONDS = 0.05


class LocalJob:
    def __init__(self, threads: Executor, function: Callable[..., Any], *arguments: Any) -> None:
        self._cancelled = threading.Event()
        self.future = threads.submit(unless_cancelled, self._cancelled.is_set, function, *arguments)

    def done(self) -> bool:
        return self.future.done()

    def cancel(self) -> None:
        self._cancelled.set()
        self.future.cancel()

    def result(self) -> Any:
        while not wait([self.future], 1).done:  # on Windows, Ctrl-C cannot end an endless wait
            pass
        return self.future.result()


def unless_cancelled(
    is_cancelled: Callable[[], bool], function: Callable[..., Any], *arguments: Any
) -> Any:
    """Once cancelled, the function gets a KeyboardInterrupt at its next `stop_if_asked`."""
    with Threads(1) as thread:
        future = thread.submit(function, *arguments)
        while not (wait([future], _POLL_SECONDS).done or is_cancelled()):
            pass
    try:
        return future.result()
    except KeyboardInterrupt as stop:
        raise CancelledError(*getattr(stop, "__notes__", [])) from None
