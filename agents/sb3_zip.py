"""Reads the policy out of a MaskablePPO .zip, leaving the pickled objects in it alone."""

import io
import json
import pickle
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..game import InputError
from ..game.cards import ACTIONS
from ..game.errors import require_extra
from ..game.files import check_file
from .checkpoint import MAX_CHECKPOINT_BYTES, check_layers
from .mlp import Activation, Layers
from .networks import FlatNetwork

_ACTIVATIONS: dict[str, Activation] = {
    "<class 'torch.nn.modules.activation.Tanh'>": "tanh",
    "<class 'torch.nn.modules.activation.ReLU'>": "relu",
}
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
        layers, activation = _read(path)
    except InputError:
        raise
    except _DAMAGE as error:
        cause = type(error).__name__
        raise InputError(f"{path}: damaged, or not a MaskablePPO .zip ({cause})") from None
    check_layers(layers, ACTIONS, path)
    return FlatNetwork(layers, None, str(path), activation)


def policy_layers(weights: Mapping[str, Any]) -> Layers:
    """The actor's layers, from an MlpPolicy's state dict."""
    names = [name for name in weights if name.startswith("mlp_extractor.policy_net.")]
    names += ["action_net.weight", "action_net.bias"]
    arrays = [weights[name].cpu().float().numpy().copy() for name in names]
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def _read(path: Path) -> tuple[Layers, Activation]:
    import torch

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_CHECKPOINT_BYTES:
            raise InputError(f"{path}: unpacks to more than {MAX_CHECKPOINT_BYTES // 1024:,} KiB")
        settings = json.loads(archive.read("data"))
        # Only tensors and plain containers are accepted: nothing in the file is run.
        weights = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
    options = settings["policy_kwargs"]
    is_stock = (
        settings["policy_class"]["__module__"] == "sb3_contrib.common.maskable.policies"
        and "FlattenExtractor" in options.get("features_extractor_class", "FlattenExtractor")
        and all(name.startswith(_STOCK_WEIGHTS) for name in weights)
    )
    activation = (
        _ACTIVATIONS.get(options["activation_fn"]) if "activation_fn" in options else "tanh"
    )
    if not is_stock or activation is None:
        raise InputError(
            f"{path}: only MaskablePPO's stock MlpPolicy with Tanh or ReLU can be read; "
            "wrap any other model in a class with act(view), and name it as file.py:Class"
        )
    return policy_layers(weights), activation
