"""The odds that the clues give for each opponent's hand.

They treat all ways to fill an opponent's slots as equally likely, and each opponent apart from the
rest. No loop here has a count that is known beforehand, since the compiler would unroll it, and
over five slots that costs more in mispredicted branches than the work itself.
"""

from typing import Any, TypeAlias

import numpy as np

from ..card_sets import unseen_cards
from ..cards import CARDS, MAX_PLAYERS
from ..plumbing.bits import count, lowest, write_set
from ..plumbing.compiled import inlined, kernel
from ..plumbing.structs import struct
from ..state import Clues, PublicState
from .clues import slots_of

Belief: TypeAlias = Any  # a BELIEF

_PADDED = 56  # cards, in whole vectors of eight

BELIEF = struct(
    chance=(np.float32, (MAX_PLAYERS, _PADDED)),  # that a seat holds a card
    may_be=(np.int64, (MAX_PLAYERS, CARDS + 1)),  # each of its slots' unseen cards, and then 0
    taken=(np.int64, (MAX_PLAYERS, CARDS)),  # how many of a slot's cards the older slots use up
    inverse_ways=(np.float64, MAX_PLAYERS),  # one over the number of ways to fill its slots
    flags=(np.float32, _PADDED),  # scratch: a set of cards
)


@kernel
def weigh_clues(belief: Belief, public: PublicState, clues: Clues, viewer: int, hand: int) -> None:
    seats = ((1 << public.rules.players) - 1) & ~(1 << viewer)
    while seats:
        _weigh_hand(belief, clues, lowest(seats), unseen_cards(public, hand))
        seats &= seats - 1


@inlined
def _weigh_hand(belief: Belief, clues: Clues, seat: int, unseen: int) -> None:
    may_be = belief.may_be[seat]
    slots = slots_of(clues, seat)
    ways = 1.0
    size = previous = taken = run_starts = 0
    while slots:
        cards = may_be[size] = clues.may_be[lowest(slots)] & unseen
        taken = belief.taken[seat, size] = taken if cards & previous else 0
        ways *= count(cards) - taken
        run_starts |= (cards != previous) << size
        previous = cards
        taken = taken + 1
        size = size + 1
        slots = slots & slots - 1
    may_be[size] = 0
    belief.inverse_ways[seat] = 1 / ways

    chance = belief.chance[seat]
    for card in range(_PADDED):
        chance[card] = 0
    while run_starts:  # of equal slots
        first = lowest(run_starts)
        run_starts = run_starts & run_starts - 1
        free = count(may_be[first]) - belief.taken[seat, first]
        share = np.float32(lowest(run_starts | 1 << size) - first) / np.float32(free)
        write_set(belief.flags, 0, may_be[first], _PADDED)
        for card in range(_PADDED):
            chance[card] += (np.float32(1) - chance[card]) * share * belief.flags[card]


@kernel
def chance_of_none(belief: Belief, seat: int, cards: int) -> float:
    """The chance that an opponent holds none of `cards`."""
    chance, slot = belief.inverse_ways[seat], 0
    while belief.may_be[seat, slot]:
        chance *= ways_without(belief, seat, slot, cards)
        slot += 1
    return min(chance, 1.0)


@inlined
def ways_without(belief: Belief, seat: int, slot: int, cards: int) -> int:
    return max(0, count(belief.may_be[seat, slot] & ~cards) - belief.taken[seat, slot])
