"""Many runs from one command: each setting of a grid, from each of several seeds."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...agents.agent_name import LATEST
from ...agents.neural.checkpoint import Checkpoint, Counters
from ...game import InputError
from ...game.plumbing.errors import whole_number
from ...game.rules import RULE_KEYS
from ..config import Config
from ..config_files import MAX_RUNS, load_config, load_with_ignored_keys
from .folder import (
    RESULTS,
    PathLike,
    claimed,
    describe_job,
    is_run,
    locked,
    read_about,
    read_config,
    read_latest,
    save_config,
)
from .launch import checked_parts, commit_to, extended, resume_words, stopped_as
from .side_by_side import Job, check_devices, train_all
from .sources import Choice, keep_sources, share_sources, whereabouts_of
from .status import DivergedError, OnStatus
from .user_code import Source, UserModules

_LONGEST_NAME = 80
_SECONDS_WORTH_KEEPING = 30


class Setting(NamedTuple):
    values: dict[str, Any]  # of the keys that the grid varies
    config: Config


class Sweep(NamedTuple):
    folder: Path
    diverged: list[DivergedError]


def label_of(values: dict[str, Any]) -> str:
    """As it would be typed after --set."""
    return " ".join(f"{key}={_as_typed(value)}" for key, value in values.items())


def _as_typed(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def settings_of(
    configs: Sequence[str], grid: list[dict[str, Any]], changes: dict[str, Any]
) -> list[Setting]:
    """Each config with each of the grid's values. A key that some lack goes to those with it."""
    cells = [(config, values) for config in configs for values in grid]
    lacking = [_keys_lacking(config, values, changes) for config, values in cells]
    unknown = set.intersection(*lacking)  # to all, so that it is refused
    varied = [key for key in grid[0] if any(values[key] != grid[0][key] for values in grid)]
    settings = {}
    for (config, values), lacks in zip(cells, lacking, strict=True):
        values = {key: value for key, value in values.items() if key not in lacks - unknown}
        shown = {"config": config} if len(configs) > 1 else {}
        shown |= {key: values[key] for key in varied if key in values}
        settings[repr(shown)] = Setting(shown, load_config(config, **changes | values))
    return list(settings.values())


def _keys_lacking(config: str, values: dict[str, Any], changes: dict[str, Any]) -> set[str]:
    """Those that this setting does not have, or would ignore."""
    plain, _ = load_with_ignored_keys(config, {"trainer": values.get("trainer")})
    keys = {*type(plain).model_fields, *RULE_KEYS}
    if not (values.get("network") or "network" in plain.code):
        keys -= {"network_args"}
    unknown = {key for key in values if key.partition(".")[0] not in keys}
    known = {key: value for key, value in values.items() if key not in unknown}
    _, ignored = load_with_ignored_keys(config, changes | known)
    return unknown | (ignored.keys() & values.keys())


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
    for values, config in settings:
        try:
            last = config.changed(seed=config.seed + seeds - 1)
            checked_parts(_as_checked_here(last, scheduler), None)
            sources.append(_sources_of(config))
        except InputError as error:
            raise InputError(f"with {label_of(values)}: {error}") if values else error from None
    check_devices({setting.config.device for setting in settings}, scheduler)
    first = settings[0].config
    with claimed(out, first, _has_a_finished_run) as folder:
        names = _folder_names(settings) if len(settings) > 1 else ["."]
        for name, setting, own in zip(names, settings, sources, strict=True):
            describe_job(folder / name, setting.config, seeds=seeds, **job)
            keep_sources(folder / name, own, {})
        if len(settings) > 1:
            values = {name: setting.values for name, setting in zip(names, settings, strict=True)}
            describe_job(folder, first, settings=values, **job)
        return _finish(folder, scheduler, on_status)


def _sources_of(config: Config) -> dict[str, Source]:
    """Importing the user's code shows its mistakes before any run starts."""
    with UserModules() as modules:
        for code in config.code.values():
            modules.load(code)
        return dict(modules.sources())


def _has_a_finished_run(sweep: Path) -> bool:
    """Or one that has trained for long. Without either, a failed sweep is begun anew."""
    for latest in sweep.rglob(LATEST):
        spent = Checkpoint.load(latest).counters
        if (
            spent.seconds > _SECONDS_WORTH_KEEPING
            or read_config(latest.parent).progress(spent) >= 1
        ):
            return True
    return False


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
    # Windows and macOS take names that differ only in case for the same.
    if len({name.casefold() for name in names}) == len(names):
        return names
    return [f"{number}-{name}" for number, name in enumerate(names, start=1)]


def _finish(
    folder: Path,
    scheduler: str | None,
    on_status: OnStatus | None,
    code: Choice | None = None,
    **changes: Any,
) -> Sweep:
    with stopped_as(folder):
        configs, todo = {}, {}
        for seed_folder in seed_folders(folder):
            for run, seed in runs_in(seed_folder).items():
                if not is_run(run):
                    config = read_config(seed_folder).changed(seed=seed)
                    share_sources(seed_folder, run)
                    describe_job(run, config, games=read_about(seed_folder).games)
                latest = read_latest(run)
                spent = latest.counters if latest else Counters()
                config = configs[run] = _with_more(run, spent, **changes)
                if config.progress(spent) < 1:
                    words = resume_words(folder, scheduler=scheduler, **changes)
                    whereabouts = whereabouts_of(run, config.code, code, words)
                    parts = checked_parts(_as_checked_here(config, scheduler), latest)
                    code_here = code if whereabouts.is_original else "copy"
                    todo[run] = Job(config, parts, code_here, resume_words(folder))
        check_devices({job.config.device for job in todo.values()}, scheduler)
        for run, config in configs.items():
            if run in todo:
                commit_to(run, config)
            elif any(changes.values()):  # its last update may have gone past the new budget too
                save_config(run, config)
        if todo:
            (folder / RESULTS).unlink(missing_ok=True)
        return Sweep(folder, train_all(folder, todo, scheduler, on_status))


def _with_more(
    run: Path, spent: Counters, minutes: Any = None, steps: Any = None, **changes: Any
) -> Config:
    """Its budget plus the addition, so that runs stay comparable however far each has come."""
    config = read_config(run, **changes)
    if minutes is None and steps is None:
        return config
    more = config.changed(minutes=minutes, steps=steps)
    if bool(more.steps) != bool(config.steps) and config.progress(spent) < 1:
        unit = "steps" if config.steps else "minutes"
        raise InputError(
            f"{run} has not spent its budget of {unit}: add --{unit}, "
            "or first finish it with --resume alone"
        )
    return extended(more, config.minutes or spent.seconds / 60, config.steps or spent.steps)


def _as_checked_here(config: Config, scheduler: str | None) -> Config:
    """A cluster's workers may have a device that this machine lacks."""
    return config.changed(device="cpu") if scheduler else config
