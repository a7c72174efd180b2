"""The move features that search late positions."""

import random
from pathlib import Path

import numba
import numpy as np
import pytest

from crazy_eights.agents import make_agent
from crazy_eights.agents.neural.columns import NEAR_WIDTH, names_of
from crazy_eights.agents.neural.features import describe_moves
from crazy_eights.agents.neural.lookahead import drawn_until
from crazy_eights.game import Game, InputError, Rules, Views
from crazy_eights.train import load_config, resume, train

from support import SAMPLES, cards, known_ending, random_positions, rearrange

BLOCKS = ("near", "lookahead")
SEARCHED, SURENESS, REWARD, WINS, LOSSES = range(5)


def lookahead(views):
    return describe_moves(Views.of(views), BLOCKS)[1][:, NEAR_WIDTH:]


def by_candidate(game):
    candidates = describe_moves(Views.of([game.view()]), BLOCKS)[0].candidates
    return dict(zip(candidates.tolist(), lookahead([game.view()]), strict=True))


def late_positions(games):
    for seed in range(games):
        game = Game("classic", seed)
        while not game.over:
            if game.view().stock_size <= 10 and len(game.legal_actions) > 1:
                yield game.copy()
            game.step(game.legal_actions[len(game.history) % len(game.legal_actions)])


def forces_a_win(game, seat):
    """By the engine, along lines in which everybody can play."""
    if game.over:
        return game.winners == (seat,)
    plays = [action for action in game.legal_actions if action < 52]
    outcomes = [forces_a_win(after(game, action), seat) for action in plays]
    return bool(plays) and (any if game.mover == seat else all)(outcomes)


def after(game, action):
    game = game.copy()
    game.step(action)
    return game


def test_forced_wins_and_losses_are_those_of_the_engine():
    rng, found = random.Random(0), np.zeros(2)
    few_ranks = [*range(12)]  # no 8s, and many cards that fit
    for _ in range(200):
        deck = rng.sample(few_ranks, 9)
        pile, cut = sorted(set(range(52)).difference(deck)), rng.choice([4, 5])
        hands = deck[:cut], deck[cut:8]
        game = Game.from_position(Rules(reshuffle=False), hands, deck[8], pile)
        for card, row in by_candidate(game).items():
            if card < 52:
                expected = [forces_a_win(after(game, card), seat) for seat in (0, 1)]
                assert row[[SEARCHED, WINS, LOSSES]].tolist() == [1, *(2 * e for e in expected)]
                found += expected
    assert found.min() > 10


def test_a_worked_ending():
    # After 5h they must follow with 9h, and the 9c goes out.
    rows = by_candidate(known_ending("5h 9c", "9h Kd", "5c"))
    assert rows[cards("5h")[0]] == pytest.approx([1, 12**0.5 / 2, 2 * np.tanh(3), 2, 0])
    # Here the 9c lets their last card out.
    rows = by_candidate(known_ending("5h 9c", "Kc", "5c"))
    assert rows[cards("9c")[0]][[REWARD, LOSSES]] == pytest.approx([-2 * np.tanh(3), 2])
    assert rows[cards("5h")[0]][LOSSES] == 0


def test_a_wild_card_is_searched_only_where_it_may_be_needed():
    spare, last_but_one = (
        by_candidate(known_ending(hand, "Kc Qd", "5c")) for hand in ("8s 2c 3h", "8s 2c")
    )
    assert [spare[suit][SEARCHED] for suit in range(54, 58)] == [0] * 4
    assert [last_but_one[suit][WINS] for suit in range(54, 58)] == [2, 0, 0, 0]


def test_the_next_draws_are_those_of_a_shuffled_stock():
    draw = numba.njit(lambda outs, stock, seed: drawn_until(outs, stock, seed))
    stock, outs = sum(1 << card for card in range(3, 52, 4)), 1 << 7 | 1 << 43
    seeds = np.random.default_rng(0).integers(2**64, size=4000, dtype=np.uint64)
    drawn = np.array([draw(outs, stock, seed) for seed in seeds])
    assert (np.bitwise_count(drawn & outs) == 1).all() and not (drawn & ~stock).any()
    assert np.bitwise_count(drawn).mean() == pytest.approx((13 + 1) / (2 + 1), rel=0.04)
    assert (drawn >> 7 & 1).mean() == pytest.approx(0.5, abs=0.03)


def test_a_position_has_the_same_features_in_any_batch_and_with_any_hidden_cards():
    games, rng = [*late_positions(12)], random.Random(0)
    together = lookahead([game.view() for game in games])
    alone = [lookahead([rearrange(game, game.mover, rng).view()]) for game in games]
    assert np.array_equal(together, np.concatenate(alone))
    assert together[:, SEARCHED].sum() > 100


def test_early_positions_and_larger_tables_are_not_searched():
    assert not lookahead([Game("classic", seed).view() for seed in range(20)]).any()
    assert not lookahead([game.view() for game in random_positions(Rules("olsen"), 0)]).any()


def test_the_columns_are_as_the_stored_networks_learned_them():
    rows = lookahead([game.view() for game in late_positions(40)])
    sums = np.stack([np.ones(len(rows)), np.sin(np.arange(len(rows)))]) @ rows
    lines = (SAMPLES / "move-features-lookahead.txt").read_text().splitlines()
    assert dict(zip(names_of(BLOCKS[1:]), map(tuple, sums.T), strict=True)) == {
        name: pytest.approx(tuple(map(float, numbers)), abs=0.02)
        for name, *numbers in map(str.split, lines)
    }


def test_a_run_with_the_lookahead_keeps_it():
    small = {"steps": 1, "steps_per_update": 99, "monitor_games": 0, "threads": 1}
    run = resume(train(load_config(lookahead=True, **small), "run"), steps=1)
    assert make_agent(run).features == BLOCKS
    config = Path(run, "config.toml")
    config.write_text(config.read_text().replace("lookahead = true", "lookahead = false"))
    with pytest.raises(InputError, match="trained with lookahead = True"):
        resume(run, steps=1)


@pytest.mark.parametrize(
    "change", [{"players": 3}, {"skip": "Q"}, {"max_draws": 1}, {"random_rules": 2}]
)
def test_it_is_refused_under_rules_that_it_does_not_model(change):
    with pytest.raises(InputError, match="lookahead needs"):
        load_config(lookahead=True, **change)
