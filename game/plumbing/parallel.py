"""Shares one short compiled call among threads, each of which always gets the same part."""

import os
import threading
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from queue import SimpleQueue
from typing import Any

MAX_THREADS = 256
SMALLEST_PART = 1024  # games; fewer take less time than waking a thread

# One for each helper thread. A helper keeps its part of the games, which stay in its cache.
_inboxes: list[SimpleQueue[Any]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inboxes.clear)  # threads do not survive a fork


def parallel_for(work: Callable[..., object], size: int, threads: int, *arguments: Any) -> None:
    """Call `work(start, stop, *arguments)` on parts of `range(size)`, one for each thread."""
    if threads == 1 or size < 2 * SMALLEST_PART:
        work(0, size, *arguments)
        return
    parts = min(threads, size // SMALLEST_PART)
    cuts = (part * size // parts for part in range(parts + 1))
    first, *others = (partial(work, start, stop, *arguments) for start, stop in pairwise(cuts))
    while len(_inboxes) < len(others):
        threading.Thread(target=_serve, args=(inbox := SimpleQueue(),), daemon=True).start()
        _inboxes.append(inbox)
    reports = _Reports()
    for inbox, part in zip(_inboxes, others, strict=False):
        inbox.put(partial(reports.run, part))
    try:
        first()
    finally:
        errors = reports.wait_for(len(others))
    if errors:
        raise errors[0]


class _Reports:
    """How the helpers' parts ended. Ctrl-C can swallow a queue's item, so the queue only wakes."""

    def __init__(self) -> None:
        self._endings: list[BaseException | None] = []
        self._wake_ups: SimpleQueue[None] = SimpleQueue()

    def run(self, part: Callable[[], object]) -> None:
        try:
            part()
            self._endings.append(None)
        except BaseException as error:
            self._endings.append(error)
        self._wake_ups.put(None)

    def wait_for(self, helpers: int) -> list[BaseException]:
        """Even through Ctrl-C, since a helper must not write to games that are dealt anew."""
        interruptions = []
        while len(self._endings) < helpers:
            try:
                self._wake_ups.get()
            except KeyboardInterrupt as interruption:
                interruptions.append(interruption)
        return [*interruptions, *filter(None, self._endings)]


def _serve(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()
