"""The table: shows one seat's view, takes that person's moves, and paces the opponents'."""

import asyncio
from functools import partial

from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Static

from ..game import DRAW, NAME_SUIT, PASS, InputError, View, action_name
from ..game.cards import CARDS
from ..game.sentences import MoveLog, by_suit, prompt
from . import words
from .advice import advise, comparisons, game_for_naming, usual_adviser
from .art import coloured
from .background import in_background
from .dialogs import (
    HINT_KEY,
    AfterGame,
    GiveUp,
    HandoverScreen,
    Help,
    Result,
    SuitPicker,
    after_game_keys,
)
from .replay_screen import ReplayScreen
from .review import Review
from .screens import CompileNotice, Key, KeyedScreen
from .series import GameSeries
from .widgets import Chosen, Hand, Pile, Seat, Stock

_DRAW_PAUSE = 0.5  # as a share of the pause before any other move
_LOGGED_MOVES = 300


class TableScreen(KeyedScreen[None]):
    """The screen on which a series is played. It closes when the menu is wanted."""

    def __init__(self, series: GameSeries, pause: float) -> None:
        super().__init__()
        self.series = series
        self._pause = pause
        self._viewer: int | None = None  # whose hand is on the screen

    def content(self) -> ComposeResult:
        opponents = list(range(1, self.series.rules.players))
        if len(opponents) == 1:
            left, across, right = Static(classes="side"), opponents, Static(classes="side")
        else:
            first, *across, last = opponents
            left, right = Seat(first, classes="side"), Seat(last, classes="side")
        yield Static(id="heading")
        with Horizontal(id="upper"):
            with Vertical(id="felt"):
                yield Horizontal(*map(Seat, across), id="across")
                yield Horizontal(left, Stock(), Pile(), right, id="middle")
                yield Seat(0, classes="near")
            with Vertical(id="aside"):
                yield Static(id="hint")
                yield VerticalScroll(Static(id="log"), can_focus=False)
                yield CompileNotice()
        yield Static(id="message")
        yield Hand()

    def keys(self) -> list[Key]:
        always = [Key("question_mark", self._help, "Help", "?"), self.quit_key]
        if self.series.game.over:
            after_game = after_game_keys(self.series, self._after_game)
            return [Key("enter", self._show_result, "Result"), *after_game, *always]
        leaving = [Key("n", self._give_up, "New game"), Key("m", self.dismiss, "Menu")]
        return [*(self._move_keys() if self._is_viewers_turn else []), *leaving, *always]

    def _move_keys(self) -> list[Key]:
        """The keys for making a move. One that is refused now is not listed, but says why."""
        legal = self.series.game.legal_actions
        hand = self.query_one(Hand)
        labels = {action: action_name(action).capitalize() for action in legal if action >= CARDS}
        first = legal[0] if hand.selected is None else hand.selected
        choose = "Choose" if len(hand.playable or ()) > 1 else ""
        return [
            Key("right tab", partial(hand.select_next, 1), choose, "←→"),
            Key("left shift+tab", partial(hand.select_next, -1)),
            Key("enter", partial(self._act, first), labels.get(first, "Play")),
            Key("d", partial(self._act, DRAW), labels.get(DRAW, "")),
            Key("p", partial(self._act, PASS), labels.get(PASS, "")),
            Key(HINT_KEY, self._hint, "Hint"),
        ]

    def on_mount(self) -> None:
        self.query_one(VerticalScroll).anchor()
        self._begin()

    def on_resize(self) -> None:
        self._write("#heading", self._heading())

    def on_chosen(self, message: Chosen) -> None:
        self._act(message.action)

    @property
    def _is_viewers_turn(self) -> bool:
        return self.series.persons_turn and self.series.game.mover == self._viewer

    @property
    def _is_in_view(self) -> bool:
        return self.is_active and not self.is_cramped

    @property
    def awaits_move(self) -> bool:
        return self._is_in_view and self._is_viewers_turn

    def _begin(self) -> None:
        people = self.series.people
        self._viewer = people[0] if len(people) == 1 else None
        self._show()
        self._advance()

    @work(exclusive=True)
    async def _advance(self) -> None:
        """Let the opponents move, up to a person's turn or the end."""
        series, game = self.series, self.series.game
        while not game.over and not series.persons_turn:
            view = game.view()
            pause = self._pause * (_DRAW_PAUSE if view.draws_this_turn else 1)
            try:
                action, _ = await asyncio.gather(
                    in_background(series.think, view), asyncio.sleep(pause)
                )
            except InputError as error:
                return self.app.exit(error)
            await self._until_in_view()
            series.step(action)
            self._show()
        if game.over:
            await asyncio.sleep(self._pause)
            await self._until_in_view()
            self._show_result()
        elif game.mover != self._viewer:
            self._viewer = None
            self._show()
            await self._until_in_view()
            await self.app.push_screen_wait(HandoverScreen(series.names[game.mover]))
            self._viewer = game.mover
            self._show()

    async def _until_in_view(self) -> None:
        """Wait while a dialog is open, or the window is too small."""
        while not self._is_in_view:
            await asyncio.sleep(0.05)

    def _show(self) -> None:
        series, viewer = self.series, self._viewer
        view = series.game.view(series.people[0] if viewer is None else viewer)
        legal = () if viewer is None else view.legal_actions
        playable = by_suit([action for action in legal if action < CARDS], view.rules)
        self.query_one(Hand).show(
            () if viewer is None else by_suit(view.hand, view.rules),
            playable if legal else None,
            () if viewer is None else series.newly_drawn(viewer),
        )
        self.query_one(Stock).show(view, legal)
        self.query_one(Pile).show(view)
        self._show_seats(view)
        account = series.account(viewer)
        self._write("#heading", self._heading())
        self._write("#log", "\n".join(account.recent(_LOGGED_MOVES)))
        if view.winners:
            self._tell(series.outcome()[0], account)
        elif legal:
            self._tell(prompt(view), account)
        else:
            self._tell(f"Waiting for {series.names[view.mover]}…", account)
        self.query_one("#hint").display = False
        self.refresh_keys()
        self.show_notices(series.data_folder)

    def _show_seats(self, view: View) -> None:
        turns = view.rules.reverse and view.rules.players > 2
        direction = ("clockwise" if view.direction > 0 else "anticlockwise") if turns else ""
        for widget in self.query(Seat):
            seat = (view.seat + widget.place) % view.rules.players
            participant = self.series.seated[seat]
            moving = seat == view.mover and not view.winners
            note = participant.note if widget.place else direction
            widget.show(participant.name, note, view.hand_sizes[seat], moving)

    def _tell(self, text: str, account: MoveLog | None = None) -> None:
        """Show `text`, under as much of what the last player did as fits in a line."""
        account = account or self.series.account(self._viewer)
        history = self.series.game.history
        since = len(history)
        while since and history[since - 1].seat == history[-1].seat:
            since -= 1
        news = account.moves(since) if history else account.opening()
        while len(news) > 1 and len(". ".join(news)) >= self.app.size.width:
            del news[0]
        self._write("#message", f"{' '.join(f'{line}.' for line in news)}\n{text}")

    def _heading(self) -> str:
        series = self.series
        scores = " · ".join(series.score_lines)
        scores = f"{f'To {series.target}' if series.target else 'Score'} │ {scores}"
        if len(scores) > self.app.size.width - 2:
            scores = scores.replace("Player ", "P")
        return f"{scores} │ {series.rules.name} · seed {series.game.seed}"

    def _write(self, selector: str, text: str) -> None:
        self.query_one(selector, Static).update(coloured(text))

    def _act(self, action: int) -> None:
        if not self.awaits_move:
            return
        view = self.series.game.view()
        if action not in view.legal_actions:
            self._tell(words.why_not(view, action))
        elif naming := game_for_naming(self.series.game, action):
            lines_below = self.size.height - self.query_one("#message").region.bottom
            self.app.push_screen(
                SuitPicker(naming, lines_below),
                lambda suit: None if suit is None else self._make(action, NAME_SUIT + suit),
            )
        else:
            self._make(action)

    def _make(self, *actions: int) -> None:
        self.series.step(*actions)
        self._show()
        self._advance()

    @work(exclusive=True, group="hint")
    async def _hint(self) -> None:
        if not self._is_viewers_turn:
            return
        game, hint = self.series.game.copy(), self.query_one("#hint", Static)
        hint.update("Thinking about a hint…")
        hint.display = True
        adviser = usual_adviser()
        advice = await in_background(advise, adviser, game)
        if not self._is_viewers_turn or self.series.game.view() != game.view():
            return  # by now somebody else may be looking
        odds = [f"{action_name(one.action):>4} {one.chance:4.0%}" for one in advice]
        rows = ["   ".join(odds[at : at + 2]) for at in range(0, len(odds), 2)]
        title = f"{adviser.name.capitalize()}: {advice[0].move()}"
        lines = [title, "Chance to win after", *rows, *comparisons(advice)]
        self._write("#hint", "\n".join(lines))
        self.query_one(Hand).select(advice[0].action)

    def _help(self) -> None:
        self.app.push_screen(Help(self.series.rules))

    def _give_up(self) -> None:
        self.app.push_screen(GiveUp(), lambda is_sure: self._new_game() if is_sure else None)

    def _new_game(self) -> None:
        self.workers.cancel_node(self)
        try:
            self.series.deal()
        except InputError as error:
            return self.app.exit(error)
        self._begin()

    def _show_result(self) -> None:
        self.workers.cancel_node(self)
        self._show()
        self.app.push_screen(Result(self.series), self._after_game)

    def _after_game(self, choice: AfterGame | None) -> None:
        self.workers.cancel_node(self)
        if choice == "new":
            self._new_game()
        elif choice == "review":
            self._review()
        elif choice == "menu":
            self.dismiss()

    @work(exclusive=True)
    async def _review(self) -> None:
        self._tell("Reviewing the game…")
        review = await in_background(Review, self.series.record(), None, self.series.names)
        self._show()
        await self._until_in_view()
        replay = ReplayScreen(review, next(iter(review.costliest), 0), "Close")
        self.app.push_screen(replay, lambda _: self._show_result())
