"""The move network's inputs, under any rules."""

import itertools
import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

from crazy_eights.agents import candidate_features, feature_names, move_features
from crazy_eights.agents.neural.features.columns import blocks_for, blocks_with, names_of
from crazy_eights.agents.neural.features.moves import describe_moves
from crazy_eights.envs import BatchEnv
from crazy_eights.game import Game, Rules, Views

from support import ROOT, SAMPLES, arranged, cards, random_positions, rule_sets, seeds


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

    packed, mask = candidate_features(views)
    assert np.array_equal(packed, features[actions >= 0])
    for view, row in zip(views, mask, strict=True):
        plain = {action for action in view.legal_actions if rules.role(action) != "wild"}
        suits = {54, 55, 56, 57} if plain != {*view.legal_actions} else set()
        assert {*np.flatnonzero(row)} == plain | suits

    own = dict(zip(feature_names(rules), features[actions >= 0].T, strict=True))
    for blocks in (blocks_for(None), blocks_with(5, True, True)):
        wide = describe_moves(views, blocks)[1]
        for name, column in zip(names_of(blocks), wide.T, strict=True):
            if name in own or not name.startswith(("roles", "ending")):
                assert np.array_equal(column, own.get(name, 0 * column)), name


def test_every_column_of_every_block_is_as_the_stored_networks_learned_it():
    """For each column, the sample has its sum and a sum with signs, over 7,585 candidates."""

    def positions(rules):
        for seed in range(12):
            game = Game(rules, seed)
            while not game.over:
                yield game.view()
                game.step(game.legal_actions[len(game.history) % len(game.legal_actions)])

    tables = [
        Rules(),
        Rules("olsen", must_play=False),
        Rules("pesten", players=7, hand_size=4, max_plays=40),
        Rules("tschau-sepp", players=2, reshuffle=False, max_plays=12),
        Rules("mau-mau", players=3),
    ]
    blocks, lines = blocks_with(5, True, True), (SAMPLES / "move-features-v2.txt").read_text()
    rows = np.concatenate([describe_moves(Views.of([*positions(r)]), blocks)[1] for r in tables])
    sums = np.stack([np.ones(len(rows)), np.sin(np.arange(len(rows)))]) @ rows
    assert np.count_nonzero(np.ptp(rows, axis=0) == 0) == 2  # nothing matches the top in its suit
    assert dict(zip(names_of(blocks), map(tuple, sums.T), strict=True)) == {
        name: pytest.approx(tuple(map(float, numbers)), abs=0.02)
        for name, *numbers in map(str.split, lines.splitlines())
    }


def test_a_new_rule_leaves_the_champion_and_stored_networks_loadable():
    for folder in ("agents", "configs", "game"):
        shutil.copytree(ROOT / folder, f"crazy_eights/{folder}")
    for file, old, new in [
        ("game/rules.py", 'EFFECTS = ("', 'EFFECTS = ("swap", "'),
        ("game/rules.py", "    again: tuple", "    swap: tuple[str, ...]\n    again: tuple"),
        ("configs/rules/classic.toml", "\nagain =", "\nswap = []\nagain ="),
    ]:
        text = (path := Path("crazy_eights", file)).read_text()
        path.write_text(text.replace(old, new))
    code = f"""
from crazy_eights.agents import make_agent
from crazy_eights.agents.neural.champion import champion_network
from crazy_eights.game import Rules
networks = map(champion_network, [Rules(), Rules("olsen"), Rules(swap="K")])
print(*(n.mlp.inputs for n in [*networks, make_agent({str(SAMPLES / "run-v2-any")!r})]))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("160 264 361 347\n", "")


def test_traces_are_the_same_in_whatever_order_views_are_asked():
    env, kept = BatchEnv(4, "pesten", seed=0), []
    views = env.reset()
    for _ in range(40):
        kept.append(views)
        views = env.step(views.action_mask().argmax(axis=1))[0]
    for views in kept + kept[::-3]:
        assert views.opponent_histories().tobytes() == b"".join(
            view.opponent_histories().tobytes() for view in views
        )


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


def block_after(game, card, block):
    after = features_after(game, card)
    return {name.partition(".")[2]: after[name] for name in after if name.startswith(block)}


def test_the_whole_block_of_roles_on_a_worked_example():
    """After the ace, 31 cards are unseen, and the opponent holds each with a chance of 2/31."""
    game = Game.from_position({"base": "tschau-sepp", "players": 2}, ["Ah 8h 8c 6c", 2], "9h")
    held, an_ace = 2 / 31, 1 - math.comb(28, 2) / math.comb(31, 2)
    parts = [
        [1, 1, 5 / 8, 1, 1, 0, 1, 1, 1, 16 / 20, 8 / 1008],  # the rules
        [1 / 3, 0, 0, 0, 0, 1 / 4, 2 * 12 / 31, 0.22, -1 / 3],  # 12 unseen cards are playable
        [0.5, 0, 0, 0, 1, 4 * held, 2 * held],  # sevens
        [0.5, 0, 1, 1, 0.5, 2 * held, 0],  # eights
        [0.5, 0, 0, 0, 1, 4 * held, 2 * held],  # tens
        [0.5, 1, 0, 0, 0.75, 3 * held, 2 * an_ace],
        [1, 1, 1] * 2,  # both eights, and then the last card
        [0.75, 0, 1] * 3,  # the opponent is the previous, the smallest and passed over
        [1, 0, 0, 2 * held, 2 * held],  # hearts
        [1, 0, 0, 2 * held, 4 * held],  # clubs
        [0, 0, 0, 2 * held, 6 * held] * 2,
    ]
    roles = block_after(game, "Ah", "roles")
    expected = dict(zip(roles, itertools.chain(*parts), strict=True))
    assert roles == pytest.approx(expected, rel=0.02)  # the chance of none is an estimate


@pytest.mark.parametrize(
    ("hands", "expected"),
    [
        (["5h 8d 2c", 3], [1.5, 0, 0, 0, 1, 0, 1, 1, 1, 0.75, 0.5, 1.5, 0, 0.75]),
        (["5h Kd", 1], [1.5, 0, 0, 0, 1, 0, 0, 0, 0.5, 0, 0, 0.75, 0, 0]),
        (["5h Kd 2c 3c", 1], [1.5, 0, 0, 0, 1, 0, 1, 0, 1.5, -1.5, -1, 0, 1.5, 0]),
    ],
)
def test_the_whole_block_of_endings_on_worked_examples(hands, expected):
    """Each player has one more turn, so the nearness is 2 × 3 / (3 + 1)."""
    game = Game.from_position({"max_plays": 3, "blocked_winner": "cards"}, hands, "9h")
    ending = block_after(game, "5h", "ending")
    assert ending == pytest.approx(dict(zip(ending, expected, strict=True)))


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
    traces = Views.of([game.view()]).opponent_histories()["choices"][0]
    assert traces[0, 3, names.index("switched_to")] == pytest.approx(2 / 3 * 3 / 4)
    assert traces[0, 2, names.index("switched_from")] == pytest.approx(2 / 3 * 3 / 4)
    assert (traces[1, 3, names.index("followed")], np.count_nonzero(traces)) == (0.5, 3)
