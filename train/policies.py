"""What self-play can train: our network on the move features, or a user's torch module.

To PPO they are alike. Each turns a decision into candidates, and gives every candidate a
preference and a value. The policy is the softmax of the preferences.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..agents.loading.torch_modules import (
    ModuleAgent,
    as_array,
    as_tensor,
    build_module,
    inputs_for,
    load_weights,
    run_module,
    weights_of,
)
from ..agents.neural.checkpoint import (
    ModuleWeights,
    Tensors,
    layers_as_tensors,
    layers_from_tensors,
)
from ..agents.neural.columns import ANY_TABLE, Columns
from ..agents.neural.networks import MOVE_OUTPUTS, PREFERENCE, VALUE, MoveNetwork
from ..envs import BatchEnv
from ..game import ACTIONS, InputError, Views
from ..game.plumbing.structs import Floats, Integers
from .config import Parts
from .running.torch_state import seeded, torch_threads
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

    def __init__(self, config: SelfPlayConfig, parts: Parts) -> None:
        self._rules, start = config.network_rules, parts.start
        if isinstance(start, MoveNetwork):
            widths = [start.mlp.inputs, *(len(bias) for _, bias in start.layers[:-1])]
        else:
            columns = Columns.for_rules(self._rules) if self._rules else ANY_TABLE
            widths = [columns.width, *config.hidden_sizes]
        self.model = nn.Sequential()
        for inputs, outputs in pairwise(widths):
            self.model.extend([nn.Linear(inputs, outputs), nn.ReLU(inplace=True)])
        self.model.append(nn.Linear(widths[-1], MOVE_OUTPUTS))
        self._layers = [layer for layer in self.model if isinstance(layer, nn.Linear)]
        with torch.no_grad():
            self._layers[-1].weight *= 0.1  # the first policy is close to uniform
            if isinstance(start, MoveNetwork):
                for layer, (weight, bias) in zip(self._layers, start.layers, strict=True):
                    layer.weight.copy_(torch.tensor(weight))
                    layer.bias.copy_(torch.tensor(bias))
        self.model.to(config.device)

    def actor(self) -> Actor:
        network = self.network()

        def options(views: Views) -> Options:
            moves, outputs, _ = network.score(views.as_seen(), views.traces())
            return Options(moves.starts, moves.candidates, outputs, [moves.features])

        return options

    def outputs(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.model(*inputs)

    def network(self) -> MoveNetwork:
        layers = [(as_array(layer.weight), as_array(layer.bias)) for layer in self._layers]
        return MoveNetwork(layers, self._rules)

    def weights(self) -> Tensors:
        return layers_as_tensors(self.network().layers, "")

    def agent_at(self, weights: Tensors) -> MoveNetwork:
        return MoveNetwork(layers_from_tensors(weights, ""), self._rules)


class ModulePolicy:
    """A user's module. Its candidates are the legal actions, and all have the decision's value."""

    on_threads = False
    inputs_by_candidate = False

    def __init__(self, config: SelfPlayConfig, parts: Parts) -> None:
        assert parts.network_class
        self._config, self._name = config, parts.network_class.name
        self._class = parts.network_class.load()
        self.model = build_module(self._class, config.rules, self._name)
        if isinstance(parts.start, ModuleWeights):
            cause = f"{self._name} does not fit the weights that were trained"
            load_weights(self.model, parts.start.tensors, cause)
        self.model.to(config.device)
        self._first_inputs: list[NDArray[Any]] = []

    def actor(self) -> Actor:
        self.model.eval()
        return self._options

    @torch.no_grad()
    def _options(self, views: Views) -> Options:
        mask = views.action_mask()
        inputs = self._like_the_first(inputs_for(self.model, views, self._name))
        tensors = [as_tensor(array, self._config.device) for array in inputs]
        with torch_threads(self._config.threads if len(views) >= _WORTH_THREADS else 1):
            logits, values = run_module(self.model, tensors, len(views), self._name)
        # As `outputs`, but NumPy is quicker for the many small batches at the end of an update.
        decisions, actions = np.divmod(np.flatnonzero(mask), ACTIONS)
        outputs = np.empty((len(actions), MOVE_OUTPUTS), np.float32)
        outputs[:, PREFERENCE] = logits.numpy(force=True)[mask]
        outputs[:, VALUE] = values.numpy(force=True)[decisions]
        starts = decisions.searchsorted(np.arange(len(views) + 1))
        return Options(starts, actions, outputs, [*inputs, mask])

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
        logits, values = run_module(self.model, given, len(mask), self._name)
        decisions, actions = mask.nonzero(as_tuple=True)
        return torch.stack([logits[decisions, actions], values[decisions]], dim=1)

    def network(self) -> ModuleWeights:
        return ModuleWeights(self._name, self.weights(), self._config.rules)

    def weights(self) -> Tensors:
        return weights_of(self.model)

    def agent_at(self, weights: Tensors) -> ModuleAgent:
        stored = ModuleWeights(self._name, weights, self._config.rules)
        return ModuleAgent.at_weights(self._class, stored, self._name, self._config.device)


Policy = MovePolicy | ModulePolicy


def build_policy(config: SelfPlayConfig, parts: Parts, seed: int) -> Policy:
    with seeded(seed):
        return (ModulePolicy if parts.network_class else MovePolicy)(config, parts)


def check_module(config: SelfPlayConfig, parts: Parts) -> None:
    """Try the module on a few decisions, so that a mistake shows before a folder is made."""
    policy, name = build_policy(config, parts, 0), config.network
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
