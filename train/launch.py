"""Starts and resumes trainings."""

import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..agents.checkpoint import LATEST, Checkpoint, Counters
from ..agents.players import make_player
from ..game import InputError
from ..game.errors import require_extra
from .config import Config, Sb3Config, SelfPlayConfig
from .folder import PathLike, created, locked, new_folder, read_about, read_config, save_config
from .status import Interrupted, OnStatus


def train(config: Config, out: PathLike | None = None, on_status: OnStatus | None = None) -> Path:
    """Train into a new run folder, and return its path."""
    check_config(config)
    folder = new_folder(config.trainer) if out is None else Path(out)
    with created(folder, config):
        _run_trainer(folder, config, on_status)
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
    if read_about(folder).get("seeds"):
        raise InputError(f"{folder} holds several seeds: name one, such as {folder / 'seed-0'}")
    with locked(folder):
        config = read_config(folder).changed(
            minutes=minutes, steps=steps, device=device, threads=threads
        )
        check_config(config)
        if minutes or steps:
            saved = (folder / LATEST).exists()
            spent = Checkpoint.load(folder / LATEST).counters if saved else Counters()
            config = config.changed(
                minutes=minutes and minutes + spent.seconds / 60,
                steps=config.steps and config.steps + spent.steps,
            )
        if minutes or steps or device or threads:
            save_config(folder, config)
        _run_trainer(folder, config, on_status)
    return folder


def check_config(config: Config) -> None:
    """Refuse what cannot work before a folder is made for it."""
    require_extra("train", "Training")
    from .selfplay import starting_network
    from .torch_state import check_device

    check_device(config.device)
    for name in config.opponents:
        make_player(name, config.rules)
    if isinstance(config, SelfPlayConfig):
        starting_network(config)
    elif not any(config.opponents.values()):
        raise InputError("sb3 needs opponents, such as opponents = { hard = 1.0 }")


def _run_trainer(folder: Path, config: Config, on_status: OnStatus | None) -> None:
    from .run import Run
    from .torch_state import torch_threads

    with (
        _stop_signals() as stop,
        torch_threads(config.threads),
        closing(Run(folder, config, stop, on_status)) as run,
    ):
        if isinstance(config, Sb3Config):
            from .sb3 import train_sb3

            train_sb3(run, config)
        elif isinstance(config, SelfPlayConfig):
            from .selfplay import train_selfplay

            train_selfplay(run, config)
    if run.progress < 1:
        raise Interrupted(folder)


@contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM lets the update finish and save. A second acts as usual."""
    stop = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    usual = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def request_stop(*_: object) -> None:
        stop.set()
        restore()

    for number in numbers:
        signal.signal(number, request_stop)
    try:
        yield stop
    finally:
        restore()
