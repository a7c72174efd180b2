"""Games: imagined, copied, stepped and played out together."""

import pickle
import random

import numpy as np
import pytest
from hypothesis import given, settings

from crazy_eights.agents import Champion, Games, make_agent, play_out
from crazy_eights.arena import play_game
from crazy_eights.game import Game, IllegalActionError, InputError, Record, Rules, Views

from support import Lowest, arranged, cards, random_positions, rearrange, rule_sets, seeds


def some_positions(rules, seed, count=4):
    games = [game.copy() for game in random_positions(rules, seed)]
    return [game.copy() for game in random.Random(seed).choices(games, k=count)]


def as_cards(hands):
    return tuple(tuple(np.flatnonzero(hand).tolist()) for hand in hands)


def lowest(views):
    return views.action_mask().argmax(axis=1)


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_an_imagined_game_looks_to_its_seat_as_the_real_one_does(rules, seed):
    real = some_positions(rules, seed)
    views = Views.of([game.view() for game in real])
    games = Games.imagine(views, 3, seed=0)
    seen = games.views()
    assert list(seen) == [view for view in views for _ in range(3)]
    assert np.array_equal(seen.observation(), views.observation().repeat(3, axis=0))
    assert np.array_equal(seen.history(50), views.history(50).repeat(3, axis=0))
    for row, hands in enumerate(games.hands()):
        game = games[row]
        assert as_cards(hands) == game.hands
        assert sorted(sum(game.hands, game.stock + game.view().pile)) == list(rules.pack)


@settings(max_examples=15)
@given(rule_sets(), seeds)
def test_nothing_in_imagined_games_depends_on_the_true_hidden_cards(rules, seed):
    (game,) = some_positions(rules, seed, 1)
    pair = game, rearrange(game.copy(), game.mover, random.Random(seed))
    first, second = (Games.imagine(Views.of([each.view()]), 5, seed=1)._runner for each in pair)
    assert first.games.tobytes() == second.games.tobytes()
    assert first.histories.events.tobytes() == second.histories.events.tobytes()


def test_a_views_deals_depend_on_the_seed_and_not_on_the_other_views():
    views = Views.of([Game(seed=seed).view() for seed in range(3)])
    together = Games.imagine(views, 4, seed=0).hands()
    assert np.array_equal(Games.imagine(views[2:], 4, seed=0).hands(), together[8:])
    assert not np.array_equal(Games.imagine(views, 4, seed=1).hands(), together)
    assert len({hands.tobytes() for hands in together}) == 12


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_a_batch_steps_as_single_games_do_with_their_forced_moves(rules, seed):
    singles = some_positions(rules, seed)
    games = Games.of(singles)
    while not games.over.all():
        views, playing = games.views(), [game for game in singles if not game.over]
        assert list(views) == [game.view() for game in playing]
        games.step(actions := lowest(views))
        for game, action in zip(playing, actions, strict=True):
            game.step(action)
            while len(game.legal_actions) == 1:
                game.step(*game.legal_actions)
        assert games.over.tolist() == [game.over for game in singles]
        assert games.rewards.tolist() == [list(game.rewards) for game in singles]
    assert len(games.views()) == 0
    games.step([])


def test_rows_are_copies_and_may_repeat():
    singles = [Game(seed=seed) for seed in range(3)]
    games = Games.of(singles)
    copies, before = games[[2, 2, 0]], games.views()
    copies.step(lowest(copies.views()))
    assert list(games.views()) == list(before) == [game.view() for game in singles]
    assert copies[0].history == copies[1].history != ()
    assert [len(games[which]) for which in (slice(1, None), [True, False, True], [])] == [2, 2, 0]
    assert list(pickle.loads(pickle.dumps(copies)).views()) == list(copies.views())
    with pytest.raises(InputError, match="copied from Games"):
        Record.from_game(games[0])


def test_reseeding_changes_the_order_of_the_stock_alone():
    game = Game(seed=0)
    games = Games.of([game] * 3)
    games.reseed([5, 6, 5])
    assert games[0].stock == games[2].stock != games[1].stock
    assert (sorted(games[1].stock), games[1].hands) == (sorted(game.stock), game.hands)
    numbers = games.views().random()
    assert numbers[0] == numbers[2] != numbers[1]
    games.reseed(5)
    assert len({games[row].stock for row in range(3)}) == 3


@pytest.mark.parametrize("agents", ["champion", Lowest(), ["champion", Lowest()]])
def test_any_agents_play_copies_out(agents):
    singles = some_positions(Rules(), 3, 6)
    games = Games.of(singles)
    rewards = games.play_out(agents, seed=0)
    assert not games.over.any()
    by_seat = list(map(make_agent, agents if isinstance(agents, list) else [agents] * 2))
    for game in singles:
        while not game.over:
            game.step(by_seat[game.mover].act(game.view()))
    assert rewards.tolist() == [list(game.rewards) for game in singles]


def test_play_out_is_the_mean_of_such_a_batch():
    game = Game("olsen", 1)
    expected = Games.of([game] * 50).play_out("easy", seed=4).mean(axis=0)
    assert play_out(game, "easy", 50, seed=4) == tuple(expected)
    assert play_out(game, "champion", 2) == tuple(Games.of([game]).play_out(Champion())[0])


@settings(max_examples=30)
@given(rule_sets(), seeds)
def test_past_choices_are_real_earlier_positions_with_hands_that_fit(rules, seed):
    positions = [game.copy() for game in random_positions(rules, seed)]
    now = positions[-1]
    games = Games.imagine(Views.of([now.view()]), 3, seed=0)
    views, actions, rows = games.past_choices([now.mover] * 3, 6)
    assert rows.tolist() == sorted(rows)
    assert np.bincount(rows).max(initial=0) <= 6
    for view, action in zip(views, actions, strict=True):
        then = positions[len(view.history)].view()
        assert (view.seat, action) == now.history[len(view.history)][:2]
        assert view.seat != now.mover
        assert action in view.legal_actions
        assert len(view.legal_actions) > 1
        assert (view.history, view.pile, view.suit) == (then.history, then.pile, then.suit)
        if not view.returned_eights:
            codes = [move.action for move in view.history]
            assert Game.from_moves(rules, view.starter, codes, view.hand).view() == view


def test_past_choices_on_a_worked_example():
    game = arranged(["5h Kh 2d 4s 6c", "9h 3h 3s 7s Js"], "5c", moves="5h 9h Kh 3h")
    views, actions, rows = Games.of([game]).past_choices([0], 5)
    assert (actions.tolist(), rows.tolist()) == (cards("9h"), [0])  # 3h was all that fitted
    assert views[0].hand == tuple(sorted(cards("9h 3h 3s 7s Js")))
    assert len(Games.of([game]).past_choices([0], 1).rows) == 0
    assert Games.of([game]).past_choices([1], 5).actions.tolist() == cards("5h")


def test_a_past_hand_is_the_true_one_until_a_card_was_drawn():
    checked = 0
    for seed in range(20):
        positions = play_game(["easy", "easy"], "classic", seed).positions()
        game = positions[8]
        if not any(move.cards_drawn for move in game.history if move.seat == 1):
            for view in Games.of([game]).past_choices([0], 9).views:
                assert view == positions[len(view.history)].view()
                checked += 1
    assert checked > 10


def test_distinct_views_are_the_distinct_information_states():
    games = Games.imagine(Views.of([Game(seed=2).view(), Game(seed=3).view()]), 100, seed=0)
    for _ in range(3):
        views = games.views()
        distinct, alike = views.distinct()
        assert [distinct[at] for at in alike] == list(views)
        assert len(distinct) == len(set(views))
        games.step(lowest(views))


ONE = Views.of([Game(seed=0).view()])


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: Games.imagine(ONE[0], 2), "takes Views"),
        (lambda: Games.imagine(ONE, 0), "count"),
        (lambda: Games.imagine(ONE[[0] * 1000], 1000), "1,000,000 games.*at most 262,144"),
        (lambda: Games.imagine(ONE, 1)[np.zeros(10**6, int)], "at most 262,144"),
        (lambda: Games.of([]), "one or more Game"),
        (lambda: Games.of([Game(), Game("olsen")]), "one set of rules"),
        (lambda: Games.imagine(ONE, 2).step([0]), "2 whole numbers"),
        (lambda: Games.imagine(ONE, 2).reseed([1]), "2 whole numbers"),
        (lambda: Games.imagine(ONE, 2).past_choices([0, 2], 1), "a seat for each"),
        (lambda: Games.imagine(ONE, 2).play_out(["hard"]), "a list of 2"),
        (lambda: Games.imagine(ONE, 2).play_out("nobody"), "unknown agent"),
    ],
)
def test_bad_input_is_refused(call, says):
    with pytest.raises(InputError, match=says):
        call()


@pytest.mark.parametrize("action", [53, 99, -1])
def test_an_illegal_action_changes_no_game(action):
    games = Games.imagine(ONE, 2, seed=0)
    before = list(games.views())
    with pytest.raises(IllegalActionError):
        games.step([lowest(ONE)[0], action])
    assert list(games.views()) == before


def test_a_fault_in_a_play_out_names_the_agent():
    class Passer:
        def act(self, view):
            return 53

    with pytest.raises(InputError, match="Passer failed in game 0 of the batch: illegal action"):
        Games.imagine(ONE, 2).play_out(Passer())
