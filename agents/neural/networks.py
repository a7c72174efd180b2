"""Trained networks as agents. They take their highest logit, or a sure win, with no randomness."""

import copy
import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...game import InputError, Rules, View, Views, observation_size
from ...game.cards import ACTIONS
from ...game.plumbing.compiled import entry, inlined
from ...game.plumbing.streams import check_seed
from ...game.plumbing.structs import Floats, Integers
from ...game.rules import PRESETS
from ...game.views import masks_of
from ...jobs.safe_text import printable
from ..estimates import Estimates
from ..protocols import Reads, Traits, check_turn, check_turns
from ..search.win_chances import estimates
from .choices import Choices, choices_of
from .features.columns import Blocks
from .features.moves import describe_moves
from .mlp import Activation, Layers, Mlp, layers_as_tensors
from .recipe import Reward
from .sure_wins import policy_with_wins_taken, with_wins_taken

OUTPUTS = 2  # what a network says of each choice
LOGIT, Q_VALUE = range(OUTPUTS)

Arrays = list[NDArray[Any]]


def digest_of(tensors: Iterable[Any]) -> str:
    """Names a set of weights in results."""
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(np.ascontiguousarray(tensor).tobytes())
    return digest.hexdigest()[:16]


class Scores(NamedTuple):
    """What a network says of some decisions."""

    choices: Choices
    inputs: Arrays  # from which it can say the same again, with gradients
    outputs: Floats  # [choices, OUTPUTS]

    def best(self) -> Integers:
        """[decisions]: an index into the choices."""
        best = np.empty(len(self.choices.sets), np.int64)
        _find_best(best, self.outputs, self.choices.starts)
        return best


class Trained:
    """An agent that plays only the rules that it was trained for, unless it is transferred."""

    name: str
    rules: Rules | None  # None where it is not tied to one rule set

    def check_rules(self, rules: Rules) -> None:
        if self.rules is not None and rules != self.rules:
            argument = rules.name if rules.name in PRESETS else "YOUR_RULES.toml"
            raise InputError(
                f"{self.name} was trained for the rules {self.rules.name}, not for {rules.name}. "
                f"To train an agent for these rules: crazy-eights train --rules {argument}. "
                "To measure this one there anyway, give evaluate --transfer"
            )

    def transferred(self, rules: Rules) -> Self:
        """The same network, for rules that it was not trained for. Refuses inputs that misfit."""
        agent = copy.copy(self)
        agent.rules = self.rules and rules
        agent.check_rules(rules)
        return agent

    def check_inputs(self, inputs: int, rules: Rules) -> None:
        """For one that reads the environments' observation."""
        if inputs != observation_size(rules):
            raise InputError(
                f"{self.name} takes {inputs} inputs, but the rules {rules.name} give "
                f"{observation_size(rules)}: it was trained for other rules or another observation"
            )


class Scorer(Trained, ABC):
    """An agent that gives each choice a logit and a Q-value. Its policy is the logits' softmax."""

    reward: Reward  # what its values predict
    _seed = 0

    def reset(self, seed: int | None) -> None:
        """Seed the deals that `estimates` samples. The moves never depend on the seed."""
        self._seed = check_seed(seed)

    @abstractmethod
    def scores(self, views: View | Views) -> Scores: ...

    def _checked_scores(self, views: View | Views) -> Scores:
        self.check_rules(views.rules)
        return self.scores(views)

    def act(self, view: View) -> int:
        """The action that it rates highest in `view`."""
        check_turn(view)
        return self._best_actions(view).item()

    def act_batch(self, views: Views) -> Integers:
        """The action that it rates highest in each of `views`, [n]."""
        check_turns(views)
        return self._best_actions(views)

    def _best_actions(self, views: View | Views) -> Integers:
        scores = self._checked_scores(views)
        return with_wins_taken(views, scores.choices.actions[scores.best()])

    def policy(self, views: Views) -> tuple[Floats, Floats]:
        """Each action's probability, [n, 58], and the mover's expected reward, [n].

        Among candidates, the wild card that it would play has the probability of all its four.
        """
        check_turns(views)
        choices, _, outputs = scores = self._checked_scores(views)
        probabilities = np.zeros((len(views), ACTIONS), np.float32)
        value = np.zeros(len(views), np.float32)
        _fill_policy(probabilities, value, outputs, choices.starts, choices.actions, scores.best())
        probabilities, with_wins = policy_with_wins_taken(views, probabilities, value.copy())
        return probabilities, with_wins if self.reward == "win" else value

    def estimates(self, view: View) -> Estimates:
        """The chance of winning after each legal action in `view`, from play-outs."""
        return estimates(self, view, self._seed, self.act(view))


@dataclass(eq=False)
class Network(Scorer):
    """Layers that play in compiled code, without torch."""

    layers: Layers
    rules: Rules | None
    name: str = "this network"
    activation: Activation = "relu"
    reward: Reward = "win"

    @cached_property
    def mlp(self) -> Mlp:
        return Mlp(self.layers, self.activation)

    @property
    def tensors(self) -> dict[str, Floats]:
        return layers_as_tensors(self.layers)

    @property
    def hidden_sizes(self) -> list[int]:
        return [len(bias) for _, bias in self.layers[:-1]]

    @cached_property
    def digest(self) -> str:
        return digest_of(self.tensors.values())

    def traits_for(self, rules: Rules) -> Traits:
        self.check_rules(rules)
        identity = f"{type(self).__name__} {self.activation} {self.digest}"
        return Traits(Reads.HISTORY, on_threads=True, identity=identity, weights=self.digest)


@dataclass(eq=False)
class MoveNetwork(Network):
    """Scores each candidate from the features of its afterstate. In torch, it is `MoveNet`."""

    features: Blocks = field(kw_only=True)

    def scores(self, views: View | Views) -> Scores:
        choices, features = describe_moves(views, self.features)
        return Scores(choices, [features, masks_of(choices.sets)], self.mlp(features))


@dataclass(eq=False)
class FlatNetwork(Network):
    """Maps the environments' observation to a logit for each action, as SB3's MlpPolicy does."""

    critic: Layers = ()  # to one value. Checkpoints before version 3 have none
    _assumed: set[Rules] = field(default_factory=set, init=False)  # it says so once for each

    @cached_property
    def _critic(self) -> Mlp:
        return Mlp(self.critic, self.activation)

    def check_rules(self, rules: Rules) -> None:
        super().check_rules(rules)
        self.check_inputs(self.mlp.inputs, rules)
        if self.rules is None and rules not in self._assumed:
            self._assumed.add(rules)
            logging.getLogger("crazy_eights").warning(
                "%s does not say which rules it was trained for, so %s is assumed",
                printable(self.name),
                rules.name,
            )

    def scores(self, views: View | Views) -> Scores:
        choices = choices_of(views.info_states(), as_candidates=False)
        observation = np.atleast_2d(views.observation())
        outputs = np.full((len(choices.actions), OUTPUTS), np.nan, np.float32)
        outputs[:, LOGIT] = np.nan_to_num(self.mlp(observation)[choices.decisions, choices.actions])
        if self.critic:
            outputs[:, Q_VALUE] = self._critic(observation)[choices.decisions, 0]
        return Scores(choices, [observation], outputs)


@entry
def _find_best(best: Integers, outputs: Floats, starts: Integers) -> None:
    for decision in range(len(best)):
        best[decision] = starts[decision]
        for at in range(starts[decision] + 1, starts[decision + 1]):
            if outputs[at, LOGIT] > outputs[best[decision], LOGIT]:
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
        top = outputs[best[decision], LOGIT]
        total = np.float32(0)
        for at in range(starts[decision], starts[decision + 1]):
            total += _weight(outputs[at, LOGIT], top)
        for at in range(starts[decision], starts[decision + 1]):
            probability = _weight(outputs[at, LOGIT], top) / total
            probabilities[decision, actions[at]] += probability
            value[decision] += probability * outputs[at, Q_VALUE]


@inlined
def _weight(logit: Any, top: Any) -> Any:
    return np.float32(1) if logit == top else np.exp(logit - top)  # also where both are infinite
