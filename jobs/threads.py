"""Jobs on threads, which stop soon after Ctrl-C, though Python tells only the main thread."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, Self, TypeVar

Value = TypeVar("Value")


class Job(Generic[Value]):
    """A call on one of `Threads`. Once it is cancelled, it ends at its next `stop_if_asked`."""

    def __init__(self, pool: ThreadPoolExecutor, function: Callable[[], Value]) -> None:
        self.is_cancelled = False
        self.wakers: set[Callable[[], None]] = set()  # each ends a wait that is under way
        self.future = pool.submit(self._run, function)

    def _run(self, function: Callable[[], Value]) -> Value:
        _this_thread.job = self
        try:
            return function()
        except KeyboardInterrupt as stop:
            raise CancelledError(*getattr(stop, "__notes__", [])) from None

    def done(self) -> bool:
        return self.future.done()

    def cancel(self) -> None:
        self.is_cancelled = True
        self.future.cancel()
        for wake in self.wakers.copy():
            wake()

    def result(self) -> Value:
        while not wait([self.future], 1).done:  # on Windows, Ctrl-C cannot end an endless wait
            pass
        return self.future.result()


class _ThisThread(threading.local):
    job: Job[Any] | None = None
    has_loop_lock = False


_this_thread = _ThisThread()
_loop_lock = threading.Lock()


class Threads:
    """Leaving the `with` block cancels the jobs in hand, and waits for them."""

    def __init__(self, count: int) -> None:
        self._pool = ThreadPoolExecutor(count)
        self._unfinished: dict[Future[Any], Job[Any]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        jobs = self._unfinished.copy().values()
        for job in jobs:
            job.cancel()
        self._pool.shutdown()
        if isinstance(error, KeyboardInterrupt):  # pass on what the jobs said of where they were
            endings = [job.future.exception() for job in jobs if not job.future.cancelled()]
            stops = [ending for ending in endings if isinstance(ending, CancelledError)]
            for note in {note for stop in stops for note in stop.args}:
                error.add_note(note)

    def submit(self, function: Callable[..., Value], *arguments: Any) -> Job[Value]:
        job = Job(self._pool, partial(function, *arguments))
        self._unfinished[job.future] = job
        # A callback that named the job would make a cycle, and keep a large result in memory.
        job.future.add_done_callback(self._unfinished.pop)
        return job

    def map(self, function: Callable[[Any], Value], items: Iterable[Any]) -> list[Value]:
        jobs = [self.submit(function, item) for item in items]
        return [job.result() for job in jobs]


def stop_if_asked() -> None:
    if (job := _this_thread.job) and job.is_cancelled:
        raise KeyboardInterrupt


class WakeOnCancel:
    """Around a blocking call: if this thread is asked to stop, another one calls `wake`."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake

    def __enter__(self) -> None:
        if job := _this_thread.job:
            job.wakers.add(self._wake)
            if job.is_cancelled:
                job.wakers.discard(self._wake)
                raise KeyboardInterrupt

    def __exit__(self, *_: object) -> None:
        if job := _this_thread.job:
            job.wakers.discard(self._wake)


@contextmanager
def holding_loop_lock() -> Iterator[None]:
    """One thread at a time runs a loop of short calls, but for its waits in `without_loop_lock`.

    Two such loops would pass the GIL to and fro at every call, and be slower than one.
    """
    _acquire_loop_lock()
    try:
        yield
    finally:
        _release_loop_lock()


def without_loop_lock(function: Callable[..., Value], *arguments: Any) -> Value:
    """Make a call that may take long, and let another thread have the loop lock meanwhile."""
    if not _this_thread.has_loop_lock:
        return function(*arguments)
    _release_loop_lock()
    value = function(*arguments)
    _acquire_loop_lock()
    return value


def _acquire_loop_lock() -> None:
    _this_thread.has_loop_lock = _loop_lock.acquire()


def _release_loop_lock() -> None:
    if _this_thread.has_loop_lock:
        _this_thread.has_loop_lock = False
        _loop_lock.release()
