"""Hands the blocks of matches to the workers, saves what they finish, and adds it up."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple

from ...agents.faults import AgentError
from ...jobs.cluster import ClusterJob
from ...jobs.pool import Job, Workers
from ...jobs.processes.process import in_own_process
from ..reports.logs import Logs, Output
from ..saving.saved_matches import SavedMatches
from .blocks import OnBatch, play_block
from .game_table import GameTable
from .match import Match, Outcome

_BLOCKS_AHEAD = 4  # for each worker; with no more than these in flight, memory stays flat

# Called with what is being played, the games finished and the games planned.
Progress = Callable[[str, int, int], object]


class _Block(NamedTuple):
    match: Match
    result: Callable[[], Outcome]  # waits for the job, or plays on the caller's thread
    job: Job | None = None


class _Attempt(NamedTuple):
    outcome: Outcome | AgentError
    batches: list[tuple[int, bytes]]  # those of a cluster, where the store is out of reach
    output: Output


def play_matches(
    workers: Workers,
    plan: Mapping[Match, range],
    outcomes: dict[Match, Outcome],
    saved: SavedMatches | None,
    is_wanted: Callable[[Match], bool] = lambda _: True,
    logs: Logs | None = None,
) -> Iterator[tuple[Match, AgentError | None]]:
    """Play the planned deals, add them to `outcomes`, and report after each block.

    Blocks are taken in the plan's order, so that any number of workers finds the same failures.
    """
    blocks = ((match, deals) for match in plan for deals in match.blocks(plan[match]))
    wanted = (
        _begun(workers, match, deals, saved, logs) for match, deals in blocks if is_wanted(match)
    )
    queue: deque[_Block] = deque()
    while True:
        queue += islice(wanted, max(0, _BLOCKS_AHEAD * workers.count - len(queue)))
        if not queue:
            return
        if isinstance(queue[0].job, ClusterJob) and not queue[0].job.ends_soon():
            continue  # to give work to the workers that have come meanwhile
        match, result, _ = queue.popleft()
        try:
            outcome = result()
        except AgentError as error:
            yield match, error
        else:
            outcomes[match] = outcomes[match] + outcome if match in outcomes else outcome
            yield match, None
        for block in queue:
            if block.job and not is_wanted(block.match):
                block.job.cancel()
        queue = deque(block for block in queue if is_wanted(block.match))


def _begun(
    workers: Workers, match: Match, deals: range, saved: SavedMatches | None, logs: Logs | None
) -> _Block:
    if saved and (outcome := saved.outcome(match, deals)):
        return _Block(match, lambda: outcome)
    table = saved.games(match, deals) if saved and saved.keeps_games else None
    on_batch = partial(saved.add_batch, match) if saved and table else None
    work = match, deals, table, bool(logs)

    def kept(attempt: _Attempt) -> Outcome:
        if on_batch:
            for deal, batch in attempt.batches:
                on_batch(deal, batch)
        if logs:
            names = " against ".join(player.name for player in match.players)
            logs.add(attempt.output, f"{names}, deals {deals[0]} to {deals[-1]}")
        if isinstance(attempt.outcome, AgentError):
            raise attempt.outcome
        if saved and not table:
            saved.add_outcome(match, deals, attempt.outcome)
        return attempt.outcome

    def play() -> Outcome:
        return kept(_attempt(*work, on_batch))

    if workers.scheduler:
        # A user's object may draw from the global generators, as do a Dask worker's other threads.
        call = (_attempt,) if match.on_threads else (in_own_process, _attempt)
        job = workers.submit(*call, *work, None)
        return _Block(match, lambda: kept(job.result()), job)
    if workers.count > 1 and match.on_threads:
        job = workers.submit(play)
        return _Block(match, job.result, job)
    return _Block(match, play)  # a user's object stays on this thread, where a debugger finds it


def _attempt(
    match: Match, deals: range, table: GameTable | None, has_logs: bool, on_batch: OnBatch | None
) -> _Attempt:
    batches = []
    on_batch = table and (on_batch or (lambda *batch: batches.append(batch)))
    output: Output = {player.name: [] for player in match.players if has_logs}
    try:
        return _Attempt(play_block(match, deals, table, on_batch, output), batches, output)
    except AgentError as error:
        return _Attempt(error, batches, output)
