"""A whole round in a scratch folder, so that what cannot work is refused before a run is made."""

import logging
from contextlib import suppress
from pathlib import Path

from ...agents.neural.checkpoint import Checkpoint
from ...game import InputError
from ..config import Config, Parts
from .folder import read_latest, save_config
from .run import run_trainer
from .sources import name_in_copy, scratch_folder
from .status import DivergedError, Status

_STEPS_FOR_MINUTES = 10**9  # so that the clock has no say


class _Enough(BaseException):
    """It passes through a trainer's `except Exception`."""


def try_out(config: Config, parts: Parts, resumed: Checkpoint | None) -> None:
    """Make two updates, and the second once more as after a resume. Of a resume, only its start."""
    steps = config.steps or _STEPS_FOR_MINUTES
    small = config.for_trial().changed(steps=steps, monitor_games=0, save_seconds=0.0)
    with scratch_folder() as scratch:
        save_config(scratch, config)
        if resumed:
            _updates(0, scratch, small, parts, resumed)
            return
        _, first, *second = _updates(2, scratch, small, parts, None)
        _, *again = _updates(1, scratch, small, parts._replace(start=first.network), first)
    if config.code and config.device == "cpu" and not all(map(_are_equal, second, again)):
        logging.getLogger("crazy_eights").warning(
            "If it is stopped, this run will go on differently than it would have: %s hands "
            "something from one update to the next that is neither in a state dict nor given to "
            "run.updates",
            " or ".join(map(name_in_copy, config.code.values())),
        )


def _updates(
    count: int, folder: Path, config: Config, parts: Parts, resumed: Checkpoint | None
) -> list[Checkpoint]:
    """The checkpoints at the start and after each update, as they load from their file."""
    checkpoints: list = []

    def keep(_: Status) -> None:
        checkpoints.append(read_latest(folder))
        if len(checkpoints) > count:
            raise _Enough

    try:
        with suppress(_Enough):
            run_trainer(folder, config, parts, resumed, keep, is_trial=True)
    except DivergedError as error:
        if not error.steps:  # later, it is a result that a sweep lists
            raise InputError(f"in the first update, {error.cause}") from None
    return checkpoints


def _are_equal(one: Checkpoint, other: Checkpoint) -> bool:
    return one.network.digest == other.network.digest
