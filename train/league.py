"""Whom the learner meets in self-play: itself, its past selves and fixed agents."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..agents.game_loop.players import Player
from ..agents.neural.checkpoint import Tensors, prefixed, under
from ..agents.neural.networks import Scorer
from ..agents.neural.torch.modules import ModuleAgent
from ..agents.neural.torch.weights import as_arrays, weights_of
from ..game import Rules
from ..game.plumbing.structs import Integers
from .move_net import MoveNet, as_compiled, compiled
from .selfplay_config import SelfPlayConfig


class League:
    def __init__(
        self, config: SelfPlayConfig, fixed: dict[Player, float], learner: ModuleAgent
    ) -> None:
        self._fixed = fixed
        self._learner = learner
        self._past_share = config.past_selves
        kept = config.past_selves_kept if config.past_selves else 0
        self._past: deque[tuple[Tensors, Scorer]] = deque(maxlen=kept)

    @property
    def pool_size(self) -> int:
        return len(self._past)

    def remember_learner(self) -> None:
        if self._past.maxlen:
            self._remember(weights_of(self._learner.module))

    def _remember(self, weights: Tensors) -> None:
        if type(self._learner.module) is MoveNet:
            past_self = compiled(self._learner, weights)
        else:
            copy = self._learner.copy_at(weights)
            past_self = as_compiled(copy) or copy
        self._past.append((weights, past_self))

    def can_play_on_a_thread(self, rules: Rules) -> bool:
        """On another thread. A user's object may draw from the learner's random generators."""
        return all(player.on_threads(rules) for player in self._fixed)

    def seat(
        self, games: int, seats: int, rng: np.random.Generator
    ) -> tuple[list[Player], Integers]:
        """The opponents, and [games, seats] in which 0 is the learner and 1 the first opponent.

        In a game against an opponent, the learner has one seat and the opponent all the others.
        """
        shares = dict(self._fixed)
        if self._past:
            _, agent = self._past[rng.integers(len(self._past))]
            shares[Player("a past self", agent)] = self._past_share
        drawn = 1 + np.cumsum([*shares.values()]).searchsorted(rng.random(games), side="right")
        seating = np.where(drawn > len(shares), 0, drawn)[:, None].repeat(seats, axis=1)
        seating[np.arange(games), rng.integers(seats, size=games)] = 0
        return list(shares), seating

    def state_dict(self) -> Tensors:
        """The past selves' weights, the oldest first."""
        packed = (prefixed(f"{age}.", weights) for age, (weights, _) in enumerate(self._past))
        return {name: tensor for tensors in packed for name, tensor in tensors.items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        tensors, age = as_arrays(state), 0
        while self._past.maxlen and (weights := under(f"{age}.", tensors)):
            self._remember(weights)
            age += 1
