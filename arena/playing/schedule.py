"""Hands the chunks of matches to the workers, and gathers their outcomes."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from ...agents.faults import AgentError
from ...jobs.pool import Job, Workers
from .chunks import play_chunk
from .journal import Journal, Page
from .match import Match, Outcome

_CHUNKS_AHEAD = 4  # for each worker; with no more than these in flight, memory stays flat

# Called with what is being played, the games finished and the games planned.
Progress = Callable[[str, int, int], object]


class ChunkReport(NamedTuple):
    match: Match
    failure: AgentError | None
    page: Page | None  # its games, if the match has a journal


class _Chunk(NamedTuple):
    match: Match
    deals: range
    page: Page | None
    job: Job | None  # None where it is played on the caller's thread


def play_matches(
    workers: Workers,
    plan: Mapping[Match, range],
    outcomes: dict[Match, Outcome],
    is_wanted: Callable[[Match], bool] = lambda _: True,
    journals: Mapping[Match, Journal] | None = None,
) -> Iterator[ChunkReport]:
    """Play the planned deals, add them to `outcomes`, and report after each chunk.

    Chunks are taken in the plan's order, so that any number of workers finds the same failures.
    """

    def hand_out(match: Match, deals: range) -> _Chunk:
        page = journals[match].page(deals, plan[match]) if journals else None
        # A user's object stays on the caller's thread, where a debugger finds it.
        elsewhere = workers.scheduler or (workers.count > 1 and match.on_threads)
        job = workers.submit(_played, match, deals, page) if elsewhere else None
        return _Chunk(match, deals, page, job)

    chunks = ((match, deals) for match in plan for deals in match.chunks(plan[match]))
    wanted = (hand_out(match, deals) for match, deals in chunks if is_wanted(match))
    queue: deque[_Chunk] = deque()
    while True:
        queue += islice(wanted, _CHUNKS_AHEAD * workers.count - len(queue))
        if not queue:
            return
        match, deals, page, job = queue.popleft()
        try:
            outcome, page = job.result() if job else _played(match, deals, page)
        except AgentError as error:
            yield ChunkReport(match, error, None)
        else:
            if journals and page and not page.journal:
                journals[match].write_all(page)
            outcomes[match] = outcomes[match] + outcome if deals.start else outcome
            yield ChunkReport(match, None, page)
        for chunk in queue:
            if chunk.job and not is_wanted(chunk.match):
                chunk.job.cancel()
        queue = deque(chunk for chunk in queue if is_wanted(chunk.match))


def _played(match: Match, deals: range, page: Page | None) -> tuple[Outcome, Page | None]:
    return play_chunk(match, deals, page), page
