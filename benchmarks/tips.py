"""How often the champion follows the usual tips on classic, and what obeying one would cost."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from crazy_eights.agents import Champion
from crazy_eights.agents.neural.champion import champion_network
from crazy_eights.agents.neural.choices import Choices
from crazy_eights.agents.neural.networks import LOGIT
from crazy_eights.arena import evaluate
from crazy_eights.game import NAME_SUIT, Rules, Views
from crazy_eights.game.cards import CLUBS
from crazy_eights.game.plumbing.structs import Flags, Integers, Structs

from timing import print_table

GAMES = 100_000
# Given the candidates and their INFO_STATEs: which ones the tip is about, and which obey it.
Tip = Callable[[Structs, Choices], tuple[Flags, Flags]]


def suits(moves: Choices) -> Integers:
    return np.where(
        moves.candidates >= NAME_SUIT, moves.candidates - NAME_SUIT, moves.candidates % 4
    )


def save_eights(info: Structs, moves: Choices) -> tuple[Flags, Flags]:
    return np.ones(len(info), bool), moves.candidates < NAME_SUIT


def long_suit(info: Structs, moves: Choices) -> tuple[Flags, Flags]:
    plain = moves.candidates < NAME_SUIT
    hands = info["hand"] & ~info["public"]["rules"]["wild"]
    lengths = np.bitwise_count(hands & CLUBS << suits(moves)) * plain
    longest = np.maximum.reduceat(lengths, moves.starts[:-1]).repeat(np.diff(moves.starts))
    return plain, lengths == longest


def suit_drawn_on(info: Structs, moves: Choices) -> tuple[Flags, Flags]:
    public = info["public"]
    stuck = public["stuck_suit"][np.arange(len(info)), 1 - public["mover"]]
    return moves.candidates < NAME_SUIT, suits(moves) == stuck


class Obedient:
    """The champion, but where it would break the tip, it makes its best move that obeys."""

    def __init__(self, tip: Tip) -> None:
        self._tip, self._network = tip, champion_network(Rules())
        self.counts: dict[str, int] = defaultdict(int)

    def act_batch(self, views: Views) -> Integers:
        moves, _, outputs = scores = self._network.scores(views)
        best = scores.best()
        starts, sizes = moves.starts[:-1], np.diff(moves.starts)
        about, obeys = self._tip(views.info_states().repeat(sizes), moves)
        applies = about[best] & np.logical_or.reduceat(about & obeys, starts)
        applies &= np.logical_or.reduceat(about & ~obeys, starts)
        self.counts["applies"] += applies.sum()
        self.counts["obeys"] += (applies & obeys[best]).sum()
        logits = np.where(about & obeys, outputs[:, LOGIT], -np.inf)
        best_obeying = np.lexsort((-logits, np.arange(len(views)).repeat(sizes)))[starts]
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
