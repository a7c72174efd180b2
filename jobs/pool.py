"""Does jobs side by side, on this machine's threads or on those of a Dask cluster.

Compiled games release the GIL. A job in Python calls `in_own_process`, or seats an agent that has
a process, and its thread then only waits.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from ..game.plumbing.errors import InputError, whole_number
from .cluster import Cluster, ClusterJob, connect
from .cores import all_cores
from .threads import Job as ThreadJob
from .threads import Threads

MAX_WORKERS = 1024

Job = ThreadJob[Any] | ClusterJob  # each has done(), result() and cancel()


class Workers:
    """Leaving the `with` block cancels the jobs in hand, and waits for those on this machine."""

    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        if scheduler and count is not None:
            raise InputError("a cluster has its own workers: give --workers or --scheduler")
        self._count = (
            all_cores() if count is None else whole_number("workers", count, 1, MAX_WORKERS)
        )
        self.scheduler = scheduler
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self.scheduler:
            self._pool = Cluster(self._cleanup.enter_context(connect(self.scheduler)))
        else:
            self._pool = self._cleanup.enter_context(Threads(self._count))
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._cleanup.__exit__(kind, error, traceback)

    @property
    def count(self) -> int:
        """How many jobs can run at once now. A cluster without workers may wait for a first job."""
        return (
            max(1, self._pool.count_threads()) if isinstance(self._pool, Cluster) else self._count
        )

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Job:
        """For a cluster the arguments are pickled, and each `ShippedFolder` brings its files."""
        return self._pool.submit(function, *arguments)
