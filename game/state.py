"""The structs that compiled code works on.

`TABLE` and `CLUES` are public. Agents get those two and their own hand as a `SEEN`, never a
`STATE`.
"""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from .cards import CARDS, MAX_PLAYERS, RANK_NAMES, RANKS, as_set
from .plumbing.streams import STREAM
from .plumbing.structs import Structs, struct
from .rules import EFFECTS, ROLES, Rules

# Numba's structs have no static types; these names say which one is meant.
Table: TypeAlias = Any
Clues: TypeAlias = Any
State: TypeAlias = Any
Seen: TypeAlias = Any

UNLIMITED_DRAWS = CARDS + 1
RULES = struct(
    players=np.int64,
    pack=np.int64,  # this and the roles are sets of cards
    wild=np.int64,
    draw_two=np.int64,
    skip=np.int64,
    reverse=np.int64,
    again=np.int64,
    with_effect=np.int64,  # the last four together
    points=(np.int16, RANKS),
    hand_size=np.int16,
    max_draws=np.int16,
    max_plays=np.int16,
    must_play=np.bool_,
    may_keep_drawn=np.bool_,
    reshuffle=np.bool_,
    wild_starter=np.bool_,
    wild_on_wild=np.bool_,
    blocked_by_points=np.bool_,
)

TABLE = struct(
    rules=RULES,
    pile=np.int64,  # a card set, with the top card
    playable=np.int64,  # the cards that may go on the pile now
    top=np.int64,
    suit=np.int64,  # NO_SUIT on a wild starter, and until a wild card's suit is named
    mover=np.int64,
    direction=np.int64,  # +1 or -1
    stock_size=np.int64,
    returned_wilds=np.int64,  # turned as starters and put back into the stock
    plays=np.int32,
    reshuffles=np.int32,
    draws_this_turn=np.int8,
    passes_in_a_row=np.int8,
    penalty=np.int16,  # cards owed
    naming_suit=np.bool_,
    winners=np.uint8,  # a set of seats; empty until the game ends
    starter=np.int8,
    arranged=np.bool_,  # the game began at a given position, not with a deal
    hand_sizes=(np.int8, MAX_PLAYERS),
    stuck_suit=(np.int8, MAX_PLAYERS),  # active when each seat last drew or passed
)

# One slot for each card in anybody's hand, oldest first.
CLUES = struct(
    stock_may_hold=np.int64,
    slots=np.int64,
    holder=(np.int8, CARDS),
    may_be=(np.int64, CARDS),
)

STATE = struct(
    table=TABLE,
    hands=(np.int64, MAX_PLAYERS),
    stream=STREAM,
    stock=(np.int8, CARDS),  # drawn from the end
    clues=CLUES,
)

SEEN = struct(
    seat=np.int64,
    hand=np.int64,
    legal=np.int64,  # empty when it is not this seat's turn
    table=TABLE,
    clues=CLUES,
)


def pack_rules(rules: Rules) -> Structs:
    """The one way for rules into compiled code, which trusts their numbers."""
    return _pack_checked(Rules.load(rules))


@lru_cache(maxsize=256)
def _pack_checked(rules: Rules) -> Structs:
    roles = {role: as_set(c for c in rules.pack if rules.role(c) == role) for role in ROLES}
    options = rules.model_dump() | roles
    options |= {
        "pack": as_set(rules.pack),
        "with_effect": sum(roles[role] for role in EFFECTS),
        "points": [rules.rank_points[rank] for rank in RANK_NAMES],
        "max_draws": rules.max_draws or UNLIMITED_DRAWS,
        "wild_starter": rules.starter_eight == "wild",
        "blocked_by_points": rules.blocked_winner == "points",
    }
    packed = np.zeros(1, RULES)
    for name in options.keys() & set(RULES.names or ()):
        packed[name] = options[name]
    return packed
