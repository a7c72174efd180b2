"""Who sits where in the single-learner environments, decided by each game's seed."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..agents.batch import Seeds
from ..agents.players import AgentLike, Player, make_player
from ..game import InputError, Rules
from ..game.errors import brief
from ..game.state import Integers
from ..game.streams import child_seeds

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
        self._thresholds = np.cumsum(weights)[:-1] / sum(weights)

    def another(self) -> dict[Player, float]:
        """The same mix for another env, with agents of its own."""
        return {p.another(): w for p, w in zip(self.players[1:], self._weights, strict=True)}

    def seat(self, seeds: Seeds) -> tuple[Integers, Integers]:
        """The learner's seat in each game, and [games, seats] of indices into `players`."""
        children = _FIRST_SEATING_CHILD + np.arange(self._seats + 1)
        chances = (child_seeds(seeds[:, None], children) >> np.uint64(11)) / 2.0**53
        learner_seats = (chances[:, 0] * self._seats).astype(np.int64)
        seating = 1 + self._thresholds.searchsorted(chances[:, 1:], side="right")
        seating[np.arange(len(seeds)), learner_seats] = LEARNER
        return learner_seats, seating


def no_choice_error(rules: Rules) -> InputError:
    return InputError(
        f"under {rules.name} the learner had no choice in {MOST_DEALS_WITHOUT_CHOICE:,} deals"
    )
