"""Expert: every candidate is played out by Hard in the same imagined deals.

A candidate is an action, but where an 8 can be played, NAME_SUIT + suit stands for the 8 followed
by that suit.
"""

from typing import Any, TypeAlias

import numpy as np

from ..game.bits import count, lowest
from ..game.cards import ACTIONS, EIGHTS, NAME_SUIT, SUIT_CHOICES
from ..game.compiled import entry, inlined, kernel
from ..game.engine import apply_action, legal_actions
from ..game.referee import open_actions
from ..game.sampler import SAMPLER, copy_deal, imagine, prepare_sampler
from ..game.state import STATE, STREAM, Clues, Integers, Records, State, Stream, Table, record
from ..game.streams import random_bits, random_member
from .heuristics import hard, worth_choosing
from .minds import Mind

Search: TypeAlias = Any

WHOLE_WIN = 420  # divisible by any number of winners, so that ties are exact
SEARCH = record(
    sampler=SAMPLER,
    deal=STATE,
    play_out=STATE,
    stream=STREAM,
    wins=(np.int64, ACTIONS),
    actions_played=np.int64,
)


@inlined
def candidates_among(choices: int) -> int:
    return choices & ~EIGHTS | SUIT_CHOICES if choices & EIGHTS else choices


@entry
def expert_actions(
    actions: Integers,
    states: Records,
    rows: Integers,
    minds: Records,
    mind_rows: Integers,
    searches: Records,
    every_action: bool,
) -> None:
    """The mover's action in each of `states[rows]`. A hint searches `every_action`, draws too."""
    search = searches[0]
    for at in range(len(rows)):
        state, mind = states[rows[at]], minds[mind_rows[at]]
        table, hand = state.table, state.hands[state.table.mover]
        choices = open_actions(state) if every_action else worth_choosing(open_actions(state))
        has_plan = table.naming_suit and mind.planned_for == table.plays
        mind.planned_for = 0
        if has_plan and not every_action:
            actions[at] = NAME_SUIT + mind.planned_suit
        elif count(choices) == 1 and not every_action:
            actions[at] = lowest(choices)
        else:
            _count_wins(search, table, state.clues, hand, candidates_among(choices), mind)
            actions[at] = _best_candidate(search, table, hand, choices, mind.stream)
            if actions[at] >= NAME_SUIT and not table.naming_suit:
                mind.planned_suit, mind.planned_for = actions[at] - NAME_SUIT, table.plays + 1
                actions[at] = random_member(mind.stream, choices & EIGHTS)


@kernel
def _best_candidate(search: Search, table: Table, hand: int, choices: int, stream: Stream) -> int:
    candidates = candidates_among(choices)
    most_wins = best = 0
    while candidates:
        candidate = lowest(candidates)
        if search.wins[candidate] > most_wins:
            most_wins, best = search.wins[candidate], 0
        if search.wins[candidate] == most_wins:
            best |= 1 << candidate
        candidates &= candidates - 1
    hards_choice = hard(table, hand, choices & ~EIGHTS or SUIT_CHOICES, stream)
    return hards_choice if best >> hards_choice & 1 else random_member(stream, best)


@kernel
def _count_wins(
    search: Search, table: Table, clues: Clues, hand: int, candidates: int, mind: Mind
) -> None:
    seat, stream = table.mover, mind.stream
    state = search.play_out
    for action in range(ACTIONS):
        search.wins[action] = 0
    prepare_sampler(search.sampler, table, clues, seat, hand)
    for _ in range(mind.deals):
        imagine(search.deal, search.sampler, table, clues, seat, hand, stream)
        tie_breaks = random_bits(stream)
        untried = candidates
        while untried:
            candidate = lowest(untried)
            untried &= untried - 1
            copy_deal(state, search.deal)
            search.stream.position = tie_breaks
            if candidate >= NAME_SUIT and not table.naming_suit:
                _apply(state, lowest(hand & EIGHTS))
            _apply(state, candidate)
            search.actions_played += 1 + play_out(state, search.stream)
            winners = state.table.winners
            search.wins[candidate] += (winners >> seat & 1) * (WHOLE_WIN // count(winners))


@kernel
def _apply(state: State, action: int) -> None:
    if not state.table.winners:
        apply_action(state, action)


@kernel
def play_out(state: State, stream: Stream) -> int:
    """Finish the game with Hard in every seat, and return the number of actions."""
    table = state.table
    actions = 0
    while not table.winners:
        hand = state.hands[table.mover]
        choices = worth_choosing(legal_actions(table, hand))
        action = hard(table, hand, choices, stream) if choices & choices - 1 else lowest(choices)
        apply_action(state, action)
        actions += 1
    return actions
