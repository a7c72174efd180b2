"""The rules of Crazy Eights and its family. Nothing else in the package knows them.

Cards are dealt one at a time from seat 0, and the next card starts the pile. In turn, each player
plays a card of the active suit, a card of the top card's rank, or a wild card, after which they
name the active suit. A player who cannot play draws, and passes when no further draw is allowed.
A card may have an effect: the next player draws two or is skipped, the direction turns, or the
same player goes again. Which cards do what is data in `table.rules`.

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
from .plumbing.bits import count, lowest
from .plumbing.compiled import inlined, kernel
from .plumbing.streams import random_below
from .state import State, Table

WHOLE_WIN = 420  # divisible by any number of winners, so that shares of a win add up exactly
POINTS_PER_REWARD = 100


@kernel
def shuffle_pack(state: State) -> None:
    shuffle_into_stock(state, state.table.rules.pack)


@kernel
def shuffle_into_stock(state: State, cards: int) -> None:
    size = 0
    while cards:
        place = np.uint64(random_below(state.stream, size + 1))
        state.stock[size] = state.stock[place]
        state.stock[place] = lowest(cards)
        cards &= cards - 1
        size += 1
    state.table.stock_size = size


@kernel
def deal(state: State) -> None:
    """Deal from a stock that holds the whole pack, and turn the starter."""
    table = state.table
    rules = table.rules
    for seat in range(MAX_PLAYERS):
        state.hands[seat] = 0
    for _ in range(rules.hand_size):
        for seat in range(rules.players):
            state.hands[seat] |= 1 << _take_from_stock(state)

    table.returned_wilds = 0
    starter = _take_from_stock(state)
    while is_wild(table, starter) and not rules.wild_starter:
        table.returned_wilds |= 1 << starter
        _return_to_stock(state, starter)
        starter = _take_from_stock(state)
    turn_starter(table, starter)


@kernel
def turn_starter(table: Table, starter: int) -> None:
    """The public side of a deal. The starter acts as if the last seat had played it."""
    rules = table.rules
    for seat in range(MAX_PLAYERS):
        table.hand_sizes[seat] = rules.hand_size if seat < rules.players else 0
    table.stock_size = count(rules.pack) - rules.players * rules.hand_size - 1
    table.arranged = False
    begin_on(table, starter, NO_SUIT if is_wild(table, starter) else starter % SUITS, 0)
    table.mover = rules.players - 1
    _end_turn_after(table, starter)


@inlined
def begin_on(table: Table, top: int, suit: int, penalty: int) -> None:
    """Set all that a first turn needs but the mover and the numbers of cards."""
    for seat in range(MAX_PLAYERS):
        table.stuck_suit[seat] = NO_SUIT
    table.plays = table.reshuffles = table.winners = 0
    table.passes_in_a_row = table.draws_this_turn = 0
    table.naming_suit = False
    table.direction = 1
    table.starter = table.top = top
    table.pile, table.suit, table.penalty = 1 << top, suit, penalty
    if penalty:
        table.playable = table.rules.draw_two
    else:
        table.playable = ALL_CARDS if suit == NO_SUIT else playable_on(table, top, suit)


@inlined
def legal_actions(table: Table, hand: int) -> int:
    """The set of actions open to the mover, who holds `hand`, in a game that is not over."""
    if table.naming_suit:
        return SUIT_CHOICES
    cards = hand & table.playable
    if table.penalty:
        return cards | 1 << DRAW
    if cards and table.rules.must_play:
        may_keep = table.rules.may_keep_drawn and table.draws_this_turn > 0
        return cards | 1 << PASS if may_keep else cards
    return cards | 1 << (DRAW if _may_draw(table) else PASS)


@inlined
def apply_action(state: State, action: int) -> None:
    """Carry out a legal action of the mover."""
    table = state.table
    if action < CARDS:
        _play(state, action)
    elif action >= NAME_SUIT:
        _name_suit(table, action - NAME_SUIT)
    elif table.penalty:
        _take_penalty(state)
    else:
        table.stuck_suit[mover_of(table)] = table.suit
        if action == DRAW:
            _draw(state)
            table.draws_this_turn += 1
        else:
            _pass(state)


@kernel
def preview(table: Table, action: int) -> None:
    """Show on a spare table what the next player will face. A draw shows nothing new."""
    if action < CARDS:
        _lay_on_pile(table, action)
        _follow_up(table, action)
    elif action >= NAME_SUIT:
        _name_suit(table, action - NAME_SUIT)
    elif action == PASS:
        _end_turn(table)


@inlined
def may_end_game(table: Table) -> bool:
    """False where no action of the mover's can end the game."""
    return (
        table.hand_sizes[mover_of(table)] == 1
        or table.plays + 1 == table.rules.max_plays
        or table.passes_in_a_row + 1 == table.rules.players
    )


@inlined
def playable_on(table: Table, top: int, suit: int) -> int:
    wild = table.rules.wild
    barred = 0 if table.rules.wild_on_wild else wild & rank_cards(top)
    return (CLUBS << suit | rank_cards(top) | wild) & ~barred


@inlined
def mover_of(table: Table) -> int:
    """Masked, so that an array need not check it for being negative at every use."""
    return table.mover & 7


@inlined
def seat_after(table: Table, seat: int) -> int:
    seat += table.direction
    if seat < 0:
        return table.rules.players - 1
    return 0 if seat == table.rules.players else seat


@inlined
def reward(table: Table, seat: int) -> float:
    """For a finished game: zero-sum, and +1 for a sole winner."""
    players, share = table.rules.players, (table.winners >> seat & 1) / count(table.winners)
    return (share * players - 1) / (players - 1)


@inlined
def share_of_win(table: Table, seat: int) -> int:
    """For a finished game, in parts of WHOLE_WIN."""
    return (table.winners >> seat & 1) * (WHOLE_WIN // count(table.winners))


@kernel
def points_reward(state: State, seat: int) -> float:
    """For a finished game: each loser pays their hand's points, and the winners share the sum."""
    table = state.table
    if not table.winners >> seat & 1:
        return -hand_points(table, state.hands[seat]) / POINTS_PER_REWARD
    left = 0
    for other in range(table.rules.players):
        left += 0 if table.winners >> other & 1 else hand_points(table, state.hands[other])
    return left / (count(table.winners) * POINTS_PER_REWARD)


@kernel
def hand_points(table: Table, hand: int) -> int:
    total = 0
    while hand:
        total += table.rules.points[lowest(hand) // SUITS]
        hand &= hand - 1
    return total


@inlined
def _play(state: State, card: int) -> None:
    table = state.table
    seat = mover_of(table)
    state.hands[seat] &= ~(1 << card)
    table.hand_sizes[seat] -= 1
    table.plays += 1
    table.passes_in_a_row = 0
    _lay_on_pile(table, card)
    if table.hand_sizes[seat] == 0:
        table.winners = 1 << seat
    elif table.plays == table.rules.max_plays:
        _block(state)
    else:
        _follow_up(table, card)


@inlined
def _follow_up(table: Table, card: int) -> None:
    if is_wild(table, card):
        table.naming_suit = True
        table.suit = NO_SUIT
    else:
        _end_turn_after(table, card)


@inlined
def _name_suit(table: Table, suit: int) -> None:
    table.naming_suit = False
    table.suit = suit
    table.playable = playable_on(table, table.top, suit)
    _end_turn(table)


@inlined
def _lay_on_pile(table: Table, card: int) -> None:
    table.pile |= 1 << card
    table.top = card
    table.suit = card % SUITS
    table.playable = playable_on(table, card, table.suit)


@inlined
def _end_turn_after(table: Table, card: int) -> None:
    rules = table.rules
    if rules.with_effect >> card & 1:
        if rules.again >> card & 1:
            table.draws_this_turn = 0
            return
        if rules.draw_two >> card & 1:
            table.penalty += 2
            table.playable = rules.draw_two
        elif rules.skip >> card & 1:
            _end_turn(table)
        else:
            table.direction = -table.direction
    _end_turn(table)


@inlined
def _end_turn(table: Table) -> None:
    table.mover = seat_after(table, table.mover)
    table.draws_this_turn = 0


@inlined
def _may_draw(table: Table) -> bool:
    return table.draws_this_turn < table.rules.max_draws and _cards_remain(table)


@inlined
def _cards_remain(table: Table) -> bool:
    return table.stock_size > 0 or (table.rules.reshuffle and count(table.pile) > 1)


@inlined
def _draw(state: State) -> None:
    table = state.table
    if table.stock_size == 0:
        shuffle_into_stock(state, table.pile & ~(1 << table.top))
        table.pile = 1 << table.top
        table.reshuffles += 1
    state.hands[mover_of(table)] |= 1 << _take_from_stock(state)
    table.hand_sizes[mover_of(table)] += 1


@kernel
def _take_penalty(state: State) -> None:
    table = state.table
    for _ in range(table.penalty):
        if _cards_remain(table):
            _draw(state)
    table.penalty = 0
    table.playable = playable_on(table, table.top, table.suit)
    _end_turn(table)


@kernel
def _pass(state: State) -> None:
    table = state.table
    table.passes_in_a_row = 0 if table.draws_this_turn else table.passes_in_a_row + 1
    if table.passes_in_a_row == table.rules.players:
        _block(state)
    else:
        _end_turn(table)


@kernel
def _block(state: State) -> None:
    table = state.table
    best = 1 << 30
    for seat in range(table.rules.players):
        hand = state.hands[seat]
        held = hand_points(table, hand) if table.rules.blocked_by_points else count(hand)
        if held < best:
            best = held
            table.winners = 0
        if held == best:
            table.winners |= 1 << seat


@inlined
def _take_from_stock(state: State) -> Any:
    state.table.stock_size -= 1
    return state.stock[np.uint64(state.table.stock_size)] + 0  # widened, to be of one type


@kernel
def _return_to_stock(state: State, card: int) -> None:
    size = state.table.stock_size
    place = random_below(state.stream, size + 1)
    for above in range(size, place, -1):
        state.stock[above] = state.stock[above - 1]
    state.stock[place] = card
    state.table.stock_size = size + 1
