"""Changing an env's opponent, and the other settings that users try to change."""

import gc
import weakref
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest

from crazy_eights.envs import BatchEnv, crazy_eights_v0, make_vec_env
from crazy_eights.game import InputError

from support import Lowest, LowestInBatches

ID = "crazy_eights/CrazyEights-v0"


class Noting(LowestInBatches):
    def __init__(self):
        self.games = set()

    def act_batch(self, views):
        self.games.update(views.game.tolist())
        return super().act_batch(views)


def stepper(kind, opponent):
    """An env, and a function that makes so many steps in it and gives their rewards."""
    if kind == "batch":
        env = BatchEnv(4, opponent=opponent, seed=0)
        views = env.reset()
    elif kind == "sb3":
        env = make_vec_env(4, opponent=opponent, seed=0)
        env.reset()
    else:
        make = gymnasium.make if kind == "single" else partial(gymnasium.make_vec, num_envs=4)
        env = make(ID, opponent=opponent)
        env.reset(seed=0)

    def step():
        nonlocal views
        if kind == "batch":
            views, rewards, _ = env.step(views.action_mask().argmax(axis=1))
            return rewards
        _, rewards, done, *_ = env.step(env.action_masks().argmax(axis=-1))
        if kind == "single" and done:
            env.reset()
        return rewards

    return env, lambda steps: [step() for _ in range(steps)]


WAYS = {
    "method": lambda env, new: env.set_opponent(new),
    "attribute": lambda env, new: setattr(env, "opponent", new),
    "set_attr": lambda env, new: env.set_attr("opponent", new),
    "env_method": lambda env, new: env.env_method("set_opponent", new),
    "call": lambda env, new: env.call("set_opponent", opponent=new),
}
KINDS = ["batch", "single", "sb3", "vector"]
CASES = [(kind, way) for kind in KINDS for way in ("method", "attribute")]
CASES += [("sb3", "set_attr"), ("sb3", "env_method"), ("vector", "set_attr"), ("vector", "call")]


@pytest.mark.parametrize(("kind", "way"), CASES)
def test_the_new_opponent_gets_the_later_games_and_the_old_one_is_let_go(kind, way):
    old, new = Noting(), Noting()
    env, play = stepper(kind, "hard")  # which Gymnasium keeps, in the env's spec
    env.set_opponent(old)
    play(60)
    begun, old_games, is_kept = old.games.copy(), old.games, weakref.ref(old)
    WAYS[way](env, new)
    del old
    play(200)
    assert len(old_games - begun) <= 4  # in play, but it had not been asked yet
    assert len(new.games) > 8
    assert not new.games & old_games
    assert env.opponent is new
    assert is_kept() is None


@pytest.mark.parametrize("kind", KINDS)
def test_setting_the_same_opponents_again_changes_no_game(kind):
    lineup = {"easy": 1, "medium": 0, "champion": 2, Lowest(): 1}
    (_, unchanged), (env, play) = stepper(kind, lineup), stepper(kind, lineup)
    rewards = []
    for _ in range(30):
        rewards += play(7)
        env.set_opponent(lineup)
    np.testing.assert_equal(rewards, unchanged(210))


@pytest.mark.parametrize("kind", ["sb3", "vector"])
def test_each_game_may_have_its_own_opponent(kind):
    first, second = Noting(), Noting()
    env, play = stepper(kind, "hard")
    if kind == "sb3":
        env.set_attr("opponent", first, indices=[0, 2])
        env.env_method("set_opponent", second, indices=3)
    else:
        env.set_attr("opponent", [first, "hard", first, second])
        with pytest.raises(InputError, match="call set_opponent"):
            env.set_attr("opponent", ["easy", "hard"])
    play(100)
    assert [{game % 4 for game in each.games} for each in (first, second)] == [{0, 2}, {3}]
    assert list(env.get_attr("opponent")) == [first, "hard", first, second]


def test_a_batch_says_which_entry_of_its_own_lineup_each_game_has():
    env = BatchEnv(64, opponent=["easy", "hard"], seed=0)
    env.reset()
    before = env.opponents
    env.set_opponent(["easy", "medium", "hard"])
    np.testing.assert_equal(env.opponents, before)
    env.reset()
    assert set(env.opponents.flat) == {-1, 0, 1, 2}
    env.set_opponent(None)
    env.reset()
    assert set(env.opponents.flat) == {-1}


def test_a_new_opponent_is_reset_before_its_first_move():
    class Seeded(Noting):
        def reset(self, seed):
            self.games = set()

    new = Seeded()
    del new.games

    env, play = stepper("sb3", "hard")
    env.set_opponent(new)
    play(100)
    assert new.games


def test_many_changes_keep_no_agent_and_leave_no_process():
    def agents_processes():
        children = psutil.Process().children(recursive=True)
        return [child for child in children if child.cwd() == str(folder.resolve())]

    env, play = stepper("sb3", "hard")
    alive = weakref.WeakSet()
    for _ in range(300):
        env.set_opponent(new := Noting())
        alive.add(new)
        play(1)
    assert len(alive) <= 5
    (folder := Path("own")).mkdir()
    (folder / "low.py").write_text("class Low:\n def act(self, v): return v.legal_actions[0]")
    env.set_opponent("own/low.py")
    play(40)
    assert len(processes := agents_processes()) == 1
    env.set_opponent("hard")
    play(200)
    gc.collect()
    assert not psutil.wait_procs(processes, timeout=60)[1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_setting_without_effect_is_refused_and_so_is_a_bad_opponent(kind):
    env, play = stepper(kind, "hard")
    for name in ("rules", "players", "reward"):
        for change in (lambda *pair: setattr(env, *pair), getattr(env, "set_attr", None)):
            with pytest.raises(InputError, match=f"setting {name} would have no effect"):
                (change or env.__setattr__)(name, "olsen")
    with pytest.raises(InputError, match="the random player is called easy"):
        env.set_opponent("random")
    env.mine = 3
    play(30)
    assert (env.mine, env.opponent, env.rules.name) == (3, "hard", "classic")


@pytest.mark.parametrize("make", [crazy_eights_v0.env, crazy_eights_v0.raw_env])
def test_the_pettingzoo_env_keeps_its_rules(make):
    env = make("family")
    with pytest.raises(AttributeError, match="rules"):
        env.rules = "olsen"
    assert env.rules.name == "family"


def test_a_subclass_may_keep_a_reward_of_its_own():
    class Remembering(type(stepper("single", "hard")[0])):
        def step(self, action):
            step = super().step(action)
            self.reward = step[1]
            return step

    env = Remembering()
    assert env.step(env.reset(seed=0)[1]["action_mask"].argmax())[1] == env.reward
