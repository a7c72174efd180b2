"""The rules of Crazy Eights and its family. Nothing else in the package knows them.

Cards are dealt one at a time from seat 0, and the next card starts the pile. In turn, each player
plays a card of the active suit, a card of the top card's rank, or a wild card, after which they
name the active suit. A player who cannot play draws, and passes when no further draw is allowed.
A card may have an effect: the next player draws two or is skipped, the direction turns, or the
same player goes again. Which cards do what is data in `public.rules`.

The first empty hand wins. When everybody in turn passes without drawing, or `max_plays` cards have
been played, the game is blocked and the lowest hand wins. docs/rules.md has every option.
"""

from typing import Any

import numpy as np

from .card_sets import is_wild, rank_cards
from .cards import (
    ALL_CARDS,
    CARDS,
    CLUBS,
    DRAW,
    MAX_PLAYERS,
    NAME_SUIT,
    NO_SUIT,
    PASS,
    SUIT_CHOICES,
    SUITS,
)
from .plumbing.bits import count, lowest, widened
from .plumbing.compiled import inlined, kernel
from .plumbing.streams import random_below
from .state import PublicState, State

WHOLE_WIN = 420  # divisible by any number of winners, so that shares of a win add up exactly
POINTS_PER_REWARD = 100


@kernel
def shuffle_pack(state: State) -> None:
    shuffle_into_stock(state, state.public.rules.pack)


@kernel
def shuffle_into_stock(state: State, cards: int) -> None:
    size = 0
    while cards:
        place = np.uint64(random_below(state.stream, size + 1))
        state.stock[size] = state.stock[place]
        state.stock[place] = lowest(cards)
        cards &= cards - 1
        size += 1
    state.public.stock_size = size


@kernel
def deal(state: State) -> None:
    """Deal from a stock that holds the whole pack, and turn the starter."""
    public = state.public
    rules = public.rules
    for seat in range(MAX_PLAYERS):
        state.hands[seat] = 0
    for _ in range(rules.hand_size):
        for seat in range(rules.players):
            state.hands[seat] |= 1 << _take_from_stock(state)

    public.returned_wilds = 0
    starter = _take_from_stock(state)
    while is_wild(public, starter) and not rules.wild_starter:
        public.returned_wilds |= 1 << starter
        _return_to_stock(state, starter)
        starter = _take_from_stock(state)
    turn_starter(public, starter)


@kernel
def turn_starter(public: PublicState, starter: int) -> None:
    """The public side of a deal. The starter acts as if the last seat had played it."""
    rules = public.rules
    for seat in range(MAX_PLAYERS):
        public.hand_sizes[seat] = rules.hand_size if seat < rules.players else 0
    public.stock_size = count(rules.pack) - rules.players * rules.hand_size - 1
    public.arranged = False
    begin_on(public, starter, NO_SUIT if is_wild(public, starter) else starter % SUITS, 0)
    public.mover = rules.players - 1
    _end_turn_after(public, starter)


@inlined
def begin_on(public: PublicState, top: int, suit: int, penalty: int) -> None:
    """Set all that a first turn needs but the mover and the numbers of cards."""
    for seat in range(MAX_PLAYERS):
        public.stuck_suit[seat] = NO_SUIT
    public.plays = public.reshuffles = public.winners = 0
    public.passes_in_a_row = public.draws_this_turn = 0
    public.naming_suit = False
    public.direction = 1
    public.starter = public.top = top
    public.pile = 1 << top
    public.suit = suit
    public.penalty = penalty
    if penalty:
        public.playable = public.rules.draw_two
    else:
        public.playable = ALL_CARDS if suit == NO_SUIT else playable_on(public, top, suit)


@inlined
def legal_actions(public: PublicState, hand: int) -> int:
    """The set of actions open to the mover, who holds `hand`, in a game that is not over."""
    if public.naming_suit:
        return SUIT_CHOICES
    cards = hand & public.playable
    if public.penalty:
        return cards | 1 << DRAW
    if cards and public.rules.must_play:
        may_keep = public.rules.may_keep_drawn and public.draws_this_turn > 0
        return cards | 1 << PASS if may_keep else cards
    return cards | 1 << (DRAW if _may_draw(public) else PASS)


@inlined
def apply_action(state: State, action: int) -> None:
    """Carry out a legal action of the mover."""
    public = state.public
    if action < CARDS:
        _play(state, action)
    elif action >= NAME_SUIT:
        _name_suit(public, action - NAME_SUIT)
    elif public.penalty:
        _take_penalty(state)
    else:
        public.stuck_suit[mover_of(public)] = public.suit
        if action == DRAW:
            _draw(state)
            public.draws_this_turn += 1
        else:
            _pass(state)


@kernel
def preview(public: PublicState, action: int) -> None:
    """Show on a spare table what the next player will face. A draw shows nothing new."""
    if action < CARDS:
        _lay_on_pile(public, action)
        _follow_up(public, action)
    elif action >= NAME_SUIT:
        _name_suit(public, action - NAME_SUIT)
    elif action == PASS:
        _end_turn(public)


@inlined
def may_end_game(public: PublicState) -> bool:
    """False where no action of the mover's can end the game."""
    return (
        public.hand_sizes[mover_of(public)] == 1
        or public.plays + 1 == public.rules.max_plays
        or public.passes_in_a_row + 1 == public.rules.players
    )


@inlined
def playable_on(public: PublicState, top: int, suit: int) -> int:
    wild = public.rules.wild
    barred = 0 if public.rules.wild_on_wild else wild & rank_cards(top)
    return (CLUBS << suit | rank_cards(top) | wild) & ~barred


@inlined
def mover_of(public: PublicState) -> int:
    """Masked, so that an array need not check it for being negative at every use."""
    return public.mover & 7


@inlined
def seat_after(public: PublicState, seat: int) -> int:
    seat += public.direction
    if seat < 0:
        return public.rules.players - 1
    return 0 if seat == public.rules.players else seat


@inlined
def reward(public: PublicState, seat: int) -> float:
    """For a finished game: zero-sum, and +1 for a sole winner."""
    players = public.rules.players
    return (win_fraction(public, seat) * players - 1) / (players - 1)


@inlined
def win_fraction(public: PublicState, seat: int) -> float:
    """The seat's share of the win, from 0 to 1. It is 0 until the game is over."""
    return (public.winners >> seat & 1) / max(1, count(public.winners))


@inlined
def share_of_win(public: PublicState, seat: int) -> int:
    """For a finished game, in parts of WHOLE_WIN."""
    return (public.winners >> seat & 1) * (WHOLE_WIN // count(public.winners))


@kernel
def points_reward(state: State, seat: int) -> float:
    """For a finished game: each loser pays their hand's points, and the winners share the sum."""
    public = state.public
    if not public.winners >> seat & 1:
        return -hand_points(public, state.hands[seat]) / POINTS_PER_REWARD
    left = 0
    for other in range(public.rules.players):
        left += 0 if public.winners >> other & 1 else hand_points(public, state.hands[other])
    return left / (count(public.winners) * POINTS_PER_REWARD)


@kernel
def hand_points(public: PublicState, hand: int) -> int:
    total = 0
    while hand:
        total += public.rules.points[lowest(hand) // SUITS]
        hand &= hand - 1
    return total


@inlined
def _play(state: State, card: int) -> None:
    public = state.public
    seat = mover_of(public)
    state.hands[seat] &= ~(1 << card)
    public.hand_sizes[seat] -= 1
    public.plays += 1
    public.passes_in_a_row = 0
    _lay_on_pile(public, card)
    if public.hand_sizes[seat] == 0:
        public.winners = 1 << seat
    elif public.plays == public.rules.max_plays:
        _block(state)
    else:
        _follow_up(public, card)


@inlined
def _follow_up(public: PublicState, card: int) -> None:
    if is_wild(public, card):
        public.naming_suit = True
        public.suit = NO_SUIT
    else:
        _end_turn_after(public, card)


@inlined
def _name_suit(public: PublicState, suit: int) -> None:
    public.naming_suit = False
    public.suit = suit
    public.playable = playable_on(public, public.top, suit)
    _end_turn(public)


@inlined
def _lay_on_pile(public: PublicState, card: int) -> None:
    public.pile |= 1 << card
    public.top = card
    public.suit = card % SUITS
    public.playable = playable_on(public, card, public.suit)


@inlined
def _end_turn_after(public: PublicState, card: int) -> None:
    rules = public.rules
    if rules.with_effect >> card & 1:
        if rules.again >> card & 1:
            public.draws_this_turn = 0
            return
        if rules.draw_two >> card & 1:
            public.penalty += 2
            public.playable = rules.draw_two
        elif rules.skip >> card & 1:
            _end_turn(public)
        else:
            public.direction = -public.direction
    _end_turn(public)


@inlined
def _end_turn(public: PublicState) -> None:
    public.mover = seat_after(public, public.mover)
    public.draws_this_turn = 0


@inlined
def _may_draw(public: PublicState) -> bool:
    return public.draws_this_turn < public.rules.max_draws and _cards_remain(public)


@inlined
def _cards_remain(public: PublicState) -> bool:
    return public.stock_size > 0 or (public.rules.reshuffle and count(public.pile) > 1)


@inlined
def _draw(state: State) -> None:
    public = state.public
    if public.stock_size == 0:
        shuffle_into_stock(state, public.pile & ~(1 << public.top))
        public.pile = 1 << public.top
        public.reshuffles += 1
    state.hands[mover_of(public)] |= 1 << _take_from_stock(state)
    public.hand_sizes[mover_of(public)] += 1


@kernel
def _take_penalty(state: State) -> None:
    public = state.public
    for _ in range(public.penalty):
        if _cards_remain(public):
            _draw(state)
    public.penalty = 0
    public.playable = playable_on(public, public.top, public.suit)
    _end_turn(public)


@kernel
def _pass(state: State) -> None:
    public = state.public
    public.passes_in_a_row = 0 if public.draws_this_turn else public.passes_in_a_row + 1
    if public.passes_in_a_row == public.rules.players:
        _block(state)
    else:
        _end_turn(public)


@kernel
def _block(state: State) -> None:
    public = state.public
    best = 1 << 30
    for seat in range(public.rules.players):
        hand = state.hands[seat]
        held = hand_points(public, hand) if public.rules.blocked_by_points else count(hand)
        if held < best:
            best = held
            public.winners = 0
        if held == best:
            public.winners |= 1 << seat


@inlined
def _take_from_stock(state: State) -> Any:
    state.public.stock_size -= 1
    return widened(state.stock[np.uint64(state.public.stock_size)])


@kernel
def _return_to_stock(state: State, card: int) -> None:
    size = state.public.stock_size
    place = random_below(state.stream, size + 1)
    for above in range(size, place, -1):
        state.stock[above] = state.stock[above - 1]
    state.stock[place] = card
    state.public.stock_size = size + 1
