"""Trains several runs: one after another, in processes, or on a Dask cluster."""

import math
import time
from contextlib import suppress
from pathlib import Path

from ...agents.workers.folders import Files, read_folder
from ...agents.workers.pool import Workers
from ...agents.workers.processes import ProcessEnded, in_own_process
from ...game import InputError
from ...game.plumbing.parts import all_cores
from ..config import Config, Parts
from .folder import locked, read_config, read_latest, snapshots
from .launch import stopped_as
from .sources import scratch_folder, write_files
from .status import DivergedError, OnStatus, Status

Todo = dict[Path, tuple[Config, Parts]]

_SECONDS_BETWEEN_LOOKS = 0.2
_PROGRESS = ".progress"  # in a run folder, while another process trains it


def train_all(
    folder: Path, todo: Todo, scheduler: str | None, on_status: OnStatus | None
) -> list[DivergedError]:
    """A run that diverges does not hold up the others."""
    statuses: dict[Path, Status] = {}

    def report(status: Status) -> None:
        statuses[status.folder] = status
        share = sum(each.progress for each in statuses.values()) / len(todo)
        if on_status:
            steps = sum(each.steps for each in statuses.values())
            on_status(Status(folder, share, steps, status.win_rates))

    threads = max((config.threads for config, _ in todo.values()), default=1)
    at_once = min(len(todo), all_cores() // threads)
    if todo and (scheduler or at_once > 1):
        with Workers(None if scheduler else at_once, scheduler) as workers:
            errors = _on_workers(workers, todo, report)
    else:
        errors = [_train(run, parts, report) for run, (_, parts) in todo.items()]
    return [error for error in errors if error]


def check_devices(devices: set[str], scheduler: str | None) -> None:
    """On a cluster, the workers may have a device that this machine lacks, or lack one."""
    from .torch_state import check_device

    for device in sorted(devices - {"cpu"}):
        if scheduler:
            with Workers(scheduler=scheduler) as workers:
                workers.submit(in_own_process, check_device, device, "on the workers").result()
        else:
            check_device(device)


def _on_workers(workers: Workers, todo: Todo, report: OnStatus) -> list[DivergedError | None]:
    pending, errors = {}, {}
    for run, (_, parts) in todo.items():
        # A cluster's worker may share no disk with us, so the folder goes there and back.
        job = (_on_a_copy, read_folder(run, math.inf)) if workers.scheduler else (_in_place, run)
        pending[run] = workers.submit(in_own_process, *job, parts)
    while pending:
        for run in list(pending)[: workers.count]:
            with suppress(OSError, ValueError):  # it is being written
                progress, steps = (run / _PROGRESS).read_text().split()
                report(Status(run, float(progress), int(steps), {}))
        for run in [run for run, job in pending.items() if job.done()]:
            try:
                files, error = pending.pop(run).result()
            except ProcessEnded as ended:
                raise InputError(f"{run}: {ended}; --resume goes on") from None
            with locked(run):
                write_files(run, files)
                (run / _PROGRESS).unlink(missing_ok=True)
            errors[run] = error and DivergedError(run, error.steps, error.cause)
            report(Status(run, 1, max(snapshots(run), default=0), {}))
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    return [errors[run] for run in todo]


def _train(run: Path, parts: Parts, on_status: OnStatus | None) -> DivergedError | None:
    from .run import run_trainer

    try:
        with locked(run), stopped_as(run):
            run_trainer(run, read_config(run), parts, read_latest(run), on_status)
    except DivergedError as error:
        return error
    return None


def _in_place(run: Path, parts: Parts) -> tuple[Files, DivergedError | None]:
    def note(status: Status) -> None:
        (run / _PROGRESS).write_text(f"{status.progress} {status.steps}")

    return {}, _train(run, parts, note)


def _on_a_copy(files: Files, parts: Parts) -> tuple[Files, DivergedError | None]:
    with scratch_folder() as run:
        write_files(run, files)
        error = _train(run, parts, None)
        return read_folder(run, math.inf), error
