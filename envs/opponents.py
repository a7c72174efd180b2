"""Who sits where in the single-learner environments, decided by each game's seed."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..agents.players import AgentLike, Player, make_player
from ..game import InputError, Rules
from ..game.compiled import entry
from ..game.errors import brief
from ..game.state import Integers
from ..game.streams import as_fraction, child_seed

Opponents = AgentLike | Sequence[AgentLike] | Mapping[Any, float]

LEARNER = 0  # in a seating
MOST_DEALS_WITHOUT_CHOICE = 1000
_FIRST_SEATING_CHILD = 100  # a game seed's lower children seed its agents


class OpponentMix:
    """One agent, a list of equally likely ones, or a mapping from agents to their weights."""

    def __init__(self, opponents: Opponents, rules: Rules) -> None:
        names: list[Any]
        if isinstance(opponents, Mapping):
            names, weights = list(opponents), list(opponents.values())
        else:
            names = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
            weights = [1.0] * len(names)
        usable = all(isinstance(w, Real) and math.isfinite(w) and w >= 0 for w in weights)
        if not usable or not sum(weights):
            raise InputError(
                f"opponent needs at least one agent, and weights of 0 or more that are not all 0, "
                f"not {brief(opponents)}"
            )
        self.players = [Player("learner", None), *(make_player(name, rules) for name in names)]
        self._seats = rules.players
        self._weights = weights
        self.thresholds = np.cumsum(weights)[:-1] / sum(weights)

    def another(self) -> dict[Player, float]:
        """The same mix for another env, with agents of its own."""
        return {p.another(): w for p, w in zip(self.players[1:], self._weights, strict=True)}

    def seat(self, seed: int) -> Integers:
        """For each seat of the game with this seed, an index into `players`."""
        seating = np.empty(self._seats, np.int64)
        draw_seating(seating, np.uint64(seed), self.thresholds)
        return seating


@entry
def draw_seating(seating: Integers, seed: Any, thresholds: Any) -> int:
    """Fill `seating`, and return the learner's seat."""
    for seat in range(len(seating)):
        chance = as_fraction(child_seed(seed, _FIRST_SEATING_CHILD + 1 + seat))
        seating[seat] = LEARNER + 1
        for threshold in thresholds:
            seating[seat] += chance >= threshold
    learner_seat = int(as_fraction(child_seed(seed, _FIRST_SEATING_CHILD)) * len(seating))
    seating[learner_seat] = LEARNER
    return learner_seat


def no_choice_error(rules: Rules) -> InputError:
    return InputError(
        f"under {rules.name} the learner had no choice in {MOST_DEALS_WITHOUT_CHOICE:,} deals"
    )
