"""Says what went wrong in a user's agent, and where in the user's own code."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..game import Game, IllegalActionError, InputError, Record

AGENT_FAULTS = (Exception, SystemExit)
_OUR_FOLDERS = [
    Path(__file__).parent.with_name(name) for name in ("agents", "arena", "game", "play", "train")
]


class AgentError(Exception):
    """An agent raised or played illegally. `record` is the game up to that moment."""

    def __init__(self, message: str, record: Record) -> None:
        super().__init__(message, record)
        self.record = record

    def __str__(self) -> str:
        return self.args[0]

    @classmethod
    def of(cls, error: BaseException, game: Game, names: list[str], seat: int) -> "AgentError":
        record = Record.from_game(game, names)
        where = f"in seat {seat} at move {len(record.moves) + 1} of the game with seed {game.seed}"
        is_illegal = isinstance(error, IllegalActionError)
        cause = f"illegal action: {error}" if is_illegal else describe_fault(error)
        return cls(f"{names[seat]} failed {where}: {cause}", record)


class FaultInRow(Exception):
    """Says which row of a batch its `__cause__` belongs to."""

    def __init__(self, row: int) -> None:
        super().__init__(row)
        self.row = row


def describe_fault(error: BaseException) -> str:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not any(map(Path(frame.filename).is_relative_to, _OUR_FOLDERS))
        and not frame.filename.startswith("<frozen")
        and Path(frame.filename).name != "contextlib.py"
    ]
    # Torch calls a module's forward, so the first frame may be a library's, as may the last.
    theirs = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    own = [frame for frame in theirs if frame.filename == theirs[0].filename]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Turn whatever a user's code raises within the block into an error that starts with `what`."""
    try:
        yield
    except AGENT_FAULTS as error:
        raise InputError(f"{what}: {describe_fault(error)}") from error
