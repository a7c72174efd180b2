"""With three or more players: how a move travels round the table and back to the mover.

Beyond the next player only the active suit is followed, as a Markov chain over the rivals.
"""

from typing import Any, TypeAlias

import numpy as np

from ..game.belief import chance_of_none
from ..game.bits import count, plain_cards
from ..game.cards import EIGHTS, MAX_PLAYERS, RANKS, SUITS
from ..game.clues import unseen_cards
from ..game.compiled import kernel
from ..game.engine import seat_after
from ..game.state import CHOICE_KINDS, Clues, Floats, Table, record
from .outlook import Outlook, whole_ranks

Chain: TypeAlias = Any
Notes: TypeAlias = Any  # features.NOTES

CHAIN = record(
    no_eight=(np.float32, MAX_PLAYERS),
    stuck_on=(np.float32, (MAX_PLAYERS, SUITS)),
    turns_into=(np.float32, (MAX_PLAYERS, SUITS, SUITS)),  # from the suit faced to the suit left
    arriving=(np.float32, SUITS),  # the suit that reaches the seat being described
    leaving=(np.float32, SUITS),
)

_RIVAL_FEATURES, _RIVAL_SUIT_FEATURES = 9, 4 + CHOICE_KINDS
_EACH_RIVAL = _RIVAL_FEATURES + SUITS * _RIVAL_SUIT_FEATURES
_RETURN_FEATURES, _RETURN_SUIT_FEATURES = 6, 2
_DRAWN_CARD_CHANGES_SUIT = 0.08  # to each of the others


def far_feature_count(players: int) -> int:
    way_back = _RETURN_FEATURES + SUITS * _RETURN_SUIT_FEATURES
    return _EACH_RIVAL * (players - 2) + way_back if players > 2 else 0


@kernel
def link_rivals(chain: Chain, outlook: Outlook, table: Table) -> None:
    """What each rival does with each suit, on a card of unknown rank."""
    for seat in range(table.rules.players):
        if seat == table.mover:
            continue
        held = outlook.held[seat]
        all_held = held[0] + held[1] + held[2] + held[3]
        no_eight = chain.no_eight[seat] = chance_of_none(outlook.belief, seat, EIGHTS)
        for faced in range(SUITS):
            elsewhere, void = all_held - held[faced], outlook.void[seat, faced]
            rank_matches = elsewhere / (RANKS - 1)
            no_match = np.exp(-rank_matches)
            stuck = chain.stuck_on[seat, faced] = void * no_match * no_eight
            switches = void - stuck + (1 - void) * (1 - no_match) / 2
            stays = 1.0
            for left in range(SUITS):
                if left != faced:
                    chance = switches * held[left] / (elsewhere + 1e-6)
                    chance += stuck * _DRAWN_CARD_CHANGES_SUIT
                    chain.turns_into[seat, faced, left] = chance
                    stays -= chance
            chain.turns_into[seat, faced, faced] = stays


@kernel
def describe_far_rivals(part: Floats, notes: Notes, clues: Clues) -> None:
    after, chain, answer, seat = notes.after, notes.chain, notes.answer, notes.rival
    held = notes.outlook.held[seat]
    all_held = held[0] + held[1] + held[2] + held[3] + 1e-6
    by_eight = 1 - answer.suit[0] - answer.suit[1] - answer.suit[2] - answer.suit[3]
    for suit in range(SUITS):
        chain.arriving[suit] = answer.suit[suit] + by_eight * held[suit] / all_held
    game_goes_on = answer.stuck if after.hand_sizes[seat] == 1 else 1.0

    for further in range(after.rules.players - 2):
        seat = seat_after(after, seat)
        seat = seat_after(after, seat) if seat == notes.me else seat
        game_goes_on *= _describe_rival(part[further * _EACH_RIVAL :], notes, clues, seat)
        for left in range(SUITS):
            chain.leaving[left] = 0
            for faced in range(SUITS):
                chain.leaving[left] += chain.arriving[faced] * chain.turns_into[seat, faced, left]
        for suit in range(SUITS):
            chain.arriving[suit] = chain.leaving[suit]
    _describe_return(part[(after.rules.players - 2) * _EACH_RIVAL :], notes, game_goes_on)


@kernel
def _describe_rival(part: Floats, notes: Notes, clues: Clues, seat: int) -> float:
    """Returns the chance that they do not go out."""
    after, outlook, chain = notes.after, notes.outlook, notes.chain
    size, stuck = after.hand_sizes[seat], 0.0
    for place in range(SUITS):
        suit, about = (
            notes.suit_order[place],
            part[_RIVAL_FEATURES + place * _RIVAL_SUIT_FEATURES :],
        )
        stuck += chain.arriving[suit] * chain.stuck_on[seat, suit]
        about[0] = outlook.void[seat, suit]
        about[1] = outlook.held[seat, suit] / 2
        about[2] = after.stuck_suit[seat] == suit
        about[3] = 2 * chain.arriving[suit]
        for kind in range(CHOICE_KINDS):
            about[4 + kind] = clues.choices[seat, suit, kind]
    part[0] = size / 8
    part[1] = size == 1
    part[2] = size == 2
    part[3] = size == 3
    part[4] = size < count(notes.hand)
    part[5] = chain.no_eight[seat]
    part[6] = chance_of_none(outlook.belief, seat, after.playable)
    part[7] = 2 * stuck
    part[8] = 3 * stuck / size
    return stuck if size == 1 else 1.0


@kernel
def _describe_return(part: Floats, notes: Notes, game_goes_on: float) -> None:
    plain, arriving = notes.hand & ~EIGHTS, notes.chain.arriving
    unseen = unseen_cards(notes.after, notes.hand)
    i_follow = my_cards = 0.0
    for place in range(SUITS):
        suit = notes.suit_order[place]
        mine, theirs = plain & plain_cards(suit), unseen & plain_cards(suit)
        by_rank = count(theirs & whole_ranks(plain)) / max(1, count(theirs))
        i_follow += arriving[suit] * (1.0 if mine else by_rank)
        my_cards += arriving[suit] * count(mine)
        part[_RETURN_FEATURES + place * _RETURN_SUIT_FEATURES] = 2 * arriving[suit]
        part[_RETURN_FEATURES + place * _RETURN_SUIT_FEATURES + 1] = 2 * by_rank
    i_can_play = 1.0 if notes.hand & EIGHTS else i_follow
    part[0] = 2 * i_follow - 1
    part[1] = my_cards / 2
    part[2] = game_goes_on
    part[3] = 2 * game_goes_on * i_can_play / max(1, count(notes.hand))
    part[4] = game_goes_on * i_can_play * (count(notes.hand) == 1)
    part[5] = 2 * count(unseen & ~EIGHTS & whole_ranks(plain)) / max(1, count(unseen))
