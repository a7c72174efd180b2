"""A recorded game, position by position, with an agent's opinion of the moves."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..agents.agent_name import AGENT_FILE, BUILT_IN_NAMES
from ..agents.estimates import Estimates
from ..agents.game_loop.players import Player
from ..agents.names import make_player
from ..agents.protocols import has_method
from ..game import DRAW, Record, View, action_name
from ..game.cards import SUIT_NAMES, action_code
from ..game.sentences import YOU, MoveLog, codes
from ..jobs.safe_text import printable
from . import words
from .advice import estimates_of, usual_adviser
from .console import say
from .seating import HUMAN, Opponent

_LONGEST_NAME = 20
_LEAST_COST = 0.01  # of the chance of winning, for a mark that nobody asked for


class Mark(NamedTuple):
    """A move that the agent would not have made."""

    instead: int
    chances: Estimates | None  # if the agent gives any
    cost: float  # the lead of `instead`; 0 unless that is beyond the noise


def _names_of(players: Sequence[str]) -> list[str]:
    """The names to show for a record's players. Where two are alike, their seats are added."""
    names = [
        YOU if name == HUMAN and players.count(HUMAN) == 1 else _short(name) for name in players
    ]
    return [name if names.count(name) == 1 else f"{name} ({at})" for at, name in enumerate(names)]


def _short(name: str) -> str:
    """A player's name, short enough to show. A long path loses whole folders from its front."""
    if name.partition(":")[0] in BUILT_IN_NAMES:
        return name.capitalize()
    if len(name) <= _LONGEST_NAME:
        return printable(name)
    parts = list(map(printable, re.split(r"[/\\]", name.rstrip("/\\"))))
    parts = parts[:-1] if parts[1:] and parts[-1] == AGENT_FILE else parts
    while parts[1:] and len("/".join(parts)) > _LONGEST_NAME:
        del parts[0]
    short = "/".join(parts)
    return short if len(short) <= 2 * _LONGEST_NAME else f"{short[: 2 * _LONGEST_NAME]}..."


class Review:
    """A record's positions, with marks on some of its moves.

    `agent` marks every move that it would not make. Without one, people's costly moves are marked.
    """

    def __init__(
        self, record: Record, agent: str | None = None, names: Sequence[str] | None = None
    ) -> None:
        self.record = record
        self.positions = record.positions()
        self.history = self.positions[-1].history
        people = [seat for seat, name in enumerate(record.players) if name == HUMAN]
        self.names = names or _names_of(record.players)
        player = make_player(agent, record.rules) if agent else usual_adviser()
        seats = range(record.rules.players) if agent else people
        self.agent = printable(player.name) if seats else None
        self._marks_every_difference = bool(agent)
        self.marks = dict(self._marks(player, seats))  # by the index of the move
        costly = (index for index, mark in self.marks.items() if mark.cost > 0)
        self.costliest = sorted(costly, key=lambda index: -self.marks[index].cost)

    def _marks(self, player: Player, seats: Sequence[int]) -> Iterator[tuple[int, Mark]]:
        opponents = {seat: Opponent(player, seat) for seat in seats}
        for index, (game, move) in enumerate(zip(self.positions, self.history, strict=False)):
            if move.seat not in opponents:
                continue
            own_move = opponents[move.seat].act(game.view())
            if self._differ(own_move, move.action) and (
                mark := self._mark(player, game.view(), own_move, move.action)
            ):
                yield index, mark

    def _differ(self, first: int, second: int) -> bool:
        role = self.record.rules.role
        return first != second and not role(first) == role(second) == "wild"

    def _mark(self, player: Player, view: View, own_move: int, made: int) -> Mark | None:
        if not has_method(player.agent, "estimates"):
            return Mark(own_move, None, 0)
        chances = estimates_of(player.name, player.fresh_agent(), view)
        # An agent that searches may advise otherwise than it played.
        instead = chances.own_move if self._marks_every_difference else chances.best_rival_of(made)
        if instead is None or not self._differ(instead, made):
            return None
        cost = chances[instead] - chances[made] if chances.is_better(instead, made) else 0
        is_shown = self._marks_every_difference or cost >= _LEAST_COST
        return Mark(instead, chances, cost) if is_shown else None

    def lines(self, spoken: bool = False) -> list[str]:
        """A line for each position: the move that was made in it, or how the game ended."""
        hands = [game.hands for game in self.positions]
        last = self.positions[-1]
        drawn = {
            index: sorted({*hands[index + 1][move.seat]} - {*hands[index][move.seat]})
            for index, move in enumerate(self.history)
            if move.action == DRAW
        }
        account = MoveLog(last.view(), self.names, spoken, drawn)
        deeds = (". ".join(account.moves(at, at + 1)) for at in range(len(self.history)))
        lines = [f"{at + 1}. {deed}{self._remark(at, spoken)}" for at, deed in enumerate(deeds)]
        ending = words.verdict(last, self.names) if last.over else ["The record ends here."]
        return [*lines, " ".join([*ending, printable(self.record.fault or "")]).rstrip()]

    def opening(self, spoken: bool = False) -> str:
        return ". ".join(MoveLog(self.positions[0].view(), self.names, spoken).opening()) + "."

    def _remark(self, index: int, spoken: bool) -> str:
        if not (mark := self.marks.get(index)):
            return ""
        instead = action_code(mark.instead) if spoken else action_name(mark.instead)
        if self._marks_every_difference:
            remark = f"  * {self.agent} prefers {instead}"
        else:
            remark = f"  * {instead} was better"
        if not (chances := mark.chances):
            return remark
        made = self.history[index].action
        if mark.cost:
            return f"{remark}: {chances[mark.instead]:.0%} to win, not {chances[made]:.0%}"
        verdict = (
            "which did worse" if chances.is_better(made, mark.instead) else "too close to tell"
        )
        return f"{remark}, {verdict}: {chances[mark.instead]:.0%} against {chances[made]:.0%}"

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
