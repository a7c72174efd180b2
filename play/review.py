"""A recorded game, position by position, with another agent's opinion if one is asked for."""

from ..agents.names import make_player
from ..game import Record, action_name
from ..game.cards import SUIT_NAMES, action_code
from ..game.plumbing.text import printable
from ..game.words import by_suit, narrate
from . import words
from .sitting import checked_action, fresh_agent


class Review:
    def __init__(self, record: Record, agent: str | None = None) -> None:
        self.record = record
        self.positions = record.positions()
        self.history = self.positions[-1].history
        self.names = [
            f"{printable(name)[-16:]} ({seat})" for seat, name in enumerate(record.players)
        ]
        self.agent = printable(agent or "")
        # By the index of the move: what the agent would have done instead.
        self.marks = self._differences(agent) if agent else {}

    def _differences(self, name: str) -> dict[int, int]:
        player = make_player(name, self.record.rules)
        agents = [fresh_agent(player, seat) for seat in range(self.record.rules.players)]
        marks = {}
        for index, (game, move) in enumerate(zip(self.positions, self.history, strict=False)):
            action = checked_action(name, agents[move.seat], game.view())
            both_wild = game.rules.role(action) == game.rules.role(move.action) == "wild"
            if action != move.action and not both_wild:
                marks[index] = action
        return marks

    def move_line(self, index: int, spoken: bool = False) -> str:
        deed = ". ".join(narrate(self.positions[index + 1].view(), self.names, index, spoken))
        if index not in self.marks:
            return f"{index + 1}. {deed}"
        instead = (action_code if spoken else action_name)(self.marks[index])
        return f"{index + 1}. {deed}  * {self.agent} prefers {instead}"

    def ending(self) -> str:
        last = self.positions[-1]
        return " ".join(words.verdict(last, self.names)) if last.over else "The record ends here."

    def print_all(self) -> None:
        print(f"Rules {self.record.rules.name}, seed {self.record.seed}.")
        for index, game in enumerate(self.positions):
            view = game.view()
            suit = "open" if view.suit is None else SUIT_NAMES[view.suit]
            print(f"   Top {action_code(view.top)}, suit {suit}, stock {view.stock_size}")
            for name, hand in zip(self.names, game.hands, strict=True):
                print(f"   {name}: {' '.join(map(action_code, by_suit(hand, game.rules)))}")
            if index < len(self.history):
                print(self.move_line(index, spoken=True))
        print(self.ending())
