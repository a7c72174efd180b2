"""The SB3 VecEnv and the Gymnasium VectorEnv."""

import logging

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported

from crazy_eights.envs import make_vec_env
from crazy_eights.game import PASS, IllegalActionError, InputError, Rules, observation_layout

from support import Lowest, LowestInBatches, cards, deck_for

pytestmark = pytest.mark.filterwarnings("error")
each_mode = pytest.mark.parametrize("mode", AutoresetMode)
DECK = deck_for(["2c 3c 4c 5c 6c 7c 9c", "2d 3d 4d 5d 6d 7d 9d"], "Kc")


def roll_out(env, steps):
    seen = [env.reset()]
    for _ in range(steps):
        seen.append(env.step(env.action_masks().argmax(axis=1)))
    return seen


@pytest.mark.parametrize(
    "opponent", ["hard", {"expert:2": 1, "champion": 1}, Lowest(), LowestInBatches()]
)
@pytest.mark.parametrize("preset", ["classic", "olsen"])
def test_the_sb3_env(preset, opponent):
    env = make_vec_env(16, preset, opponent, seed=0)
    layout, kept, rewards_seen = observation_layout(Rules.load(preset)), [], set()
    for observations, rewards, dones, infos in roll_out(env, 60)[1:]:
        kept.append(observations)
        assert not rewards[~dones].any()
        for observation, reward, done, info in zip(
            observations, rewards, dones, infos, strict=True
        ):
            assert info["action_mask"].sum() > 1
            assert (observation[layout["hand"]] >= info["action_mask"][:52]).all()
            assert ("terminal_observation" in info) == done
            if done:
                sizes = [
                    info["terminal_observation"][at] for n, at in layout.items() if "hand_size" in n
                ]
                assert min(sizes) > 0 or (reward == 1) == (sizes[0] == 0)
                rewards_seen.add(np.sign(reward))
    assert {-1, 1} <= rewards_seen
    assert not np.array_equal(kept[0], kept[-1])  # no buffer was used again


def test_an_envs_games_do_not_depend_on_the_batch_size():
    few, many = (roll_out(make_vec_env(size, "olsen", "easy", 7), 40) for size in (3, 1500))
    for small, large in zip(few[1:], many[1:], strict=True):
        np.testing.assert_equal(small, tuple(part[:3] for part in large))
    used = make_vec_env(3, "olsen", "easy", 8)
    assert not np.array_equal(roll_out(used, 3)[0][0], few[0][1])
    used.seed(7)
    np.testing.assert_equal(roll_out(used, 40), few)


def test_the_sb3_env_forfeits_only_the_offender():
    env = make_vec_env(3, seed=0)
    env.reset()
    actions = env.action_masks().argmax(axis=1)
    actions[1] = PASS
    _, rewards, dones, infos = env.step(actions)
    assert (rewards.tolist(), dones.tolist()) == ([0, -1, 0], [False, True, False])
    assert (infos[1]["illegal_action"], infos[1]["TimeLimit.truncated"]) == (True, False)


@pytest.mark.parametrize("actions", [[0], [0, 58], [-1, 0], [0.0, 1.0], [[0], [1]], [0, [1]], None])
def test_the_sb3_env_checks_actions(actions):
    env = make_vec_env(2)
    env.reset()
    with pytest.raises(IllegalActionError):
        env.step(actions)


def test_the_sb3_env_checks_sizes_and_order():
    for n_envs in (0, -1, 10**12, 2.5):
        with pytest.raises(InputError, match="n_envs"):
            make_vec_env(n_envs)
    with pytest.raises(InputError, match="reset"):
        make_vec_env(1).step([0])


def test_the_kind_of_opponent_changes_no_step():
    by_view, by_batch = (
        roll_out(make_vec_env(5, "olsen", o, 1), 40) for o in (Lowest(), LowestInBatches())
    )
    np.testing.assert_equal(by_view, by_batch)


def test_sb3s_seed_and_options_apply_to_the_next_reset_alone():
    env, plain = make_vec_env(3, seed=0), make_vec_env(3, seed=0)
    np.testing.assert_equal(env.reset(), plain.reset())
    assert len(env.seed(5)) == 3
    env.set_options([{}, {"deck": DECK}, {}])
    for _ in range(40):
        np.testing.assert_equal(*(e.step(e.action_masks().argmax(axis=1)) for e in (env, plain)))
    np.testing.assert_equal(env.reset()[::2], make_vec_env(3, seed=5).reset()[::2])
    assert [game.deck for game in env.get_attr("game")] == [None, tuple(DECK), None]
    env.reset()
    assert env.get_attr("game", 1)[0].deck is None
    env.set_options({"dek": DECK})
    with pytest.raises(InputError, match="deck"):
        env.reset()


def test_sb3s_infos_attributes_and_methods():
    env = make_vec_env(4, seed=0, render_mode="rgb_array", reward="points")
    observations, dones = env.reset(), np.zeros(4, bool)
    while not dones.any():
        observations, rewards, dones, infos = env.step(get_action_masks(env).argmax(axis=1))
        assert [info["TimeLimit.truncated"] for info in infos] == [False] * 4
    ended = int(dones.argmax())
    assert abs(rewards[ended]) not in (0, 1)
    np.testing.assert_equal(env.reset_infos[ended]["action_mask"], env.action_masks()[ended])
    np.testing.assert_equal(env.env_method("action_masks", indices=[2]), [env.action_masks()[2]])
    np.testing.assert_equal(
        [view.observation() for view in env.env_method("view")], list(observations)
    )
    assert (is_masking_supported(env), env.has_attr("colour")) == (True, False)
    env.set_attr("colour", "red", indices=2)
    assert env.get_attr("colour", [2]) == ["red"]
    with pytest.raises(AttributeError):
        env.get_attr("colour")
    assert env.render().shape == (2 * env.get_images()[0].shape[0], 1600, 3)


def test_forfeits_are_logged_ever_more_seldom(caplog):
    env = make_vec_env(64, seed=0)
    env.reset()
    with caplog.at_level(logging.WARNING, "crazy_eights"):
        for _ in range(20):
            env.step(np.full(64, PASS))
    assert [record.args[3] for record in caplog.records] == [64, 128, 1024]


def vector_env(size=6, **options):
    return gymnasium.make_vec("crazy_eights/CrazyEights-v0", size, **options)


def episodes(env, mode, steps=150):
    """For each env, its finished games as (observations acted on, last observation, reward)."""
    (observations, info), resting = env.reset(seed=3), np.zeros(env.num_envs, bool)
    seen, finished = ([[] for _ in range(env.num_envs)] for _ in range(2))
    for _ in range(steps):
        assert env.observation_space.contains(observations)
        assert info["action_mask"].any(axis=1).all()
        for row in np.flatnonzero(~resting):
            seen[row].append(observations[row])
        observations, rewards, done, truncated, info = env.step(info["action_mask"].argmax(axis=1))
        assert not (truncated.any() or rewards[~done].any() or (done & resting).any())
        last = info.get("final_obs", observations)
        for row in np.flatnonzero(done):
            finished[row].append((seen[row], last[row], rewards[row]))
            seen[row] = []
        resting = done & (mode == AutoresetMode.NEXT_STEP)
        if mode == AutoresetMode.DISABLED and done.any():
            observations, info = env.reset(options={"reset_mask": done})
    return [games[:3] for games in finished]


def test_every_autoreset_mode_plays_the_games_of_the_sb3_env():
    first, *others = (episodes(vector_env(autoreset_mode=mode), mode) for mode in AutoresetMode)
    assert {len(games) for games in first} == {3}
    np.testing.assert_equal(others, [first, first])
    np.testing.assert_equal(
        [games[0][0][0] for games in first], list(make_vec_env(6, seed=3).reset())
    )


def test_gymnasiums_own_vector_env_never_gets_an_empty_mask_either():
    assert all(episodes(vector_env(2, vectorization_mode="sync"), AutoresetMode.NEXT_STEP, 60))


def test_gymnasiums_vector_wrappers():
    env = wrappers.RecordEpisodeStatistics(vector_env(opponent="easy"))
    env = wrappers.DictInfoToList(wrappers.NormalizeReward(wrappers.NormalizeObservation(env)))
    (_, infos), returns = env.reset(seed=0), []
    for _ in range(60):
        *_, infos = env.step(np.array([info["action_mask"].argmax() for info in infos]))
        returns += [info["episode"]["r"] for info in infos if "episode" in info]
    assert set(returns) == {-1, 1}


@each_mode
def test_the_vector_env_forfeits_only_the_offender(mode):
    env = vector_env(3, autoreset_mode=mode)
    actions = env.reset(seed=0)[1]["action_mask"].argmax(axis=1)
    actions[1] = PASS
    _, rewards, done, _, info = env.step(actions)
    assert (rewards.tolist(), done.tolist()) == ([0, -1, 0], [False, True, False])
    assert info.get("final_info", info)["illegal_action"].tolist() == done.tolist()
    if mode == AutoresetMode.DISABLED:
        with pytest.raises(IllegalActionError, match="reset"):
            env.step(info["action_mask"].argmax(axis=1))


def test_a_reset_straight_after_a_games_end_takes_the_place_of_the_autoreset():
    used, fresh = vector_env(3), vector_env(3)
    used.reset(seed=0)
    assert used.step(np.full(3, PASS))[2].all()
    actions = fresh.reset(seed=1)[1]["action_mask"].argmax(axis=1)
    used.reset(seed=1)
    np.testing.assert_equal(used.step(actions), fresh.step(actions))


def test_a_seed_with_a_reset_mask_gives_those_games_of_a_whole_reset():
    env, chosen = vector_env(3), np.array([False, True, True])
    other, before = (env.reset(seed=seed)[0] for seed in (1, 0))
    after, _ = env.reset(seed=1, options={"reset_mask": chosen})
    np.testing.assert_equal(after, np.where(chosen[:, None], other, before))


def test_the_vector_env_pays_the_learners_points():
    env, paid = vector_env(3, players=3, reward="points"), {}
    env.reset(seed=0)
    while len(paid) < 3:
        _, rewards, done, *_ = env.step(env.action_masks().argmax(axis=1))
        for row in done.nonzero()[0]:
            paid[row] = env.get_attr("game")[row].point_rewards[env.get_attr("seat")[row]]
            assert rewards[row] == pytest.approx(paid[row])


def test_the_vector_envs_seeds_decks_and_calls():
    env = vector_env(3, render_mode="ansi")
    observations, _ = env.reset(seed=[7, 8, 7])
    assert np.array_equal(observations[0], observations[2])
    assert not np.array_equal(observations[0], observations[1])
    env.reset(options={"deck": DECK})
    assert {game.starter for game in env.get_attr("game")} == set(cards("Kc"))
    np.testing.assert_equal(np.array(env.call("action_masks")), env.action_masks())
    assert all(text.startswith("top") for text in env.render())
    for options in ({"autoreset_mode": "never"}, {"opponent": None}, {"playrs": 3}):
        with pytest.raises(InputError):
            vector_env(**options)


def test_sb3_is_told_each_episodes_reward_and_length():
    env, lengths, told = make_vec_env(4, seed=0), np.zeros(4, int), 0
    env.reset()
    for _ in range(60):
        _, rewards, dones, infos = env.step(env.action_masks().argmax(axis=1))
        lengths += 1
        assert ["episode" in info for info in infos] == dones.tolist()
        for row in dones.nonzero()[0]:
            episode, told = infos[row]["episode"], told + 1
            assert (episode["r"], episode["l"]) == (rewards[row], lengths[row])
        lengths[dones] = 0
    assert told > 8
