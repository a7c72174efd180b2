"""A table as a picture, for notebooks and for `render_mode="rgb_array"`."""

import io
from collections.abc import Sequence
from functools import cache
from typing import Any

from .cards import RANK_NAMES, SUIT_NAMES, SUIT_SYMBOLS, SUITS
from .seat_view import SeatView

Hands = Sequence[Sequence[int | None]]  # by seat; None is a card that lies face down

_WIDTH, _ROW_HEIGHT, _MARGIN, _LABEL_WIDTH = 800, 80, 16, 120
_CARD_WIDTH, _CARD_HEIGHT = 44, 64
_FELT, _HIGHLIGHT, _BACK = "#14532d", "#fde047", "#7f1d1d"
_SUIT_COLOURS = ("#15803d", "#1d4ed8", "#dc2626", "#111827")


def status(view: SeatView) -> str:
    """What everybody knows of the table, besides its top card."""
    suit = "open" if view.suit is None else SUIT_NAMES[view.suit]
    parts = [f"suit {suit}", f"stock {view.stock_size}"]
    if view.winners:
        parts.append("won by " + " and ".join(f"player_{seat}" for seat in view.winners))
    elif view.penalty:
        parts.append(f"penalty {view.penalty}")
    return ", ".join(parts)


def picture(view: SeatView, hands: Hands) -> Any:
    """A Pillow image with the pile and a row for each hand. The mover's name is yellow."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (_WIDTH, _ROW_HEIGHT * (len(hands) + 1) + _MARGIN), _FELT)
    pen = ImageDraw.Draw(image)
    middle = _MARGIN + _CARD_HEIGHT // 2
    pen.text((_MARGIN, middle), "pile", "white", _font(), "lm")
    _draw_card(pen, view.top, _LABEL_WIDTH, _MARGIN)
    pen.text((_LABEL_WIDTH + _CARD_WIDTH + _MARGIN, middle), status(view), "white", _font(), "lm")
    room = _WIDTH - _LABEL_WIDTH - _MARGIN - _CARD_WIDTH
    for seat, hand in enumerate(hands):
        down = _ROW_HEIGHT * (seat + 1)
        colour = _HIGHLIGHT if seat == view.mover and not view.winners else "white"
        pen.text((_MARGIN, middle + down), f"player_{seat}", colour, _font(), "lm")
        pitch = min(_CARD_WIDTH + 4, room / max(1, len(hand) - 1))
        for place, card in enumerate(hand):
            _draw_card(pen, card, _LABEL_WIDTH + round(place * pitch), _MARGIN + down)
    return image


def as_png(view: SeatView, hands: Hands) -> bytes:
    file = io.BytesIO()
    picture(view, hands).save(file, "png")
    return file.getvalue()


def _draw_card(pen: Any, card: int | None, left: int, top: int) -> None:
    outline = (left, top, left + _CARD_WIDTH, top + _CARD_HEIGHT)
    if card is None:
        return pen.rounded_rectangle(outline, 5, _BACK, "white", 2)
    rank, suit = divmod(card, SUITS)
    pen.rounded_rectangle(outline, 5, "white", "black")
    face = f"{RANK_NAMES[rank]}\n{SUIT_SYMBOLS[suit]}"
    pen.text((left + 3, top + 3), face, _SUIT_COLOURS[suit], _font())


@cache
def _font() -> Any:
    # Pillow's own font has no suit symbols; Matplotlib ships one that has.
    from importlib.metadata import distribution

    from PIL import ImageFont

    # It is not imported, which would fail under another environment's MPLBACKEND.
    font = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(font), 18)
