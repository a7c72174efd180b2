"""Hands the chunks of matches to the workers, and gathers their outcomes."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from ...agents.faults import AgentError
from ...jobs.pool import Job, Workers
from .match import Match, Outcome, play_chunk

_CHUNKS_AHEAD = 4  # for each worker; with no more than these in flight, memory stays flat

# Called with what is being played, the games finished and the games planned.
Progress = Callable[[str, int, int], object]


def play_matches(
    workers: Workers,
    plan: Mapping[Match, range],
    outcomes: dict[Match, Outcome],
    is_wanted: Callable[[Match], bool] = lambda _: True,
) -> Iterator[tuple[Match, AgentError | None]]:
    """Play the planned deals, add them to `outcomes`, and report after each chunk.

    Chunks are taken in the plan's order, so that any number of workers finds the same failures.
    """
    chunks = ((match, deals) for match in plan for deals in match.chunks(plan[match]))
    wanted = (chunk for chunk in chunks if is_wanted(chunk[0]))
    queue: deque[tuple[Match, range, Job | None]] = deque()
    while True:
        for match, deals in islice(wanted, _CHUNKS_AHEAD * workers.count - len(queue)):
            # A user's object stays on the caller's thread, where a debugger finds it.
            elsewhere = workers.scheduler or (workers.count > 1 and match.on_threads)
            queue.append(
                (match, deals, workers.submit(play_chunk, match, deals) if elsewhere else None)
            )
        if not queue:
            return
        match, deals, job = queue.popleft()
        try:
            outcome = job.result() if job else play_chunk(match, deals)
            failure = None
            outcomes[match] = outcomes[match] + outcome if deals.start else outcome
        except AgentError as error:
            failure = error
        yield match, failure
        for unwanted in [chunk for chunk in queue if not is_wanted(chunk[0])]:
            queue.remove(unwanted)
            if unwanted[2]:
                unwanted[2].cancel()
