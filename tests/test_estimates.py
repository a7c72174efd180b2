"""Chances of winning: exact where the game ends, in the agent's order, and true on average."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.stats import truncnorm

from crazy_eights.agents import Champion, Games, Master, make_agent
from crazy_eights.agents.search import estimates
from crazy_eights.arena import play_game
from crazy_eights.game import DRAW, PASS, Game, Record, Rules, Views
from crazy_eights.play.advice import advise, usual_adviser
from crazy_eights.play.review import Review

from support import SAMPLES, cards, known_ending, random_positions, rule_sets, seeds

ADVISERS = [Champion(), Master(0, 64)]
PENALTIES = Rules(draw_two=["2", "3", "4", "5", "6"], hand_size=3, players=6)


@pytest.mark.parametrize("agent", [*ADVISERS, make_agent(SAMPLES / "run-v2-any")])
def test_a_move_that_ends_the_game_has_its_exact_result(agent):
    assert agent.estimates(Game.from_position("classic", ["5h", 1], "5c").view()) == {14: 1}
    assert agent.estimates(Game.from_position("olsen", ["8h", 1, 1, 1], "5c").view()) == {26: 1}
    # The king leaves 2 points against 5, and the 2 leaves 10.
    view = known_ending("Kh 2h", "5s", "9h", max_plays=1).view()
    assert list(agent.estimates(view).items()) == [(*cards("Kh"), 1), (*cards("2h"), 0)]
    shared = Game.from_position(Rules("olsen", max_plays=1), ["2h 3h", 1, 1, 5], "9h")
    assert list(agent.estimates(shared.view()).values()) == pytest.approx([1 / 3, 1 / 3])


@pytest.mark.parametrize("agent", ADVISERS)
def test_a_last_card_is_played_rather_than_a_penalty_taken(agent):
    views = Views.of(
        [
            Game.from_position(PENALTIES, [[card], *[size] * 5], "6s", penalty=owed).view()
            for card, size, owed in itertools.product(range(0, 16, 3), (1, 3, 7), (2, 8, 20))
        ]
    )
    assert agent.act_batch(views).tolist() == [view.hand[0] for view in views]
    probabilities, value = Champion().policy(views)
    assert not probabilities[:, DRAW].any()
    assert (value == 1).all()


def test_a_pass_that_blocks_the_game_is_taken_only_if_it_surely_wins():
    def after_their_pass(hand, theirs):
        game = known_ending(hand, theirs, "9h", mover=1, must_play=False)
        game.step(PASS)
        return game.view()

    assert Champion().act(after_their_pass("2h 3c", "Ks")) == PASS
    assert Champion().estimates(after_their_pass("2h Kc", "3s"))[PASS] == 0


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_every_win_that_holds_in_all_deals_is_taken(rules, seed):
    for game in random_positions(Rules.load(rules, max_plays=8), seed):
        view, deals = game.view(), Games.imagine(Views.of([game.view()]), 60, seed=0)

        def always_wins(action, deals=deals, seat=view.seat):
            games = [deals[row] for row in range(len(deals))]
            return all(game.step(action) or game.winners == (seat,) for game in games)

        chosen = Champion().act(view)
        is_public = rules.blocked_winner == "cards" or len(view.hand) == 1
        if is_public and any(map(always_wins, view.legal_actions)):
            assert always_wins(chosen)


@pytest.mark.parametrize("agent", ADVISERS)
@pytest.mark.parametrize("rules", ["classic", "mau-mau", Rules(must_play=False, max_plays=9)])
def test_the_agents_move_comes_first_and_has_the_highest_figure(agent, rules):
    games = [game.copy() for game in random_positions(Rules.load(rules), 2)]
    for view in [game.view() for game in games if len(game.legal_actions) > 1][-5:]:
        chances = agent.estimates(view)
        assert sorted(chances) == list(view.legal_actions)
        assert next(iter(chances)) == agent.act(view)
        assert list(chances.values()) == sorted(chances.values(), reverse=True)
        assert all(0 <= chance <= 1 for chance in chances.values())


def test_a_forced_move_has_the_share_that_is_won():
    """The network's value says 47% for such a draw."""
    view = Game.from_position("olsen", ["5h", 2, 2, 2], "Kc").view()
    rewards = Games.imagine(Views.of([view]), 4000, seed=9).play_out("champion")[:, 0]
    won = estimates.win_chances(rewards.mean(), 4)
    assert Champion().estimates(view) == {DRAW: pytest.approx(won, abs=0.045)}


def test_a_choice_has_the_share_that_is_won_whatever_the_networks_value_says():
    class Doubting:
        def policy(self, views):
            return Champion().policy(views)[0], np.zeros(len(views), np.float32)

    # Both follow hearts to the end, and the mover is a card ahead.
    view = known_ending("2h 3h 4h 6h 7h", "10h Jh Qh Kh Ah", "9h").view()
    (choice,) = cards("4h")
    assert estimates.estimates(Doubting(), view, choice)[choice] == 1


def test_a_plainly_worse_move_is_rated_so():
    chances = Champion().estimates(Game.from_position("classic", ["8s 5h", 3], "5c").view())
    assert chances[cards("5h")[0]] > 0.97 > 0.93 > chances[cards("8s")[0]]


def test_leads_are_cut_off_at_zero_on_a_worked_example():
    shares = np.array([[0.5, 0.5, 0.5, 0.5], [0.4, 0.8, 0.4, 0.8], [0.25, 0.25, 0.25, 0.25]])
    cut_off = truncnorm(-np.inf, -1, loc=0.1, scale=0.1).mean()
    assert estimates._given_that_it_is_best(shares, 0) == pytest.approx([0.5, 0.5 + cut_off, 0.25])


def test_anchoring_scales_all_odds_alike():
    anchored = estimates._anchored(np.array([0.5, 0.25, 0, 1]), 0, 0.75)
    assert anchored == pytest.approx([0.75, 0.5, 0, 1])


def test_a_reward_as_a_chance_of_winning():
    assert estimates.win_chances(np.array([1, 0, -1 / 3, -1]), 4) == pytest.approx([1, 0.25, 0, 0])


def test_the_review_never_blames_the_hints_move():
    game = play_game(["champion", "hard"], "classic", 4).game()
    review = Review(Record.from_game(game, ["human", "hard"]))
    assert not review.marks
    first = next(g for g in review.positions if g.mover == 0 and len(g.legal_actions) > 1)
    assert advise(usual_adviser(), first)[0].action == game.history[len(first.history)].action
