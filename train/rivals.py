"""Whom the learner meets in self-play: itself, its past selves and fixed agents."""

from collections import deque

import numpy as np

from ..agents.checkpoint import Tensors, layers_as_tensors, layers_from_tensors
from ..agents.networks import MoveNetwork
from ..agents.players import Player, make_player
from ..game.state import Integers
from .config import SelfPlayConfig


class Rivals:
    def __init__(self, config: SelfPlayConfig) -> None:
        self._config = config
        self._fixed = [make_player(name, config.rules) for name in config.opponents]
        kept = config.past_selves_kept if config.past_selves else 0
        self._past: deque[MoveNetwork] = deque(maxlen=kept)

    def remember(self, network: MoveNetwork) -> None:
        self._past.append(network)

    def seat(self, games: int, rng: np.random.Generator) -> tuple[list[Player], Integers]:
        """The rivals, and [games, seats] in which 0 is the learner and 1 the first rival.

        In a game against a rival, the learner has one seat and the rival all the others.
        """
        players, shares = list(self._fixed), list(self._config.opponents.values())
        if self._past:
            players.append(Player("a past self", self._past[rng.integers(len(self._past))]))
            shares.append(self._config.past_selves)
        rival = 1 + np.cumsum(shares).searchsorted(rng.random(games), side="right")
        seats = self._config.rules.players
        seating = np.where(rival > len(players), 0, rival)[:, None].repeat(seats, axis=1)
        seating[np.arange(games), rng.integers(seats, size=games)] = 0
        return players, seating

    def pack(self) -> Tensors:
        return {
            name: tensor
            for age, network in enumerate(self._past)
            for name, tensor in layers_as_tensors(network.layers, f"past.{age}").items()
        }

    def restore(self, tensors: Tensors) -> None:
        age = 0
        while layers := layers_from_tensors(tensors, f"past.{age}"):
            self._past.append(MoveNetwork(layers, self._config.rules))
            age += 1
