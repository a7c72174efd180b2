"""Who sits where in an environment, decided by each game's seed."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..agents.agent_name import as_built_in
from ..agents.game_loop.players import Player
from ..agents.names import AgentLike, make_player
from ..game import InputError, Rules
from ..game.plumbing.compiled import inlined
from ..game.plumbing.errors import brief
from ..game.plumbing.streams import as_fraction, child_seed

Opponents = AgentLike | Sequence[AgentLike] | Mapping[Any, float]

DEFAULT_OPPONENT = as_built_in("hard")
LEARNER = 0  # in a seating
_FIRST_SEATING_CHILD = 100  # a game seed's lower children seed its agents


def read_opponents(opponents: Opponents, rules: Rules) -> tuple[list[Player], NDArray[np.float64]]:
    """The players, and the share of seats that goes to each one and to those before it.

    `opponents` is one agent, a list of equally likely ones, or a mapping from agents to weights.
    """
    names: list[Any]
    if isinstance(opponents, Mapping):
        names = list(opponents)
        weights = list(opponents.values())
    else:
        names = list(opponents) if isinstance(opponents, list | tuple | np.ndarray) else [opponents]
        weights = [1.0] * len(names)
    usable = all(isinstance(w, Real) and math.isfinite(w) and w >= 0 for w in weights)
    if not usable or not sum(weights):
        raise InputError(
            f"opponent needs at least one agent, and weights of 0 or more that are not all 0, "
            f"not {brief(opponents)}"
        )
    running_totals = np.cumsum(weights, dtype=np.float64)
    return [make_player(name, rules) for name in names], running_totals / running_totals[-1]


@inlined
def learners_seat(seed: Any, players: int) -> int:
    return int(as_fraction(child_seed(seed, _FIRST_SEATING_CHILD)) * players)


@inlined
def agent_in(seat: int, players: int, seed: Any, shares: NDArray[np.float64]) -> int:
    """LEARNER, or 1 for the first opponent and so on. Without `shares`, the learner has all."""
    chance = as_fraction(child_seed(seed, _FIRST_SEATING_CHILD + 1 + seat))
    opponent = LEARNER + (len(shares) > 0)
    for share in shares:
        opponent += chance >= share
    return LEARNER if seat == learners_seat(seed, players) else opponent
