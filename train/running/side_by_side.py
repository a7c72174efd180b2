"""Trains several runs: one after another, in processes, or on a Dask cluster."""

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import loky
from loky.backend import get_context

from ...agents.neural.checkpoint import LATEST, Checkpoint, Counters
from ...arena.workers import connect
from ...game import InputError
from ...game.plumbing.files import write_atomically
from ...game.plumbing.parts import all_cores
from ..config import Config, Parts
from .folder import locked
from .launch import run_trainer
from .status import DivergedError, Interrupted, OnStatus, Status

Todo = dict[Path, tuple[Config, Parts]]
Files = dict[str, bytes]

_SECONDS_BETWEEN_LOOKS = 0.2
_LOOKS_BETWEEN_REPORTS = 10
_one_training_a_process = threading.Lock()  # torch's threads and SB3's seeds are global
_stop: Any = None  # in a worker process: the event that ends its work


def train_all(
    folder: Path, todo: Todo, scheduler: str | None, on_status: OnStatus | None
) -> list[DivergedError]:
    """A run that diverges does not hold up the others."""
    if not todo:
        return []
    at_once = min(len(todo), all_cores() // max(config.threads for config, _ in todo.values()))
    progress = _Progress(folder, todo, on_status)
    if not scheduler and at_once <= 1:
        results = [_train_here(run, *job, progress.take) for run, job in todo.items()]
    else:
        with _on_cluster(scheduler) if scheduler else _in_processes(at_once) as (submit, collect):
            pending = {run: submit(run, *job) for run, job in todo.items()}
            ended, looks = {}, 0
            while pending:
                for run in [run for run, future in pending.items() if future.done()]:
                    ended[run] = collect(run, pending.pop(run))
                    progress.read([run])
                if (looks := looks + 1) % _LOOKS_BETWEEN_REPORTS == 1:
                    progress.read(list(pending)[:at_once])
                threading.Event().wait(_SECONDS_BETWEEN_LOOKS)
        results = [ended[run] for run in todo]
    return [error for error in results if error]


class _Progress:
    """Of all the runs together."""

    def __init__(self, folder: Path, todo: Todo, on_status: OnStatus | None) -> None:
        self._folder, self._todo, self._on_status = folder, todo, on_status
        self._latest: dict[Path, Status] = {}

    def take(self, status: Status) -> None:
        self._latest[status.folder] = status
        share = sum(each.progress for each in self._latest.values()) / len(self._todo)
        if self._on_status:
            steps = sum(each.steps for each in self._latest.values())
            self._on_status(Status(self._folder, share, steps, status.win_rates))

    def read(self, runs: list[Path]) -> None:
        from .run import spent_share

        for run in runs:
            spent = (
                Checkpoint.load(run / LATEST).counters if (run / LATEST).exists() else Counters()
            )
            self.take(Status(run, spent_share(self._todo[run][0], spent), spent.steps, {}))


def _train_here(
    run: Path, config: Config, parts: Parts, on_status: OnStatus | None = None
) -> DivergedError | None:
    try:
        with locked(run):
            run_trainer(run, config, parts, on_status)
    except DivergedError as error:
        return error
    return None


@contextmanager
def _in_processes(count: int) -> Iterator[tuple[Callable[..., Any], Callable[..., Any]]]:
    stop = get_context("loky").Event()
    pool = loky.ProcessPoolExecutor(count, initializer=_begin_worker, initargs=(stop, os.getpid()))
    try:
        yield lambda *job: pool.submit(_train_unless_stopped, *job), lambda _, job: job.result()
    except BrokenExecutor as error:
        raise InputError(f"a training process died; --resume goes on: {error}") from None
    finally:
        stop.set()
        pool.shutdown()


def _begin_worker(stop: Any, parent: int) -> None:
    global _stop
    _stop, sys.stdout = stop, sys.stderr
    # Only the parent reacts to Ctrl-C. A training turns SIGTERM into a save.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: None)

    def watch() -> None:
        while os.getppid() == parent:
            if stop.is_set() and _one_training_a_process.locked():
                return os.kill(os.getpid(), signal.SIGTERM)
            threading.Event().wait(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _train_unless_stopped(run: Path, config: Config, parts: Parts) -> DivergedError | None:
    def stop_if_asked(_: Status | None = None) -> None:
        if _stop.is_set():
            raise Interrupted(run)

    with _one_training_a_process, suppress(KeyboardInterrupt):
        stop_if_asked()
        return _train_here(run, config, parts, stop_if_asked)


@contextmanager
def _on_cluster(scheduler: str) -> Iterator[tuple[Callable[..., Any], Callable[..., Any]]]:
    """A worker may share no disk with us, so the run folder travels there and back."""

    def collect(run: Path, future: Any) -> DivergedError | None:
        files, error = future.result()
        future.release()
        with locked(run):
            _write_files(run, files)
        return error and DivergedError(run, error.steps, error.cause)

    with connect(scheduler) as client:

        def submit(run: Path, config: Config, parts: Parts) -> Any:
            return client.submit(_train_on_worker, _read_files(run), config, parts, pure=False)

        yield submit, collect


def _train_on_worker(files: Files, config: Config, parts: Parts) -> tuple[Files, Any]:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled(_: Status) -> None:
        if task.state == "cancelled":
            raise InputError("the client has gone")

    with tempfile.TemporaryDirectory() as scratch, _one_training_a_process:
        _write_files(Path(scratch), files)
        error = _train_here(Path(scratch), config, parts, stop_if_cancelled)
        return _read_files(Path(scratch)), error


def _read_files(run: Path) -> Files:
    paths = (path for path in run.rglob("[!.]*") if path.is_file())
    return {path.relative_to(run).as_posix(): path.read_bytes() for path in paths}


def _write_files(run: Path, files: Files) -> None:
    # The checkpoint comes last, so that a run which has it has all the rest.
    for name in sorted(files, key=lambda name: name == LATEST):
        (run / name).parent.mkdir(exist_ok=True)
        write_atomically(run / name, files[name])
