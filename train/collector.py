"""Plays as many games as give an update its steps, however long the rules make a game.

With a lag of 1, an update's games are played by a copy with the weights of one update earlier. A
second thread can then play them while the last ones are learned. One thread plays the same games,
only later.
"""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from ..agents.neural.checkpoint import Tensors
from ..agents.neural.torch.weights import as_arrays, weights_of
from ..game import InputError, Rules
from ..game.plumbing.streams import MAX_SEED
from ..jobs.threads import Job, Threads
from .experience import Actor, Experience, join, play_games
from .league import League
from .learner import Learner
from .random_rules import random_rules
from .selfplay_config import SelfPlayConfig
from .single_run.torch_state import torch_threads

_TRIAL_GAMES = 8  # where the length of a game is not yet known
_STEPS_FOR_AN_ESTIMATE = 64
_MOST_GAMES_AT_ONCE = 16_384
_MOST_GAMES_WITHOUT_CHOICE = 1000
_CANDIDATES_A_STEP = 4  # the presets have about three
_ENOUGH = 0.75  # of the steps that are wanted
_STEPS_A_PART = 16_384  # with fewer, threads mostly wait for Python's lock


class Collected(NamedTuple):
    experience: Experience
    steps_a_game: float


class Collector:
    def __init__(self, config: SelfPlayConfig, learner: Learner, opponents: League) -> None:
        self._config, self._learner, self._opponents = config, learner, opponents
        self._playing_threads = config.threads // 2
        # With a lag, one more hands the parts to those that play, and waits.
        self.threads = Threads(self._playing_threads + 1 if learner.lag else config.threads)
        self.learning_threads = config.threads - learner.lag * self._playing_threads
        self.steps_a_game = np.zeros(())  # in the last update
        self._ahead: Job[Collected] | None = None
        self._weights_ahead: Tensors = {}  # which play the next update's games, with a lag

    def collect(self, seed: int) -> Experience:
        """This update's games. A resumed run plays again those that it had begun ahead."""
        if self._ahead:
            collected = self._ahead.result()
        else:
            collected = self._play_update(self._learner.actor(self._weights_ahead), seed)
        self._ahead, self._weights_ahead = None, {}
        self.steps_a_game[()] = collected.steps_a_game
        return collected.experience

    def play_ahead(self, next_seed: int) -> None:
        """With a lag, these weights play the next update's games: now, if a thread is free."""
        if not self._learner.lag:
            return
        self._weights_ahead = weights_of(self._learner.module)
        if self._playing_threads and self._opponents.can_play_on_a_thread(self._config.rules):
            actor = self._learner.actor(self._weights_ahead)
            self._ahead = self.threads.submit(self._play_update, actor, next_seed)

    def state_dict(self) -> Tensors:
        return self._weights_ahead

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        # Release 0.4 kept only the layers that play.
        is_ahead = state and self._learner.lag
        self._weights_ahead = (
            weights_of(self._learner.module) | as_arrays(state) if is_ahead else {}
        )

    def _play_update(self, actor: Actor, seed: int) -> Collected:
        # Torch's thread count is per thread, and it changes the rounding.
        with torch_threads(self._playing_threads or 1) if self._learner.lag else nullcontext():
            return self._play_under_each_rule_set(actor, seed)

    def _play_under_each_rule_set(self, actor: Actor, seed: int) -> Collected:
        config = self._config
        rng = np.random.default_rng(seed)
        if not config.random_rules:
            known = float(self.steps_a_game)
            return self._fill(actor, config.rules, config.steps_per_update, known, rng)
        wanted = math.ceil(config.steps_per_update / config.random_rules)
        drawn = map(random_rules, rng.integers(2**63, size=config.random_rules).tolist())
        parts = [self._fill(actor, rules, wanted, 0, rng).experience for rules in drawn]
        return Collected(join(parts), 0)

    def _fill(
        self, actor: Actor, rules: Rules, wanted: int, steps_a_game: float, rng: np.random.Generator
    ) -> Collected:
        parts, steps, played = [], 0, 0
        while steps < _ENOUGH * wanted:
            if not steps and played > _MOST_GAMES_WITHOUT_CHOICE:
                raise InputError(f"under {rules.name} the learner had no choice in {played} games")
            games = math.ceil((wanted - steps) / steps_a_game) if steps_a_game else _TRIAL_GAMES
            is_rough = 0 < steps < _STEPS_FOR_AN_ESTIMATE
            games = min(games, _TRIAL_GAMES * played if is_rough else _MOST_GAMES_AT_ONCE)
            parts += self._play(actor, rules, games, int(games * steps_a_game / _STEPS_A_PART), rng)
            played += games
            steps = sum(map(_size_in_steps, parts))
            steps_a_game = steps / played
        return Collected(join(parts), steps_a_game)

    def _play(
        self, actor: Actor, rules: Rules, games: int, parts: int, rng: np.random.Generator
    ) -> list[Experience]:
        """Each part leaves its last games unfinished, so the parts must not follow the threads."""
        players, seating = self._opponents.seat(games, rules.players, rng)
        seeds = rng.integers(MAX_SEED, size=games, dtype=np.uint64)
        seated = [player.seated(rules) for player in players]

        def play(rows: np.ndarray) -> Experience:
            return play_games(actor, rules, seated, seating[rows], seeds[rows])

        most_parts = math.ceil(games / _TRIAL_GAMES)
        # An agent with only `act` needs a copy for each game in play, and may be large.
        parts = most_parts if any(each.every_turn for each in seated) else min(parts, most_parts)
        can_share = actor.compiled and all(each.traits.on_threads for each in seated)
        each_of = self.threads.map if can_share and self._playing_threads > 1 else map
        return list(each_of(play, np.array_split(np.arange(games), max(1, parts))))


def _size_in_steps(part: Experience) -> int:
    """With a row for each candidate, a step of a large hand takes the memory of several."""
    rows = sum(max(map(len, arrays)) for arrays in part.inputs)
    return max(len(part.decisions), rows // _CANDIDATES_A_STEP)
