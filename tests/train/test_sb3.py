"""What is particular to the sb3 trainer, and to zips that SB3 saved."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from crazy_eights.agents import make_agent
from crazy_eights.arena import evaluate
from crazy_eights.envs import BatchEnv, make_vec_env
from crazy_eights.game import InputError, Rules
from crazy_eights.train import load_config, train


def trained(wrap=lambda env: env):
    env = wrap(make_vec_env(2, seed=0))
    return MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=16, device="cpu").learn(16)


def assert_plays_as(model, path):
    views, agent = BatchEnv(50, seed=0).reset(), make_agent(path)
    observation = views.observation()
    actions, _ = model.predict(observation, action_masks=views.action_mask(), deterministic=True)
    values = model.policy.predict_values(model.policy.obs_to_tensor(observation)[0])
    assert agent.act_batch(views).tolist() == actions.tolist()
    assert agent.policy(views)[1] == pytest.approx(values.detach().numpy()[:, 0], abs=1e-4)


@pytest.mark.parametrize("options", [{"threshold": 100}, {"floatmode": "fixed", "sign": "+"}])
def test_how_numpy_prints_does_not_matter(options):
    with np.printoptions(**options):
        (model := trained()).save("model.zip")
    assert_plays_as(model, "model.zip")


def test_a_model_with_normalised_rewards_that_was_loaded_and_saved_again(caplog):
    (model := trained(lambda env: VecNormalize(env, norm_obs=False))).save("model.zip")
    assert_plays_as(model, "model.zip")
    assert not caplog.text
    MaskablePPO.load("model.zip", model.env, device="cpu").save("again.zip")
    assert_plays_as(model, "again.zip")
    assert "only if that had norm_obs=False" in caplog.text


def test_a_model_carries_its_rules_and_its_reward():
    rules = Rules("mau-mau", players=2)
    for env in (
        make_vec_env(2, rules, reward="points"),
        gymnasium.make("crazy_eights/CrazyEights-v0", rules=rules, reward="points"),
    ):
        MaskablePPO("MlpPolicy", env, device="cpu").save("model.zip")
        assert (make_agent("model").rules, make_agent("model").reward) == (rules, "points")
        assert evaluate("model.zip", "easy", games=4).rules == rules
        with pytest.raises(InputError, match="trained for the rules mau-mau"):
            evaluate("model.zip", "easy", "classic", 4)
    assert evaluate("model.zip", "easy", "classic", 4, transfer=True).transferred


def test_an_older_model_says_which_rules_are_assumed(caplog):
    model = trained()
    del model.observation_space.crazy_eights, model.action_space.crazy_eights
    model.save("model.zip")
    assert evaluate("model.zip", "easy", games=4).rules == Rules()
    assert caplog.text.count("so classic is assumed") == 1


def test_the_trainer_is_paid_in_points(monkeypatch):
    paid, learn = {"win": set(), "points": set()}, MaskablePPO.train
    for reward, seen in paid.items():

        def noted(model, seen=seen):
            seen.update(model.rollout_buffer.rewards.flat)
            learn(model)

        monkeypatch.setattr(MaskablePPO, "train", noted)
        run = train(
            load_config("sb3", reward=reward, steps=1, n_envs=32, monitor_games=0, threads=1)
        )
        assert make_agent(run).reward == reward
    assert paid["win"] == {-1, 0, 1}
    assert len(paid["points"]) > 5
