"""What a training tells its caller."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Status(NamedTuple):
    folder: Path
    progress: float  # from 0 to 1
    steps: int
    win_rates: dict[str, float]  # the latest against each level


OnStatus = Callable[[Status], object]


class DivergedError(ArithmeticError):
    """A loss or a weight is no longer a finite number."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped the training, after a save."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder
