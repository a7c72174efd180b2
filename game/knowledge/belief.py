"""The odds that the clues give for each rival's hand.

They treat all ways to fill a rival's slots as equally likely, and each rival apart from the rest.
"""

from typing import Any, TypeAlias

import numpy as np

from ..card_sets import unseen_cards
from ..cards import CARDS, MAX_PLAYERS
from ..plumbing.bits import count
from ..plumbing.compiled import kernel
from ..plumbing.structs import struct
from ..state import Clues, Table

Belief: TypeAlias = Any

BELIEF = struct(
    chance=(np.float32, (MAX_PLAYERS, CARDS)),  # that a seat holds a card
    first_slot=(np.int64, MAX_PLAYERS + 1),  # seats' slots lie one seat after another
    may_be=(np.int64, CARDS),
    taken=(np.int64, CARDS),  # how many of a slot's cards the older slots use up
    inverse_ways=(np.float64, MAX_PLAYERS),
)


@kernel
def weigh_clues(belief: Belief, table: Table, clues: Clues, viewer: int, hand: int) -> None:
    unseen = unseen_cards(table, hand)
    end = 0
    for seat in range(table.rules.players):
        belief.first_slot[seat] = end
        if seat != viewer:
            for slot in range(clues.slots):
                belief.may_be[end] = clues.may_be[slot] & unseen
                end += clues.holder[slot] == seat
            belief.first_slot[seat + 1] = end
            _weigh_hand(belief, seat)
    belief.first_slot[table.rules.players] = end


@kernel
def _weigh_hand(belief: Belief, seat: int) -> None:
    slot, end = belief.first_slot[seat], belief.first_slot[seat + 1]
    chance = belief.chance[seat]
    for card in range(CARDS):
        chance[card] = 0
    ways = 1.0
    previous = taken = 0
    while slot < end:
        cards = belief.may_be[slot]
        if not cards & previous:
            taken = 0
        free = count(cards) - taken
        first_alike = slot
        while slot < end and belief.may_be[slot] == cards:
            belief.taken[slot] = taken
            ways *= count(cards) - taken
            taken += 1
            slot += 1
        share = np.float32((slot - first_alike) / free)
        for card in range(CARDS):
            chance[card] += (np.float32(1) - chance[card]) * share if cards >> card & 1 else 0
        previous = cards
    belief.inverse_ways[seat] = 1 / ways


@kernel
def chance_of_none(belief: Belief, seat: int, cards: int) -> float:
    """The chance that a rival holds none of `cards`."""
    chance = belief.inverse_ways[seat]
    for slot in range(belief.first_slot[seat], belief.first_slot[seat + 1]):
        chance *= max(0, count(belief.may_be[slot] & ~cards) - belief.taken[slot])
    return min(chance, 1.0)
