"""Starts and resumes one training."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...agents.neural.checkpoint import Checkpoint, Counters
from ...game import InputError
from ...game.plumbing.errors import brief, require_extra
from ...game.plumbing.values import int_if_whole
from ...jobs.safe_text import command_line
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
from .kept_weights import with_kept_weights
from .status import EditedCode, Interrupted, OnStatus


def train(config: Config, out: PathLike | None = None, on_status: OnStatus | None = None) -> Path:
    """Train an agent, into a new run folder.

    Args:
        config: What `load_config` returns.
        out: The folder, which must be new or empty. The default is a new one in `runs/`.
        on_status: Is called with a `Status` at the start and after each update.

    Returns:
        The folder, which is the agent's name in `evaluate`, `play` and elsewhere.
    """
    if not isinstance(config, Config):
        raise InputError(f"train takes what load_config returns, not {brief(config)}")
    return train_job(config, out, on_status)


def train_job(config: Config, out: PathLike | None, on_status: OnStatus | None, **job: Any) -> Path:
    """`job` says how the run is to be measured, and is kept in run.json."""
    agents = checked_agents(config, None)
    from .run import run_trainer

    with new_run_folder(out, config, has_trained) as folder, offering_resume(folder):
        kept = with_kept_weights(folder, config)
        if kept != config:  # a network that is still training may have saved meanwhile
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
    """Go on with a run, to the end of its budget.

    Args:
        run: Its folder.
        minutes: Train for so long from where it stands.
        steps: Or for so many steps.
        device: Another device to train on.
        threads: Another number of threads.
        on_status: As in `train`.
        code: If a file of yours has been edited: go on with the "original" or the run's "copy".
        network: Where your network's class is now, or the class itself.
        trainer: The same for your trainer.

    Returns:
        The folder.
    """
    folder = Path(run)
    if read_metadata(folder).holds_runs:
        raise InputError(f"{folder} holds several runs: name one of the folders in it")
    if code == "copy" and (network or trainer):
        raise InputError("with --code copy, leave out the network and the trainer")
    changes = {"device": device, "threads": threads, "network": network, "trainer": trainer}
    options = {"minutes": minutes, "steps": steps, **changes, "code": code}  # not yet saved
    with locked(folder), offering_resume(folder, options):
        config = read_config(folder, minutes=minutes, steps=steps, **changes)
        latest = read_latest(folder)
        spent = latest.counters if latest else Counters()
        if minutes or steps:
            config = config.changed(
                minutes=config.minutes and config.minutes + spent.seconds / 60,
                steps=config.steps and config.steps + spent.steps,
            )
        if config.progress(spent) < 1 or network or trainer:
            named_anew = [key for key in config.code if changes[key]]
            location = locate_code(folder, config, code, named_anew)
            agents = checked_agents(config.changed(**location.agents), latest)
            from .run import run_trainer

            def commit() -> None:
                save_config(folder, config)
                options.clear()
                options["code"] = code if code == "copy" else None

            run_trainer(folder, config, agents, latest, location, on_status, commit)
    return folder


def _as_typed(options: Mapping[str, Any]) -> tuple[object, ...]:
    """The words that follow `--resume DIR`."""
    words: list[object] = []
    for key, value in options.items():
        if key in ("network", "trainer"):
            words += ["--set", f"{key}={value}"] if isinstance(value, str) else []
        elif value is not None:
            words += [f"--{key}", int_if_whole(value)]
    return tuple(words)


def checked_agents(config: Config, resumed: Checkpoint | None) -> LoadedAgents:
    """Refuses what cannot work, before a folder is made or changed for it."""
    require_extra("train", "Training")
    from .torch_state import check_device

    check_device(config.device)
    config.as_options()  # which checks the names of the user's code
    return config.load_agents(resumed)


@contextmanager
def offering_resume(folder: Path, options: Mapping[str, Any] = {}) -> Iterator[None]:
    """Let a stop or an edit within the block say how to go on, with the `options` of that time."""
    try:
        with termination_as_ctrl_c():
            yield
    except KeyboardInterrupt:
        raise Interrupted(folder, _as_typed(options)) from None
    except EditedCode as edited:
        resume = command_line("crazy-eights", "train", "--resume", folder, *_as_typed(options))
        raise EditedCode(
            f"{edited}\nTo go on with the edit: {resume} --code original\n"
            f"To go on with the copy: {resume} --code copy\n"
            'In Python, give resume code="original" or code="copy".'
        ) from None
