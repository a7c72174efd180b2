"""The move network's inputs, under any rules."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings

from crazy_eights.agents import feature_names, move_features
from crazy_eights.agents.neural.columns import Columns
from crazy_eights.agents.neural.features import describe_moves
from crazy_eights.envs import BatchEnv
from crazy_eights.game import Game, Views

from support import arranged, cards, random_positions, rule_sets, seeds


@settings(max_examples=60)
@given(rule_sets(), seeds)
def test_features_are_small_and_a_name_means_the_same_in_every_width(rules, seed):
    views = Views.of([game.view() for game in itertools.islice(random_positions(rules, seed), 80)])
    features, actions = move_features(views)
    assert np.abs(features).max() < 30
    assert features.shape[1:] == move_features(views[:1])[0].shape[1:]
    for view, offered in zip(views, actions, strict=True):
        plain = [action for action in view.legal_actions if rules.role(action) != "wild"]
        assert set(plain) <= set(offered) <= {*view.legal_actions, -1}

    own = dict(zip(feature_names(rules), features[actions >= 0].T, strict=True))
    for columns in (Columns.for_rules(None), Columns(5, True, True)):
        wide = describe_moves(views, columns)[1]
        for name, column in zip(columns.names, wide.T, strict=True):
            if name in own or not name.startswith(("roles", "ending")):
                assert np.array_equal(column, own.get(name, 0 * column)), name


def test_traces_are_the_same_in_whatever_order_views_are_asked():
    env, kept = BatchEnv(4, "pesten", seed=0), []
    views = env.reset()
    for _ in range(40):
        kept.append(views)
        views = env.step(views.action_mask().argmax(axis=1))[0]
    for views in kept + kept[::-3]:
        assert views.traces().tobytes() == b"".join(view.traces().tobytes() for view in views)


def features_after(game, card):
    features, actions = move_features(Views.of([game.view()]))
    row = features[actions == cards(card)[0]][0]
    return dict(zip(feature_names(game.rules), row.tolist(), strict=True))


def test_some_features_by_name():
    game = Game.from_position({"base": "tschau-sepp", "players": 2}, ["Ah 8h 8c 6c", 2], "9h")
    after = features_after(game, "Ah")
    expected = {
        "near.my_size.three": 1,
        "near.rival_size.two": 1,
        "near.suit_0.mine": 1 / 3,
        "near.suit_1.mine": 2 / 3,
        "near.table.i_move_again": 1,
        "roles.again.played": 1,
        "roles.skip.played": 0,
        "roles.skip.mine": 1,
        "roles.sure_run.length": 1,
        "roles.sure_run.goes_out": 1,
    }
    assert {name: after[name] for name in expected} == pytest.approx(expected)
    assert features_after(game, "8h")["near.table.i_move_again"] == 1


@pytest.mark.parametrize(
    ("max_plays", "last", "no_more", "one_more", "near"),
    [(1, 1, 1, 0, 2), (2, 0, 1, 0, 12 / 7), (3, 0, 0, 1, 1.5), (5, 0, 0, 0, 1.2)],
)
def test_how_near_a_blocked_ending_is(max_plays, last, no_more, one_more, near):
    rules = {"max_plays": max_plays, "blocked_winner": "cards"}
    after = features_after(Game.from_position(rules, ["5h Kd 2c", 3], "9h"), "5h")
    expected = {
        "last_play": last,
        "no_more_turns": no_more,
        "one_more_turn": one_more,
        "plays_near": near,
        "stock_near": 0,
        "lead": near / 2,  # two cards against three
        "share_if_blocked": near,
        "rivals_ahead": 0,
    }
    assert {name: after[f"ending.{name}"] for name in expected} == pytest.approx(expected)


def test_a_blocked_ending_by_points_weighs_the_cards():
    game = Game.from_position({"max_plays": 1}, ["5h 8d", 2], "9h")
    keeps_wild, keeps_five = features_after(game, "5h"), features_after(game, "8d")
    assert (keeps_wild["ending.lead"], keeps_wild["ending.rivals_ahead"]) == (-2, 2)
    # The 49 unseen cards are worth 3 × 50 + 4 × (1 + 2 + ... + 7 + 9 + 40) - 5 - 9 points.
    assert keeps_five["ending.lead"] == pytest.approx((2 * 444 / 49 - 5) / 8)


def test_a_trace_shrinks_as_cards_join_the_hand():
    game = arranged(["5s 2c 3c", "9s Kd Qd"], "5h", "4d 6s", "5s 9s draw draw 6s")
    names = ["followed", "switched_to", "switched_from", "named", "escaped_by_wild"]
    traces = Views.of([game.view()]).traces()["choices"][0]
    assert traces[0, 3, names.index("switched_to")] == pytest.approx(2 / 3 * 3 / 4)
    assert traces[0, 2, names.index("switched_from")] == pytest.approx(2 / 3 * 3 / 4)
    assert (traces[1, 3, names.index("followed")], np.count_nonzero(traces)) == (0.5, 3)
