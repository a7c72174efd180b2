"""Pictures of a game with all hands open, as text and as pixels."""

import sys
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..game import Game, InputError, card_name
from ..game.cards import RANK_NAMES, SUIT_NAMES, SUIT_SYMBOLS, SUITS
from ..game.plumbing.errors import brief
from ..jobs.safe_text import for_stream

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2

_WIDTH, _ROW_HEIGHT, _MARGIN, _LABEL_WIDTH = 800, 80, 16, 120
_CARD_WIDTH, _CARD_HEIGHT = 44, 64
_FELT, _HIGHLIGHT = "#14532d", "#fde047"
_SUIT_COLOURS = ("#15803d", "#1d4ed8", "#dc2626", "#111827")


def check_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise InputError(
            f"unknown render_mode {brief(mode)}: give {', '.join(RENDER_MODES)} or None"
        )
    return mode


def render(game: Game, mode: str | None) -> str | NDArray[np.uint8] | None:
    if mode == "rgb_array":
        return _as_pixels(game)
    if mode == "human":
        print(for_stream(_as_text(game), sys.stdout), end="\n\n")
    return _as_text(game) if mode == "ansi" else None


def _status(game: Game) -> str:
    view = game.view()
    suit = "open" if view.suit is None else SUIT_NAMES[view.suit]
    parts = [f"suit {suit}", f"stock {view.stock_size}"]
    if game.over:
        parts.append("won by " + " and ".join(f"player_{seat}" for seat in game.winners))
    elif view.penalty:
        parts.append(f"penalty {view.penalty}")
    return ", ".join(parts)


def _as_text(game: Game) -> str:
    lines = [f"top {card_name(game.view().top)}, {_status(game)}"]
    for seat, hand in enumerate(game.hands):
        marker = ">" if seat == game.mover and not game.over else " "
        lines.append(f"{marker} player_{seat}: {' '.join(map(card_name, hand))}")
    return "\n".join(lines)


def _as_pixels(game: Game) -> NDArray[np.uint8]:
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (_WIDTH, _ROW_HEIGHT * (game.rules.players + 1) + _MARGIN), _FELT)
    pen = ImageDraw.Draw(image)
    middle = _MARGIN + _CARD_HEIGHT // 2
    pen.text((_MARGIN, middle), "pile", "white", _font(), "lm")
    _draw_card(pen, game.view().top, _LABEL_WIDTH, _MARGIN)
    pen.text((_LABEL_WIDTH + _CARD_WIDTH + _MARGIN, middle), _status(game), "white", _font(), "lm")
    room = _WIDTH - _LABEL_WIDTH - _MARGIN - _CARD_WIDTH
    for seat, hand in enumerate(game.hands):
        down = _ROW_HEIGHT * (seat + 1)
        colour = _HIGHLIGHT if seat == game.mover and not game.over else "white"
        pen.text((_MARGIN, middle + down), f"player_{seat}", colour, _font(), "lm")
        pitch = min(_CARD_WIDTH + 4, room / max(1, len(hand) - 1))
        for place, card in enumerate(hand):
            _draw_card(pen, card, _LABEL_WIDTH + round(place * pitch), _MARGIN + down)
    return np.array(image)


def _draw_card(pen: Any, card: int, left: int, top: int) -> None:
    rank, suit = divmod(card, SUITS)
    pen.rounded_rectangle((left, top, left + _CARD_WIDTH, top + _CARD_HEIGHT), 5, "white", "black")
    face = f"{RANK_NAMES[rank]}\n{SUIT_SYMBOLS[suit]}"
    pen.text((left + 3, top + 3), face, _SUIT_COLOURS[suit], _font())


@cache
def _font() -> Any:
    # Pillow's own font has no suit symbols; Matplotlib ships one that has.
    from PIL import ImageFont

    # It is not imported, which would fail under another environment's MPLBACKEND.
    font = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(font), 18)
