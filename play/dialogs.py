"""What opens over the table: the suit picker, the cover, the help and the result."""

from typing import ClassVar

from rich.table import Column, Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen, Screen
from textual.widgets import Button, Static

from ..game import Rules, card_name
from ..game.cards import SUIT_LETTERS, SUIT_NAMES, SUIT_SYMBOLS
from ..game.plumbing.text import printable
from ..game.words import by_suit, rules_in_words
from . import words
from .art import coloured
from .sitting import Sitting

_QUIT = Binding("q,Q", "app.quit")
_ARROWS = [Binding("left,up", "app.focus_previous"), Binding("right,down", "app.focus_next")]
_KEYS = (
    "← → Tab  choose a card    Enter  play it    D  draw    P  pass\n"
    "H  hint    N  new game    Q  quit    Or click a card, the stock or a suit."
)


class SuitPicker(ModalScreen[int | None]):
    """Gives the suit, or None if the 8 goes back into the hand."""

    BINDINGS: ClassVar[list[BindingType]] = [
        _QUIT,
        *_ARROWS,
        Binding("escape,backspace,b,B", "dismiss"),
        *(
            Binding(f"{key},{key.upper()}", f"dismiss({suit})")
            for suit, key in enumerate(SUIT_LETTERS)
        ),
    ]

    AUTO_FOCUS = ""  # a second Enter must not name a suit

    def __init__(self, eight: int) -> None:
        super().__init__()
        self._eight = eight

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static(
                coloured(f"Name the suit for your {card_name(self._eight)}: C, D, H, S or ← →"),
                classes="title",
            )
            with Horizontal(classes="buttons"):
                for symbol, name in zip(SUIT_SYMBOLS, SUIT_NAMES, strict=True):
                    yield Button(f"{symbol} {name.capitalize()}", id=name, classes="suit")
                yield Button("Back", id="back")

    def on_button_pressed(self, event: Button.Pressed) -> None:
        chosen = event.button.id
        self.dismiss(SUIT_NAMES.index(chosen) if chosen in SUIT_NAMES else None)


class Cover(Screen[None]):
    """Hides the whole table while the keyboard changes hands."""

    BINDINGS: ClassVar[list[BindingType]] = [_QUIT]
    AUTO_FOCUS = ""  # a second Enter from the last player must not lift the cover

    def __init__(self, name: str) -> None:
        super().__init__()
        self._next = name

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static(Text(f"Pass the keyboard to {self._next}"), classes="title")
            with Horizontal(classes="buttons"):
                yield Button("Show my cards (Space)", id="reveal", variant="primary")

    def key_space(self) -> None:
        self.dismiss()

    def on_button_pressed(self) -> None:
        self.dismiss()


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        _QUIT,
        Binding("escape,enter,question_mark", "dismiss"),
    ]

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._rules = rules

    def compose(self) -> ComposeResult:
        sections = {
            "Keys": _KEYS,
            f"Rules: {self._rules.name}": "\n".join(rules_in_words(self._rules)),
            "Tips": "\n".join(words.tips(self._rules)),
        }
        with VerticalScroll(classes="dialog wide") as dialog:
            dialog.border_subtitle = "Esc or a click closes"
            for title, body in sections.items():
                yield Static(
                    Text.assemble((title, "bold underline"), "\n", body), classes="section"
                )

    def on_click(self) -> None:
        self.dismiss()


class Result(ModalScreen[None]):
    """The end of a game. It closes when a new one is wanted."""

    BINDINGS: ClassVar[list[BindingType]] = [_QUIT, *_ARROWS, Binding("n,N", "dismiss")]
    AUTO_FOCUS = ""  # nor may a second Enter sweep the result away

    def __init__(self, sitting: Sitting) -> None:
        super().__init__()
        self._sitting = sitting

    def compose(self) -> ComposeResult:
        sitting, game = self._sitting, self._sitting.game
        who, why = words.verdict(game, sitting.names)
        numbers = (
            Column(title, justify="right", no_wrap=True) for title in ("worth", "score", "wins")
        )
        hands = Table(
            Column("", no_wrap=True), Column("hand", ratio=1), *numbers, box=None, expand=True
        )
        for seat, hand in enumerate(game.hands):
            cards = coloured(" ".join(map(card_name, by_suit(hand, game.rules))))
            score = f"{round(sitting.points[seat], 1):g}"
            name = Text(sitting.names[seat], "bold" if seat in game.winners else "")
            hands.add_row(
                name, cards, words.hand_value(hand, game.rules), score, str(sitting.wins[seat])
            )
        notes = (
            [words.standing_line(sitting.standing, sitting.opponents)] if sitting.standing else []
        )
        notes.append(
            f"Seed {game.seed}." + (f" Saved as {sitting.record_path}" * bool(sitting.record_path))
        )
        with VerticalScroll(classes="dialog wide", can_focus=False):
            yield Static(Text(who), classes="title")
            yield Static(Text(why), classes="section centred")
            yield Static(hands, classes="section")
            yield Static(Text("\n".join(map(printable, notes))), classes="note")
            with Horizontal(classes="buttons"):
                yield Button("New game (N)", id="again", variant="primary")
                yield Button("Quit (Q)", id="quit", action="app.quit")

    def on_button_pressed(self) -> None:
        self.dismiss()
