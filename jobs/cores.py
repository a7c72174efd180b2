"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By its folder, the files of a quota of CPU time and its period: in cgroups version 2, and 1.
_QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


def all_cores() -> int:
    """Those that it may run on, within the quota of its cgroup and of each above that."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    for group in _own_groups():
        for folder, names in _QUOTA_FILES.items():
            with suppress(OSError, ValueError):  # there is no such file, or it says "max"
                words = " ".join((_CGROUPS / folder / group / n).read_text() for n in names).split()
                quota, period = map(int, words)
                if quota > 0:
                    cores = min(cores, math.ceil(quota / period))
    return cores


def _own_groups() -> set[Path]:
    groups = {Path()}  # a container sees its own as the root
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                own = Path(path.lstrip("/"))
                groups.update([own, *own.parents])
    return groups
