"""What the mover can expect: where the unseen cards are, and how the next player will answer."""

from typing import Any, TypeAlias

import numpy as np

from ....game.card_sets import plain_cards, rank_cards, unseen_cards, whole_ranks
from ....game.cards import ALL_CARDS, CARDS, MAX_PLAYERS, SUITS
from ....game.engine import playable_on, seat_after
from ....game.knowledge.belief import BELIEF, chance_of_none, weigh_clues
from ....game.plumbing.bits import count, lowest
from ....game.plumbing.compiled import inlined, kernel
from ....game.plumbing.structs import Floats, struct
from ....game.state import Clues, PublicState

Odds: TypeAlias = Any  # an ODDS
Answer: TypeAlias = Any  # an ANSWER

# The same for all of a decision's candidates. Counts are expected values, without wild cards.
ODDS = struct(
    belief=BELIEF,  # the chance of each card in each hand
    in_stock=(np.float32, CARDS),  # the chance of each card
    stops_opponent=(np.float32, CARDS),  # for my cards: the chance that the next player must draw
    lets_opponent_switch=(np.float32, CARDS),  # for my cards: how many of its rank they hold
    held=(np.float32, (MAX_PLAYERS, SUITS)),  # each opponent's cards of each suit
    void=(np.float32, (MAX_PLAYERS, SUITS)),  # the chance that those are none
    stocked=(np.float32, SUITS),  # the stock's cards of each suit
    my_draws=(np.float32, SUITS),  # if I have to draw on this suit
    my_slots=(np.float32, SUITS),  # my cards that, for all the others know, may be of this suit
)

# Chances for the next player's turn, if they play any plain card that they can.
ANSWER = struct(
    stuck=np.float32,  # they hold no playable card
    no_plain_card=np.float32,  # they hold none but wild ones
    stock_runs_dry=np.float32,  # given that they are stuck
    draws=np.float32,  # how many, likewise
    draws_wild=np.float32,  # they answer with a wild card that they drew
    i_follow_held=np.float32,  # they answer from their hand, and I can follow
    i_follow_drawn=np.float32,  # they answer with a drawn card, and I can follow
    can_stop_me=np.float32,  # they hold an answer that I cannot follow
    i_stop_them_next=np.float32,  # my card after their answer makes them draw
    my_draws=np.float32,  # how many their answer costs me
    suit=(np.float32, SUITS),  # they answer with a plain card of this suit
    my_best_stopper=(np.float32, SUITS),  # the highest `stops_opponent` of my cards in the suit
)


@kernel
def weigh_odds(odds: Odds, public: PublicState, clues: Clues, hand: int) -> None:
    me, belief, in_stock = public.mover, odds.belief, odds.in_stock
    weigh_clues(belief, public, clues, me, hand)
    drawable = unseen_cards(public, hand) & clues.stock_may_hold
    for card in range(CARDS):
        in_stock[card] = np.int32(drawable >> card & 1)
    for seat in range(public.rules.players):
        if seat != me:
            chance = belief.chance[seat]
            for card in range(CARDS):
                in_stock[card] = max(np.float32(0), in_stock[card] - chance[card])
            for suit in range(SUITS):
                odds.held[seat, suit] = sum_over(chance, plain_cards(public, suit))
                odds.void[seat, suit] = chance_of_none(belief, seat, plain_cards(public, suit))

    stocked_wilds = sum_over(in_stock, drawable & public.rules.wild)
    for suit in range(SUITS):
        odds.stocked[suit] = sum_over(in_stock, plain_cards(public, suit))
        outs = odds.stocked[suit] + stocked_wilds
        fitting = plain_cards(public, suit)
        odds.my_draws[suit] = _expected_draws(public, outs, fitting | public.rules.wild)
        slots = 0
        for slot in range(clues.slots):
            slots += (clues.holder[slot] == me) & (clues.may_be[slot] & fitting != 0)
        odds.my_slots[suit] = slots

    opponent = seat_after(public, me)
    cards = hand & ~public.rules.wild
    while cards:
        card = lowest(cards)
        answers = playable_on(public, card, card % SUITS) & ~public.rules.wild
        odds.stops_opponent[card] = chance_of_none(belief, opponent, answers)
        odds.lets_opponent_switch[card] = sum_over(belief.chance[opponent], rank_cards(card))
        cards &= cards - 1


@kernel
def foresee_answer(
    answer: Answer, odds: Odds, after: PublicState, opponent: int, hand: int
) -> None:
    """`after` is the table that `opponent` will face, and `hand` what the mover keeps."""
    wild = after.rules.wild
    belief = odds.belief
    chance = odds.belief.chance[opponent]
    plain = hand & ~wild
    i_can_follow = whole_ranks(plain)
    for suit in range(SUITS):
        in_suit = plain_cards(after, suit)
        i_can_follow |= in_suit if plain & in_suit else 0
        answer.my_best_stopper[suit] = most_over(odds.stops_opponent, plain & in_suit)
        answer.suit[suit] = 0
    unseen = unseen_cards(after, hand) & after.playable
    recycled = _recyclable(after) & after.playable
    stuck = answer.stuck = chance_of_none(belief, opponent, unseen)
    answer.no_plain_card = chance_of_none(belief, opponent, unseen & ~wild)
    answer.can_stop_me = 1 - chance_of_none(belief, opponent, unseen & ~wild & ~i_can_follow)

    outs = 0.0
    cards = unseen
    while cards:
        outs += _in_stock_if_not_held(odds, chance, lowest(cards))
        cards &= cards - 1
    dry = answer.stock_runs_dry = max(0.0, 1 - outs)
    answer.draws = _expected_draws(after, outs, after.playable)

    # They answer from their hand, or else from the stock, or else from the reshuffled pile.
    from_hand = (1 - answer.no_plain_card) / (sum_over(chance, unseen & ~wild) + 1e-6)
    from_stock = stuck / max(1.0, outs)
    from_pile = stuck * dry / max(1, count(recycled))
    answer.draws_wild = answer.i_follow_held = answer.i_follow_drawn = 0
    answer.i_stop_them_next = answer.my_draws = 0
    cards = unseen | recycled
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        drawn = from_stock * _in_stock_if_not_held(odds, chance, card)
        drawn += from_pile * (recycled >> card & 1)
        if wild >> card & 1:
            answer.draws_wild += drawn
            continue
        held = from_hand * chance[card]
        suit = card % SUITS
        followed = i_can_follow >> card & 1
        by_rank = most_over(odds.stops_opponent, plain & rank_cards(card))
        answer.suit[suit] += held + drawn
        answer.i_follow_held += held * followed
        answer.i_follow_drawn += drawn * followed
        answer.i_stop_them_next += held * max(answer.my_best_stopper[suit], by_rank)
        answer.my_draws += (held + drawn) * (1 - followed) * odds.my_draws[suit]


@inlined
def _in_stock_if_not_held(odds: Odds, chance: Floats, card: int) -> Any:
    return odds.in_stock[card] / (np.float32(1.0001) - chance[card])


@inlined
def _recyclable(public: PublicState) -> int:
    return public.pile & ~(1 << public.top) & (ALL_CARDS if public.rules.reshuffle else 0)


@kernel
def _expected_draws(public: PublicState, outs: float, playable: int) -> float:
    pile = _recyclable(public)
    from_pile = (count(pile) + 1) / (count(pile & playable) + 1) - 1
    draws = (public.stock_size + 1) / (outs + 1) + max(0.0, 1 - outs) * from_pile
    return min(draws, public.rules.max_draws)


@inlined
def sum_over(values: Floats, cards: int) -> Any:
    total = np.float32(0)
    while cards:
        total += values[lowest(cards)]
        cards &= cards - 1
    return total


@inlined
def most_over(values: Floats, cards: int) -> Any:
    most = np.float32(0)
    while cards:
        most = max(most, values[lowest(cards)])
        cards &= cards - 1
    return most
