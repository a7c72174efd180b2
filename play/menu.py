"""The opening menu, which remembers the last choice."""

from typing import Any

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import OptionList, Static

from ..game.cards import MAX_PLAYERS
from ..game.rules import PRESETS, preset_summary
from . import words
from .art import coloured
from .background import in_background
from .data_folder import DataFolder
from .dialogs import ContinueDialog, Standings
from .screens import CompileNotice, Key, KeyButton, KeyedScreen
from .seating import HUMAN
from .series import GameSeries
from .statistics import Preferences

OPPONENTS = {
    "easy": "Plays any card that fits.",
    "medium": "Saves its wild cards and names its longest suit, most of the time.",
    "hard": "Steers to its long suits, and to the suit that you drew on.",
    "expert": "Works out what you may hold, and plays each move out 40 times.",
    "champion": "A network that learned by playing itself. It gives the hints.",
    "master": "The champion, with a search on top.",
    HUMAN: "Pass the keyboard round. A cover hides the cards in between.",
}
# By the key of Preferences: the column's title, and the label of each value.
_COLUMNS: dict[str, tuple[str, dict[Any, str]]] = {
    "rules": ("Rules", {name: name.title() for name in PRESETS}),
    "opponent": ("Opponent", {name: name.title() for name in OPPONENTS} | {HUMAN: "People"}),
    "players": ("Players", {None: "Usual"} | {n: str(n) for n in range(2, MAX_PLAYERS + 1)}),
    "target": ("Match", {None: "None"} | {points: f"To {points}" for points in (100, 250, 500)}),
    "pace": ("Pace", {name: name.title() for name in ("slow", "normal", "fast")}),
}


class Menu(KeyedScreen[GameSeries]):
    AUTO_FOCUS = "#opponent"

    def __init__(self, data_folder: DataFolder) -> None:
        super().__init__()
        self._data_folder, self._statistics = data_folder, data_folder.read()
        self._unfinished = data_folder.last_unfinished()
        self._is_dealing = False
        last_choices = self._statistics.preferences
        still_offered = {key: value for key, value in last_choices if value in _COLUMNS[key][1]}
        self._chosen = Preferences(**still_offered)

    def content(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static(coloured("♣ ♦  Crazy Eights  ♥ ♠"), classes="title")
            with Horizontal(id="columns"):
                for key, (title, labels) in _COLUMNS.items():
                    column = OptionList(*labels.values(), id=key)
                    column.highlighted = list(labels).index(getattr(self._chosen, key))
                    column.border_title = title
                    yield column
            yield Static(id="about")
            yield CompileNotice()
            buttons = [KeyButton(key, can_focus=False) for key in self._choices()]
            yield Horizontal(*buttons, classes="buttons")

    def _choices(self) -> list[Key]:
        return [
            Key("enter", self._play, "Play"),
            *([Key("c", self._offer, "Continue")] if self._unfinished else []),
            Key("s", lambda: self.app.push_screen(Standings(self._statistics)), "Statistics"),
        ]

    def keys(self) -> list[Key]:
        if self._is_dealing:
            return [self.quit_key]
        return [
            Key("right", self.focus_next, "Choose", "←→↑↓"),
            Key("left", self.focus_previous),
            *self._choices(),
            self.quit_key,
        ]

    def on_mount(self) -> None:
        self._describe()
        self.show_notices(self._data_folder)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        key = str(event.option_list.id)
        setattr(self._chosen, key, list(_COLUMNS[key][1])[event.option_index])
        self._describe()

    def _describe(self, status: str = "") -> None:
        chosen = self._chosen
        standing = self._statistics.standing(chosen.chosen_rules().name, chosen.opponent)
        if standing.wins + standing.losses:
            status = status or words.standing_line(standing, chosen.opponent)
        lines = [preset_summary(chosen.rules), OPPONENTS[chosen.opponent]]
        self.query_one("#about", Static).update(
            Text.assemble("\n".join(lines), "\n", (status, "bold"))
        )
        self.refresh_keys()

    @work
    async def _play(self) -> None:
        if self._is_dealing:
            return
        self._is_dealing = True
        chosen = self._chosen.model_copy()
        self._describe("Dealing…")
        series = await in_background(GameSeries.preferred, chosen, self._data_folder)
        self._data_folder.update(lambda saved: setattr(saved, "preferences", chosen))
        self.dismiss(series)

    @work
    async def _offer(self) -> None:
        if not self._unfinished or not self.is_active:
            return
        if series := await self.app.push_screen_wait(
            ContinueDialog(self._data_folder, *self._unfinished)
        ):
            self.dismiss(series)
        else:
            self._unfinished = self._data_folder.last_unfinished()
            self.query_one("#key-c").display = bool(self._unfinished)
            self.refresh_keys()
