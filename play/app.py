"""The Textual application."""

from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

from ..game import InputError
from ..game.plumbing.compiled import on_compilation
from ..game.plumbing.text import printable
from .menu import Menu
from .sitting import Sitting
from .store import Preferences, Store
from .table import TableScreen

_PAUSE_SECONDS = {"slow": 1.4, "normal": 0.8, "fast": 0.3}


class CardApp(App[InputError]):
    """What the game and the replay share. It exits with an error if an agent fails."""

    CSS_PATH = "style.tcss"
    TITLE = "Crazy Eights"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False, priority=True)]

    def run_to_end(self) -> None:
        message = "Compiling for this machine. This happens once, and takes a few seconds."
        with on_compilation(lambda: self.notify(message, timeout=8)):
            if error := self.run():
                raise error


class PlayApp(CardApp):
    """Opens the table for `sitting`, or without one the menu."""

    def __init__(self, store: Store, sitting: Sitting | None, pause: float | None = None) -> None:
        super().__init__()
        self._store, self._sitting, self._pause = store, sitting, pause

    def on_mount(self) -> None:
        saved = self._store.read()
        if self._sitting:
            self._open_table(self._sitting, saved.preferences)
        else:
            self.push_screen(Menu(saved), self._start)

    def _start(self, chosen: Preferences | None) -> None:
        assert chosen
        self._store.update(lambda saved: setattr(saved, "preferences", chosen))
        for notice in self._store.take_notices():
            self.notify(printable(notice), severity="warning", markup=False, timeout=15)
        self._open_table(Sitting([chosen.opponent], chosen.rules, None, self._store), chosen)

    def _open_table(self, sitting: Sitting, preferences: Preferences) -> None:
        pause = _PAUSE_SECONDS[preferences.pace] if self._pause is None else self._pause
        self.push_screen(TableScreen(sitting, pause))
