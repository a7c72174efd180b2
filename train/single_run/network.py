"""The torch module that a run trains: how it is built, stored in a checkpoint and played."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from torch import nn

from ...agents.neural.checkpoint import ModuleWeights
from ...agents.neural.torch.modules import ModuleAgent, fixed_positions
from ...agents.neural.torch.weights import load_weights
from ...game import InputError, Rules
from ...game.rules import PRESETS
from ...jobs.user_faults import as_user_error
from ..config import NetworkConfig, Stored, refuse_change
from ..move_net import MoveNet, build_from, compiled
from .torch_state import torch_threads


class NetworkBuilder:
    agent: ModuleAgent  # with the module that is being trained, once that is built

    def __init__(
        self, config: NetworkConfig, module_class: Any, name: str, args: Mapping[str, Any]
    ) -> None:
        """`module_class` is None for MoveNet. `name` is the one that checkpoints keep."""
        self._class = module_class or MoveNet
        self._name = name or "MoveNet"
        self._config = config
        self._recipe = config.recipe(args)
        if self._class is MoveNet and "hidden_sizes" in args:
            self._recipe = replace(self._recipe, hidden_sizes=[*args["hidden_sizes"]])

    def build(self, start: Any, is_resumed: bool) -> nn.Module:
        if is_resumed:
            self._refuse_changes(start)
        with torch_threads(1):  # some ways to draw first weights round by the threads
            self.agent = build_from(self._class, self._recipe, start, self._name)
        if not is_resumed:
            self._refuse_ignored_sizes()
        if self._class is not MoveNet:
            _check(self.agent)
        return self.agent.module.to(self._config.device)

    def _refuse_ignored_sizes(self) -> None:
        wanted = getattr(self._config, "hidden_sizes", None)
        agents = self.agent.module.modules()
        built = [part.hidden_sizes for part in agents if isinstance(part, MoveNet)]
        if wanted and "hidden_sizes" not in self._config.own_keys and wanted not in built:
            raise InputError(
                f"hidden_sizes would be ignored: {self._name} has no MoveNet that takes its sizes "
                "from the config. Leave it out, and give your class's keywords in network_args"
            )

    def _refuse_changes(self, trained: Stored) -> None:
        then = trained.class_name if isinstance(trained, ModuleWeights) else "MoveNet"
        refuse_change("network", *(name.rpartition(":")[2] for name in (then, self._name)))
        if isinstance(trained, ModuleWeights):
            recipe = replace(trained.recipe, args=self._recipe.args)
            ModuleAgent.at_weights(self._class, replace(trained, recipe=recipe), self._name)
        has_sizes = (
            getattr(self._config, "hidden_sizes", None) or "hidden_sizes" in self._recipe.args
        )
        if issubclass(self._class, MoveNet) and has_sizes:
            refuse_change("hidden_sizes", trained.hidden_sizes, self._recipe.hidden_sizes)

    def store(self) -> Stored:
        """A copy. MoveNet's own weights play without torch, and without naming a class."""
        weights = self.agent.weights
        return compiled(self.agent, weights.tensors) if self._class is MoveNet else weights

    def restore(self, stored: Stored) -> None:
        cause = f"{self._name} does not fit the run's weights"
        load_weights(self.agent.module, stored.tensors, cause)

    def agent_at(self, stored: Stored) -> Any:
        if not isinstance(stored, ModuleWeights):
            return stored
        return ModuleAgent.rebuilt(
            self._class, stored.recipe, stored.tensors, self._name, self._config.device
        )


def _check(agent: ModuleAgent) -> None:
    """Name the mistakes that training would only show as a NaN, or not at all."""
    name, recipe, weights = agent.name, agent.recipe, agent.weights
    if not any(parameter.requires_grad for parameter in agent.module.parameters()):
        raise InputError(f"{name} has no parameters to train; keep layers in an nn.ModuleList")
    if broken := [key for key, array in weights.tensors.items() if np.isnan(array).any()]:
        raise InputError(f"{name} has a NaN in {broken[0]}")
    # A copy, so that the module that is trained has run no more often than in a resumed run.
    rebuilt = build_from(type(agent.module), recipe, weights, name)
    positions = fixed_positions(recipe.rules)
    for views in (positions[:1], positions):  # a batch of one is rare, and trips up `squeeze()`
        _, inputs, outputs = rebuilt.scores(views)
        if not all(np.isfinite(array).all() for array in inputs):
            raise InputError(f"{name}: inputs(views) gave a NaN or an infinity")
        if not np.isfinite(outputs).all():
            raise InputError(f"{name}: forward gave a NaN or an infinity for a legal action")
    if not rebuilt.computes(weights.fingerprint()):
        raise InputError(
            f"{name} computes something else when it is built again and given the same weights: "
            "keep tensors with register_buffer, and layers in an nn.ModuleList"
        )
    for preset in PRESETS if recipe.any_rules else ():
        with as_user_error("random_rules needs inputs of one shape"):
            rebuilt.transferred(Rules(preset))


def is_finite(stored: Stored) -> bool:
    """A module may keep infinities on purpose, as in an attention mask."""
    if isinstance(stored, ModuleWeights):
        return not any(np.isnan(tensor).any() for tensor in stored.tensors.values())
    return all(np.isfinite(tensor).all() for tensor in stored.tensors.values())
