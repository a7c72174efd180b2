"""Plain lines in and out, in whatever encoding the streams have."""

import io
import sys
from contextlib import suppress

from ..jobs.safe_text import for_stream


class EndOfInput(Exception):
    """The user has typed Ctrl-D, or the pipe has ended."""


def say(*lines: str) -> None:
    print(for_stream("\n".join(lines), sys.stdout))


def ask(question: str) -> str:
    if isinstance(sys.stdin, io.TextIOWrapper) and sys.stdin.errors == "strict":
        with suppress(io.UnsupportedOperation):  # once something has been read
            sys.stdin.reconfigure(errors="replace")
    try:
        typed = input(f"{question}> ")
    except EOFError:
        raise EndOfInput from None
    answer = typed.strip(" \t\r\ufeff\ufe0e\ufe0f").lower()
    if not sys.stdin.isatty():
        print()  # a terminal would have echoed the line's end
    return answer


def can_draw_cards() -> bool:
    return for_stream("♣", sys.stdout) == "♣"
