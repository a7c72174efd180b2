"""Where chunks are played: here, on threads, in processes or on a Dask cluster."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, Self

import loky

from ..game import InputError
from ..game.plumbing.errors import require_extra, whole_number
from ..game.plumbing.formats import versions
from .match import Match, Outcome, play_chunk
from .tally import total

MAX_WORKERS = 1024
_CHUNKS_AHEAD = 4  # for each worker; with no more than these in flight, memory stays flat
_CONNECT_SECONDS = 10
_WAIT_FOR_WORKER_SECONDS = 60

OnGames = Callable[[int], object]


def all_cores() -> int:
    return loky.cpu_count()


def connect(scheduler: str) -> Any:
    """A Dask client for a cluster that has at least one worker."""
    require_extra("cluster", "--scheduler")
    from distributed import Client

    try:
        client: Any = Client(scheduler, timeout=f"{_CONNECT_SECONDS}s", set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=_WAIT_FOR_WORKER_SECONDS)
    except TimeoutError:
        client.close()
        raise InputError(f"the Dask scheduler at {scheduler} has no workers") from None
    return client


def _print_to_stderr() -> None:
    sys.stdout = sys.stderr  # an agent's prints must not spoil the JSON


class Workers:
    """Compiled games release the GIL and use threads. Agents written in Python get processes."""

    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        self._count = (
            all_cores() if count is None else whole_number("workers", count, 1, MAX_WORKERS)
        )
        self._cleanup = ExitStack()
        self._client = self._cleanup.enter_context(connect(scheduler)) if scheduler else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def play(self, match: Match, deals: range, on_games: OnGames | None = None) -> Outcome:
        def reported() -> Iterator[Outcome]:
            for outcome in self._outcomes(match, match.chunks(deals)):
                if on_games:
                    on_games(sum(tally.games for tally in outcome.tallies))
                yield outcome

        return total(reported())

    def _outcomes(self, match: Match, chunks: Iterable[range]) -> Iterator[Outcome]:
        """In the chunks' order, so that of several failures the same one is always reported."""
        play = partial(play_chunk, match, expected_versions=versions())
        if self._client:
            submit = partial(self._client.submit, pure=False)
            count = max(1, sum(self._client.nthreads().values()))
        elif self._count > 1:
            submit = (self._threads if match.on_threads else self._processes).submit
            count = self._count
        else:
            yield from map(play, chunks)
            return
        pending: deque[Any] = deque()
        try:
            for chunk in chunks:
                pending.append(submit(play, chunk))
                if len(pending) >= _CHUNKS_AHEAD * count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenExecutor as error:
            names = ", ".join(player.name for player in (*match.agents, match.opponent))
            raise InputError(f"a worker process died while playing {names}: {error}") from None

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        threads = ThreadPoolExecutor(self._count)
        self._cleanup.callback(threads.shutdown, cancel_futures=True)
        return threads

    @cached_property
    def _processes(self) -> Any:
        # Unlike multiprocessing, loky needs no __main__ guard and can send notebook classes.
        processes = loky.ProcessPoolExecutor(
            self._count, initializer=_print_to_stderr, env={"OMP_NUM_THREADS": "1"}
        )
        self._cleanup.callback(processes.shutdown, kill_workers=True)
        return processes
