"""What everybody can tell about the hidden cards, from public moves alone.

Each card in a hand is a slot with the set of cards that it may be. A forced draw or pass narrows
every slot of that hand, and a drawn card adds a slot that may be anything in the stock. So an older
slot's set lies within a newer one's, unless a reshuffle came between them: then they share no card.
A played card leaves the oldest slot that could hold it, which rules out no possible hand.
"""

import numpy as np

from .cards import (
    ALL_CARDS,
    CARDS,
    EIGHT,
    NAME_SUIT,
    NO_SUIT,
    SUITS,
)
from .compiled import inlined, kernel
from .state import (
    CHOICE_KINDS,
    ESCAPED_BY_EIGHT,
    FOLLOWED,
    NAMED,
    SWITCHED_FROM,
    SWITCHED_TO,
    Clues,
    Table,
)


@kernel
def open_clues(clues: Clues, table: Table) -> None:
    rules = table.rules
    clues.stock_may_hold = ALL_CARDS & ~table.pile
    clues.slots = clues.ignored_seats = 0
    for seat in range(rules.players):
        for _ in range(rules.hand_size):
            _add_slot(clues, seat, clues.stock_may_hold & ~table.returned_eights)
        for suit in range(SUITS):
            for kind in range(CHOICE_KINDS):
                clues.choices[seat, suit, kind] = 0


@inlined
def ignore_seat(clues: Clues, seat: int) -> None:
    """Keep no more clues about the one seat that reads them: it knows its hand."""
    clues.ignored_seats |= 1 << seat
    slots, clues.slots = clues.slots, 0
    for slot in range(slots):
        if clues.holder[slot] != seat:
            _add_slot(clues, clues.holder[slot], clues.may_be[slot])


@inlined
def note_action(clues: Clues, table: Table, action: int) -> None:
    """Take in the mover's action, before it is applied."""
    seat = table.mover
    if clues.ignored_seats >> seat & 1:
        return
    if action < CARDS:
        _remove_slot(clues, seat, action)
    elif action < NAME_SUIT and table.rules.must_play and not table.penalty:
        for slot in range(clues.slots):
            clues.may_be[slot] &= ~table.playable if clues.holder[slot] == seat else ALL_CARDS


@inlined
def note_drawn_card(clues: Clues, seat: int) -> None:
    if not clues.ignored_seats >> seat & 1:
        _add_slot(clues, seat, clues.stock_may_hold)


@inlined
def dilute_choices(clues: Clues, seat: int, hand_size: int) -> None:
    """Earlier choices say nothing about a card that joins `hand_size` others."""
    for suit in range(SUITS):
        for kind in range(CHOICE_KINDS):
            clues.choices[seat, suit, kind] *= hand_size / (hand_size + 1)


@kernel
def note_reshuffle(clues: Clues, new_stock: int) -> None:
    clues.stock_may_hold = new_stock
    for slot in range(clues.slots):
        clues.may_be[slot] &= ~new_stock


@inlined
def slot_of_played(clues: Clues, seat: int, card: int) -> int:
    slot = 0
    while not _may_hold(clues, slot, seat, card):
        slot += 1
    return slot


@inlined
def unseen_cards(table: Table, hand: int) -> int:
    """The cards in the stock and in the other hands. Slots are read through this set."""
    return ALL_CARDS & ~table.pile & ~hand


@inlined
def _add_slot(clues: Clues, seat: int, may_be: int) -> None:
    clues.holder[clues.slots] = seat
    clues.may_be[clues.slots] = may_be
    clues.slots += 1


@inlined
def _remove_slot(clues: Clues, seat: int, card: int) -> None:
    """Close the gap at `slot_of_played`, in one pass without a branch to mispredict."""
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


@inlined
def note_choice(clues: Clues, table: Table, action: int) -> None:
    """Keep a fading trace of how the mover has treated each suit. It proves nothing."""
    seat = table.mover
    if action >= NAME_SUIT:
        clues.choices[seat, action - NAME_SUIT, NAMED] = 1
    if action >= CARDS or table.draws_this_turn or table.suit == NO_SUIT:
        return
    if action // SUITS == EIGHT:
        clues.choices[seat, table.suit, ESCAPED_BY_EIGHT] = 1
        return
    suit = action % SUITS
    for kind in range(CHOICE_KINDS):
        clues.choices[seat, suit, kind] *= 0.5
    if suit == table.suit:
        clues.choices[seat, suit, FOLLOWED] += 0.5
    else:
        clues.choices[seat, suit, SWITCHED_TO] = 1
        clues.choices[seat, table.suit, SWITCHED_FROM] = 1
