"""Master's play-outs: the network moves for the searcher, and in some style for the rivals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..game.bits import count, lowest
from ..game.cards import ACTIONS
from ..game.compiled import entry, inlined
from ..game.engine import reward, shuffle_into_stock
from ..game.referee import open_actions, step
from ..game.state import STATE, Floats, Integers, Records, State, record
from ..game.streams import as_fraction, child_seed
from .networks import PREFERENCE, VALUE, MoveNetwork
from .styles import STYLE_WEIGHTS

_PLAY_OUT = record(
    seed=np.uint64,  # shared by all candidates' play-outs in a deal, so that their luck is alike
    style=np.int64,
    decisions_left=np.int64,
    action=np.int64,  # the move to make next
    candidate=np.int64,
    history=np.uint64,  # a hash of the actions so far
    knowledge=np.uint64,  # a hash of those and the mover's hand
    ended=np.bool_,
    value=np.float64,
)


class Deals(NamedTuple):
    """Imagined games, each with its rivals' style and a seed for the stock and their choices."""

    states: Records
    rows: Integers  # a state may serve several deals
    styles: Integers
    seeds: NDArray[np.uint64]


def play_out(
    network: MoveNetwork, deals: Deals, actions: Integers, candidates: Integers, depth: int
) -> NDArray[np.float64]:
    """[candidates, deals]: the mover's reward after each candidate.

    The mover makes `depth` more decisions. At the next, the network's value ends the play-out.
    """
    searcher = int(deals.states[0]["table"]["mover"])
    rows = np.arange(len(candidates) * len(deals.rows))
    states, play_outs = np.empty(len(rows), STATE), np.zeros(len(rows), _PLAY_OUT)
    play_outs["decisions_left"] = depth
    _begin(states, play_outs, *deals, actions, candidates)
    while len(rows):
        _advance(states, play_outs, rows, searcher)
        rows = rows[~play_outs["ended"][rows]]
        # Many movers know exactly the same, and the network need score only one of them.
        _, firsts, alike = np.unique(play_outs["knowledge"][rows], True, True)
        moves, outputs, best = network.score(states, rows[firsts])
        _choose(play_outs, states, rows, searcher, alike, *moves[:3], outputs, best, STYLE_WEIGHTS)
        rows = rows[~play_outs["ended"][rows]]
    return play_outs["value"].reshape(len(candidates), -1)


@entry
def _begin(
    states: Records,
    play_outs: Records,
    imagined: Records,
    rows: Integers,
    styles: Integers,
    seeds: NDArray[np.uint64],
    actions: Integers,
    candidates: Integers,
) -> None:
    for at in range(len(states)):
        move, deal = divmod(at, len(rows))
        if move == 0:
            states[at] = imagined[rows[deal]]
            _shuffle_stock(states[at], seeds[deal])
        else:
            states[at] = states[deal]
        play = play_outs[at]
        play.seed, play.style = seeds[deal], styles[deal]
        play.action, play.candidate = actions[move], candidates[move]


@inlined
def _shuffle_stock(state: State, seed: Any) -> None:
    cards = 0
    for place in range(state.table.stock_size):
        cards |= 1 << state.stock[place] + 0
    state.stream.position = seed
    shuffle_into_stock(state, cards)


@entry
def _advance(states: Records, play_outs: Records, rows: Integers, searcher: int) -> None:
    """Make the chosen move, and then the forced ones."""
    for row in rows:
        state, play = states[row], play_outs[row]
        action = play.action
        while True:
            step(state, action)
            play.history = child_seed(play.history, action)
            legal = open_actions(state)
            if legal and state.table.naming_suit and play.candidate != play.action:
                action = play.action = play.candidate
            elif count(legal) == 1:
                action = lowest(legal)
            else:
                break
        play.knowledge = child_seed(play.history, state.hands[state.table.mover])
        if state.table.winners:
            play.ended, play.value = True, reward(state.table, searcher)


@entry
def _choose(
    play_outs: Records,
    states: Records,
    rows: Integers,
    searcher: int,
    decisions: Integers,
    starts: Integers,
    candidates: Integers,
    actions: Integers,
    outputs: Floats,
    best: Integers,
    style_weights: Floats,
) -> None:
    for at in range(len(rows)):
        play, table, decision = play_outs[rows[at]], states[rows[at]].table, decisions[at]
        chosen = best[decision]
        if table.mover == searcher:
            play.ended, play.value = play.decisions_left == 0, outputs[chosen, VALUE]
            play.decisions_left -= 1
        else:
            weights, top = style_weights[play.style], -np.inf
            for option in range(starts[decision], starts[decision + 1]):
                luck = child_seed(play.seed, table.plays * ACTIONS + candidates[option])
                score = -np.log(-np.log(as_fraction(luck)))  # Gumbel noise samples the softmax
                score += weights[PREFERENCE] * outputs[option, PREFERENCE]
                score += weights[VALUE] * outputs[option, VALUE]
                if score > top:
                    chosen, top = option, score
        play.action, play.candidate = actions[chosen], candidates[chosen]
