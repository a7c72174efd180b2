"""Trained networks as agents. Both kinds take their best-scored action, with no randomness."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..game import InputError, Rules, View
from ..game.cards import ACTIONS
from ..game.compiled import entry
from ..game.observation import Observer, observation_size
from ..game.state import Floats, Integers, Records
from .base import BatchAgent, check_turn
from .features import Moves, describe_moves, feature_count
from .levels import by_action
from .mlp import Activation, Layers, Mlp

# The move network's outputs.
PREFERENCE, VALUE = 0, 1
MOVE_OUTPUTS = 2


@dataclass(eq=False)
class Network(BatchAgent):
    layers: Layers
    rules: Rules | None  # None where only the observation's size is known
    name: str = "this network"
    activation: Activation = "relu"

    @cached_property
    def mlp(self) -> Mlp:
        return Mlp(self.layers, self.activation)

    @staticmethod
    @abstractmethod
    def inputs_for(rules: Rules) -> int: ...

    def check_rules(self, rules: Rules) -> None:
        if self.rules is not None and rules != self.rules:
            raise InputError(
                f"{self.name} was trained for the rules {self.rules.name}, not for {rules.name}. "
                f"To train an agent for these rules: {training_command(rules)}"
            )
        if self.mlp.inputs != self.inputs_for(rules):
            raise InputError(
                f"{self.name} takes {self.mlp.inputs} inputs, but the rules {rules.name} give "
                f"{self.inputs_for(rules)}: it was trained for other rules or another observation"
            )

    def act(self, view: View) -> int:
        return int(self.choose(self._states_for(view), np.zeros(1, np.int64))[0])

    def _states_for(self, view: View) -> Records:
        check_turn(view)
        self.check_rules(view.rules)
        return view.as_states()


def training_command(rules: Rules) -> str:
    return f"crazy-eights train --rules {rules.name if rules.name.isalpha() else 'YOUR_RULES.toml'}"


class Scores(NamedTuple):
    moves: Moves
    outputs: Floats  # [candidates, MOVE_OUTPUTS]
    best: Integers  # [decisions]: an index into the candidates


class MoveNetwork(Network):
    """Scores each candidate move from a description of the position after it."""

    @staticmethod
    def inputs_for(rules: Rules) -> int:
        return feature_count(rules)

    def score(self, states: Records, rows: Integers) -> Scores:
        moves = describe_moves(states, rows, self.mlp.inputs)
        outputs = self.mlp(moves.features)
        best = np.empty(len(rows), np.int64)
        _find_best(best, outputs, moves.starts)
        return Scores(moves, outputs, best)

    def choose(self, states: Records, rows: Integers) -> Integers:
        moves, _, best = self.score(states, rows)
        return moves.actions[best]

    def score_view(self, view: View) -> Scores:
        return self.score(self._states_for(view), np.zeros(1, np.int64))

    def estimates(self, view: View) -> dict[int, float]:
        """The expected share of the win after each legal action, the network's choice first."""
        moves, outputs, best = self.score_view(view)
        shares = np.zeros(ACTIONS)
        players = view.rules.players
        shares[moves.candidates] = np.clip((outputs[:, VALUE] * (players - 1) + 1) / players, 0, 1)
        return by_action(view, int(moves.candidates[best[0]]), shares)


@entry
def _find_best(best: Integers, outputs: Floats, starts: Integers) -> None:
    for decision in range(len(best)):
        best[decision] = starts[decision]
        for at in range(starts[decision] + 1, starts[decision + 1]):
            if outputs[at, PREFERENCE] > outputs[best[decision], PREFERENCE]:
                best[decision] = at


class FlatNetwork(Network):
    """Maps the environments' observation to a score for each action, as SB3's MlpPolicy does."""

    @staticmethod
    def inputs_for(rules: Rules) -> int:
        return observation_size(rules)

    def choose(self, states: Records, rows: Integers) -> Integers:
        movers = states["table"]["mover"][rows]
        observations, masks = Observer(self.mlp.inputs).observe_rows(states, rows, movers)
        # Finite scores, so that even an overflowing network picks a legal action.
        return np.where(masks, np.nan_to_num(self.mlp(observations)), -np.inf).argmax(axis=1)
