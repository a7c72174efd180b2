"""A run folder: its files, and the lock that lets one training at a time write to it."""

import json
import os
import platform
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from ...agents.agent_name import LATEST, SNAPSHOTS, AgentName, exists
from ...agents.neural.checkpoint import Checkpoint, Counters
from ...game import InputError
from ...game.plumbing.errors import validate
from ...game.plumbing.files import FileInUse, read_json, relative_path, write_atomically
from ...game.plumbing.formats import Format, versions
from ...jobs.locks import try_lock
from ..config import Config
from ..config_files import MAX_RUNS, load_with_ignored_keys, with_agents
from ..user_code.code_names import with_file
from .kept_weights import with_kept_opponents, with_kept_weights

CONFIG = "config.toml"
TENSORBOARD = "tensorboard"
MARGIN = "win_rate/margin"  # in its log
RESULTS = "results.json"
_METADATA = "run.json"
_FORMAT = Format("run", 3, "crazy-eights-run")
_MAX_METADATA_BYTES = 4 * 1024 * 1024
_LOCK = ".lock"
_USUAL_PARENT = Path("runs")
_LIBRARIES = ("numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")

PathLike = str | os.PathLike[str]


class RunMetadata(BaseModel):
    """What run.json says of the job, so that resuming goes on with the same one."""

    version: int = _FORMAT.version
    seed: int
    seeds: int | None = Field(default=None, ge=1, le=MAX_RUNS)  # it holds a run for each
    settings: dict[str, dict[str, Any]] | None = None  # or a folder of seeds for each of these
    games: int | None = None  # for the closing results
    exploits: str | None = None  # the agent that it is a best response to
    search_games: int | None = None
    # Of a folder of seeds: the budgets that its runs went on to, after that of its config.
    later_budgets: list[float] | None = None
    targets: dict[int, str] | None = None  # or, by seed, the agent that each run responds to

    @property
    def holds_runs(self) -> bool:
        return bool(self.seeds or self.settings)


def _new_folder(config: Config) -> Path:
    """Make runs/TRAINER-DATE-TIME, with a number after it if that is taken."""
    name = Path(config.as_options()["trainer"].rsplit(":", 1)[0]).stem.strip("_")
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in count(1):
        folder = _USUAL_PARENT / (stem if number == 1 else f"{stem}-{number}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            return folder
    raise AssertionError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    if not (lock := try_lock(folder / _LOCK)):
        raise InputError(f"{folder} is in use by another training")
    try:
        for unfinished in (*folder.glob(".*.partial"), *folder.glob(f"{SNAPSHOTS}/.*.partial")):
            unfinished.unlink()  # left by a kill in mid-save
        yield
    finally:
        lock.release()


@contextmanager
def new_run_folder(
    out: PathLike | None, config: Config, is_worth_keeping: Callable[[Path], bool]
) -> Iterator[Path]:
    """Make and lock a folder. One that holds anything is refused.

    If the block fails before the folder is worth keeping, nothing of it is left.
    """
    wanted = _USUAL_PARENT if out is None else Path(out)
    missing = [path for path in (wanted, *wanted.parents) if not path.exists()]
    folder = _new_folder(config) if out is None else wanted
    folder.mkdir(parents=True, exist_ok=True)
    if not is_run(folder):
        _refuse_unless_empty(folder)
    is_ours = False
    try:
        with locked(folder):
            _refuse_unless_empty(folder)
            is_ours = True
            yield folder
    except FileInUse:  # the newest checkpoint lies beside the old one
        raise
    except Exception:
        if is_ours and not is_worth_keeping(folder):
            empty(folder)
            for made in [folder, *missing] if out is None else missing:
                with suppress(OSError):  # another run has moved in
                    made.rmdir()
        raise


def empty(folder: Path) -> None:
    for path in list(folder.iterdir()):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def spent_by(run: Path) -> Counters:
    return Checkpoint.load(run / LATEST).counters if (run / LATEST).exists() else Counters()


def has_trained(run: Path) -> bool:
    return spent_by(run).updates > 0


def write_metadata(folder: Path, config: Config, **job: Any) -> None:
    """Write config.toml, and last run.json, which makes the folder a run. `job` is metadata."""
    metadata = _FORMAT.header() | RunMetadata(seed=config.seed, **job).model_dump(exclude_none=True)
    metadata["versions"] = versions() | _library_versions()
    folder.mkdir(exist_ok=True)
    save_config(folder, with_kept_weights(folder, config))
    write_json(folder / _METADATA, metadata)


def change_metadata(folder: Path, **changes: Any) -> None:
    write_json(folder / _METADATA, read_json(folder / _METADATA, _MAX_METADATA_BYTES) | changes)


@cache
def _library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, json.dumps(content, indent=1).encode())


def _refuse_unless_empty(folder: Path) -> None:
    if is_run(folder):
        raise InputError(
            f"{folder} holds a run, and runs are never overwritten: "
            f"go on with --resume {folder}, or choose another --out"
        )
    if any(not path.name.startswith(_LOCK) for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty: choose another --out")


def is_run(folder: Path) -> bool:
    return (folder / _METADATA).exists()


def save_config(folder: Path, config: Config) -> None:
    write_atomically(folder / CONFIG, config_text(folder, config))


def config_text(folder: Path, config: Config) -> bytes:
    """The folder's config.toml. It copies the opponents' weights there, and names the copies."""
    import tomli_w

    return tomli_w.dumps(options_in(folder, with_kept_opponents(folder, config))).encode()


def options_in(folder: Path, config: Config) -> dict[str, Any]:
    """The config's options, with paths that start in `folder`.

    So the project can be renamed, and is not named to others.
    """
    options = with_agents(config.as_options(), partial(agent_from, folder))
    return options | {key: with_file(options[key], partial(_from, folder)) for key in config.code}


def agent_from(folder: Path, name: str) -> str:
    return str(AgentName.of(name).with_paths(partial(_from, folder)))


def _from(folder: Path, name: str) -> str:
    is_path = name.lower().endswith(".py") or exists(name)
    return relative_path(Path(name), folder) if is_path and Path(name).is_absolute() else name


def read_metadata(folder: Path) -> RunMetadata:
    path = folder / _METADATA
    if not is_run(folder):
        raise InputError(f"{folder}: not a run folder, as it has no {_METADATA}")
    return validate(RunMetadata, _FORMAT.checked(read_json(path, _MAX_METADATA_BYTES), path), path)


def read_config(folder: Path, **changes: Any) -> Config:
    """Load a run's config, with `changes` on top. It runs none of the user's code."""
    seed = read_metadata(folder).seed
    config, _ = load_with_ignored_keys(folder / CONFIG, changes, imports_trainer=False)
    if config.seed != seed:
        raise InputError(f"{folder / CONFIG}: the run has the seed {seed}, which cannot change")
    return config


def snapshots(folder: Path) -> dict[int, Path]:
    """The files of a run's checkpoints by their steps, in rising order."""
    paths = sorted((folder / SNAPSHOTS).glob(f"step-{'[0-9]' * 12}.safetensors"))
    return {int(path.stem.removeprefix("step-")): path for path in paths}


def read_latest(folder: Path) -> Checkpoint | None:
    """The checkpoint to go on from, or None for a run that stopped before its first."""
    if not (folder / LATEST).exists():
        if snapshots(folder):
            raise InputError(
                f"{folder} has trained, but its {LATEST} is gone: put it back, "
                f"or start a new run with start_from set to a file in {folder / SNAPSHOTS}"
            )
        return None
    latest = Checkpoint.load(folder / LATEST)
    if latest.counters.updates and not latest.training:
        raise InputError(
            f"{folder / LATEST} holds an agent alone, without the optimiser's state: "
            "put the run's own back, or start a new run with start_from set to this one"
        )
    return latest
