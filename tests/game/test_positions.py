import random

import numpy as np
import pytest
from hypothesis import given, settings

from crazy_eights.agents import make_agent
from crazy_eights.game import DRAW, Game, InputError, Record, imagine_deals

from support import cards, random_positions, rule_sets, seeds


def position(rules="classic", hands=("8s 5h Kd", 4), top="5c", **options):
    return Game.from_position(rules, hands, top, **options)


def test_known_and_unknown_cards():
    game = position(pile="2d, 9D", seed=0)
    view = game.view()
    assert (view.hand, view.pile) == (tuple(cards("5h 8s Kd")), tuple(cards("2d 5c 9d")))
    assert (view.hand_sizes, view.stock_size, view.history) == ((3, 4), 42, ())
    assert view.legal_actions == tuple(cards("5h 8s"))
    assert position(pile="2d 9d", seed=0).hands == game.hands
    other = position(pile=["2d", 29], seed=1)
    assert (other.view(), other.hands != game.hands) == (view, True)


def test_a_named_suit_a_penalty_and_any_mover():
    hands = [3, "7d Jc 9s", 1, 2]
    assert position("mau-mau", hands, "Jh", suit="s", mover=1).legal_actions == tuple(cards("9s"))
    game = position("mau-mau", hands, "7h", penalty=4, mover=1)
    assert game.legal_actions == (*cards("7d"), DRAW)
    game.step(DRAW)
    assert (game.view().hand_sizes, game.mover) == ((3, 7, 1, 2), 2)


@settings(max_examples=40)
@given(rule_sets(), seeds)
def test_any_turn_of_a_game_can_be_set_up_and_played_on(rules, seed):
    turns = [game.copy() for game in random_positions(rules, seed)]
    turns = [g for g in turns if not (g.view().draws_this_turn or g.view().naming_suit)]
    real, rng = random.Random(seed).choice(turns), random.Random(seed)
    view = real.view()
    game = Game.from_position(
        rules,
        [hand if seat == view.seat else len(hand) for seat, hand in enumerate(real.hands)],
        view.top,
        [card for card in view.pile if card != view.top],
        seed,
        suit=view.suit,
        penalty=view.penalty,
        mover=view.seat,
        direction=view.direction,
    )
    assert game.legal_actions == real.legal_actions
    for _ in range(6):
        if not game.over:
            assert make_agent("master:64", 0).act(game.view()) in game.legal_actions
            for deal in (game, *imagine_deals(game.view(), 2, 0)):
                assert sorted(sum(deal.hands, deal.stock + deal.view().pile)) == list(rules.pack)
            game.step(rng.choice(game.legal_actions))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pile": "5h"}, "5h is given twice"),
        ({"top": "Kd"}, "Kd is given twice"),
        ({"hands": ["2c 2c", 1]}, "2c is given twice"),
        ({"hands": ["2c", 51]}, "hold 53 cards, but the pack has 52"),
        ({"hands": ["2c", 0]}, "cards of seat 1"),
        ({"hands": ["", 3]}, "cards of seat 0"),
        ({"hands": ["2c", 3, 3]}, "list of 2 hands"),
        ({"hands": "2c 3c"}, "list of 2 hands"),
        ({"hands": ["2c 1x", 3]}, "seat 0's hand: '1x' is not a card"),
        ({"hands": ["draw", 3]}, "'draw' is not a card"),
        ({"hands": [2.5, 3]}, "must be cards"),
        ({"top": "5c 6c"}, "top is one card"),
        ({"top": "8c"}, "give the suit"),
        ({"suit": "hearts"}, "cannot be hearts on 5c"),
        ({"top": "8c", "suit": "stars"}, "not a suit"),
        ({"penalty": 2}, "penalty on 5c is 0"),
        ({"rules": {"draw_two": 5}, "penalty": 3}, "even number up to 8"),
        ({"rules": {"base": "mau-mau", "players": 2}}, "5h is not in the pack"),
        ({"mover": 2}, "mover"),
        ({"direction": -1}, "direction"),
    ],
)
def test_an_impossible_position_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        position(**options)


def test_such_a_game_cannot_be_recorded():
    with pytest.raises(InputError, match="from_position"):
        Record.from_game(position())


def test_numpys_arrays_and_numbers_are_taken():
    hands, options = [np.array(cards("8s 5h")), np.int64(4)], {"pile": np.array([]), "seed": 0}
    rules = {"reverse": "A"}
    game = position(rules, hands, np.int64(12), direction=np.int64(-1), **options)
    assert game.view() == position(rules, ["8s 5h", 4], "5c", direction=-1, seed=0).view()
    assert position(hands=np.array([3, 4])).view().hand_sizes == (3, 4)
    with pytest.raises(InputError, match="cards of seat 0"):
        position(hands=[np.array([], int), 3])


@settings(max_examples=40)
@given(rule_sets(), seeds)
def test_the_public_moves_and_a_hand_give_exactly_the_movers_view(rules, seed):
    view = random.Random(seed).choice([game.view() for game in random_positions(rules, seed)])
    moves = [move.action for move in view.history]
    game = Game.from_moves(rules, [*view.returned_eights, view.starter], moves, view.hand, seed)
    assert game.view() == view
    assert game.view().observation().tobytes() == view.observation().tobytes()
    assert sorted(sum(game.hands, game.stock + view.pile)) == list(rules.pack)


def test_moves_as_text_and_what_a_draw_tells():
    hand = "2c 3c 4c 6c Kd Qh"
    game = Game.from_moves("classic", "5c", "5h, draw draw 9H", hand, seed=0)
    assert game.view() == Game.from_moves("classic", 12, cards("5h draw draw 9h"), hand).view()
    for deal in imagine_deals(game.view(), 20, 0):
        assert not any(card % 4 == 2 or card // 4 in (3, 6) for card in deal.hands[1])
    assert Game.from_moves("classic", "8d 5c", "", f"{hand} As").view().returned_eights == (25,)


SIX = "2c 3c 4c 6c Kd Qs"


@pytest.mark.parametrize(
    ("starter", "moves", "hand", "cause"),
    [
        ("5c", "5h Kd", SIX, r"move 2 \(Kd\) is refused: seat 1 may not do that on 5h"),
        ("5c", "5h 5c", SIX, "move 2 .* on the pile"),
        ("5c", "8h 9h", SIX, "move 2 .* has to name a suit"),
        ("5c", "5h pass", SIX, r"move 2 \(pass\)"),
        ("5c", "5h draw 9h 7h 2h", SIX, "move 5 .* seat 1 cannot hold it"),
        ("5c", "5h ace", SIX, "move 2 is refused: 'ace' is not a card"),
        ("5c", [14, 99], SIX, "move 2 is refused"),
        ("5c", "draw " * 38, SIX, r"move 2\d .* no deal of the cards fits"),
        ("5c", "5h 9h draw 7h 2h", "2c 3c 4c 6c Kd Qh", r"does not fit move 3 \(draw\)"),
        ("8d 5c", "", f"{SIX} 8d", "does not fit the starter"),
        ("5c", "5h 9h", "2c 3c", "seat 0 is to move with 6 cards, but the hand has 2"),
        ("5c", "5h 9h", "2c 3c 4c 6c Kd 9h", "9h is in the hand twice, or also on the pile"),
        ("8c", "", SIX, "the starter is one card"),
        ("4c 5c", "", SIX, "the starter is one card"),
        ("5c", 7, SIX, "moves are text"),
        ("5c", "draw " * 20_000, SIX, "the limit is 10,000 moves"),
    ],
    ids=range(16),
)
def test_an_impossible_sequence_is_refused(starter, moves, hand, cause):
    with pytest.raises(InputError, match=cause):
        Game.from_moves("classic", starter, moves, hand)


def test_moves_after_the_end_are_refused():
    with pytest.raises(InputError, match="ends the game"):
        Game.from_moves({"hand_size": 1}, "5c", "5h", "2c")
    with pytest.raises(InputError, match=r"move 2 .* the game is over"):
        Game.from_moves({"hand_size": 1}, "5c", "5h 6h", "2c")
