"""What the benchmarks share: taking turns at the clock, and printing Markdown tables."""

import os
import platform
import statistics
import sysconfig
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

COMMAND = str(Path(sysconfig.get_path("scripts"), "crazy-eights"))
Work = Callable[[], float]  # does some work and says how much


def rates(*works: Work, rounds: int = 5, seconds: float = 0.6) -> list[float]:
    """Each one's median rate. They take turns, so that a busy moment slows them alike."""
    for work in works:
        work()
    measured = [[_rate(work, seconds) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*measured, strict=True)]


def _rate(work: Work, seconds: float) -> float:
    done, start = 0.0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        done += work()
    return done / elapsed


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(headers)} |\n|{' --- |' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
