"""Rearranging the cards that a seat cannot see changes nothing for that seat."""

import copy
import itertools
import pickle
import random

import numpy as np
import pytest
from hypothesis import assume, given, settings

from crazy_eights.agents import make_agent
from crazy_eights.arena import evaluate
from crazy_eights.envs import BatchEnv, crazy_eights_v0
from crazy_eights.game import Rules, Views

from support import LowestInBatches, random_positions, rearrange, rule_sets, seeds


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_observations_masks_infos_and_views(rules, seed):
    env, rng = crazy_eights_v0.raw_env(rules), random.Random(seed)
    env.reset(seed)
    while True:
        seat = rng.randrange(rules.players)
        agent, twin = f"player_{seat}", copy.copy(env)
        twin._game = rearrange(env.game.copy(), seat, rng)
        assert pickle.dumps(twin.view(agent)) == pickle.dumps(env.view(agent))
        assert twin.view(agent).describe() == env.view(agent).describe()
        np.testing.assert_equal(twin.observe(agent), env.observe(agent))
        assert env.infos[agent] == {}
        if env.game.over:
            break
        assert env.observe(agent)["action_mask"].any() == (agent == env.agent_selection)
        env.step(rng.choice(env.game.legal_actions))


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_nothing_that_views_hold_depends_on_a_hidden_card(rules, seed):
    """Their pickle is every byte that can be reached from them."""
    assume(rules.hand_size > 2)  # else there may never be a choice
    env, rng = BatchEnv(3, rules, seed=seed), random.Random(seed)
    views = env.reset()
    for _ in range(8):
        twin = copy.deepcopy(env)._envs
        before = pickle.dumps(twin.runner.views(twin.rows))
        for row, seat in enumerate(views.seat.tolist()):
            twin.runner.games["state"][row] = rearrange(env.game(row), seat, rng).states[0]
        twin.runner.games["seed"] = twin.runner.games["occupants"]["stream"]["position"] = 0
        assert pickle.dumps(twin.runner.views(twin.rows)) == before
        arrays = [part for part in vars(views).values() if hasattr(part, "base")]
        assert all(
            part.base is None or memoryview(part.base).nbytes == part.nbytes for part in arrays
        )
        views, _, _ = env.step(
            (views.action_mask() * np.random.default_rng(seed).random(58)).argmax(1)
        )


def test_no_batch_of_an_evaluation_shows_two_hands_of_one_deal():
    class Spy(LowestInBatches):
        def act_batch(self, views):
            deals = views.game % 2**34 // 4
            assert len(set(deals)) == len(views)
            return super().act_batch(views)

    assert evaluate(Spy(), Spy(), "olsen", 80, workers=1).results[0].games == 80


@pytest.mark.parametrize("preset", ["classic", "pesten"])
@pytest.mark.parametrize("name", ["easy", "medium", "hard", "expert", "champion", "master:200"])
def test_seeded_moves(name, preset):
    rng = random.Random(0)
    games = (game for seed in range(99) for game in random_positions(Rules.load(preset), seed))
    for game in itertools.islice((game for game in games if len(game.legal_actions) > 1), 50):
        pair = game, rearrange(game.copy(), game.mover, rng)
        assert len({make_agent(name, seed=1).act(each.view()) for each in pair}) == 1
        batches = (Views.of([each.view()]) for each in pair)
        assert len({make_agent(name).act_batch(views)[0] for views in batches}) == 1
