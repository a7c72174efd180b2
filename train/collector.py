"""Plays as many games as give an update its steps, however long the rules make a game."""

import math

import numpy as np

from ..game import InputError, Rules
from ..game.plumbing.streams import MAX_SEED
from ..game.plumbing.threads import Threads
from .experience import Actor, Experience, join, play_games
from .opponents import Opponents
from .random_rules import random_rules
from .selfplay_config import SelfPlayConfig

_TRIAL_GAMES = 8  # where the length of a game is not yet known
_STEPS_FOR_AN_ESTIMATE = 64
_MOST_GAMES_AT_ONCE = 16_384
_MOST_GAMES_WITHOUT_CHOICE = 1000
_CANDIDATES_A_STEP = 4  # the presets have about three
_ENOUGH = 0.75  # of the steps that are wanted


class Collector:
    def __init__(self, config: SelfPlayConfig, opponents: Opponents, threads: Threads) -> None:
        self._config, self._opponents, self._threads = config, opponents, threads
        self.steps_a_game = np.zeros(())  # in the last update

    def collect(self, actor: Actor, seed: int) -> Experience:
        config = self._config
        rng = np.random.default_rng(seed)
        if not config.random_rules:
            wanted = config.steps_per_update
            known = float(self.steps_a_game)
            experience, self.steps_a_game[()] = self._fill(actor, config.rules, wanted, known, rng)
            return experience
        wanted = math.ceil(config.steps_per_update / config.random_rules)
        drawn = map(random_rules, rng.integers(2**63, size=config.random_rules).tolist())
        return join([self._fill(actor, rules, wanted, 0, rng)[0] for rules in drawn])

    def _fill(
        self, actor: Actor, rules: Rules, wanted: int, steps_a_game: float, rng: np.random.Generator
    ) -> tuple[Experience, float]:
        parts, steps, played = [], 0, 0
        while steps < _ENOUGH * wanted:
            if not steps and played > _MOST_GAMES_WITHOUT_CHOICE:
                raise InputError(f"under {rules.name} the learner had no choice in {played} games")
            games = math.ceil((wanted - steps) / steps_a_game) if steps_a_game else _TRIAL_GAMES
            is_rough = 0 < steps < _STEPS_FOR_AN_ESTIMATE
            games = min(games, _TRIAL_GAMES * played if is_rough else _MOST_GAMES_AT_ONCE)
            parts += self._play(actor, rules, games, rng)
            played += games
            steps = sum(map(_size_in_steps, parts))
            steps_a_game = steps / played
        return join(parts), steps_a_game

    def _play(
        self, actor: Actor, rules: Rules, games: int, rng: np.random.Generator
    ) -> list[Experience]:
        players, seating = self._opponents.seat(games, rules.players, rng)
        seeds = rng.integers(MAX_SEED, size=games, dtype=np.uint64)
        seated = [player.seated(rules) for player in players]

        def play(rows: np.ndarray) -> Experience:
            return play_games(actor, rules, seated, seating[rows], seeds[rows])

        threads = min(self._config.threads, games // _TRIAL_GAMES)
        if threads > 1 and actor.on_threads and all(each.traits.on_threads for each in seated):
            return list(self._threads.map(play, np.array_split(np.arange(games), threads)))
        # An agent with only `act` needs a copy for each game in play, and may be large.
        batches = math.ceil(games / _TRIAL_GAMES) if any(s.every_turn for s in seated) else 1
        return list(map(play, np.array_split(np.arange(games), batches)))


def _size_in_steps(part: Experience) -> int:
    """With a row for each candidate, a step of a large hand takes the memory of several."""
    rows = sum(max(map(len, arrays)) for arrays in part.inputs)
    return max(len(part.decisions), rows // _CANDIDATES_A_STEP)
