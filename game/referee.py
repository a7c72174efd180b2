"""Runs a real game: the engine, with the clues and the players' habits kept beside it."""

from .cards import CARDS, DRAW, EIGHT, EIGHTS, MAX_PLAYERS, SUITS
from .clues import (
    dilute_choices,
    note_action,
    note_choice,
    note_drawn_card,
    note_reshuffle,
    open_clues,
)
from .compiled import inlined, kernel
from .engine import apply_action, deal, legal_actions
from .state import State

# Easy to Hard read no clues, and only the move networks read the traces of choices.
NO_CLUES, CLUES_ONLY, CLUES_AND_CHOICES = range(3)


@kernel
def start(state: State, kept: int) -> None:
    """Begin a game whose rules, stream and stock are set."""
    deal(state)
    if kept >= CLUES_ONLY:
        open_clues(state.clues, state.table)
    for seat in range(MAX_PLAYERS):
        habits = state.habits[seat]
        habits.actions = habits.cards_drawn = habits.eight_choices = habits.eights_kept = 0


@inlined
def open_actions(state: State) -> int:
    """The mover's legal actions; none once the game is over."""
    table = state.table
    return 0 if table.winners else legal_actions(table, state.hands[table.mover])


@kernel
def step(state: State, action: int) -> None:
    step_keeping(state, action, CLUES_AND_CHOICES)


@inlined
def step_keeping(state: State, action: int, kept: int) -> None:
    """A step that keeps no more than somebody in the game will read."""
    table, clues = state.table, state.clues
    seat = table.mover
    held, stock_size, under_top = (
        table.hand_sizes[seat],
        table.stock_size,
        table.pile & ~(1 << table.top),
    )
    _count_habits(state, action)
    if kept >= CLUES_ONLY:
        note_action(clues, table, action)
    if kept == CLUES_AND_CHOICES:
        note_choice(clues, table, action)
    apply_action(state, action)
    if action != DRAW:
        return
    state.habits[seat].cards_drawn += table.hand_sizes[seat] - held
    if kept >= CLUES_ONLY:
        for drawn in range(table.hand_sizes[seat] - held):
            if drawn == stock_size:
                note_reshuffle(clues, under_top)
            note_drawn_card(clues, seat)
            if kept == CLUES_AND_CHOICES:
                dilute_choices(clues, seat, held + drawn)


@inlined
def _count_habits(state: State, action: int) -> None:
    seat = state.table.mover
    habits = state.habits[seat]
    playable = state.hands[seat] & state.table.playable
    could_keep_eight = (action < CARDS) & (playable & EIGHTS != 0) & (playable & ~EIGHTS != 0)
    habits.actions += 1
    habits.eight_choices += could_keep_eight
    habits.eights_kept += could_keep_eight & (action // SUITS != EIGHT)
