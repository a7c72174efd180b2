"""A MaskablePPO in memory is an agent, and a torch module in memory can be saved as one."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import (
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)

from crazy_eights.agents import make_agent
from crazy_eights.arena import evaluate, play_game, tournament
from crazy_eights.envs import BatchEnv, make_vec_env
from crazy_eights.game import InputError
from crazy_eights.train import MoveNet, as_agent, load_config, save_network, train

ID = "crazy_eights/CrazyEights-v0"


class Squares(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, space.shape[0])

    def forward(self, observations):
        return observations.square()


def model_on(env, **options):
    return MaskablePPO("MlpPolicy", env, n_steps=16, batch_size=16, n_epochs=1, seed=0, **options)


def test_it_plays_as_its_predict_does_at_its_present_weights_and_statistics():
    env = VecNormalize(make_vec_env(4))
    model = model_on(env, policy_kwargs={"features_extractor_class": Squares}, learning_rate=0.01)
    agent, views, moves = make_agent(model), BatchEnv(300, seed=0).reset(), []
    for _ in range(2):
        model.learn(128)
        count, masks = env.obs_rms.count, views.action_mask()
        moves.append(agent.act_batch(views).tolist())
        raw, normalised = (
            model.predict(seen, action_masks=masks, deterministic=True)[0].tolist()
            for seen in (views.observation(), env.normalize_obs(views.observation()))
        )
        assert moves[-1] == normalised != raw
        assert (agent.act(views[0]), env.obs_rms.count) == (normalised[0], count)
    assert moves[0] != moves[1]


def test_it_is_taken_wherever_an_agent_is():
    env = make_vec_env(4, "olsen")
    model, other = model_on(env), model_on(make_vec_env(4, "olsen"))
    env.set_opponent(model)
    model.learn(128)
    assert evaluate(model, "easy", games=8).rules.name == "olsen"
    names = {rating.agent for rating in tournament([model, other, "easy"], games=8).ratings}
    assert names == {"MaskablePPO", "MaskablePPO 2", "easy"}
    assert play_game([model, "easy", model, "hard"], "olsen").moves
    with pytest.raises(InputError, match="trained for the rules olsen"):
        evaluate(model, rules="pesten")
    assert evaluate(model, "easy", "pesten", games=8, transfer=True).transferred
    with pytest.raises(InputError, match="takes 343 inputs"):
        evaluate(model, "easy", "classic", transfer=True)


def test_a_resume_notices_that_it_has_trained_on():
    model = model_on(make_vec_env(4))
    for _ in range(2):
        evaluate(model, "easy", games=8, out="out", resume=True)
    with pytest.raises(InputError, match="changed"):
        evaluate(model.learn(64), "easy", games=8, out="out", resume=True)


def test_a_loaded_model_keeps_its_rules_and_needs_its_normaliser():
    model_on(make_vec_env(4, "olsen")).learn(64).save("plain.zip")
    assert make_agent(MaskablePPO.load("plain.zip")).rules.name == "olsen"
    model_on(env := VecNormalize(make_vec_env(4))).learn(64).save("normalised.zip")
    with pytest.raises(InputError, match="VecNormalize, load it with that env"):
        make_agent(MaskablePPO.load("normalised.zip"))
    assert make_agent(MaskablePPO.load("normalised.zip", env))
    with pytest.raises(InputError, match="trained under VecNormalize"):
        make_agent(MaskablePPO.load("normalised.zip", make_vec_env(4)))


def test_a_model_plays_after_its_subprocesses_are_closed():
    env = SubprocVecEnv([lambda: gymnasium.make(f"crazy_eights:{ID}", rules="olsen")])
    model = model_on(env).learn(16)
    env.close()
    assert evaluate(model, "easy", games=8).rules.name == "olsen"


class Shaped(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.rewards = []

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.rewards.append(reward)
        return observation, reward - 0.01, *rest


class Blind(Shaped):
    def step(self, action):
        observation, *rest = super().step(action)
        observation[145:] = 0
        return observation, *rest


class VecShaped(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, *rest = self.venv.step_wait()
        return observations, rewards - 0.01, *rest


class VecBlind(VecShaped):
    def reset(self):
        return self.venv.reset() * (np.arange(211) < 145)


def test_wrappers_that_leave_its_input_alone_are_accepted_and_untouched():
    shaped = Shaped(gymnasium.make(ID))
    masked = ActionMasker(gymnasium.make(ID), lambda env: env.action_masks())
    for env in (shaped, masked, VecShaped(make_vec_env(2))):
        assert make_agent(model_on(env)).rules.name == "classic"
    assert shaped.rewards == []


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (lambda: Shaped(Blind(gymnasium.make(ID))), "Blind changes what it sees"),
        (lambda: VecBlind(make_vec_env(2)), "VecBlind changes what it sees"),
        (lambda: VecFrameStack(make_vec_env(2), 2), "VecFrameStack changes what it sees"),
        (lambda: ActionMasker(gymnasium.make(ID), lambda _: np.ones(58)), "changes its actions"),
        (lambda: gymnasium.make("CartPole-v1"), "not made for a Crazy Eights env"),
    ],
)
def test_other_wrappers_are_refused_with_the_cause(env, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(model_on(env()))


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_model_without_masks_is_refused(algorithm):
    with pytest.raises(InputError, match=f"{algorithm.__name__} takes no action mask.*MaskablePPO"):
        evaluate(algorithm("MlpPolicy", gymnasium.make(ID)))


OWN = """
from torch import nn

class Own(nn.Module):
    def __init__(self, rules, width=8, scale=1.0):
        super().__init__()
        self.scale = scale
        self.layers = nn.Sequential(nn.Linear(211, width), nn.Dropout(), nn.Linear(width, 59))

    def inputs(self, views):
        return (views.observation(),)

    def forward(self, observation):
        outputs = self.layers(self.scale * observation)
        return outputs[:, :58], outputs[:, 58]
"""
BRIEFLY = {"steps": 1, "steps_per_update": 99, "monitor_games": 0, "threads": 1}


def first_weights(run):
    return next(run.glob("checkpoints/step-000000000000.*"))


def play_alike(module, rules, *names):
    views = BatchEnv(100, rules, seed=0).reset()
    expected = as_agent(module, rules).policy(views)[0]
    return all(
        np.allclose(make_agent(name).policy(views)[0], expected, atol=1e-4) for name in names
    )


@pytest.mark.parametrize("rules", ["classic", "pesten"])
def test_a_saved_move_net_is_an_agent_and_a_start(rules):
    network = MoveNet(rules, [16]) if rules == "classic" else MoveNet.pretrained("champion", rules)
    save_network(network, "new/student.safetensors", rules)
    run = train(load_config(rules=rules, start_from="new/student.safetensors", **BRIEFLY))
    assert play_alike(network, rules, "new/student.safetensors", first_weights(run))
    with pytest.raises(InputError, match="save_network"):
        load_config(start_from=network)
    with pytest.raises(InputError, match=r"ends in \.safetensors"):
        save_network(network, "student.zip", rules)


def test_a_saved_module_is_an_agent_and_a_start(monkeypatch):
    Path("own_net.py").write_text(OWN)
    monkeypatch.syspath_prepend(Path.cwd())
    torch.manual_seed(0)
    network = __import__("own_net").Own("classic", width=4, scale=-2.0)
    for forgotten in ({"width": 4}, {"scale": -2.0}):
        with pytest.raises(InputError, match="the keywords that you built it with"):
            save_network(network, "own.safetensors", "classic", **forgotten)
    assert not Path("own.safetensors").exists()
    arguments = {"width": 4, "scale": -2.0}
    save_network(network, "own.safetensors", "classic", **arguments)
    with pytest.raises(InputError, match=r"own_net\.py:Own@own\.safetensors"):
        make_agent("own.safetensors")
    keys = {"network": "own_net.py:Own", "network_args": arguments, "start_from": "own.safetensors"}
    start = first_weights(train(load_config(**keys, **BRIEFLY)))
    names = (f"own_net.py:Own@{weights}" for weights in ("own.safetensors", start))
    assert play_alike(network, "classic", *names)
