"""Starts and resumes one training."""

import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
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
from .status import Interrupted, OnStatus


def train(
    config: Config, out: PathLike | None = None, on_status: OnStatus | None = None, **job: Any
) -> Path:
    """Train into a new run folder, and return its path. `job` is kept in run.json."""
    parts = load_parts(config, None)
    folder = new_folder(config.trainer) if out is None else Path(out)
    with claimed(folder):
        describe_job(folder, config, **job)
        run_trainer(folder, config, parts, on_status)
    return folder


def resume(
    run: PathLike,
    minutes: float | None = None,
    steps: float | None = None,
    device: str | None = None,
    threads: int | None = None,
    on_status: OnStatus | None = None,
) -> Path:
    """Go on to the end of a run's budget, or for `minutes` or `steps` more."""
    folder = Path(run)
    if read_about(folder).holds_runs:
        raise InputError(f"{folder} holds several runs: name one of the folders in it")
    with locked(folder):
        if todo := left_to_do(folder, minutes=minutes, steps=steps, device=device, threads=threads):
            commit_to(folder, todo[0])
            run_trainer(folder, *todo, on_status)
    return folder


def left_to_do(folder: Path, **changes: Any) -> tuple[Config, Parts] | None:
    """None for a run whose budget is spent. `minutes` and `steps` count from where it stands."""
    from .run import spent_share

    config, latest = read_config(folder).changed(**changes), read_latest(folder)
    spent = latest.counters if latest else Counters()
    if changes.get("minutes") or changes.get("steps"):
        config = config.changed(
            minutes=config.minutes and config.minutes + spent.seconds / 60,
            steps=config.steps and config.steps + spent.steps,
        )
    return (config, load_parts(config, latest)) if spent_share(config, spent) < 1 else None


def commit_to(folder: Path, config: Config) -> None:
    """Record that the run is going on. Its results so far are about weights that will change."""
    (folder / RESULTS).unlink(missing_ok=True)
    if config != read_config(folder):
        save_config(folder, config)


def load_parts(config: Config, resumed: Checkpoint | None) -> Parts:
    """Refuses what cannot work, before a folder is made or changed for it."""
    require_extra("train", "Training")
    from .torch_state import check_device

    check_device(config.device)
    return config.load_parts(resumed)


def run_trainer(folder: Path, config: Config, parts: Parts, on_status: OnStatus | None) -> None:
    """In a folder that the caller has locked."""
    from .run import Run
    from .torch_state import torch_threads

    run = Run(folder, config, parts, read_latest(folder), on_status)
    with stopped_as(folder), torch_threads(config.threads), closing(run):
        try:
            config.trainer_function()(run, config)
        except KeyboardInterrupt:
            run.save()
            raise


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
