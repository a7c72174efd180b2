"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path

# A container's quota of CPU time and its period, in version 2 and in version 1 of Linux's cgroups.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])
_CGROUPS = Path("/sys/fs/cgroup")


def all_cores() -> int:
    """Those that it may run on, within its container's quota."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            words = " ".join((_CGROUPS / name).read_text() for name in names).split()
            quota, period = map(int, words)
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores
