"""Says what went wrong in a user's code, and at which of their own lines."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..game.plumbing.errors import IllegalActionError, InputError
from .installed import is_installed, is_of_python
from .safe_text import printable

AGENT_FAULTS = (Exception, SystemExit)
_OUR_FOLDERS = [
    Path(__file__).parents[1] / name
    for name in ("agents", "arena", "cli", "envs", "game", "jobs", "play", "train")
]
_MOST_SHOWN_CHARACTERS = 2000

SourceLocation = tuple[str, int]  # a file and a line


class Fault(NamedTuple):
    cause: str
    place: SourceLocation | None = None

    def __str__(self) -> str:
        return self.cause + (" ({}, line {})".format(*self.place) if self.place else "")


class FaultError(InputError):
    """A user's code failed, and there is no game to show."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault

    def __str__(self) -> str:
        return str(self.fault)


class MachineError(RuntimeError):
    """The machine has run out of something, or cannot start a process. No agent is to blame."""


class FaultInRow(FaultError):
    """The fault belongs to this row of a batch."""

    def __init__(self, fault: Fault, row: int) -> None:
        super().__init__(fault)
        self.args, self.row = (fault, row), row


def fault_of(error: BaseException) -> Fault:
    if isinstance(error, FaultError):
        return error.fault
    frames = [(f.filename, f.lineno or 0) for f in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno))
    kind = "illegal action" if isinstance(error, IllegalActionError) else type(error).__name__
    try:
        text = str(error.msg if isinstance(error, SyntaxError) else error)
    except Exception:  # the error's class may be the user's too
        text = ""
    cause = f"{kind}: {text}" if text else kind
    return Fault(printable(cause[:_MOST_SHOWN_CHARACTERS]), user_location(frames))


def user_location(frames: Iterable[SourceLocation]) -> SourceLocation | None:
    """The innermost of these frames, outermost first, that is in the user's own code."""
    foreign = [
        (Path(file), line)
        for file, line in frames
        if not any(map(Path(file).is_relative_to, _OUR_FOLDERS))
        and not file.startswith("<frozen")
        and not is_of_python(Path(file))
    ]
    # Torch calls a module's forward, so the first frame may be a library's, as may the last.
    theirs = [frame for frame in foreign if not is_installed(frame[0])] or foreign
    theirs = [frame for frame in theirs if not frame[0].name.startswith("<")] or theirs
    own = [frame for frame in theirs if frame[0].is_relative_to(theirs[0][0].parent)]
    return (str(own[-1][0]), own[-1][1]) if own else None


@contextmanager
def as_user_error(what: str) -> Iterator[None]:
    """Turn whatever a user's code raises within the block into an error that starts with `what`."""
    try:
        yield
    except MachineError:
        raise
    except AGENT_FAULTS as error:
        cause, place = fault_of(error)
        raise FaultError(Fault(f"{what}: {cause}", place)) from error
