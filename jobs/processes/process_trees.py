"""The processes that a child has started, which share its limits and end with it."""

import ctypes
import os
import signal
import sys
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, a descendant that detaches itself then remains one of this process's."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class ProcessTree:
    """A child, and all descendants that were ever seen: elsewhere than on Linux, they may leave."""

    def __init__(self, pid: int) -> None:
        self.root = psutil.Process(pid)
        self._others: set[psutil.Process] = set()
        self._seconds_last_seen: dict[psutil.Process, float] = {}

    def find_descendants(self) -> None:
        self._others = {process for process in self._others if process.is_running()}
        with suppress(psutil.Error):
            self._others.update(self.root.children(recursive=True))

    def descendants_cpu_seconds(self) -> float:
        """Also of those that have ended. Only Linux tells of any that ended before a poll."""
        with_ended = 0.0
        for process in (self.root, *self._others):
            with suppress(psutil.Error):
                times = process.cpu_times()
                with_ended += times.children_user + times.children_system
                if process != self.root:
                    self._seconds_last_seen[process] = times.user + times.system
                    with_ended += times.user + times.system
        return max(with_ended, sum(self._seconds_last_seen.values()))

    def memory_bytes(self) -> int:
        """A page that a fork shares with the root counts once. Only Linux forks by default."""
        total = self.root.memory_info().rss
        for process in self._others:
            with suppress(psutil.Error):
                if sys.platform == "linux":
                    total += process.memory_full_info().uss
                else:  # macOS shows the full figures only to root
                    total += process.memory_info().rss
        return total

    def kill(self) -> None:
        for process in (self.root, *self._others):
            with suppress(psutil.Error):
                process.kill()
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.root.pid, signal.SIGKILL)


def kill_orphans(own_children: set[int]) -> None:
    """End what `adopt_orphans` has brought here. A helper of Python's shares our session."""
    if sys.platform != "linux":
        return
    while orphans := [
        process
        for process in psutil.Process().children()
        if process.pid not in own_children and os.getsid(process.pid) != os.getsid(0)
    ]:
        for process in orphans:
            process.kill()
            os.waitpid(process.pid, 0)  # after which its own children are ours


def kills_for_lack_of_memory() -> int:
    """How many processes the system has ended so, where it tells."""
    with suppress(OSError), open("/proc/vmstat", encoding="ascii") as counts:  # noqa: PTH123
        for line in counts:
            if line.startswith("oom_kill "):
                return int(line.split()[1])
    return 0
