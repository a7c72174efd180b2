"""The table: shows one seat's view, takes that person's moves, and paces the rivals'."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any, ClassVar, TypeVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Static

from ..game import DRAW, NAME_SUIT, PASS, InputError, View, action_name
from ..game.cards import CARDS
from ..game.plumbing.text import printable
from ..game.words import by_suit, narrate, prompt
from . import words
from .art import coloured
from .dialogs import Cover, Help, Result, SuitPicker
from .sitting import Sitting
from .widgets import Chosen, Hand, Pile, Pointed, Seat, Stock

_DRAW_PAUSE = 0.5  # as a share of the pause before any other move
_LOGGED_MOVES = 300
_FULL_SIZE = (80, 24)

Value = TypeVar("Value")


def _in_background(function: Callable[[Any], Value], argument: Any) -> "asyncio.Future[Value]":
    """On a daemon thread: `asyncio.to_thread` would make quitting wait for a slow agent."""
    future: Future[Value] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(argument))
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


class TableScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,shift+tab", "move(-1)", show=False),
        Binding("right", "move(1)", "Choose", key_display="←→"),
        Binding("tab", "move(1)", show=False),
        Binding("enter", "confirm", "Play", key_display="Enter"),
        Binding("d", f"act({DRAW})", "Draw", key_display="D"),
        Binding("p,P", f"act({PASS})", show=False),
        Binding("h", "hint", "Hint", key_display="H"),
        Binding("n", "new_game", "New game", key_display="N"),
        Binding("question_mark", "help", "Help"),
        Binding("q", "app.quit", "Quit", key_display="Q"),
        Binding("D", f"act({DRAW})", show=False),
        Binding("H", "hint", show=False),
        Binding("N", "new_game", show=False),
        Binding("Q", "app.quit", show=False),
    ]

    def __init__(self, sitting: Sitting, pause: float) -> None:
        super().__init__()
        self.sitting = sitting
        self._pause = pause
        self._viewer: int | None = None  # whose hand is on the screen
        self._selected: int | None = None

    def compose(self) -> ComposeResult:
        rivals = list(range(1, self.sitting.rules.players))
        across = rivals if len(rivals) == 1 else rivals[1:-1]
        yield Static(id="heading")
        with Horizontal(id="upper"):
            with Vertical(id="felt"):
                yield Horizontal(*map(Seat, across), id="across")
                with Horizontal(id="middle"):
                    yield Seat(rivals[0], classes="side") if rivals[1:] else Static(classes="side")
                    yield Stock()
                    yield Pile()
                    yield Seat(rivals[-1], classes="side") if rivals[1:] else Static(classes="side")
                yield Seat(0, one_line=True, classes="near")
            with Vertical(id="aside"):
                yield Static(id="hint")
                yield VerticalScroll(Static(id="log"), can_focus=False)
        yield Static(id="message")
        yield Hand()
        yield Footer()

    def on_mount(self) -> None:
        self.query_one(VerticalScroll).anchor()
        self._begin()

    def on_resize(self) -> None:
        self._write("#heading", self._heading(self.sitting.game.view()))

    def _begin(self) -> None:
        people = self.sitting.people
        self._viewer = people[0] if len(people) == 1 else None
        self._advance()

    @property
    def awaits_move(self) -> bool:
        return (
            self.is_active and self.sitting.game.mover == self._viewer and self.sitting.persons_turn
        )

    @work(exclusive=True)
    async def _advance(self) -> None:
        """Let the rivals move, up to a person's turn or the end."""
        sitting, game = self.sitting, self.sitting.game
        self._show()
        while not game.over and not sitting.persons_turn:
            view = game.view()
            pause = self._pause * (_DRAW_PAUSE if view.draws_this_turn else 1)
            try:
                action, _ = await asyncio.gather(
                    _in_background(sitting.think, view), asyncio.sleep(pause)
                )
            except InputError as error:
                return self.app.exit(error)
            await self._uncovered()
            sitting.step(action)
            self._show()
        if game.over:
            await asyncio.sleep(self._pause)
            await self._uncovered()
            for notice in sitting.store.take_notices():
                self.notify(printable(notice), severity="warning", markup=False, timeout=15)
            self.app.push_screen(Result(sitting), lambda _: self.action_new_game())
        elif game.mover != self._viewer:
            self._viewer = None
            self._show()
            self.app.push_screen(Cover(sitting.names[game.mover]), self._reveal)

    async def _uncovered(self) -> None:
        """The game waits while a dialog is open."""
        while not self.is_active:
            await asyncio.sleep(0.05)

    def _reveal(self, _: None) -> None:
        self._viewer = self.sitting.game.mover
        self._show()

    def _show(self) -> None:
        sitting, game = self.sitting, self.sitting.game
        view = game.view(self._viewer or 0)
        legal = () if self._viewer is None else view.legal_actions
        playable = by_suit([action for action in legal if action < CARDS], view.rules)
        self._selected = playable[0] if playable else None
        hand = () if self._viewer is None else by_suit(view.hand, view.rules)
        self.query_one(Hand).show(hand, playable if legal else None, self._selected)
        self.query_one(Stock).show(view, legal)
        self.query_one(Pile).show(view)
        for widget in self.query(Seat):
            seat = widget.seat
            moving = seat == game.mover and not game.over
            widget.show(sitting.names[seat], sitting.label(seat), view.hand_sizes[seat], moving)
        self._write("#heading", self._heading(view))
        self._write("#log", "\n".join(narrate(view, sitting.names)[-_LOGGED_MOVES:]))
        self.query_one("#hint").display = False
        if game.over:
            self._write("#message", words.verdict(game, sitting.names)[0])
        elif legal:
            whose = "Your turn" if len(sitting.people) == 1 else sitting.names[game.mover]
            self._write("#message", f"{whose}. {prompt(view)}")
        else:
            self._write("#message", f"Waiting for {sitting.names[game.mover]}…")

    def _heading(self, view: View) -> str:
        cramped = any(have < need for have, need in zip(self.app.size, _FULL_SIZE, strict=True))
        parts = [
            "The table needs 80×24" if cramped else "Crazy Eights",
            f"seed {self.sitting.game.seed}",
        ]
        if any(self.sitting.wins):
            parts.append("score " + " : ".join(f"{points:.0f}" for points in self.sitting.points))
        if view.rules.reverse and view.rules.players > 2:
            parts.append("clockwise" if view.direction > 0 else "anticlockwise")
        return " · ".join([*parts, view.rules.name])

    def _write(self, selector: str, text: str) -> None:
        self.query_one(selector, Static).update(coloured(text))

    def _select(self, card: int) -> None:
        hand = self.query_one(Hand)
        self._selected = hand.selected = card
        hand.refresh()

    def on_pointed(self, message: Pointed) -> None:
        if self.awaits_move and message.card in self.sitting.game.legal_actions:
            self._select(message.card)

    def on_chosen(self, message: Chosen) -> None:
        self.action_act(message.action)

    def action_move(self, step: int) -> None:
        playable = list(self.query_one(Hand).playable or ())
        if self._selected in playable:
            self._select(playable[(playable.index(self._selected) + step) % len(playable)])

    def action_confirm(self) -> None:
        if self.awaits_move:
            only_action = self.sitting.game.legal_actions[0]
            self.action_act(only_action if self._selected is None else self._selected)

    def action_act(self, action: int) -> None:
        if not self.awaits_move:
            return
        view = self.sitting.game.view()
        if action not in view.legal_actions:
            self._write("#message", words.why_not(view, action))
        elif self.sitting.needs_suit(action):
            self.app.push_screen(
                SuitPicker(action),
                lambda suit: None if suit is None else self._make(action, NAME_SUIT + suit),
            )
        else:
            self._make(action)

    def _make(self, *actions: int) -> None:
        for action in actions:
            self.sitting.step(action)
        self._show()
        self._advance()

    @work(exclusive=True, group="hint")
    async def action_hint(self) -> None:
        if not self.awaits_move:
            return
        view = self.sitting.game.view()
        adviser, advice, estimates = await _in_background(
            self.sitting.hint, self.sitting.game.copy()
        )
        if not self.awaits_move or self.sitting.game.view() != view:
            return  # by now somebody else may be looking
        best = advice[0]
        odds = [f"{action_name(action):>4} {chance:4.0%}" for action, chance in estimates.items()]
        rows = ["   ".join(odds[at : at + 2]) for at in range(0, len(odds), 2)]
        hint = self.query_one("#hint", Static)
        title = f"{adviser}: {', '.join(map(action_name, advice))}"
        hint.update(Text("\n").join(map(coloured, [title, "Chance to win after", *rows])))
        hint.display = True
        if best < CARDS:
            self._select(best)

    def action_new_game(self) -> None:
        self.workers.cancel_node(self)
        try:
            self.sitting.deal()
        except InputError as error:
            return self.app.exit(error)
        self._begin()

    def action_help(self) -> None:
        self.app.push_screen(Help(self.sitting.rules))
