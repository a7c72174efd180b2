"""Runs a real game: the engine, with the events and the clues beside it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cards import DRAW
from .engine import apply_action, deal, legal_actions, mover_of, points_reward, reward, shuffle_pack
from .events import DRAWN, RESHUFFLED, event_for
from .knowledge.clues import begin_clues, note_action, note_drawn_card, note_reshuffle
from .plumbing.compiled import inlined, kernel
from .plumbing.structs import copy_struct
from .state import Seen, State

NO_DECK = np.zeros(0, np.int8)


@kernel
def start(state: State, rules: Any, seed: Any, deck: NDArray[np.int8], with_clues: bool) -> None:
    """Deal a game. `deck` is empty, or sets the order of the whole pack."""
    copy_struct(state.table.rules, rules)
    state.stream.position = seed
    shuffle_pack(state)
    for place in range(len(deck)):
        state.stock[len(deck) - 1 - place] = deck[place]
    deal(state)
    if with_clues:
        begin_clues(state.clues, state.table)


@inlined
def movers_actions(state: State) -> int:
    """The mover's legal actions; none once the game is over."""
    table = state.table
    return 0 if table.winners else legal_actions(table, state.hands[mover_of(table)])


@inlined
def see(seen: Seen, state: State, seat: int) -> None:
    """Copy all that `seat` may know. This is the one place where that is decided."""
    seen.seat, seen.hand = seat, state.hands[seat]
    seen.legal = movers_actions(state) if seat == state.table.mover else 0
    copy_struct(seen.table, state.table)
    copy_struct(seen.clues, state.clues)


@inlined
def final_reward(state: State, seat: int, by_points: bool) -> float:
    """Zero until the game is over."""
    if not state.table.winners:
        return 0.0
    return points_reward(state, seat) if by_points else reward(state.table, seat)


@kernel
def step(state: State, action: int) -> Any:
    return inlined_step(state, action, True)


@inlined
def inlined_step(state: State, action: int, with_clues: bool) -> Any:
    """Make a legal action, and return its event. Clues cost time, so they may be left out."""
    table, clues = state.table, state.clues
    seat, event = mover_of(table), event_for(table, action)
    held, stock_size = table.hand_sizes[seat], table.stock_size
    under_top = table.pile & ~(1 << table.top)
    if with_clues:
        note_action(clues, table, action)
    apply_action(state, action)
    if action != DRAW:
        return event
    drawn = table.hand_sizes[seat] - held
    if with_clues:
        for earlier in range(drawn):
            if earlier == stock_size:
                note_reshuffle(clues, under_top)
            note_drawn_card(clues, seat)
    return event | drawn << DRAWN[0] | (drawn > stock_size) + 0 << RESHUFFLED[0]
