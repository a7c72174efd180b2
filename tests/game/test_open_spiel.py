"""OpenSpiel's crazy_eights has our rules under must_play = false, while the stock lasts."""

import random

import pytest

from crazy_eights.game import DRAW, Game, Rules


@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("players", [2, 3, 4, 5])
def test_move_for_move(players, special):
    house = {"draw_two": "2", "skip": "Q", "reverse": "A"} if special else {}
    hand_size = 7 if players == 2 else 5
    rules = Rules(
        players=players, hand_size=hand_size, max_draws=3, must_play=False, reshuffle=False, **house
    )
    options = {"players": players, "max_draw_cards": 3, "max_turns": 1000}
    theirs = pytest.importorskip("pyspiel").load_game(
        "crazy_eights", options | {"use_special_cards": special}
    )
    compared = finished = 0
    for seed in range(120):
        game, state, rng = Game(rules, seed), theirs.new_initial_state(), random.Random(seed)
        state.apply_action(52 + players - 1)  # the last seat deals
        for one_each in zip(*game.hands, strict=True):
            for card in one_each:
                state.apply_action(card)
        state.apply_action(game.starter)
        while game.stock and not game.over:
            assert state.current_player() == game.mover
            assert state.legal_actions() == list(game.legal_actions)
            weights = [0.2 if action == DRAW else 1 for action in game.legal_actions]
            action, stock = rng.choices(game.legal_actions, weights)[0], iter(game.stock)
            game.step(action)
            state.apply_action(action)
            while state.is_chance_node():
                state.apply_action(next(stock))
            compared += 1
        if game.stock:
            assert state.is_terminal()
            finished += 1
    assert compared > 3000
    assert finished > 10
