"""Steps back and forth through a recorded game, with the hands open."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Footer, OptionList, Static

from ..game import card_name
from ..game.words import by_suit
from .app import CardApp
from .art import coloured
from .review import Review
from .widgets import Pile, Stock


class ReplayApp(CardApp):
    """Shows the position in which the highlighted move was made."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", "Back", priority=True),
        Binding("right", "step(1)", "Forward", priority=True),
        Binding("m", "next_mark", "Next mark", key_display="M"),
        Binding("q", "quit", "Quit", key_display="Q"),
        Binding("M", "next_mark", show=False),
        Binding("Q", "quit", show=False),
    ]

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review
        self.position = 0

    def compose(self) -> ComposeResult:
        review = self._review
        lines = [*map(review.move_line, range(len(review.history))), review.ending()]
        marks = f" · {len(review.marks)} marked *" if review.agent else ""
        heading = f"Replay · seed {review.record.seed}{marks} · {review.record.rules.name}"
        yield Static(Text(heading), id="heading")
        with Horizontal(id="open-table"):
            yield Stock()
            yield Pile()
            yield VerticalScroll(Static(id="hands"), can_focus=False)
        yield OptionList(*map(coloured, lines))
        yield Footer()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "next_mark" or bool(self._review.marks)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        self.position = event.option_index
        game = self._review.positions[self.position]
        self.query_one(Stock).show(game.view(), ())
        self.query_one(Pile).show(game.view())
        lines = [
            f"{'▸' if seat == game.mover and not game.over else ' '} {self._review.names[seat]}: "
            + " ".join(map(card_name, by_suit(hand, game.rules)))
            for seat, hand in enumerate(game.hands)
        ]
        self.query_one("#hands", Static).update(coloured("\n".join(lines)))

    def action_step(self, step: int) -> None:
        moves = self.query_one(OptionList)
        moves.highlighted = max(0, min(moves.option_count - 1, (moves.highlighted or 0) + step))

    def action_next_mark(self) -> None:
        marks = list(self._review.marks)
        later = (index for index in marks if index > self.position)
        self.query_one(OptionList).highlighted = next(later, marks[0])
