"""Whom the learner meets in self-play: itself, its past selves and fixed agents."""

from collections import deque
from typing import Any

import numpy as np

from ..agents.neural.checkpoint import Tensors, prefixed, under
from ..agents.players import Player
from ..game.plumbing.structs import Integers
from .policies import Policy
from .selfplay_config import SelfPlayConfig


class Rivals:
    def __init__(self, config: SelfPlayConfig, fixed: dict[Player, float], policy: Policy) -> None:
        self._fixed, self._policy, self._past_share = fixed, policy, config.past_selves
        kept = config.past_selves_kept if config.past_selves else 0
        self._past: deque[tuple[Tensors, Any]] = deque(maxlen=kept)

    def remember(self, weights: Tensors) -> None:
        if self._past.maxlen:
            self._past.append((weights, self._policy.agent_at(weights)))

    def seat(
        self, games: int, seats: int, rng: np.random.Generator
    ) -> tuple[list[Player], Integers]:
        """The rivals, and [games, seats] in which 0 is the learner and 1 the first rival.

        In a game against a rival, the learner has one seat and the rival all the others.
        """
        shares = dict(self._fixed)
        if self._past:
            _, agent = self._past[rng.integers(len(self._past))]
            shares[Player("a past self", agent)] = self._past_share
        rival = 1 + np.cumsum([*shares.values()]).searchsorted(rng.random(games), side="right")
        seating = np.where(rival > len(shares), 0, rival)[:, None].repeat(seats, axis=1)
        seating[np.arange(games), rng.integers(seats, size=games)] = 0
        return list(shares), seating

    def state_dict(self) -> Tensors:
        packed = (prefixed(f"{age}.", past[0]) for age, past in enumerate(self._past))
        return {name: tensor for tensors in packed for name, tensor in tensors.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        age, tensors = 0, {name: tensor.numpy() for name, tensor in state.items()}
        while weights := under(f"{age}.", tensors):
            self.remember(weights)
            age += 1
