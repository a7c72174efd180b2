"""Trained networks as agents. Both kinds take their best-scored action, with no randomness."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...game import InputError, Rules, View, Views, observation_size
from ...game.cards import ACTIONS
from ...game.plumbing.compiled import entry
from ...game.plumbing.structs import Floats, Integers, Structs
from ...game.rules import PRESETS
from ..candidates import by_action
from ..protocols import Reads, Traits, check_turn, check_turns
from ..sure_wins import policy_with_wins_taken, with_wins_taken
from .columns import Columns
from .features import Moves, describe_moves
from .mlp import Activation, Layers, Mlp

# The move network's outputs.
PREFERENCE, VALUE = 0, 1
MOVE_OUTPUTS = 2


def digest_of(tensors: Iterable[Any]) -> str:
    """Names a set of weights in results."""
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(np.ascontiguousarray(tensor).tobytes())
    return digest.hexdigest()[:16]


def check_trained_for(name: str, own: Rules | None, rules: Rules) -> None:
    if own is not None and rules != own:
        argument = rules.name if rules.name in PRESETS else "YOUR_RULES.toml"
        raise InputError(
            f"{name} was trained for the rules {own.name}, not for {rules.name}. "
            f"To train an agent for these rules: crazy-eights train --rules {argument}"
        )


def win_chances(rewards: Any, players: int) -> Any:
    """Expected rewards as expected shares of the win."""
    return np.clip((rewards * (players - 1) + 1) / players, 0, 1)


@dataclass(eq=False)
class Network(ABC):
    layers: Layers
    rules: Rules | None  # None where it is not tied to one rule set
    name: str = "this network"
    activation: Activation = "relu"

    @cached_property
    def mlp(self) -> Mlp:
        return Mlp(self.layers, self.activation)

    @cached_property
    def digest(self) -> str:
        return digest_of(part for layer in self.layers for part in layer)

    def traits_for(self, rules: Rules) -> Traits:
        self._check_rules(rules)
        identity = f"{type(self).__name__} {self.activation} {self.digest}"
        return Traits(Reads.HISTORY, on_threads=True, identity=identity, weights=self.digest)

    def _check_rules(self, rules: Rules) -> None:
        check_trained_for(self.name, self.rules, rules)

    def act(self, view: View) -> int:
        check_turn(view)
        self._check_rules(view.rules)
        return with_wins_taken(view, self._best_actions(view)).item()

    def act_batch(self, views: Views) -> Integers:
        check_turns(views)
        self._check_rules(views.rules)
        return with_wins_taken(views, self._best_actions(views))

    @abstractmethod
    def _best_actions(self, views: View | Views) -> Integers: ...


class Scores(NamedTuple):
    moves: Moves
    outputs: Floats  # [candidates, MOVE_OUTPUTS]
    best: Integers  # [decisions]: an index into the candidates


class MoveNetwork(Network):
    """Scores each candidate move from a description of the position after it."""

    @cached_property
    def columns(self) -> Columns:
        return Columns.of_width(self.mlp.inputs, self.name)

    def score(self, seen: Structs, traces: Structs) -> Scores:
        moves = describe_moves(seen, traces, self.columns)
        outputs = self.mlp(moves.features)
        best = np.empty(len(seen), np.int64)
        _find_best(best, outputs, moves.starts)
        return Scores(moves, outputs, best)

    def _best_actions(self, views: View | Views) -> Integers:
        moves, _, best = self.score(views.as_seen(), views.traces())
        return moves.actions[best]

    def policy(self, views: Views) -> tuple[Floats, Floats]:
        """Each action's probability, [n, 58], and the mover's expected reward, [n].

        The wild card that it would play has the probability of all four of its candidates.
        """
        check_turns(views)
        self._check_rules(views.rules)
        moves, outputs, best = self.score(views.as_seen(), views.traces())
        probabilities = np.zeros((len(views), ACTIONS), np.float32)
        value = np.zeros(len(views), np.float32)
        _fill_policy(probabilities, value, outputs, moves.starts, moves.actions, best)
        return policy_with_wins_taken(views, probabilities, value)

    def score_view(self, view: View) -> Scores:
        check_turn(view)
        self._check_rules(view.rules)
        return self.score(view.as_seen(), view.traces())

    def estimates(self, view: View) -> dict[int, float]:
        """The expected share of the win after each legal action, the network's choice first."""
        moves, outputs, best = self.score_view(view)
        chances = np.zeros(ACTIONS)
        chances[moves.candidates] = win_chances(outputs[:, VALUE], view.rules.players)
        return by_action(view, int(moves.candidates[best[0]]), chances)


@entry
def _find_best(best: Integers, outputs: Floats, starts: Integers) -> None:
    for decision in range(len(best)):
        best[decision] = starts[decision]
        for at in range(starts[decision] + 1, starts[decision + 1]):
            if outputs[at, PREFERENCE] > outputs[best[decision], PREFERENCE]:
                best[decision] = at


@entry
def _fill_policy(
    probabilities: Floats,
    value: Floats,
    outputs: Floats,
    starts: Integers,
    actions: Integers,
    best: Integers,
) -> None:
    for decision in range(len(best)):
        top, total = outputs[best[decision], PREFERENCE], np.float32(0)
        for at in range(starts[decision], starts[decision + 1]):
            total += np.exp(outputs[at, PREFERENCE] - top)
        for at in range(starts[decision], starts[decision + 1]):
            probability = np.exp(outputs[at, PREFERENCE] - top) / total
            probabilities[decision, actions[at]] += probability
            value[decision] += probability * outputs[at, VALUE]


class FlatNetwork(Network):
    """Maps the environments' observation to a score for each action, as SB3's MlpPolicy does."""

    def _check_rules(self, rules: Rules) -> None:
        super()._check_rules(rules)
        if self.mlp.inputs != observation_size(rules):
            raise InputError(
                f"{self.name} takes {self.mlp.inputs} inputs, but the rules {rules.name} give "
                f"{observation_size(rules)}: it was trained for other rules or another observation"
            )

    def _best_actions(self, views: View | Views) -> Integers:
        # Finite scores, so that even an overflowing network picks a legal action.
        scores = np.nan_to_num(self.mlp(np.atleast_2d(views.observation())))
        return np.where(views.action_mask(), scores, -np.inf).argmax(axis=1)
