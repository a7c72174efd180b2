"""What everybody can tell about the hidden cards, from public moves alone.

Each card in a hand is a slot with the set of cards that it may be. A forced draw or pass narrows
every slot of that hand, and a drawn card adds a slot that may be anything in the stock. So an older
slot's set lies within a newer one's, unless a reshuffle came between them: then they share no card.
A played card leaves the oldest slot that could hold it, which rules out no possible hand.
"""

import numpy as np

from ..cards import ALL_CARDS, CARDS, NAME_SUIT, PASS
from ..plumbing.compiled import inlined, kernel
from ..state import Clues, Table


@kernel
def begin_clues(clues: Clues, table: Table) -> None:
    clues.stock_may_hold = table.rules.pack & ~table.pile
    clues.slots = 0
    for seat in range(table.rules.players):
        for _ in range(table.hand_sizes[seat]):
            _add_slot(clues, seat, clues.stock_may_hold & ~table.returned_wilds)


@inlined
def note_action(clues: Clues, table: Table, action: int) -> None:
    """Take in the mover's action, before it is applied."""
    seat, rules = table.mover, table.rules
    if action < CARDS:
        _remove_slot(clues, seat, action)
    elif action < NAME_SUIT and rules.must_play and not table.penalty:
        if not table.draws_this_turn:
            for slot in range(clues.slots):
                clues.may_be[slot] &= ~table.playable if clues.holder[slot] == seat else ALL_CARDS
        elif action != PASS or not rules.may_keep_drawn:
            clues.may_be[clues.slots - 1] &= ~table.playable  # the others have this clue already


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
def _remove_slot(clues: Clues, seat: int, card: int) -> None:
    """Remove the oldest that may hold the card, in one pass without a branch to mispredict."""
    clues.slots -= 1
    found = np.uint64(0)
    for slot in range(np.uint64(clues.slots)):
        found |= np.uint64(_may_hold(clues, slot, seat, card))
        source = slot + found
        clues.holder[slot] = clues.holder[source]
        clues.may_be[slot] = clues.may_be[source]


@inlined
def _may_hold(clues: Clues, slot: int, seat: int, card: int) -> int:
    return (clues.holder[slot] == seat) & clues.may_be[slot] >> card
