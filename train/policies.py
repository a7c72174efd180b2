"""What self-play can train: our network on the move features, or a user's torch module.

To PPO they are alike. Each turns a decision into candidates, and gives every candidate a
preference and a value. The policy is the softmax of the preferences.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..agents.loading.torch_modules import ModuleAgent, as_tensor
from ..agents.loading.torch_weights import as_array, weights_of
from ..agents.neural.checkpoint import (
    ModuleWeights,
    Tensors,
    layers_as_tensors,
    layers_from_tensors,
)
from ..agents.neural.networks import MoveNetwork
from ..envs import BatchEnv
from ..game import InputError, Views
from ..game.plumbing.structs import Floats, Integers
from .move_net import MoveNet
from .running.network import Blueprint
from .running.torch_state import torch_threads
from .selfplay_config import SelfPlayConfig

# On fewer decisions, torch's threads mostly wait for each other, and on a busy machine for long.
_WORTH_THREADS = 256


class Options(NamedTuple):
    """The candidates of several decisions, one decision after another."""

    starts: Integers  # [decisions + 1]
    candidates: Integers
    outputs: Floats  # [candidates, 2]: the preference and the value
    inputs: list[NDArray[Any]]  # from which `outputs` can be computed again, with gradients


Actor = Callable[[Views], Options]


class MovePolicy:
    """Our ReLU network. It acts in compiled code, on any number of threads."""

    on_threads = True
    inputs_by_candidate = True

    def __init__(self, config: SelfPlayConfig, blueprint: Blueprint, module: Any) -> None:
        self._rules, self._columns = config.network_rules, blueprint.recipe.columns
        self.model, self._layers = module, module.layers

    def actor(self) -> Actor:
        network = self.network()

        def options(views: Views) -> Options:
            moves, inputs = network.inputs(views)
            return Options(moves.starts, moves.candidates, network.mlp(inputs[0]), inputs[:1])

        return options

    def outputs(self, inputs: Sequence[Tensor]) -> Tensor:
        return self._layers[-1](self.model.embed_candidates(*inputs))

    def network(self) -> MoveNetwork:
        layers = [(as_array(layer.weight), as_array(layer.bias)) for layer in self._layers]
        return MoveNetwork(layers, self._rules, columns=self._columns)

    def weights(self) -> Tensors:
        return layers_as_tensors(self.network().layers, "")

    def agent_at(self, weights: Tensors) -> MoveNetwork:
        return MoveNetwork(layers_from_tensors(weights, ""), self._rules, columns=self._columns)


class ModulePolicy:
    """A user's module. Its candidates are the legal actions, and all have the decision's value."""

    on_threads = False
    inputs_by_candidate = False

    def __init__(self, config: SelfPlayConfig, blueprint: Blueprint, module: Any) -> None:
        self._config, self._name, self._class = config, blueprint.name, blueprint.module_class
        self._agent, self.model = ModuleAgent(module, blueprint.recipe, blueprint.name), module
        self._first_inputs: list[NDArray[Any]] = []

    def actor(self) -> Actor:
        self.model.eval()
        return self._options

    @torch.no_grad()
    def _options(self, views: Views) -> Options:
        choices, given = self._agent.inputs(views)
        inputs = self._like_the_first(given)
        with torch_threads(self._config.threads if len(views) >= _WORTH_THREADS else 1):
            outputs = self._agent.outputs(choices, inputs)
        return Options(choices.starts, choices.actions, outputs, [*inputs, views.action_mask()])

    def _like_the_first(self, inputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        """Copies, since a module may hand out the same buffer again."""
        first = self._first_inputs = self._first_inputs or [array[:0].copy() for array in inputs]
        shapes = [[list(array.shape[1:]) for array in arrays] for arrays in (first, inputs)]
        if shapes[0] != shapes[1]:
            raise InputError(
                f"{self._name}: inputs(views) must give rows of the same shapes every time, "
                f"but gave {shapes[0]} and then {shapes[1]}"
            )
        return [array.astype(like.dtype) for array, like in zip(inputs, first, strict=True)]

    def outputs(self, inputs: Sequence[Tensor]) -> Tensor:
        *given, mask = inputs
        logits, values, _ = self._agent.forward(given, len(mask))
        decisions, actions = mask.nonzero(as_tuple=True)
        return torch.stack([logits[decisions, actions], values[decisions, actions]], dim=1)

    def network(self) -> ModuleWeights:
        return self._agent.weights

    def weights(self) -> Tensors:
        return weights_of(self.model)

    def agent_at(self, weights: Tensors) -> ModuleAgent:
        return ModuleAgent.rebuilt(self._class, self._agent.recipe, weights, self._name)


Policy = MovePolicy | ModulePolicy


def build_policy(config: SelfPlayConfig, blueprint: Any, module: nn.Module) -> Policy:
    if type(module) is MoveNet:
        return MovePolicy(config, blueprint, module)
    _check_module(config, ModulePolicy(config, blueprint, module), blueprint.name)
    return ModulePolicy(config, blueprint, module)


def _check_module(config: SelfPlayConfig, policy: Policy, name: str) -> None:
    if not any(parameter.requires_grad for parameter in policy.model.parameters()):
        raise InputError(f"{name} has no parameters to train; keep layers in an nn.ModuleList")
    if broken := [key for key, array in policy.weights().items() if np.isnan(array).any()]:
        raise InputError(f"{name} has a NaN in {broken[0]}")
    env = BatchEnv(37, config.rules, seed=0)
    first = env.reset()
    later = env.step(first.action_mask().argmax(axis=1))[0]
    tried = [policy.actor()(views) for views in (first[:1], later)]
    for options in tried:
        if not all(np.isfinite(array).all() for array in options.inputs):
            raise InputError(f"{name}: inputs(views) gave a NaN or an infinity")
        if not np.isfinite(options.outputs).all():
            raise InputError(f"{name}: forward gave a NaN or an infinity for a legal action")
    outputs = policy.outputs([as_tensor(array, config.device) for array in tried[1].inputs])
    if not outputs.requires_grad:
        raise InputError(f"{name}: forward's results have no gradient, so nothing can be learned")
