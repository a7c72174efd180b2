from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings

from crazy_eights.agents import Expert, Hard, make_agent, play_out
from crazy_eights.arena import evaluate, play_game
from crazy_eights.game import Game, InputError
from crazy_eights.game.cards import action_code

from support import HOUSE, InBatches, Lowest, LowestInBatches, Slowly, arranged, rule_sets, seeds

LEVELS = ["easy", "medium", "hard", "expert"]


def shares(level, game, tries=2000):
    agent, view = make_agent(level, seed=0), game.view()
    chosen = Counter(action_code(agent.act(view)) for _ in range(tries))
    return pytest.approx({code: count / tries for code, count in chosen.items()}, abs=0.035)


def test_which_card_each_level_plays():
    game = arranged(["8c 2h 3h 5s 9s Ks", "2d 3d 4d 6d 7d 9d"], "5h")
    assert shares("easy", game) == dict.fromkeys(["8c", "2h", "3h", "5s"], 1 / 4)
    assert shares("medium", game) == {"8c": 1 / 16} | dict.fromkeys(["2h", "3h", "5s"], 5 / 16)
    assert shares("hard", game) == {"5s": 1}


def test_hard_breaks_ties_between_cards_not_suits():
    game = arranged(["2h 3h 5s 9s", "2d 3d 4d 6d"], "5h")
    assert shares("hard", game) == dict.fromkeys(["2h", "3h", "5s"], 1 / 3)


def test_which_suit_each_level_names():
    game = arranged(["8c 8d 2d 9s Ks", "3d 4d 6d 7d 9d"], "5h", moves="8c")
    rare = ["clubs", "diamonds", "hearts"]
    assert shares("easy", game) == dict.fromkeys([*rare, "spades"], 1 / 4)
    assert shares("medium", game) == {"spades": 13 / 16} | dict.fromkeys(rare, 1 / 16)
    assert shares("hard", game) == {"spades": 1}


@pytest.mark.parametrize(("hand", "card"), [("2h 9h 4s Ks 3c", "9h"), ("2h 9h 4s Ks Qs", "4s")])
def test_hards_memory_is_worth_more_than_one_card_and_less_than_two(hand, card):
    game = arranged([hand, "3d 6d 7d 9d Jd"], "5h", "4h", "2h draw 4h")
    assert shares("hard", game, 50) == {card: 1}


def test_hard_remembers_the_player_who_is_next_in_the_direction_of_play():
    hands = ["3d 7d 9d Jd", "2h 9h 6s Ks", "6h 3c 4c 5c"]
    game = arranged(hands, "Ah", "4h", "2h draw 4h 6h", reverse="A")
    assert shares("hard", game, 50) == {"9h": 1}


def test_the_levels_treat_the_wild_rank_as_wild_and_know_no_other_role():
    game = arranged(["Jc 8h 7h Ks 9s 10s", "7d 8d 9d 10d Qd Kd"], "Kh", base="mau-mau")
    assert shares("hard", game, 50) == {"Ks": 1}
    assert shares("medium", game) == {"Jc": 1 / 16} | dict.fromkeys(["8h", "7h", "Ks"], 5 / 16)


def test_the_levels_play_whenever_they_can():
    game = arranged(["8c 2c", "3d 4d"], "5h", must_play=False)
    assert all(shares(level, game, 20) == {"8c": 1} for level in LEVELS)


def test_expert_finds_a_sure_win_that_hard_misses():
    game = arranged(["Qh 2h", "8d 8s"], "5h", skip="Q")
    assert shares("hard", game) == {"Qh": 1 / 2, "2h": 1 / 2}
    assert shares("expert", game, 50) == {"Qh": 1}


def test_a_tie_among_experts_best_goes_to_hards_choice():
    any_card_wins = {"max_plays": 1, "blocked_winner": "cards"}
    game = arranged(["8c 2h 5s 9s", "3d 4d 6d 7d"], "5h", **any_card_wins)
    assert Expert(0).estimates(game.view()) == dict.fromkeys(game.legal_actions, 1)
    assert shares("expert", game, 50) == {"5s": 1}


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_the_levels_play_any_rules(rules, seed):
    names = [*LEVELS[:3], "expert:3"] * 2
    assert play_game(names[-rules.players :], rules, seed).game().over


@pytest.mark.parametrize("rules", ["classic", "mau-mau", HOUSE], ids=["classic", "mau", "house"])
@pytest.mark.parametrize("level", ["easy", "medium", "hard", "expert:5"])
def test_act_and_act_batch_and_the_fused_loop_play_the_same_games(level, rules):
    quick, by_view, by_batch = (
        evaluate(agent, "medium", rules, 120, workers=1).results
        for agent in (level, Slowly(make_agent(level)), InBatches(make_agent(level)))
    )
    assert quick == by_view == by_batch


def test_a_subclass_is_played_by_its_own_method():
    class ByView(Hard):
        act = Lowest.act

    class ByBatch(Hard):
        act_batch = LowestInBatches.act_batch

    first, *others = (
        evaluate(agent, "easy", games=60, workers=1).results
        for agent in (Lowest(), ByView(), ByBatch())
    )
    assert others == [first, first]


def test_play_out_gives_the_mean_of_finishing_copies():
    game = arranged(["Qh 2h", "8d 8s"], "5h", "3c", skip="Q")
    before, hard, by_hand = game.view(), Hard(0), []
    for _ in range(600):
        copy = game.copy()
        while not copy.over:
            copy.step(hard.act(copy.view()))
        by_hand.append(copy.rewards[0])
    mean = play_out(game, "hard", 4000, seed=1)
    assert mean[0] == -mean[1] == pytest.approx(np.mean(by_hand), abs=0.12)
    assert (play_out(game, "hard", 4000, seed=1), game.view()) == (mean, before)
    assert play_out(game, ["expert", "easy"], 10) == (1, -1)
    with pytest.raises(InputError, match="unknown agent"):
        play_out(game, "nobody")


REFERENCE = {
    "classic": {"medium": [57.1], "hard": [62.8, 55.9], "expert": [70.1, 62.0, 59.0]},
    "olsen": {"medium": [28.7], "hard": [31.1, 27.2], "expert": [33.1, 28.9, 26.7]},
}


@pytest.mark.parametrize("preset", REFERENCE)
@pytest.mark.parametrize(
    ("level", "games", "points"),
    [("medium", 200_000, 0.5), ("hard", 200_000, 0.5), ("expert", 1500, 4)],
)
def test_win_rates_match_an_independent_implementation(preset, level, games, points):
    expected = REFERENCE[preset][level]
    results = evaluate(level, LEVELS[: len(expected)], preset, games, workers=1).results
    assert [100 * result.win_rate for result in results] == pytest.approx(expected, abs=points)


@pytest.mark.parametrize("name", [*LEVELS, "champion", "master"])
def test_an_agent_refuses_a_view_without_a_move(name):
    for view in (Game(seed=0).view(1), arranged(["2c", "3c"], "2h", moves="2c").view(), None):
        with pytest.raises(InputError):
            make_agent(name).act(view)


@pytest.mark.parametrize("deals", [0, -1, 10**9, 1.5])
def test_experts_deals_are_checked(deals):
    with pytest.raises(InputError, match="deals"):
        Expert(deals=deals)
