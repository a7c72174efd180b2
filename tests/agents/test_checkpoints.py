import json
import pickle
import re
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from crazy_eights.agents import make_agent
from crazy_eights.agents.neural import checkpoint
from crazy_eights.agents.neural.champion import WEIGHTS
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.envs import make_vec_env
from crazy_eights.game import InputError, Rules

from support import random_positions

GOOD = WEIGHTS / "classic.safetensors"
PATH = Path("agent.safetensors")


class Trap:
    def __reduce__(self):
        return open, ("unpickled", "w")


def refused(cause, path=PATH):
    with pytest.raises(InputError, match=f"{re.escape(str(path))}:? .*{cause}"):
        make_agent(path, rules="classic")
    assert not Path("unpickled").exists()


@pytest.mark.parametrize("kept", [0, 4, 100, 5000, -1])
def test_truncated(kept):
    PATH.write_bytes(GOOD.read_bytes()[:kept])
    refused("damaged")


def test_any_changed_byte_is_noticed():
    content = GOOD.read_bytes()
    for place in [*range(0, 1200, 7), *range(1200, len(content), 5003)]:
        PATH.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        refused("")


def test_foreign_and_oversized_files():
    safetensors.numpy.save_file({"weight": np.zeros(3)}, PATH)
    refused("not a crazy-eights checkpoint")
    PATH.write_bytes(pickle.dumps(Trap()))
    refused("not a safetensors checkpoint")
    with PATH.open("wb") as file:
        file.truncate(checkpoint.MAX_CHECKPOINT_BYTES + 1)
    refused("larger than the limit")


@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float8_e4m3fn, torch.complex64])
def test_a_tensor_type_that_is_not_read(kind):
    if kind.is_complex and safetensors.__version__.startswith("0.6."):
        pytest.skip("safetensors saves complex numbers from 0.7 on")
    with safetensors.safe_open(GOOD, "pt") as file:
        tensors = {name: file.get_tensor(name).to(kind) for name in file.keys()}  # noqa: SIM118
        safetensors.torch.save_file(tensors, PATH, file.metadata())
    refused("has the type (BF16|F8_E4M3|C64)")


def test_other_rules():
    refused("trained for the rules olsen, not for classic", WEIGHTS / "olsen.safetensors")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 4}, "checkpoint version 4"),
        ({"features": ["near", "telepathy"]}, "lacks its blocks of features"),
        ({"features": ["near", "ending"]}, "160 inputs are not those of its move features"),
        ({"observation_version": 9}, "observation version 9"),
    ],
)
def test_other_versions(change, cause):
    tensors = safetensors.numpy.load_file(GOOD)
    with safetensors.safe_open(GOOD, "np") as file:
        header = json.dumps(json.loads(file.metadata()["crazy-eights"]) | change)
    metadata = {"crazy-eights": header, "sha256": checkpoint._checksum(header, tensors)}
    safetensors.numpy.save_file(tensors, PATH, metadata)
    refused(cause)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda layers: layers[:-1], "outputs"),
        (lambda layers: [(layers[0][0][:, 1:], layers[0][1]), *layers[1:]], "inputs"),
        (lambda layers: layers[::-1], "do not fit"),
        (lambda layers: [], "no network"),
        (lambda layers: [(w * np.nan, b) for w, b in layers], "finite"),
    ],
)
def test_weights_that_compiled_code_must_not_see(spoil, cause):
    saved = Checkpoint.load(GOOD)
    saved.network.layers = spoil(saved.network.layers)
    saved.save(PATH)
    refused(cause)


def stock_model(algorithm=MaskablePPO, rules="classic", wrap=lambda env: env, **policy_kwargs):
    env = wrap(make_vec_env(2, rules, seed=0))
    model = algorithm(
        "MlpPolicy", env, n_steps=8, batch_size=16, seed=0, policy_kwargs=policy_kwargs
    )
    return model.learn(16)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("model.zip", {}),
        ("model", {"activation_fn": torch.nn.ReLU, "net_arch": {"pi": [32, 20, 9], "vf": [8]}}),
        ("model_0.5", {"net_arch": [], "share_features_extractor": False}),
        (
            "model.zip",
            {"features_extractor_class": FlattenExtractor, "optimizer_class": torch.optim.SGD},
        ),
        ("model.zip", {"wrap": lambda env: VecNormalize(env, norm_obs=False)}),
    ],
)
def test_a_stock_zip_plays_as_its_model_does(name, options):
    model = stock_model(**options)
    model.trap = Trap()
    model.save(name)
    del model.trap
    model.save("again.zip")
    MaskablePPO.load("again.zip").save("again.zip")
    for agent in (make_agent(name, rules="classic"), make_agent("again.zip")):
        for view in (game.view() for game in random_positions(Rules(), 0)):
            action, _ = model.predict(
                view.observation(), action_masks=view.action_mask(), deterministic=True
            )
            assert agent.act(view) == action
    assert not Path("unpickled").exists()


def halved(_):
    env = gymnasium.make("crazy_eights/CrazyEights-v0")
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen / 2, None)


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (VecNormalize, "VecNormalize"),
        (halved, "a wrapper"),
        (lambda env: VecFrameStack(env, 2), "a wrapper"),
    ],
)
def test_a_model_that_saw_other_observations_is_refused(wrap, cause):
    stock_model(wrap=wrap).save("model.zip")
    refused(f"{cause}.*pass the model itself", Path("model.zip"))


def test_zips_that_cannot_be_played():
    path = Path("model.zip")
    stock_model(activation_fn=torch.nn.ELU).save(path)
    refused("Tanh or ReLU", path)
    stock_model(PPO).save(path)
    refused("stock MlpPolicy", path)
    stock_model(rules="olsen").save(path)
    refused("for the rules olsen, not for classic", path)
    with zipfile.ZipFile(path) as archive:
        settings = archive.read("data")
    path.write_bytes(path.read_bytes()[:-500])
    refused("damaged", path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data", settings)
        archive.writestr("policy.pth", pickle.dumps(Trap(), protocol=2))
    refused("damaged", path)
