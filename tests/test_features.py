"""The move network's inputs, and search on top of it, under any rules."""

import itertools

import numpy as np
from hypothesis import given, settings

from crazy_eights.agents import Master
from crazy_eights.agents.neural.features import describe_moves, feature_count
from crazy_eights.agents.neural.networks import MoveNetwork

from support import random_positions, rule_sets, seeds


def choices(rules, seed, most):
    games = (game for game in random_positions(rules, seed) if len(game.legal_actions) > 1)
    return itertools.islice(games, most)


@settings(max_examples=60)
@given(rule_sets(), seeds)
def test_features_are_small_and_come_from_the_view_alone(rules, seed):
    for game in choices(rules, seed, 60):
        true, seen = (
            describe_moves(states, np.zeros(1, np.int64), feature_count(rules)).features
            for states in (game.states, game.view().as_states())
        )
        assert np.array_equal(true, seen)
        assert np.abs(true).max() < 20


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_master_plays_any_rules_with_a_network_for_them(rules, seed):
    weights = np.random.default_rng(0).normal(0, 0.1, (2, feature_count(rules)))
    network = MoveNetwork([(weights.astype(np.float32), np.zeros(2, np.float32))], rules)
    for game in choices(rules, seed, 8):
        assert Master(0, 64, network).act(game.view()) in game.legal_actions
