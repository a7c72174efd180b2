"""What every screen shares. One list of the keys that work now feeds the keyboard and the bar."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Button, Static

from .art import YELLOW
from .background import is_compiling
from .data_folder import DataFolder

Outcome = TypeVar("Outcome")

FULL_SIZE = (80, 24)


class Key(NamedTuple):
    names: str  # Textual's, in lower case, with spaces between them
    do: Callable[[], object]
    label: str = ""  # without one, it is not listed
    cap: str = ""  # how it is written, if not as its first name

    @property
    def shown(self) -> str:
        return self.cap or self.names.split()[0].capitalize()


class KeyBar(Widget):
    def _listed(self) -> list[tuple[Key, Text]]:
        assert isinstance(self.screen, KeyedScreen)
        return [
            (key, Text.assemble(" ", (key.shown, f"bold {YELLOW}"), f" {key.label} "))
            for key in self.screen.open_keys()
            if key.label
        ]

    def render(self) -> Text:
        return Text.assemble(*(text for _, text in self._listed()), no_wrap=True)

    def on_click(self, event: events.Click) -> None:
        event.stop()
        right = 0
        for key, text in self._listed():
            if event.x < (right := right + text.cell_len):
                key.do()
                return


class KeyButton(Button):
    def __init__(self, key: Key, can_focus: bool = True) -> None:
        super().__init__(f"{key.label} ({key.shown})", id=f"key-{key.names.split()[0]}")
        self.key, self.can_focus = key, can_focus


class CompileNotice(Static):
    def on_mount(self) -> None:
        self.update("Compiling, this once…")
        self.set_interval(0.25, lambda: self.set_class(is_compiling(), "shown"))


class KeyedScreen(Screen[Outcome]):
    NEEDS_FULL_SIZE = True

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def keys(self) -> list[Key]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from self.content()
        yield Static(id="cramped")
        yield KeyBar()

    @property
    def is_cramped(self) -> bool:
        width, height = self.app.size
        return self.NEEDS_FULL_SIZE and (width < FULL_SIZE[0] or height < FULL_SIZE[1])

    @property
    def quit_key(self) -> Key:
        return Key("q", self.app.exit, "Quit")

    def open_keys(self) -> list[Key]:
        return [self.quit_key] if self.is_cramped else self.keys()

    def refresh_keys(self) -> None:
        self.query(KeyBar).refresh()

    def show_notices(self, data_folder: DataFolder) -> None:
        for notice in data_folder.take_notices():
            self.notify(notice, severity="warning", markup=False, timeout=15)

    def on_resize(self) -> None:
        notice = self.query_one("#cramped", Static)
        notice.display = self.is_cramped
        sizes = "{}×{}, not {}×{}".format(*FULL_SIZE, *self.app.size)
        notice.update(f"The window is too small. The game waits until it is {sizes}.")
        self.call_after_refresh(self.refresh_keys)

    def on_key(self, event: events.Key) -> None:
        key = next((k for k in self.open_keys() if event.key.lower() in k.names.split()), None)
        if key or self.is_cramped:
            event.stop()
            event.prevent_default()
        if key and self.is_active:  # a key typed ahead may find its screen gone
            key.do()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if isinstance(event.button, KeyButton) and self.is_active:
            event.button.key.do()


class Dialog(KeyedScreen[Outcome | None]):
    """A box over another screen, with a button for each choice. Closing it gives None."""

    AUTO_FOCUS = "Button"

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def choices(self) -> list[Key]:
        return []

    def content(self) -> ComposeResult:
        with VerticalScroll(classes="dialog", can_focus=False):
            yield from self.body()
            if choices := self.choices():
                yield Horizontal(*map(KeyButton, choices), classes="buttons")

    def keys(self) -> list[Key]:
        box = self.query_one(VerticalScroll)
        choices = self.choices()
        focused = self.focused
        keys = [
            Key("down", box.scroll_down, "Scroll" if box.max_scroll_y else "", "↑↓"),
            Key("up", box.scroll_up),
            Key("pagedown", box.scroll_page_down),
            Key("pageup", box.scroll_page_up),
            Key("right", self.focus_next, "Choose" if choices else "", "←→"),
            Key("left", self.focus_previous),
        ]
        if isinstance(focused, KeyButton):
            keys.append(Key("enter", focused.key.do, focused.key.label))
            choices = [
                key._replace(label="") if key.label == keys[-1].label else key for key in choices
            ]
        has_escape = any("escape" in key.names for key in choices)
        return [
            *keys,
            *choices,
            Key("escape q", self.dismiss, "" if has_escape else "Close", "Esc"),
        ]

    def on_descendant_focus(self) -> None:
        self.refresh_keys()
