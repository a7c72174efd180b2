import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.stats import chisquare

from crazy_eights.game import DRAW, PASS, Game, IllegalActionError, InputError, Rules, View

from oracle import Oracle, points, rank
from support import arranged, cards, deck_for, rule_sets, seeds


@settings(max_examples=400)
@given(rule_sets(), seeds)
def test_engine_agrees_with_the_oracle(rules, seed):
    game, rng = Game(rules, seed), random.Random(seed)
    assert [len(hand) for hand in game.hands] == [rules.hand_size] * rules.players
    assert rank(game.starter) != rules.wild or rules.starter_eight == "wild"
    oracle = Oracle(rules, game.hands, game.starter, game.stock)
    while not game.over:
        view = game.view()
        assert (view.seat, list(view.legal_actions)) == (oracle.mover, oracle.legal_actions())
        assert (view.top, view.suit, view.penalty) == (oracle.pile[-1], oracle.suit, oracle.penalty)
        action = rng.choice(view.legal_actions)
        game.step(action)
        oracle.step(action, [*game.hands[view.seat], *game.stock])
        assert list(map(list, game.hands)) == list(map(sorted, oracle.hands))
        assert list(game.stock) == oracle.stock
        assert game.view().hand_sizes == tuple(map(len, oracle.hands))
        assert sorted(sum(game.hands, game.stock + game.view().pile)) == list(rules.pack)
        assert len(game.history) < 60 * (rules.max_plays + 52)
    assert list(game.winners) == oracle.winners
    assert sum(game.rewards) == pytest.approx(0)
    losers = [hand for seat, hand in enumerate(oracle.hands) if seat not in oracle.winners]
    left = sum(points(hand, rules) for hand in losers)
    assert sum(game.scores) == pytest.approx(left)
    for seat, hand in enumerate(oracle.hands):
        won = seat in oracle.winners
        paid = left / len(oracle.winners) if won else -points(hand, rules)
        share = won / len(oracle.winners)
        assert game.point_rewards[seat] == pytest.approx(paid / 100)
        assert game.rewards[seat] == pytest.approx(
            (share * rules.players - 1) / (rules.players - 1)
        )


def test_cards_are_dealt_one_at_a_time_from_seat_0():
    game = Game("olsen", deck=range(52))
    assert game.hands[1] == (1, 5, 9, 13, 17)
    assert (game.starter, game.stock, game.mover) == (20, tuple(range(21, 52)), 0)


def test_neighbouring_seeds_give_evenly_spread_starters():
    starters = Counter(Game("olsen", seed).starter for seed in range(5200))
    assert len(starters) == 52
    assert chisquare(list(starters.values())).pvalue > 0.001


def test_a_starting_eight_goes_back_to_any_place_in_the_stock():
    deck, eight = deck_for(["2c", "3c"], "8h"), cards("8h")[0]
    games = [Game(Rules(hand_size=1), seed, deck) for seed in range(800)]
    assert {game.stock.index(eight) for game in games} == set(range(49))
    assert all(game.view().returned_eights == (eight,) for game in games)


def test_any_card_goes_on_a_wild_starter():
    view = arranged(["2c 5d", "3c 4c"], "8h", starter_eight="wild").view()
    assert (view.suit, view.legal_actions) == (None, view.hand)


def test_a_last_eight_wins_without_naming_a_suit():
    game = arranged(["8c", "Kd"], "5h", moves="8c")
    assert (game.ending, game.rewards, game.scores) == ("out", (1, -1), (10, 0))


@pytest.mark.parametrize(
    ("starter", "mover", "penalty"),
    [("2h", 0, 2), ("Qh", 1, 0), ("Ah", 2, 0), ("Kh", 3, 0), ("5h", 0, 0)],
)
def test_a_special_starter_acts_as_if_the_last_seat_played_it(starter, mover, penalty):
    house = {"draw_two": "2", "skip": "Q", "reverse": "A", "again": "K"}
    view = arranged(["3c", "4c", "5c", "6c"], starter, **house).view()
    assert (view.seat, view.penalty) == (mover, penalty)


def test_twos_add_up_and_an_eight_is_no_answer():
    game = arranged(["2h 8s 9c", "2d 8d 9d"], "5h", moves="2h", draw_two=2, max_draws=1)
    assert game.legal_actions == (*cards("2d"), DRAW)
    game.step(cards("2d")[0])
    assert game.legal_actions == (DRAW,)
    game.step(DRAW)
    assert (game.view().hand_sizes, game.mover) == ((6, 2), 1)


def test_a_drawn_card_may_be_kept_but_one_in_hand_may_not():
    game = arranged(["7c 9c", "9h 10d"], "Kh", "Qh", "draw", base="mau-mau")
    assert game.legal_actions == (*cards("Qh"), PASS)
    game.step(PASS)
    assert game.legal_actions == tuple(cards("9h"))


def test_no_wild_card_on_a_wild_card_not_even_of_the_named_suit():
    game = arranged(["Jc 9c 9d", "Js Jh 9h"], "Kh", moves="Jc hearts", base="mau-mau")
    assert game.legal_actions == tuple(cards("9h"))


def test_again_gives_fresh_draws_and_wins_as_a_last_card():
    game = arranged(["6c", "6d"], "Kh", "Ah 9s", "draw Ah", base="tschau-sepp")
    assert (game.mover, game.legal_actions) == (0, (DRAW,))
    assert arranged(["Ah", "6d"], "Kh", moves="Ah", base="tschau-sepp").winners == (0,)


def test_a_short_pack_has_a_short_deck():
    assert Game("mau-mau", deck=range(20, 52)).hands[0] == (20, 24, 28, 32, 36)
    with pytest.raises(InputError, match="all 32 cards"):
        Game("mau-mau", deck=range(52))
    with pytest.raises(InputError, match="from 20 to 51"):
        Game("mau-mau", deck=range(32))


def test_a_copy_goes_its_own_way():
    game = Game(seed=1)
    before, twin = game.view(), game.copy()
    twin.step(twin.legal_actions[0])
    assert game.view() == before != twin.view(before.seat)
    assert (len(game.history), len(twin.history)) == (0, 1)
    assert vars(game.copy()) == vars(game)


def test_a_pass_after_drawing_does_not_count_towards_a_block():
    game = arranged(["2c", "3c"], "Kh", "4d 5d", "draw pass draw pass", max_draws=1)
    assert not game.over
    assert game.legal_actions == (DRAW,)


def test_an_endless_game_ends_at_max_plays():
    """Once the stock is gone, each player draws the 8 that the other played, and plays it."""

    def stall(max_plays):
        game = Game(Rules(must_play=False, max_plays=max_plays), 3)
        while not game.over:
            legal = game.legal_actions
            eights = [card for card in legal if card // 4 == 6]
            game.step(DRAW if DRAW in legal else eights[0] if eights else legal[0])
        return game

    for max_plays in (1000, 5000):
        game = stall(max_plays)
        assert game.ending == "max_plays"
        assert sum(move.action < 52 for move in game.history) == max_plays
        left = [points(hand, game.rules) for hand in game.hands]
        assert left[game.winners[0]] == min(left)


@pytest.mark.parametrize(
    "action", [PASS, -1, 58, 2**70, 1.0, "0", None, True, np.array([0, 1]), [0], np.nan]
)
def test_a_refused_action_changes_nothing(action):
    game = arranged(["2c 2d", "3c 4c"], "2h")
    before = game.view()
    with pytest.raises(IllegalActionError):
        game.step(action)
    assert game.view() == before


def test_a_finished_game_cannot_be_stepped():
    with pytest.raises(IllegalActionError, match="over"):
        arranged(["2c", "3c"], "2h", moves="2c").step(DRAW)


@pytest.mark.parametrize("seed", [-1, 2**64, 10**5000, 1.5, "1", True], ids=lambda _: "")
def test_bad_seeds_are_refused(seed):
    with pytest.raises(InputError, match="seed must be a whole number from 0"):
        Game(seed=seed)


@pytest.mark.parametrize(
    ("deck", "cause"),
    [
        (range(51), "all 52 cards"),
        (range(10**12), "all 52 cards"),
        (5, "all 52 cards"),
        (set(range(52)), "all 52 cards"),
        ([0, *range(51)], "lacks 51"),
        (range(1, 53), "from 0 to 51"),
        (np.arange(52.0), "whole number"),
    ],
)
def test_bad_decks_are_refused(deck, cause):
    with pytest.raises(InputError, match=cause):
        Game(deck=deck)


def test_a_view_can_be_neither_changed_nor_forged():
    view = Game(seed=1).view()
    for name in ("hand", "seat", "top", "legal_actions"):
        with pytest.raises(AttributeError):
            setattr(view, name, 0)
    with pytest.raises(TypeError):
        View(seat=9)
    with pytest.raises(InputError):
        Game(seed=1).view(2)
