"""Many games at once, played in compiled code by built-in agents."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..game import Rules
from ..game.bits import lowest
from ..game.compiled import entry, inlined, kernel
from ..game.engine import legal_actions, shuffle_pack
from ..game.referee import CLUES_AND_CHOICES, CLUES_ONLY, NO_CLUES, start, step, step_keeping
from ..game.state import STATE, Integers, Records, State, pack_rules
from .base import Agent, BatchAgent
from .expert import SEARCH, expert_actions
from .heuristics import heuristic_action, worth_choosing
from .levels import LEVELS, Level
from .minds import AGENT_STREAM, EXPERT, MIND, NO_LEVEL, Mind

Seeds = NDArray[np.uint64]
NOBODY = -1


def is_level(agent: object) -> bool:
    # A user's subclass may act otherwise, so it goes the slow way.
    return type(agent) in LEVELS.values()


def can_batch(agent: object) -> bool:
    return is_level(agent) or isinstance(agent, BatchAgent)


def _reads(agent: object) -> int:
    if isinstance(agent, BatchAgent):
        return CLUES_AND_CHOICES
    return NO_CLUES if isinstance(agent, Level) and agent.code != EXPERT else CLUES_ONLY


class Batch:
    """`size` games. Seats hold indices into `agents`, where None is the caller."""

    def __init__(
        self, rules: Rules, size: int, agents: Sequence[Agent | BatchAgent | None]
    ) -> None:
        self.states = np.empty(size, STATE)  # a deal sets all that is ever read
        self.minds = np.zeros((size, rules.players), MIND)
        self.seating = np.zeros((size, rules.players), np.int64)
        self.searches = np.zeros(1, SEARCH)
        self.packed_rules = pack_rules(rules)
        levels = [(a.code, a.deals) if isinstance(a, Level) else (NO_LEVEL, 0) for a in agents]
        self.fresh_minds = np.array([((0,), *level, 0, 0) for level in levels], MIND)
        self.kept = max(map(_reads, agents))
        self.agents_read_clues = any(_reads(a) != NO_CLUES for a in agents if a is not None)
        self._agents = agents

    def play(self, seating: Integers, seeds: Seeds, seat_seeds: Seeds) -> None:
        """Play a whole game in each row. `seating` and `seat_seeds` are [size, players]."""
        self.deal(seating, seeds, seat_seeds)
        rows = np.arange(len(seeds))
        while len(rows):
            waiting_for = np.empty(len(rows), np.int64)
            _play_rows(self.states, self.minds, rows, self.seating, self.kept, waiting_for)
            rows = self.serve(rows, waiting_for)

    def deal(self, seating: Integers, seeds: Seeds, seat_seeds: Seeds) -> None:
        self.seating[:] = seating
        _deal_all(
            self.states,
            self.minds,
            self.packed_rules,
            self.seating,
            self.fresh_minds,
            seeds,
            seat_seeds,
            self.kept,
        )

    def serve(self, rows: Integers, waiting_for: Integers) -> Integers:
        """Let Expert and the networks move where they are waited for, and return those rows."""
        moved = [rows[:0]]
        for index, agent in enumerate(self._agents):
            if agent is not None and len(its_rows := rows[waiting_for == index]):
                step_rows(self.states, its_rows, self._choose(agent, its_rows))
                moved.append(its_rows)
        return np.concatenate(moved)

    def _choose(self, agent: object, rows: Integers) -> Integers:
        if isinstance(agent, BatchAgent):
            return agent.choose(self.states, rows)
        actions = np.empty(len(rows), np.int64)
        mind_rows = rows * self.minds.shape[1] + self.states["table"]["mover"][rows]
        minds = self.minds.reshape(-1)
        expert_actions(actions, self.states, rows, minds, mind_rows, self.searches, False)
        return actions


@entry
def step_rows(states: Records, rows: Integers, actions: Integers) -> None:
    """Make one legal action in each of `states[rows]`."""
    for at in range(len(rows)):
        step(states[rows[at]], actions[at])


@entry
def _deal_all(
    states: Records,
    minds: Records,
    rules: Records,
    seating: Integers,
    fresh_minds: Records,
    seeds: Seeds,
    seat_seeds: Seeds,
    kept: int,
) -> None:
    for row in range(len(states)):
        deal_game(states[row], rules[0], seeds[row], kept)
        for seat in range(seating.shape[1]):
            seat_level(minds[row], seat, fresh_minds[seating[row, seat]], seat_seeds[row, seat])


@kernel
def deal_game(state: State, rules: Any, seed: Any, kept: int) -> None:
    state.table.rules = rules
    state.stream.position = seed
    shuffle_pack(state)
    start(state, kept)


@inlined
def seat_level(minds: Records, seat: int, fresh_mind: Mind, seed: Any) -> None:
    minds[seat] = fresh_mind
    minds[seat].stream.position = seed ^ AGENT_STREAM


@entry
def _play_rows(
    states: Records,
    minds: Records,
    rows: Integers,
    seating: Integers,
    kept: int,
    waiting_for: Integers,
) -> None:
    for at in range(len(rows)):
        row = rows[at]
        waiting_for[at] = play_heuristics(states[row], minds[row], seating[row], kept)


@inlined
def play_heuristics(state: State, minds: Records, seating: Integers, kept: int) -> Any:
    """Make forced moves and those of Easy to Hard. Return the agent that is next, or NOBODY."""
    table = state.table
    while not table.winners:
        mind, hand = minds[table.mover], state.hands[table.mover]
        legal = legal_actions(table, hand)
        if not legal & legal - 1:
            action = lowest(legal)
        elif mind.level != NO_LEVEL and mind.level != EXPERT:
            action = heuristic_action(mind, table, hand, worth_choosing(legal))
        else:
            return seating[table.mover]
        step_keeping(state, action, kept)
    return NOBODY
