"""What opens over the table and the menu."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from rich.table import Column, Table
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from ..game import NAME_SUIT, Game, InputError, Rules, card_name
from ..game.cards import SUIT_LETTERS, SUIT_NAMES, SUIT_SYMBOLS, SUITS
from ..game.sentences import by_suit, count_of, rules_in_words
from ..jobs.safe_text import printable
from . import words
from .advice import advise, usual_adviser
from .art import coloured
from .background import in_background
from .data_folder import DataFolder
from .screens import CompileNotice, Dialog, Key, KeyButton, KeyedScreen
from .seating import opponents_name
from .series import GameSeries
from .statistics import Statistics
from .unfinished import SaveSlot, Unfinished

AfterGame = Literal["new", "review", "menu"]

HINT_KEY = "i"  # H names hearts
_KEYS = (
    "← → Tab  choose a card    Enter  play it    D  draw    P  pass    I  hint",
    "N  new game    M  menu    Q  quit. The last two keep the game for later.",
    "Or click a card, the stock, a button or a key in the bottom line.",
)


def _title(text: str) -> Static:
    return Static(coloured(text), classes="title")


class SuitPicker(Dialog[int]):
    """Asks for a suit, in two lines above the hand. It gives None if the wild card goes back.

    `naming` is a copy of the game in which that card has been played.
    """

    AUTO_FOCUS = ""

    def __init__(self, naming: Game, lines_below: int) -> None:
        super().__init__()
        self._naming, self._lines_below = naming, lines_below

    def body(self) -> ComposeResult:
        yield _title(f"Name the suit for your {card_name(self._naming.view().top)}")

    def on_mount(self) -> None:
        self.query_one(".dialog").styles.margin = (0, 0, self._lines_below, 0)
        rules, hand = self._naming.rules, self._naming.view().hand
        held = [card % SUITS for card in hand if rules.role(card) != "wild"]
        self._choose(max(range(SUITS), key=held.count))

    def _choose(self, suit: int) -> None:
        self.query_one(f"#key-{SUIT_LETTERS[suit]}").focus()

    def keys(self) -> list[Key]:
        # The suits' keys are on their buttons, and the bar has no room for them.
        listed = super().keys()
        keys = [key._replace(label="") if key.names in SUIT_LETTERS else key for key in listed]
        return [*keys, Key(HINT_KEY, self._hint, "Hint")]

    @work(exclusive=True)
    async def _hint(self) -> None:
        title, adviser = self.query_one(".title", Static), usual_adviser()
        title.update("Thinking about a hint…")
        chosen = self.focused
        suit = (await in_background(advise, adviser, self._naming))[0].action - NAME_SUIT
        title.update(f"{adviser.name.capitalize()} would name {SUIT_NAMES[suit]}")
        if self.focused is chosen:  # else the player has picked another meanwhile
            self._choose(suit)

    def choices(self) -> list[Key]:
        suits = [
            Key(letter, partial(self.dismiss, suit), f"{SUIT_SYMBOLS[suit]} {name.capitalize()}")
            for suit, (letter, name) in enumerate(zip(SUIT_LETTERS, SUIT_NAMES, strict=True))
        ]
        return [*suits, Key("escape b backspace", self.dismiss, "Back", "Esc")]


class HandoverScreen(KeyedScreen[None]):
    """Hides the whole table while the keyboard changes hands."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._next = name

    def content(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield _title(f"Pass the keyboard to {self._next}")
            # Not Enter: the last player's second one must not show the next hand.
            yield Horizontal(KeyButton(self.keys()[0], can_focus=False), classes="buttons")

    def keys(self) -> list[Key]:
        return [Key("space", self.dismiss, "Show my cards"), self.quit_key]


class Help(Dialog[None]):
    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._rules = rules

    def body(self) -> ComposeResult:
        sections = {
            "Keys": _KEYS,
            f"Rules: {self._rules.name}": rules_in_words(self._rules),
            "Tips": words.tips(self._rules),
        }
        for title, lines in sections.items():
            text = Text.assemble((title, "bold underline"), "\n", "\n".join(lines))
            yield Static(text, classes="section")

    def keys(self) -> list[Key]:
        return [*super().keys(), Key("enter question_mark", self.dismiss)]


class GiveUp(Dialog[bool]):
    def body(self) -> ComposeResult:
        yield _title("Give up this game, and deal a new one?")
        yield Static("It will not count. The score so far stays.", classes="section centred")

    def choices(self) -> list[Key]:
        return [
            Key("escape n", self.dismiss, "Play on", "Esc"),
            Key("y", partial(self.dismiss, True), "New game"),
        ]


class Result(Dialog[AfterGame]):
    def __init__(self, series: GameSeries) -> None:
        super().__init__()
        self._series = series

    def body(self) -> ComposeResult:
        series, game, rules = self._series, self._series.game, self._series.rules
        who, why = series.outcome()
        score = f"score of {series.target}" if series.target else "score"
        numbers = (Column(name, justify="right", no_wrap=True) for name in ("worth", score, "wins"))
        hands = Table(
            Column("", no_wrap=True), Column("hand", ratio=1), *numbers, box=None, expand=True
        )
        for participant in series.participants:
            seat = series.seated.index(participant)
            hand = game.hands[seat]
            hands.add_row(
                Text(participant.name, "bold" if seat in game.winners else ""),
                coloured(" ".join(map(card_name, by_suit(hand, rules)))),
                words.hand_value(hand, rules),
                words.score(participant.points),
                str(participant.wins),
            )
        standing, path = series.standing, series.record_path
        notes = [words.standing_line(standing, series.opponents)] if standing else []
        notes.append(f"Seed {game.seed}." + (f" Saved as {path}" if path else ""))
        yield _title(who)
        yield Static(Text(why), classes="section centred")
        yield Static(hands, classes="section")
        yield Static(Text("\n".join(map(printable, notes))), classes="note")

    def choices(self) -> list[Key]:
        return after_game_keys(self._series, self.dismiss)


def after_game_keys(series: GameSeries, choose: Callable[[AfterGame], object]) -> list[Key]:
    return [
        Key("n", lambda: choose("new"), series.what_follows),
        Key("r", lambda: choose("review"), "Review"),
        Key("m", lambda: choose("menu"), "Menu"),
    ]


class ContinueDialog(Dialog[GameSeries]):
    """Offers the unfinished game. It gives that series, ready to go on, or None."""

    def __init__(self, data_folder: DataFolder, slot: SaveSlot, kept: Unfinished) -> None:
        super().__init__()
        self._data_folder, self._slot, self._kept = data_folder, slot, kept
        self._is_opening = False

    def body(self) -> ComposeResult:
        kept = self._kept
        place = words.place_in_series(kept.games_played, kept.target)
        lines = [
            printable(f"{kept.rules.name} against {opponents_name(kept.rivals)}"),
            f"{place}, after {count_of(len(kept.moves), 'move')}",
        ]
        if kept.games_played:
            lines.append("Score " + " : ".join(map(words.score, kept.points)))
        yield _title("Continue your unfinished game?")
        yield Static(Text("\n".join(lines)), classes="section centred")
        yield Static(id="progress", classes="note centred")
        yield CompileNotice()

    def choices(self) -> list[Key]:
        return [
            Key("c", self._open, "Continue"),
            Key("escape", self.dismiss, "Not now", "Esc"),
            Key("x", self._discard, "Throw it away"),
        ]

    def keys(self) -> list[Key]:
        return [self.quit_key] if self._is_opening else super().keys()

    @work
    async def _open(self) -> None:
        if self._is_opening:
            return
        self._show_progress("Opening…", True)
        try:
            self.dismiss(await in_background(GameSeries.continued, self._slot, self._data_folder))
        except (InputError, OSError) as error:
            self._show_progress(printable(str(error)), False)

    def _show_progress(self, text: str, is_opening: bool) -> None:
        self._is_opening = is_opening
        self.query_one("#progress", Static).update(Text(text))
        self.refresh_keys()

    def _discard(self) -> None:
        self._data_folder.discard(self._slot)
        self.dismiss()


class Standings(Dialog[None]):
    def __init__(self, statistics: Statistics) -> None:
        super().__init__()
        self._statistics = statistics

    def body(self) -> ComposeResult:
        names = (Column(name, overflow="fold", ratio=1) for name in ("rules", "against"))
        titles = ("won", "lost", "rate", "streak", "best")
        numbers = (Column(name, justify="right", no_wrap=True) for name in titles)
        table = Table(*names, *numbers, box=None, expand=True)
        for rules, by_opponents in sorted(self._statistics.standings.items()):
            for opponents, standing in sorted(by_opponents.items()):
                if games := standing.wins + standing.losses:
                    results = standing.wins, standing.losses, f"{standing.wins / games:.0%}"
                    streaks = words.streak(standing), standing.best_streak
                    cells = rules, opponents, *results, *streaks
                    table.add_row(*(Text(printable(str(cell))) for cell in cells))
        yield _title("Statistics")
        yield Static(table if table.rows else "No game against an agent is finished yet.")
