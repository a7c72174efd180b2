"""Many runs from one command: each setting of a grid, from each of several seeds."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...game import InputError
from ...game.plumbing.errors import whole_number
from ..config import Config
from ..config_files import MAX_RUNS
from .folder import (
    RESULTS,
    PathLike,
    claimed,
    describe_job,
    is_run,
    locked,
    new_folder,
    read_about,
    read_config,
)
from .launch import commit_to, left_to_do, load_parts, stopped_as
from .side_by_side import train_all
from .status import DivergedError, OnStatus

_LONGEST_NAME = 80


class Setting(NamedTuple):
    values: dict[str, Any]  # of the keys that the grid varies
    config: Config


class Sweep(NamedTuple):
    folder: Path
    diverged: list[DivergedError]


def label_of(values: dict[str, Any]) -> str:
    """As it would be typed after --set."""
    texts = (
        v if isinstance(v, str) else json.dumps(v, separators=(",", ":")) for v in values.values()
    )
    return " ".join(f"{key}={text}" for key, text in zip(values, texts, strict=True))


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
    for values, config in settings:
        try:
            load_parts(config.changed(seed=config.seed + seeds - 1), None)
        except InputError as error:
            raise InputError(f"with {label_of(values)}: {error}") if values else error from None
    first = settings[0].config
    folder = new_folder(first.trainer) if out is None else Path(out)
    with claimed(folder):
        if len(settings) == 1:
            describe_job(folder, first, seeds=seeds, **job)
        else:
            named = dict(zip(_folder_names(settings), settings, strict=True))
            for name, setting in named.items():
                describe_job(folder / name, setting.config, seeds=seeds, **job)
            values = {name: setting.values for name, setting in named.items()}
            describe_job(folder, first, settings=values, **job)
        return _finish(folder, scheduler, on_status)


def resume_sweep(
    run: PathLike, scheduler: str | None = None, on_status: OnStatus | None = None, **changes: Any
) -> Sweep:
    """`changes` are those that `resume` takes, and go to every run."""
    folder = Path(run)
    read_about(folder)
    with locked(folder):
        return _finish(folder, scheduler, on_status, **changes)


def seed_folders(folder: Path) -> dict[Path, dict[str, Any]]:
    """Each setting's folder, with its values."""
    settings = read_about(folder).settings
    return (
        {folder / name: values for name, values in settings.items()} if settings else {folder: {}}
    )


def runs_in(seed_folder: Path) -> dict[Path, int]:
    """Each run's folder, with its seed. A single run is its own."""
    about = read_about(seed_folder)
    seeds = range(about.seed, about.seed + (about.seeds or 0))
    return {seed_folder / f"seed-{seed}": seed for seed in seeds} or {seed_folder: about.seed}


def _folder_names(settings: Sequence[Setting]) -> list[str]:
    labels = (label_of(setting.values).replace(" ", "+") for setting in settings)
    names = [re.sub(r"[^\w.=+-]+", "_", label)[:_LONGEST_NAME].strip("_.") for label in labels]
    if len({name.lower() for name in names}) == len(names):
        return names
    return [f"{number}-{name}" for number, name in enumerate(names, start=1)]


def _finish(
    folder: Path, scheduler: str | None, on_status: OnStatus | None, **changes: Any
) -> Sweep:
    with stopped_as(folder):
        todo = {}
        for seed_folder in seed_folders(folder):
            for run, seed in runs_in(seed_folder).items():
                if not is_run(run):
                    config = read_config(seed_folder).changed(seed=seed)
                    describe_job(run, config, games=read_about(seed_folder).games)
                if left := left_to_do(run, **changes):
                    todo[run] = left
        for run, (config, _) in todo.items():
            commit_to(run, config)
            (folder / RESULTS).unlink(missing_ok=True)
        return Sweep(folder, train_all(folder, todo, scheduler, on_status))
