"""The checkpoint format: one safetensors file with a versioned header. Loading runs no code.

The metadata has `_Header` as JSON under "crazy-eights", and a checksum under "sha256". By kind:

- move, which is MoveNet: `layers.N.weight` and `layers.N.bias`.
- flat, which is SB3's: the same, and its value's layers under `critic.`.
- module, a user's: its state dict under `module.`, and `fingerprint`: its outputs in fixed
  positions. Complex or sparse tensors and extra state are `torch.save`'s bytes, under `NAME.pt`.
"""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from ...game import InputError, Rules
from ...game.cards import ACTIONS
from ...game.plumbing.errors import brief, validate
from ...game.plumbing.files import check_file, write_atomically
from ...game.plumbing.formats import OBSERVATION_VERSION, Format, versions
from ...game.plumbing.structs import Floats
from ..agent_name import LATEST
from .features.columns import FEATURES_VERSION, KNOWN_ROWS, Blocks, width_of
from .mlp import Activation, Layers, layers_as_tensors, layers_from_tensors
from .networks import OUTPUTS, FlatNetwork, MoveNetwork, Network, digest_of
from .recipe import Recipe, Reward
from .stored_code import class_in_copy

MAX_CHECKPOINT_BYTES = 256 * 1024 * 1024
_FORMAT = Format("checkpoint", 3)
_HEADER_KEY = "crazy-eights"
_CRITIC, _MODULE, _TRAINING = "critic.", "module.", "training."
_FINGERPRINT = "fingerprint"
_NO_FINGERPRINT = np.zeros((0, OUTPUTS), np.float32)
_TENSOR_TYPES = ("F16", "F32", "F64", "I8", "I16", "I32", "I64", "U8", "BOOL")
_INPUT_VERSIONS = {
    "move": FEATURES_VERSION,
    "flat": OBSERVATION_VERSION,
    "module": OBSERVATION_VERSION,
}

Tensors = Mapping[str, NDArray[Any]]


class Counters(BaseModel):
    """How much training went into a network."""

    steps: int = Field(default=0, ge=0)
    updates: int = Field(default=0, ge=0)
    seconds: float = Field(default=0, ge=0)


class _Header(BaseModel, ser_json_inf_nan="constants"):
    version: int = _FORMAT.version
    kind: Literal["move", "flat", "module"]
    observation_version: int
    features: Blocks = ()  # of a move network, from version 3 on
    activation: Activation = "relu"
    class_name: str = ""  # only ever shown, never imported
    recipe: Recipe | None = None  # of a module, from version 3 on
    rules: Rules | None  # None for a network that plays any
    reward: Reward = "win"
    counters: Counters
    made_with: dict[str, str | int]


@dataclass(frozen=True, eq=False)
class ModuleWeights:
    """The state dict of a user's torch module. It is an agent only together with its class."""

    class_name: str  # "file.py:Class" within the run's copy of the source, or "module:Class"
    tensors: Tensors
    recipe: Recipe
    fingerprint: Callable[[], Floats]  # gives its outputs in fixed positions, if they are known
    with_copy: str | None = None  # the agent's name with the run's copy of the class, if any

    @property
    def rules(self) -> Rules | None:
        return self.recipe.trained_for

    @property
    def hidden_sizes(self) -> list[int]:
        return self.recipe.hidden_sizes

    @property
    def features(self) -> Blocks:
        return self.recipe.features

    @property
    def reward(self) -> Reward:
        return self.recipe.reward

    @property
    def digest(self) -> str:
        return digest_of(tensor for _, tensor in sorted(self.tensors.items()))


@dataclass
class Checkpoint:
    network: Network | ModuleWeights
    counters: Counters = field(default_factory=Counters)
    training: Tensors = field(default_factory=dict)  # what a trainer needs to go on

    def save(self, path: Path) -> None:
        about, tensors = _parts_of(self.network)
        header = _Header(
            **about,
            observation_version=_INPUT_VERSIONS[about["kind"]],
            rules=self.network.rules,
            reward=self.network.reward,
            counters=self.counters,
            made_with=versions(),
        ).model_dump_json()
        tensors |= prefixed(_TRAINING, self.training)
        tensors = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
        metadata = {_HEADER_KEY: header, "sha256": _checksum(header, tensors)}
        content = safetensors.numpy.save(tensors, metadata)
        if len(content) > MAX_CHECKPOINT_BYTES:
            raise InputError(
                f"{path}: the checkpoint would take {len(content) // 1024:,} KiB, and the limit "
                f"is {MAX_CHECKPOINT_BYTES // 1024:,}: use a smaller network or fewer past selves"
            )
        write_atomically(path, content)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        header, tensors = _read(path)
        if not 1 <= header.observation_version <= _INPUT_VERSIONS[header.kind]:
            raise InputError(
                f"{path}: made for observation version {header.observation_version}, "
                f"but this release has version {_INPUT_VERSIONS[header.kind]}"
            )
        return cls(_network(header, tensors, path), header.counters, under(_TRAINING, tensors))


def _parts_of(network: Network | ModuleWeights) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header's fields that differ by kind, and the tensors."""
    if isinstance(network, ModuleWeights):
        about = {"kind": "module", "class_name": network.class_name, "recipe": network.recipe}
        return about, prefixed(_MODULE, network.tensors) | {_FINGERPRINT: network.fingerprint()}
    if isinstance(network, FlatNetwork):
        critic = layers_as_tensors(network.critic, _CRITIC)
        return {"kind": "flat", "activation": network.activation}, network.tensors | critic
    assert isinstance(network, MoveNetwork)
    return {"kind": "move", "features": network.features}, network.tensors


def load_network(path: Path) -> Network | ModuleWeights:
    """From a checkpoint, or from a run folder's latest."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path's raises on over-long names)
        return Checkpoint.load(path).network
    if not (path / LATEST).exists():
        inner = sorted(str(found.parent) for found in path.glob(f"*/**/{LATEST}"))
        hint = f"; these are: {', '.join(inner[:5])}" if inner else ""
        raise InputError(f"{path}: not a run folder, as it has no {LATEST}{hint}")
    return Checkpoint.load(path / LATEST).network


def _network(header: _Header, tensors: Tensors, path: Path) -> Network | ModuleWeights:
    rules = header.rules
    blocks = (header.recipe or header).features
    if (blocks or header.recipe) and blocks not in KNOWN_ROWS:
        raise InputError(f"{path}: this release lacks its blocks of features, {brief(blocks)}")
    if header.kind == "module":
        if not (recipe := header.recipe or (rules and Recipe.of(rules))):
            raise InputError(f"{path}: it names no rules")
        name = header.class_name
        weights = under(_MODULE, tensors)
        fingerprint = tensors.get(_FINGERPRINT, _NO_FINGERPRINT).copy
        return ModuleWeights(name, weights, recipe, fingerprint, class_in_copy(name, path))
    layers = layers_from_tensors(tensors)
    name = str(path)
    check_layers(layers, OUTPUTS if header.kind == "move" else ACTIONS, path)
    width = layers[0][0].shape[1]
    if header.kind == "flat":
        if critic := layers_from_tensors(tensors, _CRITIC):
            check_layers(critic, 1, path, width)
        return FlatNetwork(layers, rules, name, header.activation, header.reward, critic)
    for row in [blocks] if blocks else KNOWN_ROWS:
        if width_of(row) == width:
            return MoveNetwork(layers, rules, name, header.activation, header.reward, features=row)
    raise InputError(f"{path}: its {width} inputs are not those of its move features")


def prefixed(prefix: str, tensors: Tensors) -> dict[str, NDArray[Any]]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Tensors) -> dict[str, NDArray[Any]]:
    return {n.removeprefix(prefix): tensor for n, tensor in tensors.items() if n.startswith(prefix)}


def check_layers(layers: Layers, outputs: int, path: Path, inputs: int = 0) -> None:
    """Refuse weights that compiled code could not run safely."""
    if not layers:
        raise InputError(f"{path}: it holds no network")
    width = (inputs,) if inputs else layers[0][0].shape[-1:]
    for weight, bias in layers:
        if bias.ndim != 1 or weight.shape != bias.shape + width or not weight.size or not width:
            raise InputError(f"{path}: its layers do not fit together")
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise InputError(f"{path}: its weights are not all finite numbers")
        width = bias.shape
    if width != (outputs,):
        raise InputError(f"{path}: its network has {width[0]} outputs, not {outputs}")


def _read(path: Path) -> tuple[_Header, Tensors]:
    check_file(path, MAX_CHECKPOINT_BYTES)
    try:
        with safetensors.safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            text = metadata.get(_HEADER_KEY)
            types = {name: file.get_slice(name).get_dtype() for name in file.keys() if text}  # noqa: SIM118
            tensors = {n: file.get_tensor(n) for n, kind in types.items() if kind in _TENSOR_TYPES}
        fields = json.loads(text or "null")
    except (safetensors.SafetensorError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not a safetensors checkpoint ({error})") from None
    if not text or not isinstance(fields, dict):
        raise InputError(f"{path}: a safetensors file, but not a crazy-eights checkpoint")
    _FORMAT.checked(fields, path)
    if unread := [name for name in types if name not in tensors]:
        raise InputError(
            f"{path}: the tensor {brief(unread[0])} has the type {types[unread[0]]}, "
            f"and only {', '.join(_TENSOR_TYPES)} are read"
        )
    if metadata.get("sha256") != _checksum(text, tensors):
        raise InputError(f"{path}: damaged: its content does not match its checksum")
    return validate(_Header, fields, path), tensors


def _checksum(header: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(header.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
