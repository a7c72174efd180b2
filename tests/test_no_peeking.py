"""Rearranging the cards that a seat cannot see changes nothing for that seat."""

import copy
import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings

from crazy_eights.agents import make_agent
from crazy_eights.agents.batch import Batch
from crazy_eights.envs import crazy_eights_v0
from crazy_eights.game import Rules

from support import random_positions, rule_sets, seeds


def rearrange(game, seat, rng):
    """Shuffle the stock and the other hands together, heedless of clues, and reseed chance."""
    state = game.states[0]
    hidden = list(game.view(seat).unseen)
    rng.shuffle(hidden)
    for other, hand in enumerate(game.hands):
        if other != seat:
            state["hands"][other] = sum(1 << hidden.pop() for _ in hand)
    state["stock"][: len(hidden)] = hidden
    state["stream"]["position"] = rng.getrandbits(64)
    return game


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_observations_masks_infos_and_views(rules, seed):
    env, rng = crazy_eights_v0.raw_env(rules), random.Random(seed)
    env.reset(seed)
    while True:
        seat = rng.randrange(rules.players)
        agent, twin = f"player_{seat}", copy.copy(env)
        twin._game = rearrange(env.game.copy(), seat, rng)
        assert twin.view(agent) == env.view(agent)
        np.testing.assert_equal(twin.observe(agent), env.observe(agent))
        assert env.infos[agent] == {}
        if env.game.over:
            break
        assert env.observe(agent)["action_mask"].any() == (agent == env.agent_selection)
        env.step(rng.choice(env.game.legal_actions))


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_a_view_holds_no_hidden_card(rules, seed):
    for game in random_positions(rules, seed):
        state = game.view().as_states()[0]
        assert np.flatnonzero(state["hands"]).tolist() == [game.mover]
        assert not state["stock"].any()
        assert not state["stream"]["position"]
        assert not any(map(any, state["habits"].tolist()))


def batch_move(agent, game):
    """The compiled path is handed the true state, so it has the chance to peek."""
    batch = Batch(game.rules, 1, [agent, None])
    seating = (np.arange(game.rules.players) != game.mover)[None].astype(np.int64)
    rows = np.zeros(1, np.int64)
    batch.deal(seating, np.zeros(1, np.uint64), np.ones(seating.shape, np.uint64))
    batch.states[0] = game.states[0]
    return batch._choose(agent, rows)[0]


@pytest.mark.parametrize("preset", ["classic", "olsen"])
@pytest.mark.parametrize("name", ["easy", "medium", "hard", "expert", "champion", "master:200"])
def test_seeded_moves(name, preset):
    rng = random.Random(0)
    games = (game for seed in range(99) for game in random_positions(Rules.load(preset), seed))
    for game in itertools.islice((game for game in games if len(game.legal_actions) > 1), 80):
        pair = game, rearrange(game.copy(), game.mover, rng)
        assert len({make_agent(name, seed=1).act(each.view()) for each in pair}) == 1
        if name in ("expert", "champion"):
            assert len({batch_move(make_agent(name), each) for each in pair}) == 1
