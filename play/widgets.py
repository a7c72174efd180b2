"""The things on the table: the hand, the stock, the pile and the seats."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rich.text import Text
from textual.events import Click, MouseMove
from textual.geometry import Region, Size
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from ..game import DRAW, PASS, View
from ..game.cards import SUIT_NAMES, SUIT_SYMBOLS
from ..game.sentences import count_of, next_draw
from .art import FACE, INKS, YELLOW, Canvas, Look

_LARGE_CARD, _SMALL_CARD = (7, 5), (5, 4)
_NARROWEST_PITCH = 4  # of a large card: its edge, "10" and a space
_MOST_BACKS = 11
_NEW = "bold #ffffff on #7b2cbf"
_STANDS_OUT = f"bold #111111 on {YELLOW}"


@dataclass
class Chosen(Message):
    """A card or the stock was clicked."""

    action: int


class Hand(Widget):
    """A fan of cards, in two rows of smaller ones when one row is too narrow."""

    cards: Sequence[int] = ()
    playable: Sequence[int] | None = None  # None when it is not this hand's turn
    selected: int | None = None
    new: Collection[int] = ()

    def show(
        self, cards: Sequence[int], playable: Sequence[int] | None, new: Collection[int]
    ) -> None:
        self.cards, self.playable, self.new = cards, playable, new
        self.selected = playable[0] if playable else None
        self.refresh(layout=True)

    def select(self, card: int) -> None:
        if card in (self.playable or ()):
            self.selected = card
            self.refresh()

    def select_next(self, step: int) -> None:
        if self.playable and self.selected is not None:
            at = self.playable.index(self.selected) + step
            self.select(self.playable[at % len(self.playable)])

    def _fits_one_row(self, room: int) -> bool:
        return _LARGE_CARD[0] + _NARROWEST_PITCH * (len(self.cards) - 1) <= room

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return _LARGE_CARD[1] + 2 if self._fits_one_row(width) else 2 * (_SMALL_CARD[1] + 1)

    def places(self) -> dict[int, Region]:
        """Where each card lies, in the order of drawing."""
        room, total = self.size.width, len(self.cards)
        one_row = self._fits_one_row(room)
        width, height = _LARGE_CARD if one_row else _SMALL_CARD
        in_row = total if one_row else math.ceil(total / 2)
        pitch = max(1, min(width + 1, (room - width) // max(1, in_row - 1)))
        left = max(0, (room - width - pitch * (in_row - 1)) // 2)
        return {
            card: Region(
                left + pitch * (at % in_row),
                (height + 1) * (at // in_row) + (card not in (self.playable or ())),
                width,
                height,
            )
            for at, card in enumerate(self.cards)
        }

    def render(self) -> Text:
        canvas = Canvas(*self.size)
        places = self.places()
        following = dict(pairwise(places.values()))
        for card, place in places.items():
            next_left = following.get(place, place).x
            covered = place.right - next_left if place.x < next_left < place.right else 0
            canvas.card(card, *place, self._look(card), covered)
            if card in self.new:
                canvas.write(place.x + (place.size == _LARGE_CARD), place.y, "new", _NEW)
            if card == self.selected:
                canvas.write(place.x + 1, place.bottom, "▲", f"bold {YELLOW}")
        return canvas.text()

    def _look(self, card: int) -> Look:
        if self.playable is None:
            return "plain"
        if card not in self.playable:
            return "dimmed"
        return "selected" if card == self.selected else "playable"

    def _card_at(self, x: int, y: int) -> int | None:
        topmost_first = reversed(self.places().items())
        return next((card for card, place in topmost_first if place.contains(x, y)), None)

    def on_click(self, event: Click) -> None:
        if (card := self._card_at(event.x, event.y)) is not None:
            self.post_message(Chosen(card))

    def on_mouse_move(self, event: MouseMove) -> None:
        if (card := self._card_at(event.x, event.y)) is not None and card != self.selected:
            self.select(card)


class Stock(Static):
    _action = DRAW

    def show(self, view: View, legal: Collection[int]) -> None:
        self._action = PASS if PASS in legal else DRAW
        width, height = _LARGE_CARD
        canvas = Canvas(width + 2, height + 1)
        must = list(legal) == [self._action]
        canvas.back(width, height, glowing=must, empty=not view.stock_size)
        if self._action in legal:
            canvas.write(1, 2, "PASS " if self._action == PASS else "DRAW ", _STANDS_OUT)
        if view.penalty and not view.winners:
            canvas.write(1, 3, f"{view.penalty:^+5}", _STANDS_OUT)
        elif DRAW in legal and next_draw(view):
            canvas.write(1, 3, f"{next_draw(view).replace(' of ', '/'):^5}", _STANDS_OUT)
        canvas.write(0, height, f"stock {view.stock_size}", "")
        self.update(canvas.text())

    def on_click(self) -> None:
        self.post_message(Chosen(self._action))


class Pile(Static):
    """The top card, and the suit in force."""

    def show(self, view: View) -> None:
        width, height = _LARGE_CARD
        canvas = Canvas(12, height + 1)
        if view.rules.role(view.top) == "wild" and view.suit is not None and not view.winners:
            canvas.wild_card(view.top, view.suit, 2, width, height)
        else:
            canvas.card(view.top, 2, 0, width, height, "plain")
        if view.suit is None:
            canvas.write(1, height, "naming…" if view.naming_suit else "any card", "bold")
        else:
            label = f" {SUIT_SYMBOLS[view.suit]} {SUIT_NAMES[view.suit]} "
            canvas.write((12 - len(label)) // 2, height, label, f"bold {INKS[view.suit]} on {FACE}")
        self.update(canvas.text())


class Seat(Static):
    """A player, `place` seats to the left of whoever holds the keyboard."""

    def __init__(self, place: int, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.place = place

    def show(self, name: str, note: str, cards: int, moving: bool) -> None:
        title = Text(f"▸ {name} ", _STANDS_OUT) if moving else Text(name, "bold")
        held = Text(count_of(cards, "card"), f"bold {YELLOW}" if cards == 1 else "")
        more = "+" if cards > _MOST_BACKS else ""
        backs = Text("▮" * min(cards, _MOST_BACKS) + more, "#93a8f4")
        notes = [Text(note, "#cfe8d5")] if note else []
        if self.place:
            self.update(Text("\n").join([title, *notes, held, backs]))
        else:
            self.update(Text(" · ").join([title, held, *notes]))
