"""The Textual applications."""

import os
import sys
from typing import ClassVar

from textual import work
from textual.app import App
from textual.binding import Binding, BindingType

from ..game import InputError
from . import background
from .data_folder import DataFolder
from .dialogs import ContinueDialog
from .menu import Menu
from .replay_screen import ReplayScreen
from .review import Review
from .series import GameSeries
from .table import TableScreen

_PAUSE_SECONDS = {"slow": 1.4, "normal": 0.8, "fast": 0.3}
_HUNG_UP = 129  # a shell's status for SIGHUP
_REHEARSED = ("expert", "master:64")  # the menu's other opponents share code with easy or hints


def _end_without_a_terminal() -> None:
    """As SIGHUP would, if it came. Every move is saved, and Textual would read on for ever."""
    if not os.isatty(0):
        os._exit(_HUNG_UP)


class CardApp(App[InputError]):
    """What the game and the replay share. It exits with an error if an agent fails."""

    CSS_PATH = "style.tcss"
    TITLE = "Crazy Eights"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False, priority=True)]

    def on_ready(self) -> None:
        if not self.is_headless:
            self.set_interval(1, _end_without_a_terminal)

    def run_to_end(self) -> None:
        if error := self.run():
            raise error
        if self.return_code:  # Textual has shown the traceback
            sys.exit(self.return_code)


class PlayApp(CardApp):
    """Opens the table for `series`. Without one, it offers a kept game, and then the menu."""

    def __init__(
        self, data_folder: DataFolder, series: GameSeries | None, pause: float | None = None
    ) -> None:
        super().__init__()
        self._data_folder = data_folder
        self.series = series
        self._pause = pause

    def run_to_end(self) -> None:
        background.start(background.warm_up, () if self.series else _REHEARSED)
        super().run_to_end()
        if self.series:
            if self.series.farewell:
                print(self.series.farewell)
            self.series.leave()

    def on_mount(self) -> None:
        self._go_round()

    @work
    async def _go_round(self) -> None:
        data_folder = self._data_folder
        if not self.series and (unfinished := data_folder.last_unfinished()):
            self.series = await self.push_screen_wait(ContinueDialog(data_folder, *unfinished))
        while True:
            self.series = self.series or await self.push_screen_wait(Menu(data_folder))
            usual = _PAUSE_SECONDS[data_folder.read().preferences.pace]
            pause = usual if self._pause is None else self._pause
            await self.push_screen_wait(TableScreen(self.series, pause))
            self.series.leave()
            self.series = None


class ReplayApp(CardApp):
    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review

    def on_mount(self) -> None:
        self.push_screen(ReplayScreen(self._review), lambda _: self.exit())
