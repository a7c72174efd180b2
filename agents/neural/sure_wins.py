"""Moves that end the game with the mover as its only winner, whatever the hidden cards are."""

import numpy as np

from ...game import View, Views
from ...game.card_sets import unseen_cards
from ...game.cards import ACTIONS, CARDS, DRAW, MAX_PLAYERS, SUITS
from ...game.engine import apply_action, may_end_game
from ...game.plumbing.bits import lowest
from ...game.plumbing.compiled import entry, kernel
from ...game.plumbing.structs import Floats, Integers, Structs, copy_struct, new_structs
from ...game.state import STATE, InfoState, State


def with_wins_taken(views: View | Views, actions: Integers) -> Integers:
    """`actions`, [n], but with a sure win in place of any that would miss one."""
    wins = _sure_wins(views.info_states())
    for row in wins.nonzero()[0].tolist():
        if not wins[row] >> actions[row] & 1:
            actions[row] = int(wins[row]).bit_length() - 1
    return actions


def policy_with_wins_taken(
    views: Views, probabilities: Floats, value: Floats
) -> tuple[Floats, Floats]:
    """The same for a policy, [n, 58], and its value, [n]. Both are changed in place."""
    if len(rows := np.flatnonzero(wins := _sure_wins(views.info_states()))):
        is_win = wins[rows, None] >> np.arange(ACTIONS) & 1
        kept = (probabilities[rows] + np.finfo(np.float32).tiny) * is_win
        probabilities[rows] = kept / kept.sum(axis=1, keepdims=True)
        value[rows] = 1
    return probabilities, value


def _sure_wins(info: Structs) -> Integers:
    wins = np.zeros(len(info), np.int64)
    _find_wins(wins, info, new_structs(1, STATE))
    return wins


@entry
def _find_wins(wins: Integers, infos: Structs, states: Structs) -> None:
    for row in range(len(infos)):
        info, state = infos[row], states[0]
        actions = info.legal & ~(1 << DRAW) if may_end_game(info.public) else 0
        while actions:
            _assume_the_worst(state, info)
            apply_action(state, lowest(actions))
            if state.public.winners == 1 << info.seat:
                wins[row] |= 1 << lowest(actions)
            actions &= actions - 1


@kernel
def _assume_the_worst(state: State, info: InfoState) -> None:
    """Give each opponent the cheapest hand that the clues allow, even if two then share a card."""
    public, clues = info.public, info.clues
    copy_struct(state.public, public)
    for seat in range(MAX_PLAYERS):
        state.hands[seat] = 0
    for slot in range(clues.slots):  # oldest first, which is narrowest first
        holder, cheapest = clues.holder[slot], -1
        cards = clues.may_be[slot] & unseen_cards(public, info.hand) & ~state.hands[holder]
        points = public.rules.points
        for card in range(CARDS):
            is_cheaper = cheapest < 0 or points[card // SUITS] < points[cheapest // SUITS]
            cheapest = card if cards >> card & 1 and is_cheaper else cheapest
        state.hands[holder] |= 1 << cheapest if cheapest >= 0 else 0
    state.hands[info.seat] = info.hand
