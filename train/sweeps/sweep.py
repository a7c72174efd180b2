"""Many runs from one command: each setting of a grid, from each of several seeds."""

import os
import shutil
from collections import ChainMap
from collections.abc import Sequence
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from ...agents.agent_name import LATEST, AgentName
from ...agents.neural.checkpoint import Counters
from ...game import InputError
from ...game.plumbing.errors import whole_number
from ..config import Config, LoadedAgents
from ..config_files import MAX_RUNS
from ..single_run.folder import (
    PathLike,
    RunMetadata,
    agent_from,
    has_trained,
    is_run,
    locked,
    new_run_folder,
    read_config,
    read_latest,
    read_metadata,
    spent_by,
    write_metadata,
)
from ..single_run.launch import checked_agents, offering_resume
from ..single_run.status import DivergedError, OnStatus
from ..user_code.named_agents import agents_sources
from ..user_code.sources import Choice, keep_sources, locate_code, share_sources
from ..user_code.user_modules import Source, UserModules
from .parallel_runs import RunTask, check_devices, train_all
from .plan import Plan, budget_of, runs_in
from .settings import Setting, folder_names, label_of

_SECONDS_WORTH_KEEPING = 30


class Sweep(NamedTuple):
    folder: Path
    diverged: list[DivergedError]


def train_sweep(
    settings: Sequence[Setting],
    seeds: int,
    out: PathLike | None = None,
    scheduler: str | None = None,
    on_status: OnStatus | None = None,
    **job: Any,
) -> Sweep:
    """Train into `out/SETTING/seed-N`, or with one setting into `out/seed-N`."""
    seeds = whole_number("seeds", seeds, 1, MAX_RUNS // len(settings))
    sources = []
    for values, config, _ in settings:
        try:
            last = config.changed(seed=config.seed + seeds - 1)
            agents = checked_agents(_as_checked_here(last, scheduler), None)
            sources.append(_sources_of(config, agents))
        except InputError as error:
            raise InputError(f"with {label_of(values)}: {error}") if values else error from None
    check_devices({setting.config.device for setting in settings}, scheduler)
    first = settings[0].config
    with new_run_folder(out, first, _is_worth_keeping) as folder:
        names = folder_names(settings) if len(settings) > 1 else ["."]
        for name, setting, own in zip(names, settings, sources, strict=True):
            targets = {
                seed: agent_from(folder / name, agent)
                for seed, agent in (setting.targets or {}).items()
            }
            own_job = job | {"seeds": seeds, "targets": targets or None}
            write_metadata(folder / name, setting.config, **own_job)
            keep_sources(folder / name, own, {}, steps=0)
        if len(settings) > 1:
            values = {name: setting.values for name, setting in zip(names, settings, strict=True)}
            write_metadata(folder, first, settings=values, **job)
        return _finish(Plan(folder), scheduler, on_status, None, {})


def _sources_of(config: Config, agents: LoadedAgents) -> dict[str, Source]:
    """Import the user's code, so that its mistakes show before any run starts. Give its files."""
    with UserModules() as modules:
        for code in config.code.values():
            modules.load(code)
        return modules.sources() | agents_sources(config, agents, {})


def _is_worth_keeping(sweep: Path) -> bool:
    """Whether a run has finished or trained for long. If none has, a failed sweep is removed."""
    for latest in sweep.rglob(LATEST):
        spent = spent_by(latest.parent)
        is_finished = read_config(latest.parent).progress(spent) >= 1
        if is_finished or spent.seconds > _SECONDS_WORTH_KEEPING:
            return True
    return False


def resume_sweep(
    run: PathLike,
    scheduler: str | None = None,
    on_status: OnStatus | None = None,
    *,
    seeds: int | None = None,
    minutes: float | None = None,
    steps: float | None = None,
    code: Choice | None = None,
    **changes: Any,
) -> Sweep:
    """Finish every run. `seeds` raises their number, and `minutes` or `steps` adds to each budget.

    `changes` are the device and the threads.
    """
    folder = Path(run)
    read_metadata(folder)
    with locked(folder):
        plan = Plan(folder)
        if seeds is not None:
            plan.raise_seeds(seeds, code)
        if minutes is not None or steps is not None:
            plan.add_budget(minutes, steps)
        return _finish(plan, scheduler, on_status, code, changes)


def _finish(
    plan: Plan,
    scheduler: str | None,
    on_status: OnStatus | None,
    code: Choice | None,
    changes: dict[str, Any],
) -> Sweep:
    """Make the runs that the plan lacks, and take all through each of their budgets in turn."""
    diverged: list[DivergedError] = []
    new_runs: list[Path] = []
    added = list(plan.pending)
    options = ChainMap({"scheduler": scheduler, **changes, "code": code}, plan.pending)
    with offering_resume(plan.sweep, options):
        try:
            for folder, metadata in plan.metadata.items():
                runs = runs_in(folder, metadata)
                if not all((run / LATEST).exists() for run in runs):
                    plan.check_start(folder)
                for run in filterfalse(is_run, runs):
                    new_runs.append(run)
                    _make_run(folder, metadata, run, runs[run])
            for stage in range(max(map(len, map(plan.budgets, plan.metadata)))):
                configs = _configs_at(plan, stage, changes)
                for error in diverged:
                    del configs[error.folder]
                todo = {run: _task(run, config, scheduler, code) for run, config in configs.items()}
                todo = {run: task for run, task in todo.items() if task}
                check_devices({task.config.device for task in todo.values()}, scheduler)
                diverged += train_all(plan.sweep, todo, scheduler, on_status, plan.commit)
            if diverged and plan.pending:
                raise InputError(f"no run got through an update: {diverged[0]}")
        except InputError as error:
            for run in filterfalse(has_trained, new_runs):
                shutil.rmtree(run, ignore_errors=True)
            if added and not plan.pending:
                raise InputError(
                    f"{error}\nAnother run has already trained with --{' and --'.join(added)}, so "
                    "the sweep keeps that. Leave it out when you resume."
                ) from error
            raise
    plan.commit()  # if there was nothing to train
    return Sweep(plan.sweep, diverged)


def _make_run(folder: Path, metadata: RunMetadata, run: Path, seed: int) -> None:
    config = read_config(folder).changed(seed=seed)
    share_sources(folder, run)
    if metadata.targets is None:
        return write_metadata(run, config, games=metadata.games)
    target = AgentName.of(metadata.targets[seed], folder)
    shown = str(target.with_paths(lambda path: os.path.normpath(folder / path)))
    job = {"games": metadata.games, "search_games": metadata.search_games, "exploits": shown}
    write_metadata(run, config.changed(opponents={str(target.resolved(folder)): 1.0}), **job)


def _configs_at(plan: Plan, stage: int, changes: dict[str, Any]) -> dict[Path, Config]:
    """Each run's config, with at least its setting's budget of that number."""
    configs = {}
    for folder, metadata in plan.metadata.items():
        unit, _ = budget_of(read_config(folder))
        budget = plan.budgets(folder)[: stage + 1][-1]
        for run in runs_in(folder, metadata):
            config = read_config(run, **changes)
            is_short = (getattr(config, unit) or budget) < budget
            configs[run] = config.changed(**{unit: budget}) if is_short else config
    return configs


def _task(run: Path, config: Config, scheduler: str | None, code: Choice | None) -> RunTask | None:
    """What it takes to train the run anywhere, unless its budget is spent."""
    latest = read_latest(run)
    spent = latest.counters if latest else Counters()
    if config.progress(spent) >= 1:
        return None
    location = locate_code(run, config, code)
    agents = checked_agents(_as_checked_here(config.changed(**location.agents), scheduler), latest)
    return RunTask(config, agents, spent.steps, code if location.is_original else "copy")


def _as_checked_here(config: Config, scheduler: str | None) -> Config:
    """The config to check on this machine, which may lack the device of a cluster's workers."""
    return config.changed(device="cpu") if scheduler else config
