"""The messages for failures that are no fault of the program."""

import sys
import tempfile
from pathlib import Path

from ..arena import AgentError
from ..game import InputError
from ..jobs.safe_text import command_line, printable
from ..jobs.user_faults import MachineError
from ..train.single_run.status import DivergedError, EditedCode


def describe(error: Exception) -> str | None:
    if isinstance(error, AgentError):
        return f"{printable(str(error))}\n{_save_record(error)}"
    if isinstance(error, EditedCode):
        return "\n".join(map(printable, str(error).split("\n")))
    if isinstance(error, InputError | DivergedError | MachineError):
        return printable(str(error))
    if isinstance(error, PermissionError) and error.filename and sys.platform == "win32":
        return printable(f"{error.filename}: {error.strerror}. Is it open in another program?")
    if isinstance(error, OSError):
        return printable(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return None


def _save_record(error: AgentError) -> str:
    try:
        path = Path(tempfile.mkdtemp(prefix="crazy-eights-"), "failed-game.json")
        error.record.save(path)
    except OSError as cause:
        return f"The game's record could not be saved: {cause}"
    return f"To see the game: {command_line('crazy-eights', 'replay', path)}"
