"""Times the calls in a child process, and shows the launcher which one is in progress.

The child notices a call that returns too late. The launcher ends one that does not return.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter, process_time
from typing import Any

from ..user_faults import Fault, FaultError

# The status, which lies in shared memory. LIMIT is the CPU seconds that the current call may take,
# ROW counts the calls of one request, and STAGE changes whenever the time starts anew.
# Where no signal can, the launcher asks for a traceback with TRACE_WANTED.
STATUS_FIELDS = 4
LIMIT, STAGE, ROW, TRACE_WANTED = range(STATUS_FIELDS)
# Asking for the CPU time costs as much as a simple move, so quicker calls are timed together.
_FINEST_SECONDS = 0.001
IN_ONE_CALL = "in one call"  # how the cause ends when a call has taken too long


def overrun(limit: float) -> str:
    return f"used more than {limit:g} s of CPU time {IN_ONE_CALL}"


class Clock:
    def __init__(self, shared_status: Any) -> None:
        self._status = memoryview(shared_status).cast("B").cast("d")
        self._limit, self._cpu_time, self._read_at = math.inf, 0.0, 0.0
        self.seconds = 0.0  # of all timed calls

    @property
    def row(self) -> int:
        return int(self._status[ROW])

    def start(self, limit: float) -> None:
        """Before one call, or before several with a `lap` after each."""
        self._limit, self._status[ROW] = limit, 0
        self._cpu_time = process_time()
        self._read_at = perf_counter()
        self._publish_limit(limit)

    def stop(self) -> None:
        self._publish_limit(math.inf)

    def lap(self) -> None:
        if perf_counter() - self._read_at > _FINEST_SECONDS:
            self.check()
        self._status[ROW] += 1

    @contextmanager
    def untimed(self, seconds: float) -> Iterator[None]:
        """Within a call, a block that may take so much longer, and does not count."""
        limit = self._status[LIMIT]
        spent = process_time() - self._cpu_time
        self._status[LIMIT] = max(limit, self._limit + seconds)
        try:
            yield
        finally:
            self._cpu_time = process_time() - spent
            self._publish_limit(limit)

    def _publish_limit(self, limit: float) -> None:
        # The launcher reads them in the other order, so it never holds an old call to a new limit.
        self._status[STAGE] += 1
        self._status[LIMIT] = limit

    def check(self) -> None:
        """Count the time since the last check, and raise if that is over the limit."""
        now = process_time()
        spent = now - self._cpu_time
        self._cpu_time = now
        self._read_at = perf_counter()
        self.seconds += spent
        if spent > self._limit + _FINEST_SECONDS:
            raise FaultError(Fault(overrun(self._limit)))
