"""How often the champion follows the usual tips on classic, and what obeying one would cost."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from crazy_eights.agents import Champion
from crazy_eights.agents.base import BatchAgent
from crazy_eights.agents.neural.champion import champion_network
from crazy_eights.agents.neural.features import Moves
from crazy_eights.agents.neural.networks import PREFERENCE
from crazy_eights.arena import evaluate
from crazy_eights.game import NAME_SUIT, Rules, View
from crazy_eights.game.cards import CLUBS, EIGHTS
from crazy_eights.game.state import Integers, Records

from timing import print_table

GAMES = 100_000
# Given each candidate's state and the moves: which candidates the tip is about, and which obey it.
Tip = Callable[[Records, Moves], tuple[Records, Records]]


def suits(moves: Moves) -> Integers:
    return np.where(
        moves.candidates >= NAME_SUIT, moves.candidates - NAME_SUIT, moves.candidates % 4
    )


def save_eights(states: Records, moves: Moves) -> tuple[Records, Records]:
    return np.ones(len(states), bool), moves.candidates < NAME_SUIT


def long_suit(states: Records, moves: Moves) -> tuple[Records, Records]:
    plain = moves.candidates < NAME_SUIT
    hands = states["hands"][np.arange(len(states)), states["table"]["mover"]]
    lengths = np.bitwise_count(hands & CLUBS << suits(moves) & ~EIGHTS) * plain
    longest = np.maximum.reduceat(lengths, moves.starts[:-1]).repeat(np.diff(moves.starts))
    return plain, lengths == longest


def suit_drawn_on(states: Records, moves: Moves) -> tuple[Records, Records]:
    table = states["table"]
    stuck = table["stuck_suit"][np.arange(len(states)), 1 - table["mover"]]
    return moves.candidates < NAME_SUIT, suits(moves) == stuck


class Obedient(BatchAgent):
    """The champion, but where it would break the tip, it makes its best move that obeys."""

    def __init__(self, tip: Tip) -> None:
        self._tip, self._network = tip, champion_network(Rules())
        self.counts: dict[str, int] = defaultdict(int)

    def act(self, view: View) -> int:
        return int(self.choose(view.as_states(), np.zeros(1, np.int64))[0])

    def choose(self, states: Records, rows: Integers) -> Integers:
        moves, outputs, best = self._network.score(states, rows)
        starts, sizes = moves.starts[:-1], np.diff(moves.starts)
        about, obeys = self._tip(states[["table", "hands"]][rows.repeat(sizes)], moves)
        applies = about[best] & np.logical_or.reduceat(about & obeys, starts)
        applies &= np.logical_or.reduceat(about & ~obeys, starts)
        self.counts["applies"] += applies.sum()
        self.counts["obeys"] += (applies & obeys[best]).sum()
        preferences = np.where(about & obeys, outputs[:, PREFERENCE], -np.inf)
        best_obeying = np.lexsort((-preferences, np.arange(len(rows)).repeat(sizes)))[starts]
        return moves.actions[np.where(applies, best_obeying, best)]


def measure(name: str, tip: Tip) -> tuple[str, ...]:
    agent = Obedient(tip)
    paired = evaluate(agent, "hard", games=GAMES, compare=Champion(), workers=1).comparisons[0]
    applies, obeys = agent.counts["applies"], agent.counts["obeys"]
    cost = f"{100 * paired.difference:+.1f} ±{100 * paired.margin:.1f}"
    return name, f"{applies:,}", f"{obeys / applies:.0%}", cost


if __name__ == "__main__":
    tips = {
        "save your 8s": save_eights,
        "stay in your long suit": long_suit,
        "return to the suit they drew on": suit_drawn_on,
    }
    headers = ("tip", "choices", "the champion agrees", "points if it always obeyed")
    print_table(headers, (measure(name, tip) for name, tip in tips.items()))
