"""Describes the position after each candidate move, for the network that scores moves.

Suits are interchangeable, and so are plain ranks. So nothing here names a suit or a rank: the
move's own suit comes first, the others follow by length, and ranks count only by what they match.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..game import Rules
from ..game.belief import BELIEF, chance_of_none, weigh_clues
from ..game.bits import count, lowest, plain_cards, rank_cards
from ..game.cards import (
    CARDS,
    CLUBS,
    DRAW,
    EIGHT,
    EIGHTS,
    MAX_PLAYERS,
    NAME_SUIT,
    PASS,
    RANKS,
    SUITS,
    TWOS,
)
from ..game.clues import unseen_cards
from ..game.compiled import entry, inlined, kernel
from ..game.engine import hand_points, preview, seat_after
from ..game.referee import open_actions
from ..game.state import CHOICE_KINDS, TABLE, Clues, Floats, Integers, Records, Table, record
from .expert import candidates_among

FEATURES_VERSION = 1

Notes: TypeAlias = Any
NOTES = record(
    belief=BELIEF,
    after=TABLE,
    in_stock=(np.float32, CARDS),  # the chance of each card
    in_stock_by_suit=(np.float32, SUITS),
    held_by_suit=(np.float32, (MAX_PLAYERS, SUITS)),  # expected, by seat
    void_in_suit=(np.float32, (MAX_PLAYERS, SUITS)),
    my_slots_by_suit=(np.float32, SUITS),
    next_suit=(np.float32, SUITS),
    order=(np.int64, SUITS),
)

_SUIT_FEATURES = 18 + CHOICE_KINDS
_TABLE_FEATURES = 36
_FURTHER_RIVAL_FEATURES = 6 + SUITS


def feature_count(rules: Rules) -> int:
    return SUITS * _SUIT_FEATURES + _TABLE_FEATURES + _FURTHER_RIVAL_FEATURES * (rules.players - 2)


class Moves(NamedTuple):
    """The candidates of several decisions, one decision after another."""

    starts: Integers  # [decisions + 1]
    candidates: Integers
    actions: Integers  # the action with which each candidate begins
    features: Floats  # [candidates, features]


def describe_moves(states: Records, rows: Integers, width: int) -> Moves:
    """The mover's candidates in each of `states[rows]`. `width` is their `feature_count`."""
    starts = np.zeros(len(rows) + 1, np.int64)
    total = _count_candidates(starts, states, rows)
    candidates, actions = np.empty((2, total), np.int64)
    moves = Moves(starts, candidates, actions, np.empty((total, width), np.float32))
    _describe_all(*moves, states, rows, np.empty(1, NOTES))
    return moves


@entry
def _count_candidates(starts: Integers, states: Records, rows: Integers) -> int:
    for at in range(len(rows)):
        starts[at + 1] = starts[at] + count(candidates_among(open_actions(states[rows[at]])))
    return starts[-1]


@entry
def _describe_all(
    starts: Integers,
    candidates: Integers,
    actions: Integers,
    features: Floats,
    states: Records,
    rows: Integers,
    notes: Records,
) -> None:
    for decision in range(len(rows)):
        state = states[rows[decision]]
        table, clues, hand = state.table, state.clues, state.hands[state.table.mover]
        _take_notes(notes[0], table, clues, hand)
        left = candidates_among(open_actions(state))
        for at in range(starts[decision], starts[decision + 1]):
            candidates[at] = lowest(left)
            actions[at] = _first_action(lowest(left), table, hand)
            _describe(features[at], notes[0], table, clues, hand, lowest(left))
            left &= left - 1


@inlined
def _first_action(candidate: int, table: Table, hand: int) -> int:
    """The action that a candidate begins with. Any 8 is as good as another."""
    return lowest(hand & EIGHTS) if candidate >= NAME_SUIT and not table.naming_suit else candidate


@kernel
def _take_notes(notes: Notes, table: Table, clues: Clues, hand: int) -> None:
    me, belief = table.mover, notes.belief
    weigh_clues(belief, table, clues, me, hand)
    in_stock = notes.in_stock
    drawable = unseen_cards(table, hand) & clues.stock_may_hold
    for card in range(CARDS):
        in_stock[card] = np.int32(drawable >> card & 1)
    for seat in range(table.rules.players):
        if seat != me:
            chance = belief.chance[seat]
            for card in range(CARDS):
                in_stock[card] = max(np.float32(0), in_stock[card] - chance[card])
            for suit in range(SUITS):
                notes.held_by_suit[seat, suit] = _sum_over_suit(chance, suit)
                notes.void_in_suit[seat, suit] = chance_of_none(belief, seat, plain_cards(suit))
    for suit in range(SUITS):
        notes.in_stock_by_suit[suit] = _sum_over_suit(in_stock, suit)
        slots = 0
        for slot in range(clues.slots):
            slots += (clues.holder[slot] == me) & (clues.may_be[slot] & plain_cards(suit) != 0)
        notes.my_slots_by_suit[suit] = slots


@kernel
def _describe(
    row: Floats, notes: Notes, table: Table, clues: Clues, hand: int, candidate: int
) -> None:
    me, after, belief = table.mover, notes.after, notes.belief
    notes.after = table
    action = _first_action(candidate, table, hand)
    preview(after, action)
    if action != candidate:
        preview(after, candidate)
    if action < CARDS:
        hand &= ~(1 << action)
    rival = seat_after(after, me) if after.mover == me else after.mover
    unseen = unseen_cards(after, hand)
    plain = hand & ~EIGHTS
    my_ranks = _whole_ranks(plain)
    suit = max(after.suit, 0)
    chance = belief.chance[rival]

    # The rival answers from their hand if they can, and otherwise with a card that they draw.
    stuck = chance_of_none(belief, rival, after.playable)
    no_plain_answer = chance_of_none(belief, rival, after.playable & ~EIGHTS)
    answers = unseen & after.playable & ~EIGHTS
    from_hand = (1 - no_plain_answer) / (_sum_over(chance, answers) + 1e-6)
    drawable = _sum_over(notes.in_stock, unseen & after.playable)
    from_stock = stuck / (drawable + 1e-6)
    i_can_follow = my_ranks
    for other in range(SUITS):
        i_can_follow |= plain_cards(other) if plain & plain_cards(other) else 0
        in_suit = answers & plain_cards(other)
        notes.next_suit[other] = from_hand * _sum_over(chance, in_suit) + from_stock * _sum_over(
            notes.in_stock, in_suit
        )
    outs = 0.0  # playable cards in the stock, given that the rival has none
    cards = unseen & after.playable
    while cards:
        outs += notes.in_stock[lowest(cards)] / (1 - chance[lowest(cards)] + 1e-4)
        cards &= cards - 1
    draws = min((after.stock_size + 1) / (outs + 1), after.rules.max_draws)

    _order_suits(notes, plain, rival, suit)
    for place in range(SUITS):
        part = row[place * _SUIT_FEATURES :]
        _describe_suit(part, notes, clues, plain, unseen, me, rival, notes.order[place])

    part = row[SUITS * _SUIT_FEATURES :]
    _describe_size(part, count(hand))
    _describe_size(part[5:], after.hand_sizes[rival] + 0)
    part[10] = count(hand & EIGHTS) / 2
    part[11] = hand & EIGHTS != 0
    part[12] = 1 / (1 + count(plain))
    part[13] = count(my_ranks) / (SUITS * 6)
    part[14] = _sum_over(chance, EIGHTS)
    part[15] = chance_of_none(belief, rival, EIGHTS)
    part[16] = _sum_over(notes.in_stock, EIGHTS) / 2
    part[17] = count(after.pile & EIGHTS) / 2
    part[18] = stuck
    part[19] = no_plain_answer
    part[20] = chance_of_none(belief, rival, answers & ~plain_cards(suit))
    part[21] = draws / (draws + 4)
    part[22] = stuck * draws / 6
    part[23] = stuck * max(0.0, 1 - outs)
    part[24] = from_hand * _sum_over(chance, answers & i_can_follow)
    part[25] = from_stock * _sum_over(notes.in_stock, answers & i_can_follow)
    part[26] = after.stock_size / 26
    part[27] = 3 / (3 + after.stock_size)
    part[28] = count(after.pile) / 26
    part[29] = after.reshuffles > 0
    part[30] = candidate >= NAME_SUIT
    part[31] = (candidate == DRAW) - (candidate == PASS)
    part[32] = after.penalty / 4
    part[33] = after.mover == me
    part[34] = count(hand & TWOS) / 2 if after.rules.draw_two else 0
    part[35] = hand_points(hand) / 100 if _points_may_decide(after) else 0

    seat = rival
    for further in range(after.rules.players - 2):
        seat = seat_after(after, seat)
        seat = seat_after(after, seat) if seat == me else seat
        part = row[SUITS * _SUIT_FEATURES + _TABLE_FEATURES + further * _FURTHER_RIVAL_FEATURES :]
        size = after.hand_sizes[seat]
        part[0] = size / 8
        part[1] = size == 1
        part[2] = size == 2
        part[3] = size < count(hand)
        part[4] = chance_of_none(belief, seat, EIGHTS)
        part[5] = chance_of_none(belief, seat, after.playable)
        for place in range(SUITS):
            part[6 + place] = notes.void_in_suit[seat, notes.order[place]]


@inlined
def _describe_suit(
    part: Floats,
    notes: Notes,
    clues: Clues,
    plain: int,
    unseen: int,
    me: int,
    rival: int,
    suit: int,
) -> None:
    after, chance = notes.after, notes.belief.chance[rival]
    in_suit = plain_cards(suit)
    mine = plain & in_suit
    held = notes.held_by_suit[rival, suit]
    stocked = notes.in_stock_by_suit[suit]
    bridges = _whole_ranks(plain & ~in_suit) & in_suit  # cards on which I can leave this suit
    same_rank = rank_cards(after.top) & in_suit
    # My cards here are exposed if the rival can leave the suit on their rank.
    least_exposed, exposure = 1.0, 0.0
    cards = mine
    while cards:
        exposed = _sum_over(chance, rank_cards(lowest(cards)))
        least_exposed, exposure = min(least_exposed, exposed), exposure + exposed
        cards &= cards - 1

    part[0] = count(mine) / 3
    part[1] = mine == 0
    part[2] = count(mine) == 1
    part[3] = count(unseen & in_suit) / 6
    part[4] = held / 2
    part[5] = notes.void_in_suit[rival, suit]
    part[6] = 3 * stocked / (after.stock_size + 1)
    part[7] = plain & same_rank != 0
    part[8] = 2 * _sum_over(chance, same_rank)
    part[9] = count(mine & bridges) / 2
    part[10] = _sum_over(chance, bridges) / (held + 0.01)
    part[11] = _sum_over(notes.in_stock, bridges) / (stocked + 0.01)
    part[12] = least_exposed if mine else 0
    part[13] = exposure / max(1, count(mine))
    part[14] = notes.next_suit[suit] * 2
    part[15] = after.stuck_suit[rival] == suit
    part[16] = after.stuck_suit[me] == suit
    part[17] = 1 / (1 + notes.my_slots_by_suit[suit])
    for kind in range(CHOICE_KINDS):
        part[18 + kind] = clues.choices[rival, suit, kind]


@inlined
def _describe_size(part: Floats, size: int) -> None:
    part[0] = size / 8
    part[1] = 3 / (2 + size)
    part[2] = size <= 1
    part[3] = size == 2
    part[4] = size == 3


@inlined
def _order_suits(notes: Notes, plain: int, rival: int, first: int) -> None:
    order = notes.order
    order[0] = first
    placed = 1
    for suit in range(SUITS):
        if suit != first:
            place, key = placed, _length(notes, plain, rival, suit)
            while place > 1 and _length(notes, plain, rival, order[place - 1]) < key:
                order[place] = order[place - 1]
                place -= 1
            order[place] = suit
            placed += 1


@inlined
def _length(notes: Notes, plain: int, rival: int, suit: int) -> float:
    """My cards in the suit, with the rival's to break ties."""
    return RANKS * count(plain & plain_cards(suit)) - notes.held_by_suit[rival, suit]


@inlined
def _points_may_decide(table: Table) -> bool:
    return table.rules.blocked_by_points and not table.rules.reshuffle


@inlined
def _whole_ranks(cards: int) -> int:
    """All cards that share a rank with one of `cards`."""
    return ((cards | cards >> 1 | cards >> 2 | cards >> 3) & CLUBS) * TWOS


@inlined
def _sum_over(chance: Floats, cards: int) -> Any:
    total = np.float32(0)
    while cards:
        total += chance[lowest(cards)]
        cards &= cards - 1
    return total


@inlined
def _sum_over_suit(chance: Floats, suit: int) -> Any:
    total = np.float32(0)
    for rank in range(RANKS):
        if rank != EIGHT:
            total += chance[SUITS * rank + suit]
    return total
