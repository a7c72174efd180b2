import copy
import io
import logging
import pickle
import random
import warnings
from contextlib import redirect_stdout

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check_env
from hypothesis import given, settings
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import test_state as check_state
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from crazy_eights.envs import crazy_eights_v0, make_vec_env
from crazy_eights.game import (
    PASS,
    Game,
    IllegalActionError,
    InputError,
    Rules,
    observation_layout,
)

from support import HOUSE, Lowest, arranged, cards, deck_for, rule_sets, seeds

pytestmark = pytest.mark.filterwarnings("error")
each_rules = pytest.mark.parametrize(
    "rules", ["classic", "mau-mau", HOUSE], ids=["c", "m", "house"]
)
NOT_ACTIONS = [-1, 58, 2**70, 0.0, "draw", [1, 2], np.zeros((1, 1), int)]


def gym_env(**options):
    return gymnasium.make("crazy_eights/CrazyEights-v0", **options)


@each_rules
@pytest.mark.parametrize("make", [crazy_eights_v0.env, crazy_eights_v0.raw_env])
def test_pettingzoos_checks(make, rules):
    # PettingZoo 1.26 says these of every env that has masks.
    warnings.filterwarnings("ignore", "Observation space for each agent probably should be")
    warnings.filterwarnings("ignore", "Observation is not a NumPy array")
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="matplotlib")
    api_test(make(rules), num_cycles=300)
    seed_test(lambda: make(rules), num_cycles=100)
    render_test(lambda render_mode: make(rules, render_mode))
    check_state(crazy_eights_v0.env(rules), 50)  # it steps without the mask


@each_rules
def test_both_check_envs(rules):
    gymnasium_check_env(gym_env(rules=rules).unwrapped)
    sb3_check_env(gym_env(rules=rules))


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="ids came with PettingZoo 1.27")
def test_pettingzoos_id():
    env = pettingzoo.make("aec", "crazy_eights/crazy_eights-v0", rules="olsen")
    assert len(env.possible_agents) == 4


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_masks_observations_and_rewards_are_the_games(rules, seed):
    env, rng = (
        crazy_eights_v0.env(rules),
        random.Random(seed),
    )
    env.reset(seed=seed)
    game, layout, final = Game(rules, seed), observation_layout(rules), {}
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        view, numbers = env.unwrapped.view(agent), observation["observation"]
        assert env.observation_space(agent).contains(observation)
        assert tuple(np.flatnonzero(observation["action_mask"])) == game.legal_actions
        assert tuple(np.flatnonzero(numbers[layout["hand"]])) == game.hands[view.seat]
        np.testing.assert_equal(numbers, view.observation())
        assert (terminated, truncated) == (game.over, False)
        if terminated:
            final[view.seat] = reward
            env.step(None)
        else:
            assert reward == 0
            game.step(action := rng.choice(game.legal_actions))
            env.step(action)
    assert final == dict(enumerate(game.rewards))


def test_the_state_is_every_seats_observation_from_seat_0_up():
    env = crazy_eights_v0.env(players=3)
    env.reset(seed=0)
    game = env.unwrapped.game
    while game.mover == 0:
        env.step(game.legal_actions[0])
    expected = np.concatenate([game.view(seat).observation() for seat in range(3)])
    np.testing.assert_equal(env.state(), expected)


def test_each_part_of_the_observation():
    hands = ["2h 8c 9s", "3d 4d Kc"]
    game = arranged(hands, "5h", "6c", "2h draw", max_draws=4, max_plays=10)
    numbers = game.view(0).observation()
    part = {name: numbers[place] for name, place in observation_layout(game.rules).items()}
    assert len(np.concatenate(list(part.values()))) == len(numbers) == 211
    assert np.flatnonzero(part.pop("hand")).tolist() == cards("8c 9s")
    assert np.flatnonzero(part.pop("pile")).tolist() == cards("2h 5h")
    assert np.flatnonzero(part.pop("top_rank")).tolist() == [0]
    # Three cards came under the clue, and 33 cards fit it. The fourth is any of the other 45.
    in_old_slot, in_new_slot = 3 / 32, 1 / 45
    chances = part.pop("rival_1.cards")[cards("3h 3d 9s")]
    assert chances == pytest.approx([in_new_slot, in_old_slot + (1 - in_old_slot) * in_new_slot, 0])
    assert part.pop("rival_1.void_suits")[2] == pytest.approx(35 / 45)
    assert part.pop("rival_1.suits")[2] == pytest.approx((10 / 45) / (10 / 45 + 2))
    expected = {
        "suit": [0, 0, 1, 0],
        "hand_suits": [0, 0, 0, 1 / 3],
        "unseen_suits": [1, 1, 10 / 12, 11 / 12],
        "stuck_suit": [0, 0, 0, 0],
        "hand_size": [2 / 6],
        "hand_eights": [1 / 4],
        "unseen_eights": [3 / 4],
        "stock_size": [44 / 52],
        "draws": [1 / 4],
        "plays": [1 / 10],
        "rival_1.stuck_suit": [0, 0, 1, 0],
        "rival_1.hand_size": [4 / 8],
        "rival_1.eights": [3 / 45 / 4],
    }
    for name, values in part.items():
        assert values == pytest.approx(expected.get(name, [0])), name


def test_a_used_env_reseeds_and_later_games_follow_from_the_seed():
    env = crazy_eights_v0.env()

    def three_deals():
        return [env.reset(seed=seed) or env.unwrapped.game.hands for seed in (4, None, None)]

    first = three_deals()
    env.step(env.unwrapped.game.legal_actions[0])
    assert three_deals() == first
    assert len(set(first)) == 3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_plays_on_by_itself(clone):
    def finish(env):
        seen = []
        for _ in env.agent_iter():
            observation, reward, done, *_ = env.last()
            seen.append((observation, reward))
            env.step(None if done else observation["action_mask"].argmax())
        return seen

    env = crazy_eights_v0.env()
    env.reset(seed=2)
    for _ in range(9):
        env.step(env.unwrapped.game.legal_actions[-1])
    np.testing.assert_equal(finish(clone(env)), finish(env))

    single = gym_env(opponent="easy")
    _, info = single.reset(seed=2)
    np.testing.assert_equal(
        *(e.step(info["action_mask"].argmax()) for e in (clone(single), single))
    )


@pytest.mark.parametrize("seat", [0, 2])
def test_an_illegal_action_forfeits(caplog, seat):
    env = crazy_eights_v0.env("olsen")
    env.reset(options={"deck": range(52)})
    while env.agent_selection != f"player_{seat}":
        env.step(env.unwrapped.game.legal_actions[0])
    with caplog.at_level(logging.WARNING, "crazy_eights"):
        env.step(PASS)
    assert len(caplog.records) == 1
    assert "not in the action mask" in caplog.text
    assert list(env.rewards.values()) == pytest.approx(np.roll([-1, 1 / 3, 1 / 3, 1 / 3], seat))
    observation, *rest = env.last()
    assert rest == [-1, True, False, {"illegal_action": True}]
    assert not observation["action_mask"].any()
    with pytest.raises(IllegalActionError, match="over"):
        env.step(0)


def test_raw_env_raises_and_goes_on():
    env = crazy_eights_v0.raw_env(Rules(hand_size=1))
    env.reset(options={"deck": deck_for(["2c", "3c"], "2h")})
    with pytest.raises(IllegalActionError, match=r"legal now: 0 \(2♣\)"):
        env.step(PASS)
    env.step(0)
    assert env.rewards == {"player_0": 1, "player_1": -1}


@pytest.mark.parametrize("action", [*NOT_ACTIONS, None])
def test_what_is_no_action_raises(action):
    for env in (crazy_eights_v0.env(), gym_env().unwrapped):
        env.reset(seed=0)
        with pytest.raises(IllegalActionError, match="whole number from 0 to 57"):
            env.step(action)
        assert not env.unwrapped.game.over


@pytest.mark.parametrize("options", [{"dek": range(52)}, [1], {"deck": [1]}])
def test_a_refused_reset_is_none(options):
    env = crazy_eights_v0.env()
    with pytest.raises(InputError, match="deck"):
        env.reset(options=options)
    with pytest.raises(AssertionError, match="reset"):
        env.step(0)


def test_rendering():
    env = crazy_eights_v0.env(Rules(hand_size=2), "ansi")
    env.reset(options={"deck": deck_for(["2c 10d", "3c Ks"], "2h")})
    assert env.render() == "top 2♥, suit hearts, stock 47\n> player_0: 2♣ 10♦\n  player_1: 3♣ K♠"
    with pytest.raises(InputError, match="ansi, human, rgb_array"):
        crazy_eights_v0.env(render_mode="video")


@each_rules
def test_the_gymnasium_env_stops_at_real_choices_and_pays_the_learners_reward(rules):
    env, seats, outcomes = gym_env(rules=rules, opponent=["easy", Lowest()]), set(), set()
    for seed in range(40):
        (_, info), done = env.reset(seed=seed), False
        while not done:
            assert info["action_mask"].sum() > 1
            np.testing.assert_equal(
                env.get_wrapper_attr("action_masks")(), info["action_mask"] == 1
            )
            _, reward, done, _, info = env.step(info["action_mask"].argmax())
        game, seat = env.unwrapped.game, env.unwrapped.seat
        assert reward == game.rewards[seat]
        seats.add(seat)
        outcomes.add(reward > 0)
    assert (seats, outcomes) == (set(range(game.rules.players)), {True, False})
    with pytest.raises(IllegalActionError, match="reset"):
        env.step(0)


def test_a_wrapper_may_truncate_the_game():
    env = crazy_eights_v0.env("olsen")
    env.reset(seed=0)
    env.unwrapped.truncations = dict.fromkeys(env.agents, True)
    with pytest.raises(IllegalActionError, match="over"):
        env.step(env.unwrapped.game.legal_actions[0])
    assert len([env.step(None) for _ in env.agent_iter()]) == 4


def test_rules_as_a_mapping_or_as_keywords():
    for env in (
        crazy_eights_v0.env({"players": 3}),
        crazy_eights_v0.env(players=3),
        gym_env(players=3),
    ):
        assert env.unwrapped.rules == Rules(players=3)
    with pytest.raises(InputError, match="did you mean players"):
        crazy_eights_v0.env(num_players=3)


def test_human_rendering_on_a_stream_without_suit_symbols():
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)) as stream:
        env = crazy_eights_v0.env(Rules(hand_size=2), "human")
        env.reset(options={"deck": deck_for(["2c 10d", "3c Ks"], "2h")})
    assert b"player_0: 2c 10d" in stream.buffer.getvalue()


def test_points_as_the_reward():
    env = crazy_eights_v0.env(Rules(players=3, hand_size=1), reward="points")
    env.reset(options={"deck": deck_for(["2c", "8d", "Ks"], "2h")})
    env.step(0)
    assert list(env.rewards.values()) == pytest.approx([0.6, -0.5, -0.1])
    env.reset(seed=0)
    env.step(54)  # a forfeit must cost more than any hand can
    assert list(env.rewards.values()) == pytest.approx([-5.08, 2.54, 2.54])

    single = gym_env(reward="points")
    (_, info), done = single.reset(seed=0), False
    while not done:
        _, reward, done, _, info = single.step(info["action_mask"].argmax())
    assert reward == single.unwrapped.game.point_rewards[single.unwrapped.seat] != 0
    with pytest.raises(InputError, match='"win" or "points"'):
        gym_env(reward="score")


def test_a_copy_in_mid_game_keeps_experts_memory():
    env = gym_env(opponent="expert:2")
    _, info = env.reset(seed=4)
    assert not env.step(info["action_mask"].argmax())[2]
    histories = []
    for each in (copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env):
        while not each.step(each.unwrapped.action_masks().argmax())[2]:
            pass
        histories.append(each.unwrapped.game.history)
    assert histories[0] == histories[1] == histories[2]


def test_the_gymnasium_env_deals_a_given_deck_once():
    env, deck = gym_env(), deck_for(["2c 3c 4c 5c 6c 7c 9c", "2d 3d 4d 5d 6d 7d 9d"], "Kc")
    env.reset(seed=0, options={"deck": deck})
    assert env.unwrapped.game.deck == tuple(deck)
    env.reset()
    assert env.unwrapped.game.deck is None


def test_the_gymnasium_env_forfeits():
    env = gym_env()
    env.reset(seed=0)
    _, reward, terminated, truncated, info = env.step(PASS)
    assert (reward, terminated, truncated, info["illegal_action"]) == (-1, True, False, True)


def test_opponents_come_by_their_weights():
    def counting():
        class Counting(Lowest):
            games = 0  # of all its copies

            def reset(self, seed):
                Counting.games += 1

        return Counting()

    often, seldom, never = counting(), counting(), counting()
    env = gym_env(opponent={often: 3, never: 0, seldom: 1})
    for seed in range(400):
        env.reset(seed=seed)
    assert (often.games / 400, never.games) == (pytest.approx(0.75, abs=0.07), 0)


@pytest.mark.parametrize("opponent", [[], {"easy": -1}, {"easy": "1"}, "nobody", 3])
def test_bad_opponents(opponent):
    with pytest.raises(InputError):
        gym_env(opponent=opponent)


def test_rules_without_a_choice_are_refused_instead_of_dealt_for_ever():
    rules = Rules(hand_size=1, max_plays=1)
    for env in (gym_env(rules=rules), make_vec_env(2, rules)):
        with pytest.raises(InputError, match="no choice"):
            env.reset()
