"""What people type first when they come from Gymnasium or Stable-Baselines3."""

import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from crazy_eights.arena import evaluate, tournament
from crazy_eights.envs import make_vec_env
from crazy_eights.game import PASS, InputError, Rules, observation_layout, observation_size

ID = "crazy_eights/CrazyEights-v0"
OFTEN_SHARED = Rules("olsen", max_plays=8)


def test_the_package_alone_registers_the_id_and_loads_no_engine():
    code = f"""import sys, crazy_eights, gymnasium
assert "numba" not in sys.modules
env = gymnasium.make({ID!r})
env.reset(seed=0)
assert env.action_masks().sum() > 1"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_action_masker():
    env = ActionMasker(gymnasium.make(ID), lambda env: env.action_masks())
    _, info = env.reset(seed=0)
    np.testing.assert_equal(env.action_masks(), info["action_mask"])


def test_rules_in_every_form():
    Path("three.toml").write_text("players = 3")
    for rules in ("three.toml", Path("three.toml"), {"players": 3}, Rules(players=3)):
        assert observation_layout(rules)["rival_2.eights"].stop == observation_size(rules) == 277
    assert observation_size("classic") == 211


@pytest.mark.parametrize("rules", [None, "mau-mau", {"skip": "Q"}])
def test_players_is_a_keyword(rules):
    expected = Rules.load(rules or "classic", players=3)
    assert evaluate("hard", "easy", rules, games=6, players=3).rules == expected
    assert tournament(["hard", "easy"], rules, games=6, players=3).rules == expected


def test_a_name_that_lacks_its_ending():
    Path("rule.py").touch()
    with pytest.raises(InputError, match=r"did you mean rule\.py"):
        evaluate("rule")


@pytest.mark.parametrize("reward", ["win", "points"])
def test_the_single_env_gives_the_share_of_the_win_and_the_true_view(reward):
    env, shares = gymnasium.make(ID, rules=OFTEN_SHARED, reward=reward), set()
    for seed in range(60):
        (observation, info), done = env.reset(seed=seed), False
        while not done:
            assert "is_success" not in info
            observation, _, done, _, info = env.step(info["action_mask"].argmax())
            assert env.view() == env.game.view(env.seat)
            np.testing.assert_equal(observation, env.view().observation())
            np.testing.assert_equal(info["action_mask"], env.action_masks())
        assert info["is_success"] == (env.seat in env.game.winners) / len(env.game.winners)
        shares.add(info["is_success"])
    assert {0, 0.5, 1} <= shares
    env.reset()
    assert env.step(PASS)[4]["is_success"] == 0


def test_the_vector_envs_give_the_share_of_the_win():
    sb3 = make_vec_env(64, OFTEN_SHARED, seed=0)
    vector = gymnasium.make_vec(ID, 64, rules=OFTEN_SHARED, autoreset_mode="SameStep")
    sb3.reset()
    vector.reset(seed=0)
    shares = []
    for _ in range(5):
        actions = sb3.action_masks().argmax(axis=1)
        _, rewards, done, infos = sb3.step(actions)
        final = vector.step(actions)[4].get("final_info")
        assert ["is_success" in info for info in infos] == done.tolist()
        for row in done.nonzero()[0]:
            shares.append(infos[row]["is_success"])
            assert shares[-1] == pytest.approx((3 * rewards[row] + 1) / 4, abs=1e-6)
            assert (final["is_success"][row], final["_is_success"][row]) == (shares[-1], True)
    assert {0, 0.5, 1} <= set(shares)


@pytest.mark.filterwarnings("error")
def test_evaluate_policy_reports_true_rewards_under_vec_normalize():
    env = VecNormalize(make_vec_env(8, seed=0))
    model = MaskablePPO("MlpPolicy", env, seed=0)
    rewards, _ = evaluate_policy(model, env, 40, return_episode_rewards=True)
    assert set(rewards) == {-1, 1}


def test_subprocesses_with_masked_evaluation(caplog):
    def make():
        return Monitor(gymnasium.make(f"crazy_eights:{ID}"))

    envs, evaluation_env = SubprocVecEnv([make] * 2), SubprocVecEnv([make])
    try:
        callback = MaskableEvalCallback(evaluation_env, n_eval_episodes=20, eval_freq=128)
        model = MaskablePPO("MlpPolicy", envs, n_steps=128, gamma=1.0, seed=0).learn(256, callback)
        envs.env_method("set_opponent", "easy")
        assert envs.get_attr("opponent") == ["easy", "easy"]
        assert callback.best_mean_reward > -1
        assert 0 < np.mean(model.ep_success_buffer) < 1
        assert evaluate(model, "easy", games=20).results[0].games == 20
    finally:
        envs.close()
        evaluation_env.close()
