"""The trainer's default network as a torch module, and modules that start from trained weights."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..agents.agent_name import AgentName, typed_path
from ..agents.names import refuse_two_meanings
from ..agents.neural.champion import champion_network
from ..agents.neural.checkpoint import Checkpoint, ModuleWeights, Tensors, load_network
from ..agents.neural.features.columns import width_of
from ..agents.neural.features.moves import describe_moves
from ..agents.neural.mlp import layers_from_tensors
from ..agents.neural.networks import OUTPUTS, MoveNetwork
from ..agents.neural.recipe import Recipe
from ..agents.neural.torch.modules import ModuleAgent, check_class, fixed_positions
from ..agents.neural.torch.weights import load_weights, weights_of
from ..agents.protocols import check_turns
from ..game import NAME_SUIT, InputError, Rules, Views
from ..game.plumbing.values import plain
from ..game.rules import RulesLike
from ..game.views import masks_of
from .user_code.code_names import CodeName

_PLAYING = ("inputs", "forward", "embed_candidates", "score_candidates")
_SMALLEST_PADDING = 64
_SIZES_AN_OCTAVE = 16
Start = MoveNetwork | ModuleWeights
NEVER = -1e9  # a logit whose probability is 0, and which stays finite in products


class MoveNet(nn.Module):
    """One ReLU network gives each candidate a logit and a Q-value, from its afterstate's features.

    A wild card is four candidates, at the places of the actions that name their suits.
    """

    learns_in_bfloat16 = False  # the trainer sets it for the time of a forward pass

    def __init__(self, rules: RulesLike, hidden_sizes: Sequence[int] | None = None) -> None:
        """By default, the sizes are those of the config, or of the network that it starts from."""
        super().__init__()
        recipe = Recipe.current(Rules.load(rules))
        self.blocks = recipe.features
        self.hidden_sizes = [int(size) for size in plain(hidden_sizes) or recipe.hidden_sizes]
        widths = [width_of(self.blocks), *self.hidden_sizes, OUTPUTS]
        layers = [nn.Linear(*sizes, dtype=torch.float32) for sizes in pairwise(widths)]
        layers[-1].weight.data *= 0.1  # the first policy is close to uniform
        self.layers = nn.ModuleList(layers)

    @classmethod
    def pretrained(
        cls, name: str | os.PathLike[str] = "champion", rules: RulesLike | None = None, **args: Any
    ) -> Self:
        """Build this class with trained weights.

        A subclass keeps its own new layers, unless the run trained that subclass.

        Args:
            name: "champion", a run or a checkpoint.
            rules: Those that it is to play.
            args: Keywords for the constructor.
        """
        rules = None if rules is None else Rules.load(rules)
        start = load_start(name, rules or Rules())
        if isinstance(start, MoveNetwork):
            recipe = Recipe.of(rules or start.rules or Rules(), args=args)
            agent = build_from(cls, recipe, start, cls.__name__)
        else:
            is_same = start.class_name.rpartition(":")[2] == cls.__name__
            recipe = replace(start.recipe, args={**start.recipe.args, **args} if is_same else args)
            agent = ModuleAgent.at_weights(cls, replace(start, recipe=recipe), cls.__name__)
        if rules:
            check_start(start, rules, name)
        module: Any = agent.module.train()
        return module

    def inputs(self, views: Views) -> tuple[np.ndarray, ...]:
        """The arrays for `forward`: the features, [candidates, width], and their mask, [n, 58]."""
        check_turns(views)
        choices, features = describe_moves(views, self.blocks)
        return features, masks_of(choices.sets)

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        """The logits and the Q-values, both [n, 58]."""
        return self.score_candidates(self.embed_candidates(features), mask)

    def embed_candidates(self, features: Tensor) -> Tensor:
        """The last hidden layer: [candidates, hidden_sizes[-1]]."""
        if not (self.learns_in_bfloat16 or torch.is_autocast_enabled("cpu")):
            return self._hidden_layers(features)
        with torch.autocast("cpu"):
            return self._hidden_layers(_padded(features))[: len(features)].float()

    def _hidden_layers(self, features: Tensor) -> Tensor:
        for at in range(len(self.layers) - 1):
            features = self.layers[at](features).relu_()
        return features

    def last_layer(self, hidden: Tensor) -> Tensor:
        """[candidates, 2]. Always in full precision, since PPO compares close logits."""
        with torch.autocast("cpu", enabled=False):
            return self.layers[-1](hidden.to(next(self.layers.parameters()).dtype))

    def score_candidates(self, hidden: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the Q-values, from the hidden layer. A wild card gets its best suit's."""
        scores = self.last_layer(hidden).T
        places = mask.flatten().nonzero()[:, 0]

        def spread_over(others: Tensor) -> Tensor:
            outputs = others.expand(OUTPUTS, *mask.shape).contiguous()
            return outputs.flatten(1).index_copy_(1, places, scores).view_as(outputs)

        best_suit = spread_over(scores.new_tensor(NEVER))[..., NAME_SUIT:].amax(2, keepdim=True)
        logits, q_values = spread_over(best_suit)
        return logits, q_values


def _padded(features: Tensor) -> Tensor:
    """To one of a few sizes: in bfloat16, torch compiles its products anew for each size."""
    rows = len(features)
    step = max(_SMALLEST_PADDING, 2 ** rows.bit_length() // _SIZES_AN_OCTAVE // 2)
    shape = (math.ceil(rows / step) * step, *features.shape[1:])
    padded = features.new_empty(shape, dtype=torch.get_autocast_dtype("cpu"))
    padded[:rows] = features
    padded[rows:] = 0
    return padded


def as_agent(module: nn.Module, rules: RulesLike) -> ModuleAgent:
    """Make an agent of a torch module. Each move comes from the weights of that moment.

    Args:
        module: A `MoveNet`, or a module with `inputs` and `forward`.
        rules: Those that it plays.
    """
    inner = _uncompiled(module)
    name = type(inner).__name__
    check_class(type(inner), name)
    return ModuleAgent(module, Recipe.of(Rules.load(rules)), name)


def _uncompiled(module: nn.Module) -> Any:
    """The class of a compiled module is torch's wrapper, which passes `inputs` on."""
    return getattr(getattr(module, "inputs", None), "__self__", module)


def save_network(
    network: nn.Module, path: str | os.PathLike[str], rules: RulesLike, **arguments: Any
) -> None:
    """Save a torch module as a checkpoint, which can be played, measured and trained on.

    A `MoveNet`'s file is an agent's name. For a class of your own, the name is
    `file.py:Class@PATH`. Either file can be a config's `start_from`.

    Args:
        network: A `MoveNet`, or a module with `inputs` and `forward`.
        path: The file, which ends in `.safetensors`.
        rules: Those that it was trained for.
        arguments: The keywords that your class was built with, besides the rules.
    """
    path, agent = typed_path(os.fspath(path)), as_agent(network, rules)
    if path.suffix != ".safetensors":
        raise InputError(f"a checkpoint's name ends in .safetensors, and {path} does not")
    module: Any = _uncompiled(network)
    recipe = replace(agent.recipe, args=plain(arguments))
    if isinstance(module, MoveNet):
        recipe = replace(recipe, features=module.blocks, hidden_sizes=module.hidden_sizes)
    name = CodeName.of(type(module)).by_file
    agent = ModuleAgent(module, recipe, name)
    weights = agent.weights
    try:
        ModuleAgent.at_weights(type(module), replace(weights, fingerprint=agent.fingerprint), name)
    except InputError as error:
        raise InputError(
            f"{error}. A checkpoint is loaded by building the class again, so give save_network "
            "the keywords that you built it with, as in save_network(net, path, rules, width=64)"
        ) from None
    path.parent.mkdir(parents=True, exist_ok=True)
    Checkpoint(compiled(agent, weights.tensors) if type(module) is MoveNet else weights).save(path)


def compiled(agent: ModuleAgent, weights: Tensors) -> MoveNetwork:
    """A MoveNet's own layers at these weights, as an agent without torch."""
    # The state dict of its `layers` has no prefix, nor have past selves before version 3.
    layers = layers_from_tensors(weights) or layers_from_tensors(weights, "")
    module: Any = agent.module
    return MoveNetwork(layers, agent.rules, reward=agent.reward, features=module.blocks)


def plays_as_move_net(module: Any) -> bool:
    """Whether it is a MoveNet, or of a subclass that leaves its layers and its play as they are."""
    if any(getattr(type(module), name, None) is not getattr(MoveNet, name) for name in _PLAYING):
        return False
    return has_move_nets_layers(module)


def has_move_nets_layers(module: Any) -> bool:
    if not isinstance(module, MoveNet):
        return False
    return all(type(layer) is nn.Linear and layer.bias is not None for layer in module.layers)


def as_compiled(agent: ModuleAgent) -> MoveNetwork | None:
    """The same agent without torch, unless its class has changed how a MoveNet plays."""
    module: Any = agent.module
    if not plays_as_move_net(module):
        return None
    network = compiled(agent, weights_of(module.layers))
    if type(module) is MoveNet:
        return network
    views = fixed_positions(agent.recipe.rules)  # for what no class shows, such as a hook
    ours = network.scores(views).outputs
    its = agent.scores(views).outputs
    return network if np.allclose(ours, its, atol=1e-4) else None


def load_start(name: str | os.PathLike[str], rules: Rules | None) -> Start:
    """The champion for these rules, or the weights of a run. No code is run, whatever the name."""
    parsed, start = AgentName.of(name), None
    refuse_two_meanings(parsed, Path())
    if parsed.is_built_in:
        if parsed.subject == "champion" and not parsed.prefixes:
            start = champion_network(rules)
    elif parsed.weights and not parsed.weights.endswith(".zip"):
        start = load_network(typed_path(parsed.weights))
    if not isinstance(start, Start):
        raise InputError(
            f"a network starts from champion, a self-play run or a file from save_network, "
            f"not from {name}"
        )
    return start


def check_start(start: Start, rules: Rules | None, name: object) -> None:
    if start.rules not in (None, rules):
        wanted = rules.name if rules else "any, as random_rules needs"
        raise InputError(f"{name} was trained for the rules {start.rules.name}, not for {wanted}")


def build_from(module_class: Any, recipe: Recipe, start: Start | None, name: str) -> ModuleAgent:
    """A new module, with the features, the sizes and the weights of `start`."""
    if start is None:
        return ModuleAgent.build(module_class, recipe, name)
    recipe = replace(recipe, features=start.features, hidden_sizes=start.hidden_sizes)
    agent = ModuleAgent.build(module_class, recipe, name)
    weights = start.tensors
    if isinstance(start, MoveNetwork):
        if not isinstance(agent.module, MoveNet):
            raise InputError(f"{name} is not a MoveNet, so it can start only from a run of its own")
        weights = {**weights_of(agent.module), **weights}
    cause = f"{name} does not fit the weights that it starts from"
    if isinstance(start, ModuleWeights):
        cause += f", which need network = {start.class_name} and network_args = {start.recipe.args}"
    load_weights(agent.module, weights, cause)
    return agent
