"""Trains several runs: one after another, in processes, or on a Dask cluster."""

import math
import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...game import InputError
from ...game.plumbing.cores import all_cores
from ...jobs.folders import Files, Travelling, read_folder
from ...jobs.pool import Workers
from ...jobs.processes.process import ProcessEnded, in_own_process
from ...jobs.scratch import scratch_folder
from ..config import Config, Parts
from .folder import empty, has_trained, locked, read_config, read_latest, snapshots
from .launch import stopped_as
from .sources import Choice, Whereabouts, whereabouts_of, write_files
from .status import DivergedError, OnStatus, Status


class Job(NamedTuple):
    config: Config
    parts: Parts
    code: Choice | None
    resume_words: tuple[object, ...]  # for the sweep, should a file be edited before the run starts


Todo = dict[Path, Job]

_SECONDS_BETWEEN_LOOKS = 0.2
_PROGRESS = ".progress"  # in a run folder, while another process trains it


def train_all(
    folder: Path, todo: Todo, scheduler: str | None, on_status: OnStatus | None
) -> list[DivergedError]:
    """A run that diverges does not hold up the others. Any other failure they would share."""
    statuses: dict[Path, Status] = {}

    def report(status: Status) -> None:
        statuses[status.folder] = status
        share = sum(each.progress for each in statuses.values()) / len(todo)
        if on_status:
            steps = sum(each.steps for each in statuses.values())
            on_status(Status(folder, share, steps, status.win_rates))

    threads = max((job.config.threads for job in todo.values()), default=1)
    at_once = min(len(todo), all_cores() // threads)
    try:
        if todo and (scheduler or at_once > 1):
            with Workers(None if scheduler else at_once, scheduler) as workers:
                errors = _on_workers(workers, folder, todo, report)
        else:
            errors = [
                _train(run, job.parts, job.code, job.resume_words, report)
                for run, job in todo.items()
            ]
    except InputError:
        for run in todo:
            if not has_trained(run):
                empty(run)
                run.rmdir()
        raise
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


def _on_workers(
    workers: Workers, folder: Path, todo: Todo, report: OnStatus
) -> list[DivergedError | None]:
    pending, errors = {}, {}
    travelling = cache(lambda root: Travelling(root, leaving_out=folder.resolve()))
    for run, job in todo.items():
        if workers.scheduler:
            # A cluster's worker may share no disk with us, so the folder goes there and back.
            whereabouts = whereabouts_of(run, job.config.code, job.code, job.resume_words)
            homes = {root: travelling(root) for root in whereabouts.roots}
            work = _on_a_copy, read_folder(run, math.inf), job.parts, whereabouts, homes
        else:
            work = _in_place, run, job.parts, job.code, job.resume_words
        pending[run] = workers.submit(in_own_process, *work)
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


def _train(
    run: Path,
    parts: Parts,
    code: Choice | None,
    resume_words: tuple[object, ...],
    on_status: OnStatus | None,
) -> DivergedError | None:
    with locked(run):
        whereabouts = whereabouts_of(run, read_config(run).code, code, resume_words)
        return _train_with(run, parts, whereabouts, on_status)


def _train_with(
    run: Path, parts: Parts, whereabouts: Whereabouts, on_status: OnStatus | None
) -> DivergedError | None:
    from .run import run_trainer

    try:
        with stopped_as(run):
            run_trainer(run, read_config(run), parts, read_latest(run), whereabouts, on_status)
    except DivergedError as error:
        return error
    return None


def _in_place(
    run: Path, parts: Parts, code: Choice | None, resume_words: tuple[object, ...]
) -> tuple[Files, DivergedError | None]:
    def note(status: Status) -> None:
        (run / _PROGRESS).write_text(f"{status.progress} {status.steps}")

    return {}, _train(run, parts, code, resume_words, note)


def _on_a_copy(
    files: Files, parts: Parts, whereabouts: Whereabouts, homes: dict[Path, Travelling]
) -> tuple[Files, DivergedError | None]:
    """It runs in the folder of the user's code, as an agent does."""
    if homes:
        os.chdir(next(iter(homes.values())).path)
    here = whereabouts.moved({root: copy.path for root, copy in homes.items()})
    with scratch_folder() as run:
        write_files(run, files)
        try:
            error = _train_with(run, parts, here, None)
        except InputError as failure:
            message = str(failure)
            for root, copy in homes.items():
                message = message.replace(str(copy.path), str(root))
            raise InputError(message) from None
        return read_folder(run, math.inf), error
