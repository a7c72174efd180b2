"""Steps back and forth through a recorded game, with the hands open."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import OptionList, Static

from ..game import action_name, card_name
from ..game.sentences import by_suit
from .art import coloured
from .review import Review
from .screens import Key, KeyedScreen
from .widgets import Pile, Stock


class ReplayScreen(KeyedScreen[None]):
    """Shows the position in which the highlighted move was made."""

    NEEDS_FULL_SIZE = False

    def __init__(self, review: Review, position: int = 0, leaving: str = "Quit") -> None:
        super().__init__()
        self._review, self.position, self._leaving = review, position, leaving

    def content(self) -> ComposeResult:
        review = self._review
        marks = f" · {len(review.marks)} marked *" if review.agent else ""
        heading = f"Replay · seed {review.record.seed}{marks} · {review.record.rules.name}"
        yield Static(Text(heading), id="heading")
        with Horizontal(id="open-table"):
            yield Stock()
            yield Pile()
            yield VerticalScroll(Static(id="hands"), can_focus=False)
        yield Static(id="message")
        yield OptionList(*map(coloured, review.lines()))

    def on_mount(self) -> None:
        self._go_to(self.position)

    def keys(self) -> list[Key]:
        marks = list(self._review.marks)
        costliest = self._review.costliest
        later = [index for index in marks if index > self.position]
        keys = [
            Key("left", lambda: self._go_to(self.position - 1), "Back", "←"),
            Key("right", lambda: self._go_to(self.position + 1), "Forward", "→"),
        ]
        if marks:
            keys.append(Key("m", lambda: self._go_to((later or marks)[0]), "Next mark"))
        if costliest:
            keys.append(Key("c", lambda: self._go_on_in(costliest), "Next costliest"))
        return [*keys, Key("q escape", self.dismiss, self._leaving)]

    def _go_on_in(self, order: Sequence[int]) -> None:
        following = order.index(self.position) + 1 if self.position in order else 0
        self._go_to(order[following % len(order)])

    def _go_to(self, position: int) -> None:
        moves = self.query_one(OptionList)
        self.position = moves.highlighted = max(0, min(moves.option_count - 1, position))

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        self.position = event.option_list.highlighted or 0
        game = self._review.positions[self.position]
        self.query_one(Stock).show(game.view(), ())
        self.query_one(Pile).show(game.view())
        lines = [
            f"{'▸' if seat == game.mover and not game.over else ' '} {self._review.names[seat]}: "
            + " ".join(map(card_name, by_suit(hand, game.rules)))
            for seat, hand in enumerate(game.hands)
        ]
        self.query_one("#hands", Static).update(coloured("\n".join(lines)))
        self.query_one("#message", Static).update(coloured(self._comment()))

    def _comment(self) -> str:
        review = self._review
        if (mark := review.marks.get(self.position)) and mark.chances:
            odds = (
                f"{action_name(action)} {chance:.0%}" for action, chance in mark.chances.items()
            )
            rank = ""
            if self.position in review.costliest:
                place = f"{review.costliest.index(self.position) + 1} of {len(review.costliest)}"
                rank = f"Costly move {place}: {mark.cost:.1%} off the chance of winning\n"
            return f"{rank}Chance to win after  {'  '.join(odds)}"
        if self.position:
            return ""
        flawless = review.agent and not review.marks
        return review.opening() + (f"\n{review.agent} marks no move." if flawless else "")
