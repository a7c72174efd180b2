"""A run folder: its files, and the lock that lets one training at a time write to it."""

import json
import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..game import InputError
from ..game.errors import brief
from ..game.files import MAX_TOML_BYTES, read_json, write_atomically
from ..game.versions import versions
from .config import Config, load_config

CONFIG = "config.toml"
SNAPSHOTS = "checkpoints"
TENSORBOARD = "tensorboard"
_ABOUT = "run.json"
_LOCK = ".lock"
_LIBRARIES = ("numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")

PathLike = str | os.PathLike[str]


def new_folder(name: str) -> Path:
    """Make runs/NAME-DATE-TIME, with a number after it if that is taken."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in count(1):
        folder = Path("runs", stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        return folder
    raise AssertionError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process dies, however it dies."""
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder} is in use by another training") from None
    try:
        for partial in (*folder.glob(".*.partial"), *folder.glob(f"{SNAPSHOTS}/.*.partial")):
            partial.unlink()  # left by a kill in mid-save
        yield
    finally:
        lock.release()


@contextmanager
def created(folder: Path, config: Config, seeds: int | None = None) -> Iterator[None]:
    """Make and lock a run folder. One that holds anything is refused."""
    folder.mkdir(parents=True, exist_ok=True)
    if not is_run(folder):
        _refuse_unless_empty(folder)
    with locked(folder):
        _refuse_unless_empty(folder)
        about = {
            "format": "crazy-eights-run",
            "version": 1,
            "seed": config.seed,
            "seeds": seeds,
            "versions": versions()
            | {"python": platform.python_version()}
            | {library: version(library) for library in _LIBRARIES},
        }
        write_atomically(folder / _ABOUT, json.dumps(about, indent=1).encode())
        save_config(folder, config)
        yield


def _refuse_unless_empty(folder: Path) -> None:
    if is_run(folder):
        raise InputError(
            f"{folder} holds a run, and runs are never overwritten: "
            f"go on with --resume {folder}, or choose another --out"
        )
    if any(path.name != _LOCK for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty: choose another --out")


def is_run(folder: Path) -> bool:
    return (folder / _ABOUT).exists()


def save_config(folder: Path, config: Config) -> None:
    write_atomically(folder / CONFIG, config.as_toml().encode())


def read_about(folder: Path) -> dict[str, Any]:
    if not is_run(folder):
        raise InputError(f"{folder}: not a run folder, as it has no {_ABOUT}")
    about = read_json(folder / _ABOUT, MAX_TOML_BYTES)
    found = about.get("version") if isinstance(about, dict) else None
    if found != 1:
        raise InputError(
            f"{folder / _ABOUT}: run version {brief(found)} is unknown; "
            "this release reads version 1"
        )
    return about


def read_config(folder: Path) -> Config:
    read_about(folder)
    return load_config(folder / CONFIG)
