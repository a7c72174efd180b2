"""A recorded game, position by position, with an agent's opinion of the moves."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..agents.names import make_player
from ..agents.players import Player
from ..game import DRAW, Record, action_name
from ..game.cards import SUIT_NAMES, action_code
from ..game.plumbing.text import printable
from ..game.words import YOU, Account, codes
from . import words
from .advice import advise, gives_chances, usual_adviser
from .console import say
from .seating import HUMAN, Opponent

_LEAST_COST = 0.01  # of the chance of winning, for a mark that nobody asked for


class Mark(NamedTuple):
    """A move that the agent would not have made."""

    instead: int
    chances: dict[int, float]  # by legal action; empty if the agent gives none
    cost: float


class Review:
    """`agent` marks every move that it would not make. Without one, people's costly moves are."""

    def __init__(
        self, record: Record, agent: str | None = None, names: Sequence[str] | None = None
    ) -> None:
        self.record = record
        self.positions = record.positions()
        self.history = self.positions[-1].history
        people = [seat for seat, name in enumerate(record.players) if name == HUMAN]
        self.names = names or [
            YOU if people == [seat] else f"{printable(name)[-16:]} ({seat})"
            for seat, name in enumerate(record.players)
        ]
        player = make_player(agent, record.rules) if agent else usual_adviser()
        seats = range(record.rules.players) if agent else people
        self.agent = printable(player.name) if seats else None
        self.marks = {  # by the index of the move
            index: mark
            for index, mark in self._differences(player, seats)
            if agent or mark.cost >= _LEAST_COST
        }
        costly = (index for index, mark in self.marks.items() if mark.cost > 0)
        self.costliest = sorted(costly, key=lambda index: -self.marks[index].cost)

    def _differences(self, player: Player, seats: Sequence[int]) -> Iterator[tuple[int, Mark]]:
        opponents, role = {seat: Opponent(player, seat) for seat in seats}, self.record.rules.role

        def differs(first: int, second: int) -> bool:
            return first != second and not role(first) == role(second) == "wild"

        for index, (game, move) in enumerate(zip(self.positions, self.history, strict=False)):
            if move.seat not in opponents:
                continue
            action, chances = opponents[move.seat].act(game.view()), {}
            if differs(action, move.action) and gives_chances(player):
                # An agent that searches may advise otherwise than it played.
                chances = {one.action: one.chance for one in advise(player, game)}
                action = next(iter(chances))
            if differs(action, move.action):
                cost = chances[action] - chances[move.action] if chances else 0
                yield index, Mark(action, chances, cost)

    def lines(self, spoken: bool = False) -> list[str]:
        """One for each position: the move that was made in it, or how the game ended."""
        hands, last = [game.hands for game in self.positions], self.positions[-1]
        drawn = {
            index: sorted({*hands[index + 1][move.seat]} - {*hands[index][move.seat]})
            for index, move in enumerate(self.history)
            if move.action == DRAW
        }
        account = Account(last.view(), self.names, spoken, drawn)
        deeds = (". ".join(account.moves(at, at + 1)) for at in range(len(self.history)))
        lines = [f"{at + 1}. {deed}{self._remark(at, spoken)}" for at, deed in enumerate(deeds)]
        ending = words.verdict(last, self.names) if last.over else ["The record ends here."]
        return [*lines, " ".join(ending)]

    def opening(self, spoken: bool = False) -> str:
        return ". ".join(Account(self.positions[0].view(), self.names, spoken).opening()) + "."

    def _remark(self, index: int, spoken: bool) -> str:
        if not (mark := self.marks.get(index)):
            return ""
        remark = (
            f"  * {self.agent} prefers {(action_code if spoken else action_name)(mark.instead)}"
        )
        if not mark.chances:
            return remark
        made = mark.chances[self.history[index].action]
        return f"{remark}: {mark.chances[mark.instead]:.0%} to win, not {made:.0%}"

    def print_all(self) -> None:
        rules = self.record.rules
        say(f"Rules {rules.name}, seed {self.record.seed}.", self.opening(spoken=True))
        for game, line in zip(self.positions, self.lines(spoken=True), strict=True):
            view = game.view()
            suit = "open" if view.suit is None else SUIT_NAMES[view.suit]
            say(f"   Top {action_code(view.top)}, suit {suit}, stock {view.stock_size}")
            for name, hand in zip(self.names, game.hands, strict=True):
                say(f"   {name}: {codes(hand, rules)}")
            say(line)
        if self.costliest:
            say(f"Moves by cost: {', '.join(str(index + 1) for index in self.costliest)}.")
