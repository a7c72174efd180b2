"""Trains several runs: one after another, in processes, or on a Dask cluster."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...agents.neural.stored_code import read_originals
from ...game import InputError
from ...jobs.cores import all_cores
from ...jobs.pool import Workers
from ...jobs.processes.process import ProcessEnded, in_own_process
from ...jobs.scratch import scratch_folder
from ...jobs.shipped_folders import Files, ShippedFolder, files_under, read_files
from ..config import Config, LoadedAgents
from ..single_run.folder import (
    CONFIG,
    RESULTS,
    config_text,
    locked,
    read_config,
    read_latest,
    save_config,
    spent_by,
)
from ..single_run.launch import offering_resume
from ..single_run.status import DivergedError, OnStatus, Status
from ..user_code.sources import Choice, CodeLocation, keep_sources, locate_code, write_files
from ..user_code.user_modules import Source


class RunTask(NamedTuple):
    config: Config  # it is saved once an update has succeeded
    agents: LoadedAgents
    steps: int  # that the run has so far
    code: Choice | None


Todo = dict[Path, RunTask]

_POLL_SECONDS = 0.2
_PROGRESS = ".progress"  # in a run folder, while another process trains it


def train_all(
    folder: Path,
    todo: Todo,
    scheduler: str | None,
    on_status: OnStatus | None,
    on_update: Callable[[], None],
) -> list[DivergedError]:
    """A run that diverges does not hold up the others. Any other failure they would share.

    `on_update` is called whenever a run is seen to have got further.
    """
    statuses: dict[Path, Status] = {}

    def report(status: Status) -> None:
        if status.steps > todo[status.folder].steps:
            on_update()
        statuses[status.folder] = status
        share = sum(each.progress for each in statuses.values()) / len(todo)
        if on_status:
            steps = sum(each.steps for each in statuses.values())
            on_status(Status(folder, share, steps, status.win_rates))

    threads = max((job.config.threads for job in todo.values()), default=1)
    at_once = min(len(todo), all_cores() // threads)
    if todo and (scheduler or at_once > 1):
        with Workers(None if scheduler else at_once, scheduler) as workers:
            errors = _on_workers(workers, folder, todo, report)
    else:
        errors = [_train(run, job, report) for run, job in todo.items()]
    return [error for error in errors if error]


def check_devices(devices: set[str], scheduler: str | None) -> None:
    """On a cluster, the workers may have a device that this machine lacks, or lack one."""
    from ..single_run.torch_state import check_device

    for device in sorted(devices - {"cpu"}):
        if scheduler:
            with Workers(scheduler=scheduler) as workers:
                workers.submit(in_own_process, check_device, device, "on the workers").result()
        else:
            check_device(device)


def _on_workers(
    workers: Workers, folder: Path, todo: Todo, report: OnStatus
) -> list[DivergedError | None]:
    pending, errors, edits = {}, {}, {}
    shipped = cache(lambda root: ShippedFolder(root, leaving_out=folder.resolve()))
    for run, job in todo.items():
        if workers.scheduler:
            # A cluster's worker may share no disk with us, so the folder goes there and back.
            location = locate_code(run, job.config, job.code)
            homes = {root: shipped(root) for root in location.roots}
            files = _files_of(run) | {CONFIG: config_text(run, job.config)}
            originals = location.files if location.is_original else {}
            edits[run] = {name: Source(file, file.read_bytes()) for name, file in originals.items()}
            work = _on_a_copy, files, job.agents, location, homes
        else:
            work = _in_place, run, job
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
            if files:
                with locked(run):
                    keep_sources(run, edits[run], read_originals(run), todo[run].steps)
                    (run / RESULTS).unlink(missing_ok=True)
                    write_files(run, files)
            errors[run] = error and DivergedError(run, error.steps, error.cause, error.advice)
            report(Status(run, 1, spent_by(run).steps, {}))
        time.sleep(_POLL_SECONDS)
    return [errors[run] for run in todo]


def _files_of(run: Path) -> Files:
    """Without a limit, since a long run has thousands of checkpoints."""
    return read_files(run, files_under(run))


def _train(run: Path, job: RunTask, on_status: OnStatus | None) -> DivergedError | None:
    with locked(run):
        location = locate_code(run, job.config, job.code)
        return _train_with(run, job.config, job.agents, location, on_status)


def _train_with(
    run: Path,
    config: Config,
    agents: LoadedAgents,
    location: CodeLocation,
    on_status: OnStatus | None,
) -> DivergedError | None:
    from ..single_run.run import run_trainer

    def commit() -> None:
        if config != read_config(run):
            save_config(run, config)

    try:
        with offering_resume(run):
            run_trainer(run, config, agents, read_latest(run), location, on_status, commit)
    except DivergedError as error:
        return error
    return None


def _in_place(run: Path, job: RunTask) -> tuple[Files, DivergedError | None]:
    def note(status: Status) -> None:
        (run / _PROGRESS).write_text(f"{status.progress} {status.steps}")

    try:
        return {}, _train(run, job, note)
    finally:
        (run / _PROGRESS).unlink(missing_ok=True)


def _on_a_copy(
    files: Files, agents: LoadedAgents, location: CodeLocation, homes: dict[Path, ShippedFolder]
) -> tuple[Files, DivergedError | None]:
    """It runs in the folder of the user's code. Unless it trains, it sends no file back."""
    if homes:
        os.chdir(next(iter(homes.values())).path)
    here = location.moved({root: copy.path for root, copy in homes.items()})
    with scratch_folder() as run:
        write_files(run, files)
        before = spent_by(run)
        try:
            error = _train_with(run, read_config(run), agents, here, None)
        except InputError as failure:
            message = str(failure)
            for root, copy in homes.items():
                message = message.replace(str(copy.path), str(root))
            raise InputError(message) from None
        return {} if spent_by(run) == before else _files_of(run), error
