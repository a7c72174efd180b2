"""Text, made safe to show."""

from typing import Any

_SUITS_AS_LETTERS = str.maketrans("♣♦♥♠", "cdhs")


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def for_stream(text: str, stream: Any) -> str:
    """With letters for the suits, on a stream whose encoding lacks their symbols."""
    has_symbols = "♣".encode(getattr(stream, "encoding", None) or "utf-8", "ignore")
    return text if has_symbols else text.translate(_SUITS_AS_LETTERS)
