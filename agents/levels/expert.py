"""Expert: flat Monte-Carlo search over determinizations, as in GIB (Ginsberg, 2001).

Every candidate is played out by Hard in the same imagined deals.
"""

from typing import Any, TypeAlias

import numpy as np

from ...game.cards import ACTIONS, SUIT_CHOICES
from ...game.engine import apply_action, legal_actions, mover_of, share_of_win
from ...game.knowledge.sampler import SAMPLER, copy_deal, imagine, prepare_sampler
from ...game.plumbing.bits import count, has_several, lowest
from ...game.plumbing.compiled import entry, kernel
from ...game.plumbing.streams import STREAM, Stream, random_bits, random_member
from ...game.plumbing.structs import Integers, Structs, struct
from ...game.state import STATE, InfoState, State
from ..candidates import (
    NO_ACTION,
    begin_move,
    candidates_among,
    finish_move,
    first_action,
    needs_wild_card,
)
from .heuristics import hard, worth_choosing

Search: TypeAlias = Any  # a SEARCH

SEARCH = struct(
    sampler=SAMPLER,
    deal=STATE,
    play_out=STATE,
    stream=STREAM,
    wins=(np.int64, ACTIONS),  # by candidate, in parts of WHOLE_WIN
)


@entry
def expert_actions(
    actions: Integers, infos: Structs, memories: Structs, deals: int, searches: Structs
) -> None:
    """An action for each INFO_STATE."""
    search = searches[0]
    for at in range(len(infos)):
        info, public, memory = infos[at], infos[at].public, memories[at]
        choices = worth_choosing(info.legal)
        planned = finish_move(memory.plan, public)
        if planned != NO_ACTION:
            actions[at] = planned
        elif count(choices) == 1:
            actions[at] = lowest(choices)
        else:
            _count_wins(search, info, candidates_among(public, choices), deals, memory.stream)
            best = _best_candidate(search, info, choices, memory.stream)
            actions[at] = begin_move(memory.plan, public, info.hand, best)
            if needs_wild_card(public, best):
                actions[at] = random_member(memory.stream, choices & public.rules.wild)


@entry
def wins_by_deal(wins: Integers, infos: Structs, memories: Structs, searches: Structs) -> None:
    """Fill [deals, 58] for every candidate of one INFO_STATE, draws and passes too."""
    search, info = searches[0], infos[0]
    candidates = candidates_among(info.public, info.legal)
    for deal in range(len(wins)):
        _count_wins(search, info, candidates, 1, memories[0].stream)
        for action in range(ACTIONS):
            wins[deal, action] = search.wins[action]


@kernel
def _best_candidate(search: Search, info: InfoState, choices: int, stream: Stream) -> int:
    public = info.public
    candidates = candidates_among(public, choices)
    most_wins = best = 0
    while candidates:
        candidate = lowest(candidates)
        if search.wins[candidate] > most_wins:
            most_wins, best = search.wins[candidate], 0
        if search.wins[candidate] == most_wins:
            best |= 1 << candidate
        candidates &= candidates - 1
    hards_choice = hard(public, info.hand, choices & ~public.rules.wild or SUIT_CHOICES, stream)
    return hards_choice if best >> hards_choice & 1 else random_member(stream, best)


@kernel
def _count_wins(
    search: Search, info: InfoState, candidates: int, deals: int, stream: Stream
) -> None:
    state = search.play_out
    for action in range(ACTIONS):
        search.wins[action] = 0
    prepare_sampler(search.sampler, info)
    for _ in range(deals):
        imagine(search.deal, search.sampler, info, stream)
        tie_breaks = random_bits(stream)
        untried = candidates
        while untried:
            candidate = lowest(untried)
            untried &= untried - 1
            copy_deal(state, search.deal)
            search.stream.position = tie_breaks
            action = first_action(info.public, info.hand, candidate)
            _finish(state, action, NO_ACTION if action == candidate else candidate, search.stream)
            search.wins[candidate] += share_of_win(state.public, info.seat)


@kernel
def _finish(state: State, action: int, second_action: int, stream: Stream) -> None:
    """Make one or two given actions, and then Hard's in every seat."""
    public = state.public
    while True:
        apply_action(state, action)
        if public.winners:
            return
        if second_action != NO_ACTION:
            action, second_action = second_action, NO_ACTION
            continue
        hand = state.hands[mover_of(public)]
        choices = worth_choosing(legal_actions(public, hand))
        action = hard(public, hand, choices, stream) if has_several(choices) else lowest(choices)
