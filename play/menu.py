"""The opening menu, which remembers the last choice."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Button, OptionList, Static

from . import words
from .art import coloured
from .store import Preferences, Saved

_CHOICES = {
    "rules": {"classic": "Classic: 2 players", "olsen": "Olsen: 4 players"},
    "opponent": {
        **{name: name.capitalize() for name in ("easy", "medium", "hard", "expert")},
        "champion": "Champion",
        "master": "Master",
        "human": "Other people",
    },
    "pace": {"slow": "Slow", "normal": "Normal", "fast": "Fast"},
}


class Menu(Screen[Preferences]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "start", priority=True),
        Binding("left", "app.focus_previous", priority=True),
        Binding("right", "app.focus_next", priority=True),
        Binding("q,Q", "app.quit"),
    ]
    AUTO_FOCUS = "#opponent"

    def __init__(self, saved: Saved) -> None:
        super().__init__()
        self._saved = saved
        self._chosen = {
            key: value if value in _CHOICES[key] else getattr(Preferences(), key)
            for key, value in saved.preferences
        }

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog wide"):
            yield Static(coloured("8♣ 8♦  Crazy Eights  8♥ 8♠"), classes="title")
            with Horizontal(id="columns"):
                for key, labels in _CHOICES.items():
                    column = OptionList(*labels.values(), id=key)
                    column.highlighted = list(labels).index(self._chosen[key])
                    column.border_title = key.capitalize()
                    yield column
            yield Static(id="standing", classes="note")
            with Horizontal(classes="buttons"):
                yield Button("Play (Enter)", id="start", variant="primary", action="screen.start")

    def on_mount(self) -> None:
        self._show_standing()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        key = str(event.option_list.id)
        self._chosen[key] = list(_CHOICES[key])[event.option_index]
        self._show_standing()

    def _show_standing(self) -> None:
        opponent = self._chosen["opponent"]
        standing = self._saved.standing(self._chosen["rules"], opponent)
        played = standing.wins + standing.losses
        line = words.standing_line(standing, opponent) if played else "Arrows choose; Q quits."
        self.query_one("#standing", Static).update(Text(line))

    def action_start(self) -> None:
        self.dismiss(Preferences(**self._chosen))
