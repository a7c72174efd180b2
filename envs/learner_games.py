"""The batched env's games: each is played on to the learner's next choice, and dealt again."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..agents.batch import NOBODY, Batch, Seeds, deal_game, play_heuristics, seat_level
from ..game import Rules, observation_size
from ..game.belief import BELIEF
from ..game.cards import ACTIONS
from ..game.clues import ignore_seat
from ..game.compiled import entry
from ..game.engine import reward
from ..game.observation import observe
from ..game.referee import open_actions, step_keeping
from ..game.state import Floats, Integers, Records, record
from ..game.streams import child_seed, seat_seed
from .common import FORFEIT_REWARD
from .opponents import (
    LEARNER,
    MOST_DEALS_WITHOUT_CHOICE,
    OpponentMix,
    draw_seating,
    no_choice_error,
)
from .prefetch import prefetch_row
from .recycling import ArrayPool

NEW_GAME, _GO_ON = -1, -2  # in place of an action
_SERIES = record(seed=np.uint64, games=np.int64, seat=np.int64, deals_without_choice=np.int64)


class Step(NamedTuple):
    observations: Floats
    masks: NDArray[np.int8]
    rewards: Floats
    dones: NDArray[np.bool_]
    forfeits: NDArray[np.bool_]


class _Arrays(NamedTuple):
    """What the kernel works on, besides a step."""

    series: Records
    states: Records
    minds: Records
    seating: Integers
    fresh_minds: Records
    rules: Records
    thresholds: Any
    kept: int
    rivals_read_clues: bool
    beliefs: Records
    ended: Integers  # how many games, then their rows
    last_observations: Floats


class LearnerGames:
    def __init__(self, size: int, rules: Rules, mix: OpponentMix) -> None:
        self._rules = rules
        self._observations = ArrayPool((size, observation_size(rules)), np.float32)
        self._batch = batch = Batch(rules, size, [player.agent for player in mix.players])
        self._arrays = _Arrays(
            np.zeros(size, _SERIES),
            batch.states,
            batch.minds,
            batch.seating,
            batch.fresh_minds,
            batch.packed_rules,
            mix.thresholds,
            batch.kept,
            batch.agents_read_clues,
            np.zeros(1, BELIEF),
            np.zeros(1 + size, np.int64),
            np.empty((size, observation_size(rules)), np.float32),
        )

    def reseed(self, seeds: Seeds) -> None:
        self._arrays.series["seed"], self._arrays.series["games"] = seeds, 0

    def advance(self, actions: Integers) -> Step:
        size = len(actions)
        # Fresh arrays, since SB3 stores an observation only after the next step.
        result = Step(
            self._observations.empty(),
            np.empty((size, ACTIONS), np.int8),
            np.zeros(size, np.float32),
            np.zeros(size, bool),
            np.zeros(size, bool),
        )
        self._arrays.ended[0] = 0
        rows = np.arange(size)
        while len(rows):
            waiting_for = np.empty(len(rows), np.int64)
            if not _advance(*result, rows, actions, waiting_for, *self._arrays):
                raise no_choice_error(self._rules)
            rows = self._batch.serve(rows, waiting_for)
            actions = np.full(len(rows), _GO_ON)
        return result

    def last_observations(self) -> tuple[list[int], Floats]:
        """The rows whose game ended in the latest step, and what the learner saw at the end."""
        count, rows = self._arrays.ended[0], self._arrays.ended[1:]
        return rows[:count].tolist(), self._arrays.last_observations[:count].copy()


@entry
def _advance(
    observations: Floats,
    masks: NDArray[np.int8],
    rewards: Floats,
    dones: NDArray[np.bool_],
    forfeits: NDArray[np.bool_],
    rows: Integers,
    actions: Integers,
    waiting_for: Integers,
    all_series: Records,
    states: Records,
    minds: Records,
    seating: Integers,
    fresh_minds: Records,
    rules: Records,
    thresholds: Any,
    kept: int,
    rivals_read_clues: bool,
    beliefs: Records,
    ended: Integers,
    last_observations: Floats,
) -> bool:
    """One game after another, while it is in the CPU's cache. False if no choice ever comes."""
    for at in range(len(rows)):
        row, action = rows[at], actions[at]
        state, series = states[row], all_series[row]
        following = rows[min(at + 1, len(rows) - 1)]
        prefetch_row(states, following)
        prefetch_row(observations, following)
        if action == NEW_GAME:
            series.deals_without_choice = 0
        elif action != _GO_ON and open_actions(state) >> action & 1:
            step_keeping(state, action, kept)
        elif action != _GO_ON:
            forfeits[row] = True
        abandoned = action == NEW_GAME or (action != _GO_ON and forfeits[row])

        while True:
            mover = NOBODY if abandoned else play_heuristics(state, minds[row], seating[row], kept)
            if mover != NOBODY:
                break
            if action != NEW_GAME and series.deals_without_choice == 0:
                dones[row] = True
                rewards[row] = FORFEIT_REWARD if abandoned else reward(state.table, series.seat)
                observe(last_observations[ended[0]], masks[row], state, series.seat, beliefs[0])
                ended[0] += 1
                ended[ended[0]] = row
            if series.deals_without_choice == MOST_DEALS_WITHOUT_CHOICE:
                return False
            seed = child_seed(series.seed, series.games)
            series.games += 1
            series.deals_without_choice += 1
            series.seat = draw_seating(seating[row], seed, thresholds)
            deal_game(state, rules[0], seed, kept)
            if not rivals_read_clues:
                ignore_seat(state.clues, series.seat)
            for seat in range(seating.shape[1]):
                seat_level(minds[row], seat, fresh_minds[seating[row, seat]], seat_seed(seed, seat))
            abandoned = False

        waiting_for[at] = mover
        if mover == LEARNER:
            series.deals_without_choice = 0
            observe(observations[row], masks[row], state, series.seat, beliefs[0])
    return True
