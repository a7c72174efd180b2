"""Many games at once, played in compiled code by built-in agents."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..game import Rules
from ..game.bits import lowest
from ..game.cards import MAX_PLAYERS
from ..game.compiled import entry
from ..game.engine import legal_actions, shuffle_pack
from ..game.referee import start, step, step_without_clues
from ..game.state import STATE, Integers, Records, pack_rules
from .base import Agent, BatchAgent
from .expert import SEARCH, expert_actions
from .heuristics import heuristic_action, worth_choosing
from .levels import LEVELS, Level
from .minds import AGENT_STREAM, EXPERT, MIND, NO_LEVEL

Seeds = NDArray[np.uint64]


def is_level(agent: object) -> bool:
    # A user's subclass may act otherwise, so it goes the slow way.
    return type(agent) in LEVELS.values()


def can_batch(agent: object) -> bool:
    return is_level(agent) or isinstance(agent, BatchAgent)


class Batch:
    """`size` games. Seats hold indices into `agents`, where None is the caller."""

    def __init__(
        self, rules: Rules, size: int, agents: Sequence[Agent | BatchAgent | None]
    ) -> None:
        self.states = np.zeros(size, STATE)
        self.states["table"]["rules"] = pack_rules(rules)
        self._agents = agents
        self._seating = np.zeros((size, rules.players), np.int64)
        self.minds = np.zeros((size, rules.players), MIND)
        self.searches = np.zeros(1, SEARCH)
        self._fresh_minds = np.zeros(len(agents), MIND)
        for index, agent in enumerate(agents):
            if isinstance(agent, Level):
                self._fresh_minds[index] = ((0,), agent.code, agent.deals, 0, 0)
        self._needs_clues = bool(np.isin(self._fresh_minds["level"], [NO_LEVEL, EXPERT]).any())

    def deal(self, rows: Integers, seating: Integers, seeds: Seeds, seat_seeds: Seeds) -> None:
        """Start new games in `rows`. `seating` and `seat_seeds` are [rows, players]."""
        self._seating[rows] = seating
        _deal(self.states, self.minds, rows, self._seating, self._fresh_minds, seeds, seat_seeds)

    def play_on(self, rows: Integers) -> Integers:
        """Play until a seat of the caller's has a real choice. Return the rows that ended first."""
        ended = [rows[:0]]
        while len(rows):
            waiting_for = np.empty(len(rows), np.int64)
            _play_heuristics(
                self.states, self.minds, rows, self._seating, self._needs_clues, waiting_for
            )
            ended.append(rows[waiting_for < 0])
            moved = [rows[:0]]
            for index, agent in enumerate(self._agents):
                if agent is not None and len(its_rows := rows[waiting_for == index]):
                    step_rows(self.states, its_rows, self._choose(agent, its_rows))
                    moved.append(its_rows)
            rows = np.concatenate(moved)
        return np.concatenate(ended)

    def _choose(self, agent: object, rows: Integers) -> Integers:
        if isinstance(agent, BatchAgent):
            return agent.choose(self.states, rows)
        actions = np.empty(len(rows), np.int64)
        mind_rows = rows * self.minds.shape[1] + self.states["table"]["mover"][rows]
        minds = self.minds.reshape(-1)
        expert_actions(actions, self.states, rows, minds, mind_rows, self.searches, False)
        return actions


def play_forced(states: Records, rows: Integers) -> Integers:
    """Play on to the next real choice, and return the rows in which there is one."""
    nobody = np.zeros((len(states), MAX_PLAYERS), np.int64)
    minds, waiting_for = np.zeros(nobody.shape, MIND), np.empty(len(rows), np.int64)
    _play_heuristics(states, minds, rows, nobody, True, waiting_for)
    return rows[waiting_for >= 0]


@entry
def step_rows(states: Records, rows: Integers, actions: Integers) -> None:
    """Make one legal action in each of `states[rows]`."""
    for at in range(len(rows)):
        step(states[rows[at]], actions[at])


@entry
def _deal(
    states: Records,
    minds: Records,
    rows: Integers,
    seating: Integers,
    fresh_minds: Records,
    seeds: Seeds,
    seat_seeds: Seeds,
) -> None:
    for at in range(len(rows)):
        row = rows[at]
        state = states[row]
        state.stream.position = seeds[at]
        shuffle_pack(state)
        start(state)
        for seat in range(state.table.rules.players):
            minds[row, seat] = fresh_minds[seating[row, seat]]
            minds[row, seat].stream.position = seat_seeds[at, seat] ^ AGENT_STREAM


@entry
def _play_heuristics(
    states: Records,
    minds: Records,
    rows: Integers,
    seating: Integers,
    needs_clues: bool,
    waiting_for: Integers,
) -> None:
    """Make forced moves and those of Easy to Hard. Note who is next, or -1 at the end."""
    for at in range(len(rows)):
        row = rows[at]
        state = states[row]
        table = state.table
        waiting_for[at] = -1
        while not table.winners:
            mind = minds[row, table.mover]
            hand = state.hands[table.mover]
            legal = legal_actions(table, hand)
            if not legal & legal - 1:
                action = lowest(legal)
            elif mind.level != NO_LEVEL and mind.level != EXPERT:
                action = heuristic_action(mind, table, hand, worth_choosing(legal))
            else:
                waiting_for[at] = seating[row, table.mover]
                break
            if needs_clues:
                step(state, action)
            else:
                step_without_clues(state, action)
