"""Reads the policy out of a MaskablePPO .zip, without running the pickled objects in it.

A model is accepted only if playing its layers on our observation is what its `predict` does.
"""

import base64
import io
import json
import pickle
import pickletools
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...game import InputError
from ...game.cards import ACTIONS
from ...game.knowledge.observation import could_be_observations
from ...game.plumbing.errors import require_extra
from ...game.plumbing.files import check_file
from ..neural.checkpoint import MAX_CHECKPOINT_BYTES, check_layers
from ..neural.mlp import Activation, Layers
from ..neural.networks import FlatNetwork

_TANH = "<class 'torch.nn.modules.activation.Tanh'>"
_ACTIVATIONS: dict[str, Activation] = {
    _TANH: "tanh",
    "<class 'torch.nn.modules.activation.ReLU'>": "relu",
}
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
_STOCK_WEIGHTS = ("mlp_extractor.", "action_net.", "value_net.")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    pickle.UnpicklingError,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
)


def load_sb3_zip(path: Path) -> FlatNetwork:
    check_file(path, MAX_CHECKPOINT_BYTES)
    require_extra("train", "Reading a Stable-Baselines3 .zip")
    try:
        settings, weights = _read(path)
        if cause := _difference(settings, weights):
            raise InputError(
                f"{path}: {cause}, so it would not play here as its predict does. Write a class "
                "whose act_batch(views) prepares views.observation() as in training and calls "
                "predict, and name it as file.py:Class"
            )
        layers = policy_layers(weights)
    except InputError:
        raise
    except _DAMAGE as error:
        cause = type(error).__name__
        raise InputError(f"{path}: damaged, or not a MaskablePPO .zip ({cause})") from None
    check_layers(layers, ACTIONS, path)
    return FlatNetwork(layers, None, str(path), _ACTIVATIONS[_activation(settings)])


def policy_layers(weights: Mapping[str, Any]) -> Layers:
    """The actor's layers, from an MlpPolicy's state dict."""
    names = [name for name in weights if name.startswith("mlp_extractor.policy_net.")]
    names += ["action_net.weight", "action_net.bias"]
    arrays = [weights[name].cpu().float().numpy().copy() for name in names]
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def _read(path: Path) -> tuple[dict[str, Any], Mapping[str, Any]]:
    import torch

    with zipfile.ZipFile(path) as archive:
        members = [archive.getinfo(name) for name in ("data", "policy.pth")]
        if sum(member.file_size for member in members) > MAX_CHECKPOINT_BYTES:
            raise InputError(f"{path}: unpacks to more than {MAX_CHECKPOINT_BYTES // 1024:,} KiB")
        # Only tensors and plain containers are accepted: nothing in the file is run.
        weights = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
        return json.loads(archive.read("data")), weights


def _activation(settings: dict[str, Any]) -> str:
    return settings["policy_kwargs"].get("activation_fn", _TANH)


def _difference(settings: dict[str, Any], weights: Mapping[str, Any]) -> str | None:
    """Why the model is more than stock layers on our observation, if it is."""
    if settings["policy_class"]["__module__"] != "sb3_contrib.common.maskable.policies":
        return "it is not MaskablePPO's stock MlpPolicy"
    extractor = settings["policy_kwargs"].get("features_extractor_class", _FLATTEN)
    if extractor != _FLATTEN or not all(name.startswith(_STOCK_WEIGHTS) for name in weights):
        return "it has a features extractor of its own"
    if _activation(settings) not in _ACTIVATIONS:
        return "its activation is not Tanh or ReLU"
    actions, space = settings["action_space"], settings["observation_space"]
    if not actions[":type:"].endswith(".Discrete'>") or str(actions["start"]) != "0":
        return f"its actions are not our {ACTIONS}"
    bounds = [set(re.findall(r"[^\s\[\]]+", space.get(end, ""))) for end in ("low", "high")]
    if bounds != [{"0."}, {"1."}] or space["dtype"] != "float32":
        return "a wrapper changed its observations"
    # The file names no wrapper, but it keeps the last observations that the model was shown.
    last, normalised = settings.get("_last_obs"), settings.get("_last_original_obs")
    if last and could_be_observations(_array_bytes(last), policy_layers(weights)[0][0].shape[1]):
        return None
    if normalised:
        return "it was trained under VecNormalize"
    return "a wrapper changed its observations" if last else None


def _array_bytes(pickled: dict[str, str]) -> np.ndarray:
    """The numbers of a pickled array, found by reading the pickle's codes as text."""
    codes = pickletools.genops(base64.b64decode(pickled[":serialized:"]))
    data = max((part for _, part, _ in codes if isinstance(part, bytes | bytearray)), key=len)
    return np.frombuffer(data, np.float32, len(data) // 4)
