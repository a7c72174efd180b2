"""Does jobs side by side, on this machine's threads or on those of a Dask cluster.

Compiled games release the GIL. A job in Python calls `in_own_process`, or seats an agent that has
a process, and its thread then only waits.
"""

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, Self

from ...game.plumbing.errors import InputError, whole_number
from ...game.plumbing.parts import all_cores
from .cluster import Cluster, ClusterJob, connect
from .jobs import LocalJob

MAX_WORKERS = 1024

Job = LocalJob | ClusterJob  # each has done(), result() and cancel()


class Workers:
    """Leaving the `with` block cancels the jobs in hand, and waits for those on this machine."""

    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        if scheduler and count is not None:
            raise InputError(
                "a cluster has its own workers: give --workers or --scheduler, not both"
            )
        self.count = (
            all_cores() if count is None else whole_number("workers", count, 1, MAX_WORKERS)
        )
        self.scheduler = scheduler
        self._cleanup, self._jobs = ExitStack(), set[LocalJob]()

    def __enter__(self) -> Self:
        if self.scheduler:
            self._cluster = Cluster(self._cleanup.enter_context(connect(self.scheduler)))
            self.count = self._cluster.threads
        else:
            self._threads = self._cleanup.enter_context(ThreadPoolExecutor(self.count))
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        unfinished = self._jobs.copy()
        for job in unfinished:
            job.cancel()
        self._cleanup.__exit__(kind, error, traceback)
        if isinstance(error, KeyboardInterrupt):  # pass on what the jobs said of where they were
            stops = (job.future.exception() for job in unfinished if not job.future.cancelled())
            for note in {
                n for stop in stops if isinstance(stop, CancelledError) for n in stop.args
            }:
                error.add_note(note)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Job:
        """For a cluster the arguments are pickled, and a `Travelling` in them brings its files."""
        if self.scheduler:
            return self._cluster.submit(function, *arguments)
        self._jobs.add(job := LocalJob(self._threads, function, *arguments))
        job.future.add_done_callback(lambda _: self._jobs.discard(job))
        return job
