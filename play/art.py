"""Cards drawn in character cells."""

import re
from itertools import groupby
from typing import Literal

from rich.text import Text

from ..game.cards import RANK_NAMES, SUIT_SYMBOLS, SUITS, card_name

Look = Literal["plain", "dimmed", "playable", "selected"]

FACE, DIMMED_FACE, YELLOW = "#ffffff", "#c3c8cd", "#ffd60a"
INKS = ("#00591f", "#0b3fb0", "#a30d18", "#111111")  # by suit; readable on both faces
_GREY = "#6b7280"
_THIN, _THICK = "╭─╮││╰─╯", "▛▀▜▌▐▙▄▟"
_EDGES: dict[Look, tuple[str, str]] = {
    "plain": (_THIN, _GREY),
    "dimmed": (_THIN, _GREY),
    "playable": (_THICK, YELLOW),
    "selected": (_THICK, "#ff9500"),
}
_BACK = "#1e3a8a"
_CARD_OR_SUIT = re.compile(f"((?:10|[2-9JQKA])?[{SUIT_SYMBOLS}])")


class Canvas:
    """A grid in which later drawing covers earlier drawing."""

    def __init__(self, width: int, height: int) -> None:
        self._rows = [[(" ", "")] * width for _ in range(height)]

    def write(self, x: int, y: int, letters: str, style: str) -> None:
        for row in self._rows[y : y + 1]:
            for at, letter in enumerate(letters[: max(0, len(row) - x)]):
                row[x + at] = (letter, style)

    def card(
        self, card: int, x: int, y: int, width: int, height: int, look: Look, covered: int = 0
    ) -> None:
        """The next card will hide the last `covered` columns. No rank is shown in part."""
        rank = RANK_NAMES[card // SUITS]
        suit = card % SUITS
        face = DIMMED_FACE if look == "dimmed" else FACE
        letters, colour = _EDGES[look]
        self._box(x, y, width, height, letters, f"{colour} on {face}", " ", f"on {face}")
        ink = f"bold {INKS[suit]} on {face}"
        rank_fits = len(rank) < width - covered
        self.write(x + 1, y + 1, rank if rank_fits else rank.replace("10", "T"), ink)
        self.write(x + 1, y + 2, SUIT_SYMBOLS[suit], ink)
        if height > 4 and covered <= 1:
            self.write(x + width - 1 - len(rank), y + height - 2, rank, ink)
            self.write(x + width - 2, y + height - 3, SUIT_SYMBOLS[suit], ink)

    def wild_card(self, card: int, suit: int, x: int, width: int, height: int) -> None:
        """Its own suit no longer counts, so the named one takes over its face."""
        self._box(x, 0, width, height, _THIN, f"{_GREY} on {FACE}", " ", f"on {FACE}")
        self.write(x + 1, 1, card_name(card), f"{_GREY} on {FACE}")
        pips = " ".join(SUIT_SYMBOLS[suit] * (width // 2))
        for row in range(2, height - 1):
            self.write(x + 1, row, pips, f"bold {FACE} on {INKS[suit]}")

    def back(self, width: int, height: int, glowing: bool, empty: bool) -> None:
        letters, colour = _EDGES["playable"] if glowing else (_THIN, "#c7d2fe")
        ground = "" if empty else f" on {_BACK}"
        fill = " " if empty else "░"
        pattern = (YELLOW if glowing else "#93a8f4") + ground
        self._box(0, 0, width, height, letters, colour + ground, fill, pattern)

    def _box(
        self, x: int, y: int, width: int, height: int, edge: str, style: str, fill: str, inside: str
    ) -> None:
        self.write(x, y, edge[0] + edge[1] * (width - 2) + edge[2], style)
        for row in range(y + 1, y + height - 1):
            self.write(x, row, edge[3] + " " * (width - 2) + edge[4], style)
            self.write(x + 1, row, fill * (width - 2), inside)
        self.write(x, y + height - 1, edge[5] + edge[6] * (width - 2) + edge[7], style)

    def text(self) -> Text:
        lines = (
            Text.assemble(
                *(
                    ("".join(letter for letter, _ in cells), style)
                    for style, cells in groupby(row, key=lambda cell: cell[1])
                )
            )
            for row in self._rows
        )
        return Text("\n", no_wrap=True).join(lines)


def coloured(sentence: str) -> Text:
    """The sentence as plain text, never as markup, with its cards and suits in their colours."""
    text = Text(sentence)
    for found in _CARD_OR_SUIT.finditer(sentence):
        ink = INKS[SUIT_SYMBOLS.index(found[0][-1])]
        text.stylize(f"bold {ink} on {FACE}", *found.span())
    return text
