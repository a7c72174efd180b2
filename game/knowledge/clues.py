"""What everybody can tell about the hidden cards, from public moves alone.

Each card in a hand is a slot with the set of cards that it may be. A forced draw or pass narrows
every slot of that hand, and a drawn card adds a slot that may be anything in the stock. So an older
slot's set lies within a newer one's, unless a reshuffle came between them: then they share no card.
A played card leaves the oldest slot that could hold it, which rules out no possible hand.
"""

from typing import Any

import numpy as np

from ..cards import ALL_CARDS, CARDS, NAME_SUIT, PASS
from ..plumbing.bits import lowest, matches
from ..plumbing.compiled import inlined, kernel
from ..state import Clues, PublicState

# Most games have fewer slots. A loop over just this many is a few vectors and is never
# mispredicted, and what it does to unused slots is harmless.
_FEW = 16


@kernel
def begin_clues(clues: Clues, public: PublicState) -> None:
    clues.stock_may_hold = public.rules.pack & ~public.pile
    clues.slots = 0
    for seat in range(public.rules.players):
        for _ in range(public.hand_sizes[seat]):
            _add_slot(clues, seat, clues.stock_may_hold & ~public.returned_wilds)


@inlined
def note_action(clues: Clues, public: PublicState, action: int) -> None:
    """Take in the mover's action, before it is applied."""
    seat, rules = public.mover, public.rules
    if action < CARDS:
        _remove_slot(clues, seat, action)
    elif action < NAME_SUIT and rules.must_play and not public.penalty:
        if not public.draws_this_turn:
            _rule_out(clues, seat, public.playable, 0, _FEW)
            if clues.slots > _FEW:
                _rule_out(clues, seat, public.playable, _FEW, CARDS)
        elif action != PASS or not rules.may_keep_drawn:
            clues.may_be[clues.slots - 1] &= ~public.playable  # the others have this clue already


@inlined
def note_drawn_card(clues: Clues, seat: int) -> None:
    _add_slot(clues, seat, clues.stock_may_hold)


@kernel
def note_reshuffle(clues: Clues, new_stock: int) -> None:
    clues.stock_may_hold = new_stock
    for slot in range(clues.slots):
        clues.may_be[slot] &= ~new_stock


@inlined
def _add_slot(clues: Clues, seat: int, may_be: int) -> None:
    clues.holder[clues.slots] = seat
    clues.may_be[clues.slots] = may_be
    clues.slots += 1


@inlined
def _rule_out(clues: Clues, seat: int, cards: int, first: int, end: int) -> None:
    for slot in range(first, end):
        clues.may_be[slot] &= ~cards if clues.holder[slot] == np.int8(seat) else ALL_CARDS


@inlined
def slots_of(clues: Clues, seat: int) -> int:
    """As a set."""
    return matches(clues.holder, clues.slots, -1, seat)


@inlined
def _remove_slot(clues: Clues, seat: int, card: int) -> None:
    """Remove the oldest that may hold the card."""
    slots = slots_of(clues, seat) & matches(clues.may_be, clues.slots, 1 << card, 1 << card)
    clues.slots -= 1
    slot = min(lowest(slots), clues.slots)
    if clues.slots - slot <= _FEW and slot + _FEW < CARDS:
        _close_gap(clues, np.uint64(slot), _FEW)
    else:
        _close_gap(clues, np.uint64(slot), clues.slots - slot)


@inlined
def _close_gap(clues: Clues, slot: Any, length: int) -> None:
    for later in range(np.uint64(length)):
        clues.may_be[slot + later] = clues.may_be[slot + later + np.uint64(1)]
    for later in range(np.uint64(length)):
        clues.holder[slot + later] = clues.holder[slot + later + np.uint64(1)]
