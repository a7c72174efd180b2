"""The records that compiled code works on.

`TABLE` and `CLUES` are public. Agents get those two and their own hand, never a `STATE`.
"""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .cards import CARDS, MAX_PLAYERS, SUITS
from .rules import Rules

# Numba's records have no static types; these names say which record is meant.
Stream: TypeAlias = Any
Table: TypeAlias = Any
Clues: TypeAlias = Any
State: TypeAlias = Any
Records: TypeAlias = Any  # an array of records
Floats: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]


def record(**fields: Any) -> np.dtype[np.void]:
    """A C-like struct whose padding is named too, since NumPy leaves unnamed bytes as garbage."""
    aligned: Any = np.dtype(list(fields.items()), align=True)
    _, *ends = *(aligned.fields[name][1] for name in fields), aligned.itemsize
    padded: list[Any] = []
    for name, end in zip(fields, ends, strict=True):
        kind, start = aligned.fields[name]
        padded.append((name, kind))
        if gap := end - start - kind.itemsize:
            padded.append((f"_after_{name}", np.uint8, (gap,)))
    return np.dtype(padded, align=True)


STREAM = record(position=np.uint64)

UNLIMITED_DRAWS = CARDS + 1
RULES = record(
    players=np.int64,
    hand_size=np.int16,
    max_draws=np.int16,
    max_plays=np.int16,
    must_play=np.bool_,
    reshuffle=np.bool_,
    wild_starter=np.bool_,
    blocked_by_points=np.bool_,
    draw_two=np.bool_,
    skip_queen=np.bool_,
    reverse_ace=np.bool_,
)

TABLE = record(
    rules=RULES,
    pile=np.int64,  # a card set, with the top card
    playable=np.int64,  # the cards that may go on the pile now
    top=np.int64,
    suit=np.int64,  # NO_SUIT on a wild starter, and until an 8's suit is named
    mover=np.int64,
    direction=np.int64,  # +1 or -1
    stock_size=np.int64,
    returned_eights=np.int64,  # turned as starters and put back into the stock
    plays=np.int32,
    reshuffles=np.int32,
    draws_this_turn=np.int8,
    passes_in_a_row=np.int8,
    penalty=np.int16,  # cards owed for 2s
    naming_suit=np.bool_,
    winners=np.uint8,  # a set of seats; empty until the game ends
    hand_sizes=(np.int8, MAX_PLAYERS),
    stuck_suit=(np.int8, MAX_PLAYERS),  # active when each seat last drew or passed
)

# The kinds of choice that hint at a hand, each remembered for every suit.
FOLLOWED, SWITCHED_TO, SWITCHED_FROM, NAMED, ESCAPED_BY_EIGHT = range(5)
CHOICE_KINDS = 5

# One slot for each card in anybody's hand, oldest first.
CLUES = record(
    stock_may_hold=np.int64,
    slots=np.int64,
    holder=(np.int8, CARDS),
    ignored_seats=np.uint8,  # a set of seats whose slots nobody reads, and which have none
    may_be=(np.int64, CARDS),
    choices=(np.float32, (MAX_PLAYERS, SUITS, CHOICE_KINDS)),
)

# How a seat has played, for reports.
HABITS = record(
    actions=np.int32, cards_drawn=np.int32, eight_choices=np.int32, eights_kept=np.int32
)

STATE = record(
    table=TABLE,
    hands=(np.int64, MAX_PLAYERS),
    stream=STREAM,
    stock=(np.int8, CARDS),  # drawn from the end
    habits=(HABITS, MAX_PLAYERS),
    clues=CLUES,
)


@lru_cache(maxsize=64)
def pack_rules(rules: Rules) -> Records:
    packed = np.zeros(1, RULES)
    options = rules.model_dump() | {
        "max_draws": rules.max_draws or UNLIMITED_DRAWS,
        "wild_starter": rules.starter_eight == "wild",
        "blocked_by_points": rules.blocked_winner == "points",
    }
    for name in options.keys() & set(RULES.names or ()):
        packed[name] = options[name]
    return packed
