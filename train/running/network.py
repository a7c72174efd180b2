"""The torch module that a run trains: how it is built, stored in a checkpoint and played."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from torch import nn

from ...agents.loading.torch_modules import ModuleAgent
from ...agents.loading.torch_weights import load_weights, weights_of
from ...agents.neural.checkpoint import ModuleWeights, layers_as_tensors, layers_from_tensors
from ...agents.neural.networks import MoveNetwork
from ..config import NetworkConfig, Stored, refuse_change
from ..move_net import MoveNet, build_from


class Blueprint:
    def __init__(
        self, config: NetworkConfig, module_class: Any, name: str, args: Mapping[str, Any]
    ) -> None:
        """`module_class` is None for MoveNet. `name` is the one that checkpoints keep."""
        self.module_class, self.name = module_class or MoveNet, name or "MoveNet"
        self.recipe, self._device = config.recipe(args), config.device

    def build(self, start: Any, is_resumed: bool) -> nn.Module:
        if is_resumed:
            then = start.class_name if isinstance(start, ModuleWeights) else "MoveNet"
            refuse_change("network", *(name.rpartition(":")[2] for name in (then, self.name)))
        if is_resumed and isinstance(start, ModuleWeights):
            start = replace(start, recipe=replace(start.recipe, args=self.recipe.args))
            ModuleAgent.at_weights(self.module_class, start, self.name)  # refuses a changed class
        agent = build_from(self.module_class, self.recipe, start, self.name)
        self.recipe = agent.recipe
        return agent.module.to(self._device)

    def store(self, module: nn.Module) -> Stored:
        """A copy. MoveNet's own weights play without torch, and without naming a class."""
        if type(module) is not self.module_class:
            raise TypeError(f"run.updates takes the {self.name} that run.network() gave")
        if type(module) is not MoveNet:
            return ModuleAgent(module, self.recipe, self.name).weights
        layers, recipe = layers_from_tensors(weights_of(module), "layers."), self.recipe
        return MoveNetwork(layers, recipe.trained_for, reward=recipe.reward, columns=recipe.columns)

    def restore(self, module: Any, stored: Stored) -> None:
        load_weights(module, tensors_of(stored), f"{self.name} does not fit the run's weights")

    def agent(self, stored: Stored) -> Any:
        if not isinstance(stored, ModuleWeights):
            return stored
        return ModuleAgent.rebuilt(self.module_class, self.recipe, stored.tensors, self.name)


def tensors_of(stored: Stored) -> Mapping[str, Any]:
    if isinstance(stored, ModuleWeights):
        return stored.tensors
    return layers_as_tensors(stored.layers, "layers.")


def is_finite(stored: Stored) -> bool:
    """A module may keep infinities on purpose, as in an attention mask."""
    if isinstance(stored, ModuleWeights):
        return not any(np.isnan(tensor).any() for tensor in stored.tensors.values())
    return all(np.isfinite(tensor).all() for tensor in tensors_of(stored).values())
