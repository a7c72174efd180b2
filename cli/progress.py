"""Progress on standard error, which leaves standard output to the results."""

import ctypes
import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from typer import Exit

from ..agents.faults import AgentError
from ..arena.saving.out_folder import has_saved_games
from ..game.plumbing.compiled import on_compilation
from ..jobs.safe_text import command_line, printable
from ..jobs.user_faults import MachineError
from ..train.single_run.status import Interrupted, Status
from .interrupts import INTERRUPTED

_SECONDS_BETWEEN_LINES = 30


def announce_compilation() -> AbstractContextManager[None]:
    message = "Compiling for this machine. This happens once for each part, in under a minute."
    return on_compilation(lambda: print(message, file=sys.stderr, flush=True))


class Reporter:
    """A bar in a terminal, and a line now and then in a log."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("", total=None, detail="")
        self._last_line = time.monotonic()
        self.has_trained = False

    def say(self, sentence: str) -> None:
        print(printable(sentence), file=sys.stderr, flush=True)

    def games(self, what: str, played: int, planned: int) -> None:
        self._show(what, played / planned, f"{played:,} of {planned:,} games")

    def training(self, status: Status) -> None:
        self.has_trained = True
        rate = status.win_rates.get("hard")
        against_hard = "" if rate is None else f", last {rate:.0%} against hard"
        self._show("training", status.progress, f"{status.steps:,} steps{against_hard}")

    def _show(self, what: str, share: float, detail: str) -> None:
        what = printable(what)
        if what != self._progress.tasks[0].description or self._progress.finished:
            self._progress.reset(self._task, total=1, description=what)
        self._progress.update(self._task, completed=share, detail=detail)
        if self._progress.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            print(f"{what}: {share:.0%}, {detail}", file=sys.stderr, flush=True)


@contextmanager
def reporting() -> Iterator[Reporter]:
    """Within the block, whatever an agent prints goes to standard error too."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(20),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
    )
    progress = Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )
    try:
        with output_to_stderr(), progress, announce_compilation():
            yield Reporter(progress)
    except KeyboardInterrupt as stop:
        for note in getattr(stop, "__notes__", []):
            print(printable(note), file=sys.stderr)
        raise


@contextmanager
def output_to_stderr() -> Iterator[None]:
    """Also what native code and child processes write to descriptor 1."""

    def flush() -> None:
        for stream in filter(None, (sys.stdout, sys.__stdout__)):
            stream.flush()
        with suppress(OSError, TypeError):  # Windows has no one C library
            ctypes.CDLL(None).fflush(None)

    flush()
    usual = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        flush()
        os.dup2(usual, 1)
        os.close(usual)


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except Interrupted as stop:
        command = command_line("crazy-eights", "train", "--resume", stop.folder, *stop.options)
        print(f"Stopped and saved. To go on: {command}", file=sys.stderr)
        raise Exit(INTERRUPTED) from None


@contextmanager
def resume_hint(out: Path | None) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, AgentError, MachineError, OSError):
        if out and has_saved_games(out):
            print("Stopped. The finished games are saved: to go on, add --resume.", file=sys.stderr)
        raise
