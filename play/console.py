"""Plain lines in and out, in whatever encoding the streams have."""

import io
import os
import sys
from contextlib import suppress

from ..jobs.safe_text import for_stream


class Quit(Exception):
    """The user has typed q or Ctrl-D, or the pipe has ended."""


def say(*lines: str) -> None:
    print(for_stream("\n".join(lines), sys.stdout))


def ask(question: str) -> str:
    """Read an answer, in lower case. Raises `Quit` if the user wants to stop."""
    if isinstance(sys.stdin, io.TextIOWrapper) and sys.stdin.errors == "strict":
        with suppress(io.UnsupportedOperation):  # once something has been read
            sys.stdin.reconfigure(errors="replace")
    try:
        typed = input(f"{question}> ")
    except EOFError:
        raise Quit from None
    answer = typed.strip(" \t\r\ufeff\ufe0e\ufe0f").lower()
    if not sys.stdin.isatty():
        print()  # a terminal would have echoed the line's end
    if answer in ("q", "quit", "exit"):
        raise Quit
    return answer


def under_a_notebook() -> bool:
    """Whether this is a notebook's process, or a command that one has started with `!`."""
    # What Jupyter's kernel sets for its commands. A terminal in JupyterLab does not get it.
    return os.environ.get("TERM") == "xterm-color" and os.environ.get("GIT_PAGER") == "cat"


def how_to_continue() -> str:
    return "play(resume=True)" if under_a_notebook() else "crazy-eights play --continue"


def use_lines(plain: bool) -> bool:
    """Whether line mode is wanted, or is all that the streams allow."""
    is_terminal = sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    has_suits = for_stream("♣", sys.stdout) == "♣"
    return plain or not is_terminal or not has_suits or under_a_notebook()
