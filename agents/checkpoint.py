"""The checkpoint format: one safetensors file with a versioned header. Nothing is pickled."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from ..game import InputError, Rules
from ..game.cards import ACTIONS
from ..game.errors import brief, validate
from ..game.files import check_file, write_atomically
from ..game.state import Floats
from ..game.versions import OBSERVATION_VERSION, versions
from .features import FEATURES_VERSION
from .mlp import Activation, Layers
from .networks import MOVE_OUTPUTS, FlatNetwork, MoveNetwork, Network

MAX_CHECKPOINT_BYTES = 256 * 1024 * 1024
LATEST = "latest.safetensors"  # in a run folder
_HEADER_KEY = "crazy-eights"
_TRAINING = "training."
_KINDS = {
    "move": (MoveNetwork, FEATURES_VERSION, MOVE_OUTPUTS),
    "flat": (FlatNetwork, OBSERVATION_VERSION, ACTIONS),
}

Tensors = Mapping[str, NDArray[Any]]


class Counters(BaseModel):
    """How much training went into a network."""

    steps: int = Field(default=0, ge=0)
    updates: int = Field(default=0, ge=0)
    seconds: float = Field(default=0, ge=0)


class _Header(BaseModel):
    version: Literal[1] = 1
    kind: Literal["move", "flat"]
    observation_version: int
    activation: Activation
    rules: Rules
    counters: Counters
    made_with: dict[str, str | int]


@dataclass
class Checkpoint:
    network: Network
    counters: Counters = field(default_factory=Counters)
    training: Tensors = field(default_factory=dict)  # what a trainer needs to go on

    def save(self, path: Path) -> None:
        network = self.network
        kind = "move" if isinstance(network, MoveNetwork) else "flat"
        assert network.rules is not None
        header = _Header(
            kind=kind,
            observation_version=_KINDS[kind][1],
            activation=network.activation,
            rules=network.rules,
            counters=self.counters,
            made_with=versions(),
        ).model_dump_json()
        tensors = {_TRAINING + name: tensor for name, tensor in self.training.items()}
        tensors |= layers_as_tensors(network.layers, "layers")
        tensors = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
        metadata = {_HEADER_KEY: header, "sha256": _checksum(header, tensors)}
        write_atomically(path, safetensors.numpy.save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        header, tensors = _read(path)
        network_class, observation_version, outputs = _KINDS[header.kind]
        if header.observation_version != observation_version:
            raise InputError(
                f"{path}: made for observation version {header.observation_version}, "
                f"but this release has version {observation_version}"
            )
        layers = layers_from_tensors(tensors, "layers")
        check_layers(layers, outputs, path)
        network = network_class(layers, header.rules, str(path), header.activation)
        network.check_rules(header.rules)
        training = {
            name.removeprefix(_TRAINING): tensor
            for name, tensor in tensors.items()
            if name.startswith(_TRAINING)
        }
        return cls(network, header.counters, training)


def layers_as_tensors(layers: Layers, prefix: str) -> dict[str, Floats]:
    return {
        f"{prefix}.{index}.{name}": tensor
        for index, layer in enumerate(layers)
        for name, tensor in zip(("weight", "bias"), layer, strict=True)
    }


def layers_from_tensors(tensors: Tensors, prefix: str) -> Layers:
    layers = []
    while {(name := f"{prefix}.{len(layers)}") + ".weight", name + ".bias"} <= tensors.keys():
        layers.append((tensors[name + ".weight"], tensors[name + ".bias"]))
    return layers


def check_layers(layers: Layers, outputs: int, path: Path) -> None:
    """Refuse weights that compiled code could not run safely."""
    if not layers:
        raise InputError(f"{path}: it holds no network")
    width = layers[0][0].shape[-1:]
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
            tensors = {name: file.get_tensor(name) for name in (file.keys() if text else ())}
        fields = json.loads(text or "null")
    except (safetensors.SafetensorError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not a safetensors checkpoint ({error})") from None
    if not text or not isinstance(fields, dict):
        raise InputError(f"{path}: a safetensors file, but not a crazy-eights checkpoint")
    if fields.get("version") != 1:
        raise InputError(
            f"{path}: checkpoint version {brief(fields.get('version'))} is unknown; "
            "this release reads version 1"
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
