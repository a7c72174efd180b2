"""With three or more players: how a move travels round the table and back to the mover.

Beyond the next player only the active suit is followed, as a Markov chain over the opponents.
"""

from typing import Any, TypeAlias

import numpy as np

from ....game.card_sets import plain_cards, unseen_cards, whole_ranks
from ....game.cards import MAX_PLAYERS, SUITS
from ....game.engine import seat_after
from ....game.knowledge.belief import chance_of_none
from ....game.knowledge.opponent_history import CHOICE_KINDS, OpponentHistory
from ....game.plumbing.bits import count
from ....game.plumbing.compiled import kernel
from ....game.plumbing.structs import Floats, struct, view_as_struct
from ....game.state import PublicState
from .columns import FAR_OPPONENT, FAR_OPPONENT_WIDTH, WAY_BACK
from .forecast import Odds

Chain: TypeAlias = Any  # a CHAIN
Scratch: TypeAlias = Any  # features.SCRATCH

CHAIN = struct(
    no_wild=(np.float32, MAX_PLAYERS),  # all are chances: the seat holds no wild card
    stuck_on=(np.float32, (MAX_PLAYERS, SUITS)),  # it cannot play on this suit
    turns_into=(np.float32, (MAX_PLAYERS, SUITS, SUITS)),  # from the suit faced to the suit left
    arriving=(np.float32, SUITS),  # the suit that reaches the seat being described
    leaving=(np.float32, SUITS),  # and the one that leaves it
)

_DRAWN_CARD_CHANGES_SUIT = 0.08  # to each of the others


@kernel
def link_opponents(chain: Chain, odds: Odds, public: PublicState) -> None:
    """What each opponent does with each suit, on a card of unknown rank."""
    plain_ranks = count(public.rules.pack) // SUITS - 1
    for seat in range(public.rules.players):
        if seat == public.mover:
            continue
        held = odds.held[seat]
        all_held = held[0] + held[1] + held[2] + held[3]
        no_wild = chain.no_wild[seat] = chance_of_none(odds.belief, seat, public.rules.wild)
        for faced in range(SUITS):
            elsewhere = all_held - held[faced]
            void = odds.void[seat, faced]
            rank_matches = elsewhere / plain_ranks
            no_match = np.exp(-rank_matches)
            stuck = chain.stuck_on[seat, faced] = void * no_match * no_wild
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
def describe_far_opponents(
    row: Floats, described: int, scratch: Scratch, past: OpponentHistory
) -> None:
    """Fill `row` with the first `described` opponents after the next one, and the way back."""
    after = scratch.after
    chain = scratch.chain
    answer = scratch.answer
    seat = scratch.opponent
    held = scratch.odds.held[seat]
    all_held = held[0] + held[1] + held[2] + held[3] + 1e-6
    by_wild = 1 - answer.suit[0] - answer.suit[1] - answer.suit[2] - answer.suit[3]
    for suit in range(SUITS):
        chain.arriving[suit] = answer.suit[suit] + by_wild * held[suit] / all_held
    game_goes_on = answer.stuck if after.hand_sizes[seat] == 1 else 1.0

    for further in range(after.rules.players - 2):
        seat = seat_after(after, seat)
        seat = seat_after(after, seat) if seat == scratch.me else seat
        stuck = 0.0
        for suit in scratch.suit_order:
            stuck += chain.arriving[suit] * chain.stuck_on[seat, suit]
        game_goes_on *= stuck if after.hand_sizes[seat] == 1 else 1.0
        if further < described:
            out = view_as_struct(row[further * FAR_OPPONENT_WIDTH :], FAR_OPPONENT)
            _describe_opponent(out, scratch, past, seat, stuck)
        for left in range(SUITS):
            chain.leaving[left] = 0
            for faced in range(SUITS):
                chain.leaving[left] += chain.arriving[faced] * chain.turns_into[seat, faced, left]
        for suit in range(SUITS):
            chain.arriving[suit] = chain.leaving[suit]
    _describe_way_back(
        view_as_struct(row[described * FAR_OPPONENT_WIDTH :], WAY_BACK), scratch, game_goes_on
    )


@kernel
def _describe_opponent(
    out: Any, scratch: Scratch, past: OpponentHistory, seat: int, stuck: float
) -> None:
    after, odds, chain = scratch.after, scratch.odds, scratch.chain
    size = after.hand_sizes[seat]
    for place in range(SUITS):
        suit, about = scratch.suit_order[place], out.suit[place]
        about.void = odds.void[seat, suit]
        about.held = odds.held[seat, suit] / 2
        about.was_stuck_on = after.stuck_suit[seat] == suit
        about.arriving = 2 * chain.arriving[suit]
        for kind in range(CHOICE_KINDS):
            about.choices[kind] = past.choices[seat, suit, kind]
    out.cards = size / 8
    out.one_card = size == 1
    out.two_cards = size == 2
    out.three_cards = size == 3
    out.ahead_of_me = size < count(scratch.hand)
    out.no_wild = chain.no_wild[seat]
    out.stuck_on_my_move = chance_of_none(odds.belief, seat, after.playable)
    out.stuck = 2 * stuck
    out.stuck_for_size = 3 * stuck / size


@kernel
def _describe_way_back(out: Any, scratch: Scratch, game_goes_on: float) -> None:
    after, hand, wild = scratch.after, scratch.hand, scratch.after.rules.wild
    plain = hand & ~wild
    arriving = scratch.chain.arriving
    unseen = unseen_cards(after, hand)
    i_follow = my_cards = 0.0
    for place in range(SUITS):
        suit = scratch.suit_order[place]
        mine = plain & plain_cards(after, suit)
        theirs = unseen & plain_cards(after, suit)
        by_rank = count(theirs & whole_ranks(plain)) / max(1, count(theirs))
        i_follow += arriving[suit] * (1.0 if mine else by_rank)
        my_cards += arriving[suit] * count(mine)
        out.suit[place].arriving = 2 * arriving[suit]
        out.suit[place].i_match_rank = 2 * by_rank
    i_can_play = 1.0 if hand & wild else i_follow
    out.i_follow = 2 * i_follow - 1
    out.my_cards_in_suit = my_cards / 2
    out.game_goes_on = game_goes_on
    out.i_play_for_size = 2 * game_goes_on * i_can_play / max(1, count(hand))
    out.i_go_out = game_goes_on * i_can_play * (count(hand) == 1)
    out.i_match_rank = 2 * count(unseen & ~wild & whole_ranks(plain)) / max(1, count(unseen))
