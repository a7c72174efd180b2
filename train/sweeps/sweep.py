"""Many runs from one command: each setting of a grid, from each of several seeds.

All runs of a setting go through the same budgets, so that their learning rates fall alike.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...agents.agent_name import LATEST, AgentName
from ...agents.neural.checkpoint import Counters
from ...agents.neural.stored_code import edited_and_gone
from ...game import InputError
from ...game.plumbing.errors import whole_number
from ...jobs.safe_text import command_line
from ..config import Config, LoadedAgents
from ..config_files import MAX_RUNS
from ..single_run.folder import (
    RESULTS,
    PathLike,
    RunMetadata,
    agent_from,
    change_metadata,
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
from ..single_run.launch import checked_agents, option_args, raising_interrupted
from ..single_run.status import DivergedError, OnStatus
from ..user_code.named_agents import agents_sources
from ..user_code.sources import Choice, has_earlier_source, keep_sources, locate_code, share_sources
from ..user_code.user_modules import Source, UserModules
from .parallel_runs import RunTask, Todo, check_devices, train_all
from .settings import Setting, folder_names, label_of

_SECONDS_WORTH_KEEPING = 30
_VERSION_WITH_EARLY_LEAGUE = 3  # of run.json


class Sweep(NamedTuple):
    folder: Path
    diverged: list[DivergedError]


def seed_folders(folder: Path) -> dict[Path, dict[str, Any]]:
    """Each setting's folder, with its values."""
    settings = read_metadata(folder).settings
    return (
        {folder / name: values for name, values in settings.items()} if settings else {folder: {}}
    )


def runs_in(seed_folder: Path, metadata: RunMetadata | None = None) -> dict[Path, int]:
    """Each run's folder, with its seed."""
    metadata = metadata or read_metadata(seed_folder)
    seeds = range(metadata.seed, metadata.seed + (metadata.seeds or 0))
    seeds = seeds if metadata.targets is None else metadata.targets
    return {seed_folder / f"seed-{seed}": seed for seed in seeds}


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
    with new_run_folder(out, first, _has_a_finished_run) as folder:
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
        return _Training(folder, scheduler).finish(on_status)


def _sources_of(config: Config, agents: LoadedAgents) -> dict[str, Source]:
    """Importing the user's code shows its mistakes before any run starts."""
    with UserModules() as modules:
        for code in config.code.values():
            modules.load(code)
        return modules.sources() | agents_sources(config, agents, {})


def _has_a_finished_run(sweep: Path) -> bool:
    """Or one that has trained for long. Without either, a failed sweep is begun anew."""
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
        training = _Training(folder, scheduler, code, changes)
        if seeds is not None:
            training.raise_seeds(seeds)
        if minutes is not None or steps is not None:
            training.add_budget(minutes, steps)
        return training.finish(on_status)


class _Training:
    """More seeds and more budget are written down when the first update has succeeded."""

    def __init__(
        self,
        folder: Path,
        scheduler: str | None,
        code: Choice | None = None,
        changes: dict[str, Any] | None = None,
    ) -> None:
        self._folder, self._scheduler, self._changes = folder, scheduler, changes or {}
        self._code: Choice | None = code
        self._metadata = {each: read_metadata(each) for each in seed_folders(folder)}
        self._usual_args = option_args(scheduler=scheduler, **self._changes)
        self._pending_args: tuple[object, ...] = ()
        self._args_after_a_stop: list[object] = []

    def raise_seeds(self, seeds: int) -> None:
        seeds = whole_number("seeds", seeds, 1, MAX_RUNS // len(self._metadata))
        for folder, metadata in self._metadata.items():
            if metadata.targets is not None:
                raise InputError(
                    "add the seeds to the sweep that was exploited, then resume the exploit"
                )
            if seeds < (metadata.seeds or 0):
                raise InputError(
                    f"{self._folder} has {metadata.seeds} seeds: --seeds can only raise that"
                )
            if seeds > (metadata.seeds or 0):
                self._refuse_unlike_seeds(folder)
                metadata.seeds = seeds
                self._pending_args = option_args(seeds=seeds)

    def _refuse_unlike_seeds(self, folder: Path) -> None:
        """A setting's mean must not mix two ways of training."""
        has_league = getattr(read_config(folder), "past_selves", 0)
        if self._least_budget(folder) > self._budgets(folder)[-1]:
            cause = "got more budget in a way that was not recorded"
        elif has_league and self._metadata[folder].version < _VERSION_WITH_EARLY_LEAGUE:
            cause = "met no past selves in their first updates, as releases before 0.5 had none"
        elif any(map(has_earlier_source, runs_in(folder))):
            cause = "went on with edited code"
        elif self._code != "copy" and edited_and_gone(folder)[0]:
            raise InputError(
                f"the runs in {folder} trained before your edit: add --code copy to give the new "
                "seeds the same code, or start a new sweep"
            )
        else:
            return
        raise InputError(
            f"the runs in {folder} {cause}. A new seed would not train as they did: "
            "start a new sweep"
        )

    def add_budget(self, minutes: float | None, steps: float | None) -> None:
        for folder, metadata in self._metadata.items():
            config = read_config(folder)
            unit, more = _budget_of(config.changed(minutes=minutes, steps=steps))
            if unit != (own_unit := _budget_of(config)[0]):
                raise InputError(f"the budget of {folder} is in {own_unit}: add --{own_unit}")
            so_far = max(self._budgets(folder)[-1], self._least_budget(folder))
            metadata.later_budgets = [*(metadata.later_budgets or []), so_far + more]
        self._pending_args += option_args(minutes=minutes, steps=steps)

    def _budgets(self, folder: Path) -> list[float]:
        return [_budget_of(read_config(folder))[1], *(self._metadata[folder].later_budgets or [])]

    def _least_budget(self, folder: Path) -> float:
        """Among its runs, to which an earlier release or a resume of one run may have added."""
        runs = [run for run in runs_in(folder) if is_run(run)]
        return min((_budget_of(read_config(run))[1] for run in runs), default=0)

    def _commit(self) -> None:
        if not self._pending_args:
            return
        for folder, metadata in self._metadata.items():
            if metadata.later_budgets != read_metadata(folder).later_budgets:
                (self._folder / RESULTS).unlink(missing_ok=True)  # they are about earlier weights
            change_metadata(folder, seeds=metadata.seeds, later_budgets=metadata.later_budgets)
        self._pending_args = ()
        self._note_args()

    def _note_args(self) -> None:
        code = option_args(code=self._code)
        self._args_after_a_stop[:] = *self._pending_args, *self._usual_args, *code

    def finish(self, on_status: OnStatus | None) -> Sweep:
        self._note_args()
        diverged: list[DivergedError] = []
        new_runs: list[Path] = []
        added = self._pending_args
        stages = max(len(self._budgets(folder)) for folder in self._metadata)
        with raising_interrupted(self._folder, self._args_after_a_stop):
            try:
                for folder, metadata in self._metadata.items():
                    for run, seed in runs_in(folder, metadata).items():
                        if not is_run(run):
                            new_runs.append(run)
                            self._make_run(folder, run, seed)
                for stage in range(stages):
                    todo = self._todo(stage, but_for={error.folder for error in diverged})
                    check_devices({job.config.device for job in todo.values()}, self._scheduler)
                    diverged += train_all(
                        self._folder, todo, self._scheduler, on_status, self._commit
                    )
                if diverged and self._pending_args:
                    raise InputError(f"no run got through an update: {diverged[0]}")
            except InputError as error:
                for run in new_runs:
                    if not has_trained(run):
                        shutil.rmtree(run, ignore_errors=True)
                if added and not self._pending_args:
                    raise InputError(
                        f"{error}\nAnother run has already trained with {command_line(*added)}, so "
                        "the sweep keeps that. Leave it out when you resume."
                    ) from error
                raise
        self._commit()  # if there was nothing to train
        return Sweep(self._folder, diverged)

    def _make_run(self, folder: Path, run: Path, seed: int) -> None:
        metadata = self._metadata[folder]
        config = read_config(folder).changed(seed=seed)
        share_sources(folder, run)
        if metadata.targets is None:
            write_metadata(run, config, games=metadata.games)
            return
        target = AgentName.of(metadata.targets[seed], folder)
        whole = str(target.with_paths(lambda path: str((folder / path).resolve())))
        shown = str(target.with_paths(lambda path: os.path.normpath(folder / path)))
        job = {"games": metadata.games, "search_games": metadata.search_games, "exploits": shown}
        write_metadata(run, config.changed(opponents={whole: 1.0}), **job)

    def _todo(self, stage: int, but_for: set[Path]) -> Todo:
        todo = {}
        for folder, metadata in self._metadata.items():
            unit, _ = _budget_of(read_config(folder))
            budget = self._budgets(folder)[: stage + 1][-1]
            for run in runs_in(folder, metadata):
                config = read_config(run, **self._changes)
                if (getattr(config, unit) or budget) < budget:
                    config = config.changed(**{unit: budget})
                if run not in but_for and (job := self._job(run, config)):
                    todo[run] = job
        return todo

    def _job(self, run: Path, config: Config) -> RunTask | None:
        latest = read_latest(run)
        spent = latest.counters if latest else Counters()
        if config.progress(spent) >= 1:
            return None
        words = self._folder, *self._pending_args, *self._usual_args
        location = locate_code(run, config, self._code, words)
        checked = _as_checked_here(config.changed(**location.agents), self._scheduler)
        code = self._code if location.is_original else "copy"
        return RunTask(config, checked_agents(checked, latest), spent.steps, code, (self._folder,))


def _budget_of(config: Config) -> tuple[str, float]:
    return ("steps", config.steps) if config.steps else ("minutes", config.minutes or 0)


def _as_checked_here(config: Config, scheduler: str | None) -> Config:
    """A cluster's workers may have a device that this machine lacks."""
    return config.changed(device="cpu") if scheduler else config
