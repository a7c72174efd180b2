"""The structs that compiled code works on.

Agents get an information state: the public state, the clues and their own hand. They never get a
STATE. A set of cards, actions or seats is an integer with a bit for each.
"""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from .cards import CARDS, MAX_PLAYERS, RANK_NAMES, RANKS, as_set
from .plumbing.streams import STREAM
from .plumbing.structs import Structs, struct
from .rules import EFFECTS, ROLES, Rules

# Numba's structs have no static types; these names say which one is meant.
PublicState: TypeAlias = Any  # a PUBLIC_STATE
Clues: TypeAlias = Any  # a CLUES
State: TypeAlias = Any  # a STATE
InfoState: TypeAlias = Any  # an INFO_STATE

UNLIMITED_DRAWS = CARDS + 1
# A field without a comment is the option of that name in docs/rules.md.
RULES = struct(
    players=np.int64,
    pack=np.int64,  # this and the roles are sets of cards
    wild=np.int64,
    draw_two=np.int64,
    skip=np.int64,
    reverse=np.int64,
    again=np.int64,
    with_effect=np.int64,  # the last four together
    points=(np.int16, RANKS),  # of every rank
    hand_size=np.int16,
    max_draws=np.int16,
    max_plays=np.int16,
    must_play=np.bool_,
    may_keep_drawn=np.bool_,
    reshuffle=np.bool_,
    wild_starter=np.bool_,  # starter_eight is "wild"
    wild_on_wild=np.bool_,
    blocked_by_points=np.bool_,  # blocked_winner is "points"
)

PUBLIC_STATE = struct(
    rules=RULES,
    pile=np.int64,  # its cards, with the top one
    playable=np.int64,  # the cards that may go on the pile now
    top=np.int64,  # the card on top of the pile
    suit=np.int64,  # the active one; NO_SUIT on a wild starter, and until one is named
    mover=np.int64,  # the seat whose turn it is
    direction=np.int64,  # +1 or -1
    stock_size=np.int64,  # the number of cards left to draw
    returned_wilds=np.int64,  # turned as starters and put back into the stock
    plays=np.int32,  # the number of cards played
    reshuffles=np.int32,  # the number so far
    draws_this_turn=np.int8,  # of the mover
    passes_in_a_row=np.int8,  # without a draw or a play
    penalty=np.int16,  # the number of cards that the mover owes
    naming_suit=np.bool_,  # the mover has just played a wild card
    winners=np.uint8,  # a set of seats; empty until the game ends
    starter=np.int8,  # the pile's first card
    arranged=np.bool_,  # the game began at a given position, not with a deal
    hand_sizes=(np.int8, MAX_PLAYERS),  # by seat
    stuck_suit=(np.int8, MAX_PLAYERS),  # active when each seat last drew or passed
)

# One slot for each card in anybody's hand, oldest first.
CLUES = struct(
    stock_may_hold=np.int64,  # the cards that a drawn one may be
    slots=np.int64,  # the number in use
    holder=(np.int8, CARDS),  # each slot's seat
    may_be=(np.int64, CARDS),  # the cards that each slot may be
)

STATE = struct(
    public=PUBLIC_STATE,
    hands=(np.int64, MAX_PLAYERS),  # each seat's cards
    stream=STREAM,  # for reshuffles
    stock=(np.int8, CARDS),  # drawn from the end
    clues=CLUES,
)

INFO_STATE = struct(
    seat=np.int64,  # whose it is
    hand=np.int64,  # its cards
    legal=np.int64,  # its actions; none when it is not its turn
    public=PUBLIC_STATE,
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
