"""Where jobs are done: here, on threads, in timed processes or on a Dask cluster."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, TypeVar

from ..agents.faults import AgentError, Fault, FaultError
from ..game import InputError, Rules
from ..game.plumbing.errors import brief, whole_number
from ..game.plumbing.parts import all_cores
from ..game.plumbing.threads import Threads
from .cluster import Cluster, connect
from .entrants import Entrant
from .jobs import Chunk, Inspection, Job
from .match import play_chunk
from .processes import ProcessPool, WorkerProcess
from .stand_ins import play_with_stand_ins

__all__ = ["Failure", "Workers", "connect"]

MAX_WORKERS = 1024
DEFAULT_MOVE_SECONDS = 60.0
_JOBS_AHEAD = 4  # for each worker; with no more than these in flight, memory stays flat
_SECONDS_TO_FINISH = 1  # for a job that is no longer wanted, as a new process costs about as much

Failure = AgentError | FaultError
AnyJob = TypeVar("AnyJob", bound=Job)


@dataclass(eq=False)
class _Pending:
    job: Job
    future: Any = None  # None for a job that the caller's thread does when its turn comes
    abandon_at: float = math.inf


class Workers:
    """Compiled games release the GIL and use threads. Agents written in Python get processes."""

    def __init__(
        self,
        count: int | None = None,
        scheduler: str | None = None,
        move_seconds: float = DEFAULT_MOVE_SECONDS,
    ) -> None:
        self._count = (
            all_cores() if count is None else whole_number("workers", count, 1, MAX_WORKERS)
        )
        if isinstance(move_seconds, bool) or not (
            isinstance(move_seconds, Real) and move_seconds > 0
        ):
            raise InputError(f"move_seconds must be a number above 0, not {brief(move_seconds)}")
        self.move_seconds, self._scheduler = float(move_seconds), scheduler
        self._cluster: Cluster | None = None
        self._processes, self._is_closing = ProcessPool(), False
        self._busy: dict[WorkerProcess, Job] = {}

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.callback(self._processes.end)
            self._threads = cleanup.enter_context(Threads(self._count))
            if self._scheduler:
                self._cluster = Cluster(cleanup.enter_context(connect(self._scheduler)))
                cleanup.callback(self._cluster.close)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        try:
            if isinstance(error, KeyboardInterrupt):
                for note in self._long_calls():
                    error.add_note(note)
        finally:
            self._is_closing = True
            self._cleanup.__exit__(kind, error, traceback)

    def _long_calls(self) -> list[str]:
        waiting = {
            job.entrants[call.player].name: process
            for process, job in list(self._busy.items())
            if (call := process.long_call)
        }
        return [
            str(Fault(f"{name} was still in a long call", process.place_now()))
            for name, process in list(waiting.items())[:3]
        ]

    def inspected(
        self, entrants: Sequence[Entrant], rules: Rules | None
    ) -> Iterator[Entrant | Failure]:
        """Each entrant with its profile, or why it cannot play."""
        jobs = (Inspection(entrant, rules, self.move_seconds) for entrant in entrants)
        for job, found in self.results(jobs):
            yield found if isinstance(found, Failure) else replace(job.entrant, profile=found)

    def results(
        self, jobs: Iterable[AnyJob], is_wanted: Callable[[Job], bool] = bool
    ) -> Iterator[tuple[AnyJob, Any]]:
        """Each job that is still wanted, with its value or with an agent's Failure.

        They come in the jobs' order, so that any number of workers finds the same failures.
        """
        ahead = _JOBS_AHEAD * (self._cluster.threads if self._cluster else self._count)
        ahead = ahead if self._cluster or self._count > 1 else 1
        queue: deque[Any] = deque()
        jobs = iter(jobs)
        while True:
            while len(queue) < ahead and (job := next(filter(is_wanted, jobs), None)):
                queue.append(self._submitted(job))
            if not queue:
                return
            pending = queue.popleft()
            try:
                found = self._result(pending)
            except (AgentError, FaultError) as failure:
                found = _completed(failure, pending.job)
            yield pending.job, found
            for unwanted in [each for each in queue if not is_wanted(each.job)]:
                queue.remove(unwanted)
                unwanted.abandon_at = time.monotonic() + _SECONDS_TO_FINISH
                if unwanted.future:
                    unwanted.future.cancel()

    def _submitted(self, job: Job) -> _Pending:
        pending = _Pending(job)
        by_name = [entrant.user_class is not None for entrant in job.entrants]
        if isinstance(job, Inspection) and not any(by_name):
            return pending
        on_threads = isinstance(job, Chunk) and job.match.on_threads
        if self._cluster:
            pending.future = self._cluster.submit(job)
        elif self._count > 1 and on_threads:
            pending.future = self._threads.submit(self._here, job)
        elif self._count > 1 or (any(by_name) and not _has_users_object(job)):
            packed = [entrant.packed_for_this_machine for entrant in job.entrants]
            pending.future = self._threads.submit(self._in_a_process, pending, packed)
        return pending

    def _result(self, pending: _Pending) -> Any:
        if pending.future is None:
            return self._here(pending.job)
        if self._cluster:
            return self._cluster.result(pending.future)
        return pending.future.result()

    def _here(self, job: Job) -> Any:
        if isinstance(job, Inspection):
            return job.profile_of(job.entrant.as_player())
        assert isinstance(job, Chunk)
        if not any(entrant.user_class for entrant in job.entrants):
            return play_chunk(job.match_of([each.as_player() for each in job.entrants]), job.deals)
        with self._processes.borrowed() as process:
            self._busy[process] = job
            return play_with_stand_ins(job, process)

    def _in_a_process(self, pending: _Pending, packed: list[bytes]) -> Any:
        def is_abandoned() -> bool:
            return self._is_closing or time.monotonic() > pending.abandon_at

        with self._processes.borrowed() as process:
            self._busy[process] = pending.job
            return pending.job.run_in(process, packed, is_abandoned)


def _has_users_object(job: Job) -> bool:
    return any(entrant.is_users and not entrant.user_class for entrant in job.entrants)


def _completed(failure: Failure, job: Job) -> Failure:
    """With the run's seed, and for a fault without a line, that of the method that acts."""
    if isinstance(failure, AgentError) and isinstance(job, Chunk):
        place = next(each.profile.place for each in job.entrants if each.name == failure.agent)
        fault = failure.fault._replace(place=failure.fault.place or place)
        completed = AgentError(fault, failure.record, failure.seat, job.match.seed)
        completed.__cause__ = failure.__cause__
        return completed
    return failure
