"""Threads that stop soon after Ctrl-C, which Python delivers to the main thread alone."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Value = TypeVar("Value")


class _Stop:
    def __init__(self) -> None:
        self.is_asked = False
        self.wakers: set[Callable[[], None]] = set()  # each ends a wait that is under way


class _ThisThread(threading.local):
    stop: _Stop | None = None
    has_the_floor = False


_this_thread = _ThisThread()
_floor = threading.Lock()


class Threads(ThreadPoolExecutor):
    """Leaving the `with` block ends the work in hand at its next `stop_if_asked`."""

    def __init__(self, count: int) -> None:
        self._stop = _Stop()
        super().__init__(count, initializer=setattr, initargs=(_this_thread, "stop", self._stop))

    def __exit__(self, *_: object) -> None:
        self._stop.is_asked = True
        for wake in self._stop.wakers.copy():
            wake()
        self.shutdown(cancel_futures=True)


def stop_if_asked() -> None:
    if (stop := _this_thread.stop) and stop.is_asked:
        raise KeyboardInterrupt


class WokenOnStop:
    """Around a blocking call: if this thread is asked to stop, another one calls `wake`."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake

    def __enter__(self) -> None:
        if stop := _this_thread.stop:
            stop.wakers.add(self._wake)
            if stop.is_asked:
                stop.wakers.discard(self._wake)
                raise KeyboardInterrupt

    def __exit__(self, *_: object) -> None:
        if stop := _this_thread.stop:
            stop.wakers.discard(self._wake)


@contextmanager
def holding_the_floor() -> Iterator[None]:
    """Lets one thread at a time run a loop of short calls, until it has to `wait_aside`.

    Two such loops would pass the GIL to and fro at every call, and be slower than one.
    """
    _take_the_floor()
    try:
        yield
    finally:
        _leave_the_floor()


def wait_aside(function: Callable[..., Value], *arguments: Any) -> Value:
    """Make a call that may take long, and let another thread have the floor meanwhile."""
    if not _this_thread.has_the_floor:
        return function(*arguments)
    _leave_the_floor()
    value = function(*arguments)
    _take_the_floor()
    return value


def _take_the_floor() -> None:
    _this_thread.has_the_floor = _floor.acquire()


def _leave_the_floor() -> None:
    if _this_thread.has_the_floor:
        _this_thread.has_the_floor = False
        _floor.release()
