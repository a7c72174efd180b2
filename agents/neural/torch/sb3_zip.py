"""Reads the policy out of a MaskablePPO .zip, without running the pickled objects in it.

A model is refused where the file shows that its `predict` is more than layers on our observation.
"""

import base64
import io
import json
import logging
import pickle
import pickletools
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ....game import InputError, Rules
from ....game.cards import ACTIONS
from ....game.knowledge.observation import could_be_observations
from ....game.plumbing.errors import require_extra
from ....game.plumbing.files import check_file
from ....jobs.safe_text import some_of
from ..checkpoint import MAX_CHECKPOINT_BYTES, check_layers
from ..mlp import Activation, Layers
from ..networks import FlatNetwork
from ..recipe import Reward

# An attribute of our environments' spaces, which SB3 copies into the file's JSON.
TRAINED_ON = "crazy_eights"
_ZIP_SIGNATURE = b"PK\x03\x04"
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


def starts_as_zip(path: Path) -> bool:
    """Whether this is a file that begins as a zip archive does.

    `zipfile.is_zipfile` looks at a file's end, where a checkpoint may hold a zip of torch's.
    """
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE


def load_sb3_zip(path: Path) -> FlatNetwork:
    check_file(path, MAX_CHECKPOINT_BYTES)
    try:
        _refuse_other_archives(path)
        require_extra("train", "Reading a Stable-Baselines3 .zip")
        settings, weights = _read(path)
        if cause := _difference(settings, weights):
            raise InputError(
                f"{path} cannot be played from the file alone: {cause}. Load it in Python, and "
                "pass the model itself. For the commands, write a class whose act_batch(views) "
                "calls its predict, and name that as file.py:Class"
            )
        layers, critic = actor_and_critic(weights)
        rules, reward = _trained_on(settings)
    except InputError:
        raise
    except _DAMAGE as error:
        cause = type(error).__name__
        raise InputError(f"{path}: damaged, or not a MaskablePPO .zip ({cause})") from None
    if settings.get("_last_original_obs") and not settings.get("_last_obs"):
        logging.getLogger("crazy_eights").warning(
            "%s was trained under VecNormalize, and plays as trained only if that had "
            "norm_obs=False, which a file that was loaded and saved again no longer shows",
            path,
        )
    check_layers(layers, ACTIONS, path)
    check_layers(critic, 1, path, layers[0][0].shape[1])
    activation = _ACTIVATIONS[_activation(settings)]
    return FlatNetwork(layers, rules, str(path), activation, reward, critic)


def _refuse_other_archives(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if all(member.header_offset for member in archive.infolist()) and names:
            raise zipfile.BadZipFile("it is cut short")  # and this is an archive inside it
    if code := [name for name in names if name.lower().endswith((".py", ".ipynb"))]:
        raise InputError(
            f"{path} is an archive of files such as {code[0]}, not a MaskablePPO model: "
            "unpack it, and name the folder that has agent.py"
        )
    if not {"data", "policy.pth"} & set(names):
        raise InputError(f"{path} is not a MaskablePPO .zip. It has {some_of(names) or 'nothing'}")


def label_of(rules: Rules, reward: Reward) -> dict[str, Any]:
    """The value of TRAINED_ON."""
    return {"rules": rules.as_options(), "reward": reward}


def _trained_on(settings: dict[str, Any]) -> tuple[Rules | None, Reward]:
    """The rules and the reward in the label of a model's spaces.

    A wrapper may have replaced either space. Files from before release 0.4 have no label.
    """
    for space in ("observation_space", "action_space"):
        if label := settings[space].get(TRAINED_ON):
            rules = Rules.load(dict(label["rules"]))
            return rules, "points" if label["reward"] == "points" else "win"
    return None, "win"


def actor_and_critic(weights: Mapping[str, Any]) -> tuple[Layers, Layers]:
    """The policy's layers and the value's, from an MlpPolicy's state dict."""

    def layers(body: str, head: str) -> Layers:
        names = [name for name in weights if name.startswith(f"mlp_extractor.{body}.")]
        names += [f"{head}.weight", f"{head}.bias"]
        arrays = [weights[name].cpu().float().numpy().copy() for name in names]
        return list(zip(arrays[::2], arrays[1::2], strict=True))

    return layers("policy_net", "action_net"), layers("value_net", "value_net")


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
    # The file names no wrapper, but it keeps the space, and the last observations unless it was
    # loaded and saved again.
    width = actor_and_critic(weights)[0][0][0].shape[1]
    bounds = {np.full(width, end, np.float32).tobytes() for end in (0, 1)}
    if space["dtype"] != "float32" or not bounds <= {*_arrays_in(space)}:
        return "a wrapper changed its observations"
    if last := settings.get("_last_obs"):
        data = max(_arrays_in(last), key=len)
        if not could_be_observations(np.frombuffer(data, np.float32, len(data) // 4), width):
            is_normalised = settings.get("_last_original_obs")
            return f"{'VecNormalize' if is_normalised else 'a wrapper'} changed its observations"
    return None


def _arrays_in(pickled: dict[str, str]) -> list[bytes]:
    """The bytes of each array in an object that SB3 has pickled.

    They are found by reading the pickle's codes, since what SB3 prints of them may be cut short.
    """
    codes = pickletools.genops(base64.b64decode(pickled[":serialized:"]))
    return [bytes(part) for _, part, _ in codes if isinstance(part, bytes | bytearray)]
