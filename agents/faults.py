"""Says what went wrong in a user's agent, and where in the user's own code."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..game import InputError

AGENT_FAULTS = (Exception, SystemExit)
_OUR_FOLDERS = [
    Path(__file__).parent.with_name(name) for name in ("agents", "arena", "game", "play")
]


def describe_fault(error: BaseException) -> str:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).parent not in _OUR_FOLDERS
        and not frame.filename.startswith("<frozen")
        and Path(frame.filename).name != "contextlib.py"
    ]
    # The first of these is in the agent's file. Deeper ones in other files are usually a library's.
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Turn whatever a user's code raises within the block into an error that starts with `what`."""
    try:
        yield
    except AGENT_FAULTS as error:
        raise InputError(f"{what}: {describe_fault(error)}") from error
