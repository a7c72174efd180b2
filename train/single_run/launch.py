"""Starts and resumes one training."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...agents.neural.checkpoint import Checkpoint, Counters
from ...game import InputError
from ...game.plumbing.errors import brief, require_extra
from ...game.plumbing.values import int_if_whole
from ...jobs.signals import termination_as_ctrl_c
from ..config import Config, LoadedAgents
from ..user_code.code_names import Code
from ..user_code.sources import Choice, CodeLocation, locate_code
from .folder import (
    PathLike,
    has_trained,
    locked,
    new_run_folder,
    read_config,
    read_latest,
    read_metadata,
    save_config,
    write_metadata,
)
from .kept_opponents import with_kept_opponents
from .status import Interrupted, OnStatus


def train(config: Config, out: PathLike | None = None, on_status: OnStatus | None = None) -> Path:
    """Train into a new run folder, and return its path."""
    if not isinstance(config, Config):
        raise InputError(f"train takes what load_config returns, not {brief(config)}")
    return train_job(config, out, on_status)


def train_job(config: Config, out: PathLike | None, on_status: OnStatus | None, **job: Any) -> Path:
    """`job` says how the run is to be measured, and is kept in run.json."""
    agents = checked_agents(config, None)
    from .run import run_trainer

    with new_run_folder(out, config, has_trained) as folder, raising_interrupted(folder):
        kept = with_kept_opponents(folder, config)
        if kept is not config:  # an opponent that is still training may have saved meanwhile
            agents = kept.load_agents(None)
        write_metadata(folder, kept, **job)
        run_trainer(folder, kept, agents, None, CodeLocation(config.code, {}), on_status)
    return folder


def resume(
    run: PathLike,
    minutes: float | None = None,
    steps: float | None = None,
    device: str | None = None,
    threads: int | None = None,
    on_status: OnStatus | None = None,
    *,
    code: Choice | None = None,
    network: Code | None = None,
    trainer: Code | None = None,
) -> Path:
    """Go on to the end of a run's budget, or for `minutes` or `steps` from where it stands.

    If a file of the user's has been edited, `code` chooses the "original" or the run's "copy".
    `network` and `trainer` say where that code is now, or are the class and function themselves.
    """
    folder = Path(run)
    if read_metadata(folder).holds_runs:
        raise InputError(f"{folder} holds several runs: name one of the folders in it")
    if code == "copy" and (network or trainer):
        raise InputError("with --code copy, leave out the network and the trainer")
    changes = {"device": device, "threads": threads, "network": network, "trainer": trainer}
    pending = list(option_args(minutes=minutes, steps=steps, **changes))
    words = folder, *pending
    pending += option_args(code=code)
    with locked(folder), raising_interrupted(folder, pending):
        config = read_config(folder, minutes=minutes, steps=steps, **changes)
        latest = read_latest(folder)
        spent = latest.counters if latest else Counters()
        if minutes or steps:
            config = extended(config, spent.seconds / 60, spent.steps)
        if config.progress(spent) < 1 or network or trainer:
            named_anew = [key for key in config.code if changes[key]]
            location = locate_code(folder, config, code, words, named_anew)
            agents = checked_agents(config.changed(**location.agents), latest)
            from .run import run_trainer

            def commit() -> None:
                save_config(folder, config)
                pending[:] = option_args(code=code if code == "copy" else None)

            run_trainer(folder, config, agents, latest, location, on_status, commit)
    return folder


def option_args(**options: Any) -> tuple[object, ...]:
    """As they are typed after `--resume DIR`."""
    words: list[object] = []
    for key, value in options.items():
        if key in ("network", "trainer"):
            words += ["--set", f"{key}={value}"] if isinstance(value, str) else []
        elif value is not None:
            words += [f"--{key}", int_if_whole(value)]
    return tuple(words)


def extended(config: Config, minutes: float, steps: int) -> Config:
    """With whichever of the two its budget is in added to that."""
    return config.changed(
        minutes=config.minutes and config.minutes + minutes,
        steps=config.steps and config.steps + steps,
    )


def checked_agents(config: Config, resumed: Checkpoint | None) -> LoadedAgents:
    """Refuses what cannot work, before a folder is made or changed for it."""
    require_extra("train", "Training")
    from .torch_state import check_device

    check_device(config.device)
    config.as_options()  # which checks the names of the user's code
    return config.load_agents(resumed)


@contextmanager
def raising_interrupted(folder: Path, options: Sequence[object] = ()) -> Iterator[None]:
    """Within the block, Ctrl-C and SIGTERM raise `Interrupted`, with the `options` of that time."""
    try:
        with termination_as_ctrl_c():
            yield
    except KeyboardInterrupt:
        raise Interrupted(folder, tuple(options)) from None
