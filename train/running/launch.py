"""Starts and resumes one training."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...agents.neural.checkpoint import Checkpoint, Counters
from ...game import InputError
from ...game.plumbing.errors import require_extra
from ..config import Config, Parts
from .folder import (
    RESULTS,
    PathLike,
    claimed,
    describe_job,
    locked,
    new_folder,
    read_about,
    read_config,
    read_latest,
    save_config,
)
from .sources import Code, is_missing
from .status import Interrupted, OnStatus


def train(
    config: Config, out: PathLike | None = None, on_status: OnStatus | None = None, **job: Any
) -> Path:
    """Train into a new run folder, and return its path. `job` is kept in run.json."""
    parts = checked_parts(config, None)
    from .run import run_trainer

    folder = new_folder(config) if out is None else Path(out)
    with claimed(folder), stopped_as(folder):
        describe_job(folder, config, **job)
        run_trainer(folder, config, parts, None, on_status)
    return folder


def resume(
    run: PathLike,
    minutes: float | None = None,
    steps: float | None = None,
    device: str | None = None,
    threads: int | None = None,
    on_status: OnStatus | None = None,
    *,
    network: Code | None = None,
    trainer: Code | None = None,
) -> Path:
    """Go on to the end of a run's budget, or for `minutes` or `steps` from where it stands.

    `network` and `trainer` replace the run's copy of that code.
    """
    folder = Path(run)
    if read_about(folder).holds_runs:
        raise InputError(f"{folder} holds several runs: name one of the folders in it")
    with locked(folder), stopped_as(folder):
        changes = {"device": device, "threads": threads, "network": network, "trainer": trainer}
        config = read_config(folder, minutes=minutes, steps=steps, **changes)
        if not network and is_missing(config.code.get("network")):  # release 0.2 kept no copy
            raise InputError(
                f"{folder} trains {config.code['network']}, which is not there: "
                "say where it is now, with --set network=FILE.py:CLASS"
            )
        latest = read_latest(folder)
        spent = latest.counters if latest else Counters()
        if minutes or steps:
            config = extended(config, spent.seconds / 60, spent.steps)
        if config.progress(spent) < 1 or network or trainer:
            parts = checked_parts(config, latest)
            from .run import run_trainer

            commit_to(folder, config)
            run_trainer(folder, config, parts, latest, on_status)
    return folder


def extended(config: Config, minutes: float, steps: int) -> Config:
    """With whichever of the two its budget is in added to that."""
    return config.changed(
        minutes=config.minutes and config.minutes + minutes,
        steps=config.steps and config.steps + steps,
    )


def commit_to(folder: Path, config: Config) -> None:
    """Record that the run is going on. Its results so far are about weights that will change."""
    (folder / RESULTS).unlink(missing_ok=True)
    if config.code or config != read_config(folder):
        save_config(folder, config)


def checked_parts(config: Config, resumed: Checkpoint | None) -> Parts:
    """Refuses what cannot work, before a folder is made or changed for it."""
    require_extra("train", "Training")
    from .trial import try_out

    parts = config.load_parts(resumed)
    try_out(config, parts, resumed)
    return parts


@contextmanager
def stopped_as(folder: Path) -> Iterator[None]:
    """Within the block, Ctrl-C and SIGTERM raise `Interrupted` for this folder."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler) if in_main_thread else None
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted(folder) from None
    finally:
        if usual is not None:
            signal.signal(signal.SIGTERM, usual)
