"""Runs a real game: the engine, with the events and the clues beside it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cards import DRAW
from .engine import apply_action, deal, legal_actions, mover_of, points_reward, reward, shuffle_pack
from .events import DRAWN, RESHUFFLED, event_for
from .knowledge.clues import begin_clues, note_action, note_drawn_card, note_reshuffle
from .plumbing.bits import widened
from .plumbing.compiled import entry, inlined, kernel
from .plumbing.structs import Structs, copy_struct, view_as_struct
from .state import STATE, InfoState, State

NO_DECK = np.zeros(0, np.int8)


@kernel
def start(state: State, rules: Any, seed: Any, deck: NDArray[np.int8], with_clues: bool) -> None:
    """Deal a game. `deck` is empty, or sets the order of the whole pack."""
    copy_struct(state.public.rules, rules)
    state.stream.position = seed
    shuffle_pack(state)
    for place in range(len(deck)):
        state.stock[len(deck) - 1 - place] = deck[place]
    deal(state)
    if with_clues:
        begin_clues(state.clues, state.public)


@inlined
def movers_actions(state: State) -> int:
    """The mover's legal actions; none once the game is over."""
    public = state.public
    return 0 if public.winners else legal_actions(public, state.hands[mover_of(public)])


@inlined
def fill_info_state(info: InfoState, state: State, seat: int) -> None:
    """Copy all that `seat` may know. This is the one place where that is decided."""
    info.seat, info.hand = seat, state.hands[seat]
    info.legal = movers_actions(state) if seat == state.public.mover else 0
    copy_struct(info.public, state.public)
    copy_struct(info.clues, state.clues)


@inlined
def final_reward(state: State, seat: int, by_points: bool) -> float:
    """Zero until the game is over."""
    if not state.public.winners:
        return 0.0
    return points_reward(state, seat) if by_points else reward(state.public, seat)


@entry
def step_one(memory: Structs | bytearray, action: int) -> tuple[int, int, int]:
    """`memory` holds one STATE. Returns the legal actions and the mover after it, and its event."""
    state = view_as_struct(memory, STATE)
    event = step(state, action)
    return movers_actions(state), state.public.mover, event


@kernel
def step(state: State, action: int) -> Any:
    return inlined_step(state, action, True)


@inlined
def inlined_step(state: State, action: int, with_clues: bool) -> Any:
    """Make a legal action, and return its event. Clues cost time, so they may be left out."""
    public, clues = state.public, state.clues
    seat = mover_of(public)
    event = event_for(public, action)
    held, stock_size = public.hand_sizes[seat], public.stock_size
    under_top = public.pile & ~(1 << public.top)
    if with_clues:
        note_action(clues, public, action)
    apply_action(state, action)
    if action != DRAW:
        return event
    drawn = public.hand_sizes[seat] - held
    if with_clues:
        for earlier in range(drawn):
            if earlier == stock_size:
                note_reshuffle(clues, under_top)
            note_drawn_card(clues, seat)
    return event | drawn << DRAWN[0] | widened(drawn > stock_size) << RESHUFFLED[0]
