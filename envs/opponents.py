"""Who sits where in an environment, decided by each game's seed."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..agents.agent_name import as_built_in
from ..agents.game_loop.runner import Seated
from ..agents.names import AgentLike, make_player
from ..game import InputError, Rules
from ..game.plumbing.compiled import inlined
from ..game.plumbing.errors import brief
from ..game.plumbing.streams import as_fraction, child_seed

Opponents = AgentLike | Sequence[AgentLike] | Mapping[Any, float]

DEFAULT_OPPONENT = as_built_in("hard")
LEARNER = 0  # in a seating
_FIRST_SEATING_CHILD = 100  # a game seed's lower children seed its agents


class Entry(NamedTuple):
    """One agent of a lineup, which is what one `opponent=` names."""

    seated: Seated | None  # None for the learner
    share: float  # of the seats, together with the entries before it in its lineup
    place: int  # in its lineup; -1 for the learner
    lineup_size: int
    given: Opponents | None  # the whole lineup, as the user wrote it


SELF_PLAY = Entry(None, 1.0, -1, 1, None)


def read_lineup(opponents: Opponents, rules: Rules) -> list[Entry]:
    """`opponents` is one agent, a list of equally likely ones, or a mapping to weights."""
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
    shares = running_totals / running_totals[-1]
    return [
        Entry(make_player(name, rules).seated(rules), shares[place], place, len(names), opponents)
        for place, name in enumerate(names)
    ]


@inlined
def learners_seat(seed: Any, players: int) -> int:
    return int(as_fraction(child_seed(seed, _FIRST_SEATING_CHILD)) * players)


@inlined
def agent_in(seat: int, players: int, seed: Any, shares: NDArray[np.float64], lineup: int) -> int:
    """LEARNER, or the index of an entry in the lineup that begins at the index `lineup`."""
    chance = as_fraction(child_seed(seed, _FIRST_SEATING_CHILD + 1 + seat))
    opponent = lineup
    while chance >= shares[opponent]:  # a lineup's last share is 1
        opponent += 1
    return LEARNER if seat == learners_seat(seed, players) else opponent
