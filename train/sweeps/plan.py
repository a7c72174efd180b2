"""Which runs a sweep has, and which budgets they go through.

All runs of a setting go through the same budgets, so that their learning rates fall alike.
"""

from pathlib import Path
from typing import Any

from ...agents.agent_name import LATEST
from ...agents.neural.stored_code import edited_and_gone
from ...game import InputError
from ...game.plumbing.errors import whole_number
from ..config import Config
from ..config_files import MAX_RUNS, NAMED_WEIGHTS
from ..single_run.folder import (
    RESULTS,
    RunMetadata,
    change_metadata,
    is_run,
    read_config,
    read_metadata,
    snapshots,
)
from ..single_run.kept_weights import digest_of_weights
from ..user_code.sources import Choice, has_earlier_source

_VERSION_WITH_EARLY_LEAGUE = 3  # of run.json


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


def budget_of(config: Config) -> tuple[str, float]:
    """Its key and its size."""
    return ("steps", config.steps) if config.steps else ("minutes", config.minutes or 0)


class Plan:
    """More seeds and more budget are held here until `commit` writes them to the folder.

    That waits for an update to succeed, so that a resume which cannot train changes nothing.
    """

    def __init__(self, sweep: Path) -> None:
        self.sweep = sweep
        self.metadata = {folder: read_metadata(folder) for folder in seed_folders(sweep)}
        self.pending: dict[str, Any] = {}  # the options that are not yet written

    def budgets(self, folder: Path) -> list[float]:
        """Those that a setting's runs go through, in order."""
        return [budget_of(read_config(folder))[1], *(self.metadata[folder].later_budgets or [])]

    def raise_seeds(self, seeds: int, code: Choice | None) -> None:
        seeds = whole_number("seeds", seeds, 1, MAX_RUNS // len(self.metadata))
        for folder, metadata in self.metadata.items():
            if metadata.targets is not None:
                raise InputError(
                    "add the seeds to the sweep that was exploited, then resume the exploit"
                )
            if seeds < (metadata.seeds or 0):
                raise InputError(
                    f"{self.sweep} has {metadata.seeds} seeds: --seeds can only raise that"
                )
            if seeds > (metadata.seeds or 0):
                self._refuse_unlike_seeds(folder, code)
                metadata.seeds = self.pending["seeds"] = seeds

    def add_budget(self, minutes: float | None, steps: float | None) -> None:
        for folder, metadata in self.metadata.items():
            config = read_config(folder)
            unit, more = budget_of(config.changed(minutes=minutes, steps=steps))
            if unit != (own_unit := budget_of(config)[0]):
                raise InputError(f"the budget of {folder} is in {own_unit}: add --{own_unit}")
            so_far = max(self.budgets(folder)[-1], _least_budget(folder))
            metadata.later_budgets = [*(metadata.later_budgets or []), so_far + more]
            self.pending[unit] = more

    def commit(self) -> None:
        for folder, metadata in self.metadata.items() if self.pending else ():
            if metadata.later_budgets != read_metadata(folder).later_budgets:
                (self.sweep / RESULTS).unlink(missing_ok=True)  # they are about earlier weights
            change_metadata(folder, seeds=metadata.seeds, later_budgets=metadata.later_budgets)
        self.pending.clear()

    def check_start(self, folder: Path) -> None:
        """Before a run of a setting begins, check a `start_from` that a sweep has no copy of."""
        start = _not_kept(read_config(folder)).get("start_from")
        alike = [each for each in self.metadata if start in _not_kept(read_config(each)).values()]
        for run in (run for each in alike for run in runs_in(each) if (run / LATEST).exists()):
            if digest_of_weights(snapshots(run).get(0, run)) != digest_of_weights(start or ""):
                raise _unlike(folder, f"cannot be shown to have started from {start} as it is now")

    def _refuse_unlike_seeds(self, folder: Path, code: Choice | None) -> None:
        """A setting's mean must not mix two ways of training."""
        config = read_config(folder)
        has_league = getattr(config, "past_selves", 0)
        if _least_budget(folder) > self.budgets(folder)[-1]:
            raise _unlike(folder, "got more budget in a way that was not recorded")
        if has_league and self.metadata[folder].version < _VERSION_WITH_EARLY_LEAGUE:
            cause = "met no past selves in their first updates, as releases before 0.5 had none"
            raise _unlike(folder, cause)
        if any(map(has_earlier_source, runs_in(folder))):
            raise _unlike(folder, "went on with edited code")
        if keys := sorted(_not_kept(config).keys() - {"start_from"}):
            raise _unlike(folder, f"kept no copy of the weights of {keys[0]}")
        if code != "copy" and edited_and_gone(folder)[0]:
            raise InputError(
                f"the runs in {folder} trained before your edit: add --code copy to give the new "
                "seeds the same code, or start a new sweep"
            )


def _not_kept(config: Config) -> dict[str, str]:
    """The networks that it names outside its folder, as the config of a sweep before 0.6 may."""
    names = config.possible_agents.items()
    return {
        key: name for key, name in names if NAMED_WEIGHTS not in name and digest_of_weights(name)
    }


def _least_budget(folder: Path) -> float:
    """The least among its runs, to which an earlier release or a run's resume may have added."""
    return min(
        (budget_of(read_config(run))[1] for run in runs_in(folder) if is_run(run)), default=0
    )


def _unlike(folder: Path, cause: str) -> InputError:
    return InputError(
        f"the runs in {folder} {cause}. A new seed would not train as they did: start a new sweep"
    )
