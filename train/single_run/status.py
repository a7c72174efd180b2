"""What a training tells its caller."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...agents.agent_name import LATEST
from ...game import InputError


class Status(NamedTuple):
    """How far a run has come. `train` gives it to `on_status`."""

    folder: Path
    progress: float  # from 0 to 1
    steps: int
    win_rates: dict[str, float]  # the latest against each level


OnStatus = Callable[[Status], object]


class DivergedError(ArithmeticError):
    """A loss or a weight is no longer a finite number."""

    def __init__(self, folder: Path, steps: int, cause: str, advice: str) -> None:
        super().__init__(folder, steps, cause, advice)
        self.folder, self.steps, self.cause, self.advice = folder, steps, cause, advice

    def __str__(self) -> str:
        return (
            f"training stopped at step {self.steps:,}, because {self.cause}. "
            f"{self.folder / LATEST} is the last good checkpoint; {self.advice}"
        )


class EditedCode(InputError):
    """A file that a run has trained with is no longer as it was. The message has several lines."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped the training, after a save."""

    def __init__(self, folder: Path, options: tuple[object, ...] = ()) -> None:
        """`options` are those of a resume that had not yet taken effect, to be given again."""
        super().__init__(folder, options)
        self.folder, self.options = folder, options
