"""Describes the position after each candidate move, for the network that scores moves.

Suits are interchangeable, and so are plain ranks. So nothing here names a suit or a rank: the
move's own suit comes first, the others follow by length, and ranks count only by what they match.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..game import Rules
from ..game.belief import chance_of_none
from ..game.bits import count, lowest, plain_cards, rank_cards
from ..game.cards import CARDS, DRAW, EIGHTS, NAME_SUIT, PASS, RANKS, SUITS, TWOS
from ..game.clues import unseen_cards
from ..game.compiled import entry, inlined, kernel
from ..game.engine import hand_points, preview, seat_after
from ..game.referee import open_actions
from ..game.state import CHOICE_KINDS, TABLE, Clues, Floats, Integers, Records, Table, record
from .expert import candidates_among
from .far_rivals import CHAIN, describe_far_rivals, far_feature_count, link_rivals
from .outlook import ANSWER, OUTLOOK, foresee, sum_over, survey, whole_ranks

FEATURES_VERSION = 1

Notes: TypeAlias = Any
NOTES = record(
    outlook=OUTLOOK,
    chain=CHAIN,
    after=TABLE,  # this and the rest are about one candidate
    answer=ANSWER,
    me=np.int64,
    rival=np.int64,  # who answers it
    hand=np.int64,
    suit_order=(np.int64, SUITS),
)

_SUIT_FEATURES = 24 + CHOICE_KINDS
_TABLE_FEATURES = 44
_NEAR_FEATURES = SUITS * _SUIT_FEATURES + _TABLE_FEATURES


def feature_count(rules: Rules) -> int:
    return _NEAR_FEATURES + far_feature_count(rules.players)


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
        survey(notes[0].outlook, table, clues, hand)
        if table.rules.players > 2:
            link_rivals(notes[0].chain, notes[0].outlook, table)
        left = candidates_among(open_actions(state))
        for at in range(starts[decision], starts[decision + 1]):
            candidates[at] = lowest(left)
            actions[at] = _first_action(lowest(left), table, hand)
            _look_ahead(notes[0], table, hand, actions[at], candidates[at])
            _describe_suits(features[at], notes[0], clues)
            _describe_table(features[at, SUITS * _SUIT_FEATURES :], notes[0], candidates[at])
            if table.rules.players > 2:
                describe_far_rivals(features[at, _NEAR_FEATURES:], notes[0], clues)
            left &= left - 1


@inlined
def _first_action(candidate: int, table: Table, hand: int) -> int:
    """The action that a candidate begins with. Any 8 is as good as another."""
    return lowest(hand & EIGHTS) if candidate >= NAME_SUIT and not table.naming_suit else candidate


@kernel
def _look_ahead(notes: Notes, table: Table, hand: int, action: int, candidate: int) -> None:
    notes.after = table
    after = notes.after
    preview(after, action)
    if action != candidate:
        preview(after, candidate)
    notes.me = table.mover
    notes.rival = seat_after(after, table.mover) if after.mover == table.mover else after.mover
    notes.hand = hand & ~(1 << action) if action < CARDS else hand
    foresee(notes.answer, notes.outlook, after, notes.rival, notes.hand)

    order = notes.suit_order
    order[0] = max(after.suit, 0)
    placed = 1
    for suit in range(SUITS):
        if suit != order[0]:
            place = placed
            while place > 1 and _length(notes, order[place - 1]) < _length(notes, suit):
                order[place] = order[place - 1]
                place -= 1
            order[place] = suit
            placed += 1


@inlined
def _length(notes: Notes, suit: int) -> float:
    """My cards in the suit, with the rival's to break ties."""
    return RANKS * count(notes.hand & plain_cards(suit)) - notes.outlook.held[notes.rival, suit]


@kernel
def _describe_suits(row: Floats, notes: Notes, clues: Clues) -> None:
    after, outlook, rival = notes.after, notes.outlook, notes.rival
    chance, plain = outlook.belief.chance[rival], notes.hand & ~EIGHTS
    for place in range(SUITS):
        suit = notes.suit_order[place]
        in_suit = plain_cards(suit)
        mine, held, stocked = plain & in_suit, outlook.held[rival, suit], outlook.stocked[suit]
        same_rank = rank_cards(after.top) & in_suit
        bridges = whole_ranks(plain & ~in_suit) & in_suit  # on which I can leave this suit
        held_bridges = sum_over(chance, bridges)
        safest, safe_cards = 0.0, 0.0  # mine, on whose rank the rival cannot leave it
        cards = mine
        while cards:
            safety = max(0.0, 1 - outlook.lets_rival_switch[lowest(cards)])
            safest, safe_cards = max(safest, safety), safe_cards + safety
            cards &= cards - 1

        part = row[place * _SUIT_FEATURES :]
        part[0] = count(mine) / 3
        part[1] = mine == 0
        part[2] = count(mine) == 1
        part[3] = count(unseen_cards(after, notes.hand) & in_suit) / 6
        part[4] = held / 2
        part[5] = outlook.void[rival, suit]
        part[6] = 3 * stocked / (after.stock_size + 1)
        part[7] = max(0.0, 1 - stocked)
        part[8] = 3 * count(after.pile & in_suit) / (count(after.pile) + 1)
        part[9] = plain & same_rank != 0
        part[10] = 2 * sum_over(chance, same_rank)
        part[11] = count(mine & bridges) / 2
        part[12] = held_bridges / (held + 0.01)
        part[13] = (held - held_bridges) / 2
        part[14] = sum_over(outlook.in_stock, bridges) / (stocked + 0.01)
        part[15] = safest
        part[16] = safe_cards / 2
        part[17] = notes.answer.my_best_stopper[suit]
        part[18] = min(1.0, max(-1.0, safe_cards - held)) / 2
        part[19] = 2 * notes.answer.suit[suit]
        part[20] = _squash(outlook.my_draws[suit])
        part[21] = after.stuck_suit[rival] == suit
        part[22] = after.stuck_suit[notes.me] == suit
        part[23] = 1 / (1 + outlook.my_slots[suit])
        for kind in range(CHOICE_KINDS):
            part[24 + kind] = clues.choices[rival, suit, kind]


@kernel
def _describe_table(part: Floats, notes: Notes, candidate: int) -> None:
    after, answer, hand, rival = notes.after, notes.answer, notes.hand, notes.rival
    belief, rules = notes.outlook.belief, notes.after.rules
    _describe_size(part, count(hand))
    _describe_size(part[5:], after.hand_sizes[rival] + 0)
    part[10] = count(hand & EIGHTS) / 2
    part[11] = hand & EIGHTS != 0
    part[12] = 1 / (1 + count(hand & ~EIGHTS))
    part[13] = count(whole_ranks(hand & ~EIGHTS)) / (SUITS * 6)
    part[14] = sum_over(belief.chance[rival], EIGHTS)
    part[15] = chance_of_none(belief, rival, EIGHTS)
    part[16] = sum_over(notes.outlook.in_stock, EIGHTS) / 2
    part[17] = count(after.pile & EIGHTS) / 2
    part[18] = answer.stuck
    part[19] = answer.no_plain_card
    part[20] = chance_of_none(belief, rival, rank_cards(after.top) & ~EIGHTS)
    part[21] = _squash(answer.draws)
    part[22] = answer.stuck * answer.draws / 6
    part[23] = answer.stuck * answer.stock_runs_dry
    part[24] = 2 * answer.draws_eight
    part[25] = answer.i_follow_held
    part[26] = answer.i_follow_drawn
    part[27] = answer.can_stop_me
    part[28] = answer.i_stop_them_next
    part[29] = answer.my_draws / 3
    part[30] = 0 if hand & EIGHTS else answer.my_draws / 3
    part[31] = after.stock_size / 26
    part[32] = 3 / (3 + after.stock_size)
    part[33] = after.stock_size == 0
    part[34] = count(after.pile) / 26
    part[35] = 2 / (1 + count(after.pile))
    part[36] = after.reshuffles > 0
    part[37] = min(1.0, max(-1.0, (count(hand) - after.hand_sizes[rival] + 0.5) / 3))
    part[38] = candidate >= NAME_SUIT
    part[39] = (candidate == DRAW) - (candidate == PASS)
    part[40] = after.penalty / 4
    part[41] = after.mover == notes.me
    part[42] = count(hand & TWOS) / 2 if rules.draw_two else 0
    part[43] = hand_points(hand) / 100 if rules.blocked_by_points and not rules.reshuffle else 0


@inlined
def _describe_size(part: Floats, size: int) -> None:
    part[0] = size / 8
    part[1] = 3 / (2 + size)
    part[2] = size <= 1
    part[3] = size == 2
    part[4] = size == 3


@inlined
def _squash(draws: float) -> float:
    return 2 * draws / (draws + 4)
