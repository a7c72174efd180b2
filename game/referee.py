"""Runs a real game: the engine, with the clues and the players' habits kept beside it."""

from .cards import CARDS, DRAW, EIGHT, EIGHTS, MAX_PLAYERS, SUITS
from .clues import note_action, note_drawn_card, note_reshuffle, open_clues
from .compiled import inlined, kernel
from .engine import apply_action, deal, legal_actions
from .state import State


@kernel
def start(state: State) -> None:
    """Begin a game whose rules, stream and stock are set."""
    deal(state)
    open_clues(state.clues, state.table)
    for seat in range(MAX_PLAYERS):
        habits = state.habits[seat]
        habits.actions = habits.cards_drawn = habits.eight_choices = habits.eights_kept = 0


@inlined
def open_actions(state: State) -> int:
    """The mover's legal actions; none once the game is over."""
    table = state.table
    return 0 if table.winners else legal_actions(table, state.hands[table.mover])


@inlined
def step_without_clues(state: State, action: int) -> None:
    """The quicker step, for a game in which nobody will read the clues."""
    table = state.table
    seat = table.mover
    habits = state.habits[seat]
    playable = state.hands[seat] & table.playable
    could_keep_eight = (action < CARDS) & (playable & EIGHTS != 0) & (playable & ~EIGHTS != 0)
    habits.actions += 1
    habits.eight_choices += could_keep_eight
    habits.eights_kept += could_keep_eight & (action // SUITS != EIGHT)
    held = table.hand_sizes[seat]
    apply_action(state, action)
    habits.cards_drawn += max(0, table.hand_sizes[seat] - held)


@inlined
def step(state: State, action: int) -> None:
    table = state.table
    seat = table.mover
    held = table.hand_sizes[seat]
    stock_size = table.stock_size
    under_top = table.pile & ~(1 << table.top)
    note_action(state.clues, table, action)
    step_without_clues(state, action)
    if action == DRAW:
        for drawn in range(table.hand_sizes[seat] - held):
            if drawn == stock_size:
                note_reshuffle(state.clues, under_top)
            note_drawn_card(state.clues, seat, held + drawn)
