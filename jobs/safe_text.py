"""Text, made safe to show."""

import re
import shlex
import sys
from collections.abc import Sequence
from typing import Any

_SUITS_AS_LETTERS = str.maketrans("♣♦♥♠", "cdhs")


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def some_of(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def for_stream(text: str, stream: Any) -> str:
    """With letters for the suits, on a stream whose encoding lacks their symbols."""
    has_symbols = "♣".encode(getattr(stream, "encoding", None) or "utf-8", "ignore")
    return text if has_symbols else text.translate(_SUITS_AS_LETTERS)


def command_line(*words: object) -> str:
    """To paste. On Windows it has double quotes, which cmd.exe and PowerShell both read."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    is_plain = re.compile(r"[\w.:/\\=+-]+").fullmatch
    return " ".join(word if is_plain(word) else f'"{word}"' for word in map(str, words))
