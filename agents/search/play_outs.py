"""Master's play-outs: the network moves for the searcher, and a model of it for the rivals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game.cards import ACTIONS
from ...game.engine import reward, shuffle_into_stock
from ...game.knowledge.traces import TRACES, trace_event
from ...game.plumbing.bits import count, lowest
from ...game.plumbing.compiled import entry, inlined
from ...game.plumbing.streams import as_fraction, child_seed
from ...game.plumbing.structs import Floats, Integers, Seeds, Structs, copy_struct, struct
from ...game.referee import movers_actions, see, step
from ...game.state import SEEN, STATE, State
from ..candidates import NO_ACTION, PLAN, begin_move, finish_move
from ..neural.networks import PREFERENCE, VALUE, MoveNetwork
from .rival_models import MODEL_WEIGHTS

_PLAY_OUT = struct(
    state=STATE,
    traces=TRACES,
    seed=np.uint64,  # shared by all candidates' play-outs in a deal, so that their luck is alike
    rival_model=np.int64,
    decisions_left=np.int64,
    candidate=np.int64,  # the move to make next
    plan=PLAN,
    history=np.uint64,  # a hash of the actions so far
    knowledge=np.uint64,  # a hash of those and the mover's hand
    ended=np.bool_,
    value=np.float64,
)


class Deals(NamedTuple):
    """Imagined games, each with a rival model and a seed for the stock and the rivals' choices."""

    states: Structs
    rows: Integers  # a state may serve several deals
    rival_models: Integers
    seeds: Seeds
    traces: Structs  # one, of the real game


def play_candidates(
    network: MoveNetwork, deals: Deals, candidates: Integers, depth: int
) -> NDArray[np.float64]:
    """[candidates, deals]: the mover's reward after each candidate.

    The mover makes `depth` more decisions. At the next, the network's value ends the play-out.
    """
    searcher = int(deals.states[0]["table"]["mover"])
    rows = np.arange(len(candidates) * len(deals.rows))
    play_outs = np.zeros(len(rows), _PLAY_OUT)
    _begin(play_outs, *deals, candidates, depth)
    while len(rows):
        _advance(play_outs, rows, searcher)
        rows = rows[~play_outs["ended"][rows]]
        # Many movers know exactly the same, and the network need score only one of them.
        _, firsts, alike = np.unique(play_outs["knowledge"][rows], True, True)
        seen, traces = np.empty(len(firsts), SEEN), np.empty(len(firsts), TRACES)
        _look(seen, traces, play_outs, rows[firsts])
        moves, outputs, best = network.score(seen, traces)
        choices = moves.starts, moves.candidates
        _choose(play_outs, rows, searcher, alike, *choices, outputs, best, MODEL_WEIGHTS)
        rows = rows[~play_outs["ended"][rows]]
    return play_outs["value"].reshape(len(candidates), -1)


@entry
def _begin(
    play_outs: Structs,
    imagined: Structs,
    rows: Integers,
    rival_models: Integers,
    seeds: Seeds,
    traces: Structs,
    candidates: Integers,
    depth: int,
) -> None:
    for at in range(len(play_outs)):
        play, (move, deal) = play_outs[at], divmod(at, len(rows))
        if move == 0:
            copy_struct(play.state, imagined[rows[deal]])
            _shuffle_stock(play.state, seeds[deal])
        else:
            copy_struct(play.state, play_outs[deal].state)
        copy_struct(play.traces, traces[0])
        play.seed, play.rival_model = seeds[deal], rival_models[deal]
        play.candidate, play.decisions_left = candidates[move], depth


@inlined
def _shuffle_stock(state: State, seed: Any) -> None:
    cards = 0
    for place in range(state.table.stock_size):
        cards |= 1 << state.stock[place] + 0
    state.stream.position = seed
    shuffle_into_stock(state, cards)


@entry
def _advance(play_outs: Structs, rows: Integers, searcher: int) -> None:
    """Make the chosen move, and then the forced ones."""
    for row in rows:
        play = play_outs[row]
        state, table = play.state, play.state.table
        action = begin_move(play.plan, table, state.hands[table.mover], play.candidate)
        while action != NO_ACTION:
            trace_event(play.traces, table, step(state, action))
            play.history = child_seed(play.history, action)
            legal = movers_actions(state)
            action = lowest(legal) if count(legal) == 1 else finish_move(play.plan, table)
        play.knowledge = child_seed(play.history, state.hands[table.mover])
        if table.winners:
            play.ended, play.value = True, reward(table, searcher)


@entry
def _look(seen: Structs, traces: Structs, play_outs: Structs, rows: Integers) -> None:
    for at in range(len(rows)):
        play = play_outs[rows[at]]
        see(seen[at], play.state, play.state.table.mover)
        copy_struct(traces[at], play.traces)


@entry
def _choose(
    play_outs: Structs,
    rows: Integers,
    searcher: int,
    decisions: Integers,
    starts: Integers,
    candidates: Integers,
    outputs: Floats,
    best: Integers,
    model_weights: Floats,
) -> None:
    for at in range(len(rows)):
        play, decision = play_outs[rows[at]], decisions[at]
        table, chosen = play.state.table, best[decision]
        if table.mover == searcher:
            play.ended, play.value = play.decisions_left == 0, outputs[chosen, VALUE]
            play.decisions_left -= 1
        else:
            weights, top = model_weights[play.rival_model], -np.inf
            for option in range(starts[decision], starts[decision + 1]):
                luck = child_seed(play.seed, table.plays * ACTIONS + candidates[option])
                score = -np.log(-np.log(as_fraction(luck)))  # Gumbel noise samples the softmax
                score += weights[PREFERENCE] * outputs[option, PREFERENCE]
                score += weights[VALUE] * outputs[option, VALUE]
                if score > top:
                    chosen, top = option, score
        play.candidate = candidates[chosen]
