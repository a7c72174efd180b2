"""Chances of winning: exact where the game ends, and else what the play-outs won."""

import itertools
import threading

import numpy as np
import pytest
from hypothesis import given, settings

from crazy_eights.agents import Champion, Expert, Games, Master, make_agent
from crazy_eights.agents.estimates import Estimates
from crazy_eights.agents.names import make_player
from crazy_eights.agents.search import win_chances
from crazy_eights.agents.search.opponent_models import OpponentModel, likely_deals
from crazy_eights.arena import play_game
from crazy_eights.game import DRAW, PASS, Game, Record, Rules, Views
from crazy_eights.game.cards import action_code
from crazy_eights.play.advice import advise, comparisons, usual_adviser
from crazy_eights.play.review import Review

from support import SAMPLES, arranged, cards, known_ending, random_positions, rule_sets, seeds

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
def test_the_agents_move_comes_first_and_the_others_follow_by_their_figures(agent, rules):
    games = [game.copy() for game in random_positions(Rules.load(rules), 2)]
    for view in [game.view() for game in games if len(game.legal_actions) > 1][-5:]:
        chances = agent.estimates(view)
        assert sorted(chances) == list(view.legal_actions)
        assert next(iter(chances)) == agent.act(view)
        assert list(chances.values())[1:] == sorted(list(chances.values())[1:], reverse=True)
        assert all(0 <= chance <= 1 for chance in chances.values())


def test_a_forced_move_has_the_share_that_is_won():
    """The network's value says 47% for such a draw."""
    view = Game.from_position("olsen", ["5h", 2, 2, 2], "Kc").view()
    rewards = Games.imagine(Views.of([view]), 4000, seed=9).play_out("champion")[:, 0]
    won = win_chances.win_chances(rewards.mean(), 4)
    assert Champion().estimates(view) == {DRAW: pytest.approx(won, abs=0.045)}


def test_a_choice_has_the_share_that_is_won_whatever_the_networks_value_says():
    class Doubting:
        def policy(self, views):
            return Champion().policy(views)[0], np.zeros(len(views), np.float32)

    # Both follow hearts to the end, and the mover is a card ahead.
    view = known_ending("2h 3h 4h 6h 7h", "10h Jh Qh Kh Ah", "9h").view()
    (choice,) = cards("4h")
    assert win_chances.estimates(Doubting(), view, 0, choice)[choice] == 1


def test_a_plainly_worse_move_is_rated_so():
    chances = Champion().estimates(Game.from_position("classic", ["8s 5h", 3], "5c").view())
    assert chances[cards("5h")[0]] > 0.97 > 0.93 > chances[cards("8s")[0]]


def test_every_move_has_what_plain_play_outs_win():
    game = Game.from_position("classic", ["8d 2d 5d", 4], "7h")
    game.step(cards("8d")[0])
    view = game.view()
    chances, deals = Champion().estimates(view), Games.imagine(Views.of([view]), 3000, seed=1)
    for action in view.legal_actions:
        games = deals[:]
        games.step([action] * len(games))
        won = win_chances.win_chances(games.play_out("champion")[:, view.seat].mean(), 2)
        assert chances[action] == pytest.approx(won, abs=0.045)
    assert max(chances.values()) - min(chances.values()) > 0.12


class Highest:
    """Plays its highest card, which is seldom best."""

    def policy(self, views):
        highest = 57 - views.action_mask()[:, ::-1].argmax(axis=1)
        return np.eye(58, dtype=np.float32)[highest], np.zeros(len(views), np.float32)


def test_a_sure_win_shows_as_one_though_the_agent_would_miss_it():
    """They cannot answer 2h, and they go out on Kh."""
    two, king = cards("2h Kh")
    view = known_ending("2h Kh", "Ks", "9h").view()
    chances = win_chances.estimates(Highest(), view, 0, king)
    assert (list(chances.items()), chances.best_rival_of(king)) == ([(king, 0), (two, 1)], two)


def test_margins_on_a_worked_example():
    """The first move's leads are 1, 1, 0, 0, so they lie a half from their mean."""
    shares = {7: np.array([1.0, 1, 1, 0]), 9: np.array([0.0, 0, 1, 0])}
    apart = Estimates.measured(shares, 9, np.arange(4))
    assert list(apart.items()) == [(9, 0.25), (7, 0.75)]
    assert apart.margin(7, 9) == pytest.approx(1.96 * (4 * 0.25 + 1) ** 0.5 / 4, abs=1e-3)
    assert not apart.is_better(7, 9)
    in_pairs = Estimates.measured(shares, 9, np.array([0, 0, 1, 1]))
    assert in_pairs.margin(7, 9) == pytest.approx(1.96 * (2 * 1 + 1) ** 0.5 / 4, abs=1e-3)
    many = {action: np.tile(each, 10) for action, each in shares.items()}
    assert Estimates.measured(many, 9, np.arange(40)).is_better(7, 9)
    of_three = Estimates.measured(shares | {11: shares[9]}, 9, np.arange(4))
    assert of_three.margin(7, 9) == pytest.approx(2.2414 * 2**0.5 / 4, abs=1e-3)  # 2.5% for each
    exact = Estimates({7: 0.5, 9: 0.5, 11: 0.6})
    assert (exact.is_better(7, 9), exact.is_better(11, 9)) == (False, True)


def test_no_hand_is_all_but_ruled_out_by_choices_that_the_agent_would_not_make():
    """The agent never plays 9h and then 2h from a hand with a higher heart, but somebody may."""
    game = arranged(["5h 6h Qh 3c 4s", "9h 2h Ah 3d 4d"], "5c", moves="5h 9h 6h 2h")
    deals = likely_deals(OpponentModel.anybody(Highest()), Views.of([game.view()]), 4000, seed=0)
    has_the_ace = deals.proposed.hands()[:, 1, cards("Ah")[0]]
    assert has_the_ace[deals.rows].mean() > 0.15 * has_the_ace.mean()
    assert has_the_ace[deals.rows].mean() < 0.7 * has_the_ace.mean()


def test_experts_first_move_is_the_one_that_it_plays_also_where_it_may_draw():
    for seed in range(20):
        view = Game(Rules(must_play=False, max_plays=12), seed).view()
        assert next(iter(Expert(seed).estimates(view))) == Expert(seed).act(view)


def test_experts_figure_for_a_wild_card_is_that_of_its_best_suit():
    """Naming spades keeps the last card playable. Each other suit wins some deals too."""
    game = Game.from_position("classic", ["8h Ks", 3], "5c")
    chances = Expert(0, deals=2000).estimates(game.view())
    game.step(cards("8h")[0])
    by_suit = Expert(0, deals=2000).estimates(game.view())
    assert by_suit[cards("spades")[0]] > by_suit[cards("clubs")[0]] + 0.1
    assert chances[cards("8h")[0]] == pytest.approx(by_suit[cards("spades")[0]], abs=0.04)


def test_the_seed_chooses_the_deals():
    view = Game("classic", 1).view()
    first, again, other = (make_agent("champion", seed).estimates(view) for seed in (1, 1, 2))
    assert first == again != other


def test_advice_calls_a_move_better_only_beyond_the_noise():
    class Measured:
        def act(self, view): ...

        def estimates(self, view):
            won = {"2h": 500, "3h": 600, "4h": 501, "6h": 400}
            shares = {cards(card)[0]: 1.0 * (np.arange(1000) < won[card]) for card in won}
            return Estimates.measured(shares, cards("2h")[0], np.arange(1000))

    game = Game.from_position("classic", ["2h 3h 4h 6h", 3], "9h")
    advice = advise(make_player(Measured(), None), game)
    assert [each.verdict for each in advice] == ["choice", "better", "too close", "worse"]
    assert comparisons(advice, action_code) == ["Did better: 3h.", "Too close to tell: 4h."]


def test_the_review_marks_only_moves_that_were_worse_beyond_the_noise():
    game = play_game(["easy", "hard"], "classic", 4).game()
    review = Review(Record.from_game(game, ["human", "hard"]))
    assert review.marks
    for index, mark in review.marks.items():
        made = game.history[index].action
        assert mark.cost > mark.chances.margin(mark.instead, made) > 0
        assert review.lines(spoken=True)[index].endswith(
            f"{action_code(mark.instead)} was better: "
            f"{mark.chances[mark.instead]:.0%} to win, not {mark.chances[made]:.0%}"
        )


def test_a_reward_as_a_chance_of_winning():
    chances = win_chances.win_chances(np.array([1.2, 1, 0, -1 / 3, -1]), 4)
    assert chances == pytest.approx([1, 1, 0.25, 0, 0])


def test_the_review_never_blames_the_hints_move():
    game = play_game(["champion", "hard"], "classic", 4).game()
    review = Review(Record.from_game(game, ["human", "hard"]))
    assert not review.marks
    first = next(g for g in review.positions if g.mover == 0 and len(g.legal_actions) > 1)
    assert advise(usual_adviser(), first)[0].action == game.history[len(first.history)].action


def test_the_noise_is_measured_between_the_hands_that_were_played(monkeypatch):
    played, grouped = [], []
    play, measured = win_chances._play_to_the_end, Estimates.measured

    def noting_hands(network, deals, which, *rest):
        played.extend(deals.rows[0, which].tolist())
        return play(network, deals, which, *rest)

    monkeypatch.setattr(win_chances, "all_cores", lambda: 1)
    monkeypatch.setattr(win_chances, "_play_to_the_end", noting_hands)
    monkeypatch.setattr(
        Estimates, "measured", lambda *given: grouped.extend(given[2]) or measured(*given)
    )
    Champion().estimates(Game.from_position("classic", ["5h 9h Kc", 3], "5c").view())
    assert grouped == played != sorted(played)


def test_wild_cards_share_the_figure_of_the_one_that_the_agent_would_play(monkeypatch):
    def noting_moves(network, deals, which, moves, seat):
        played.update(moves.tolist())
        return play(network, deals, which, moves, seat)

    played, play = set(), win_chances._play_to_the_end
    monkeypatch.setattr(win_chances, "_play_to_the_end", noting_moves)
    view = Game.from_position("classic", ["5h 8c 8s Kd 2d", 3], "5c").view()
    five, first_wild, own_wild = cards("5h 8c 8s")
    chances = win_chances.estimates(Champion(), view, 0, own_wild)
    assert played == {five, own_wild}
    assert chances[first_wild] == chances[own_wild] != chances[five]


def test_a_hint_has_a_bounded_effort(monkeypatch):
    def noting_effort(*arguments):
        efforts.append((play_outs := play(*arguments)).effort)
        return play_outs

    efforts, play = [], win_chances._play_to_the_end
    monkeypatch.setattr(win_chances, "_play_to_the_end", noting_effort)
    monkeypatch.setattr(win_chances, "_EFFORT", 10_000)
    Champion().estimates(Game.from_position("classic", ["5h 9c Kc 2d 3s 8s", 7], "5c").view())
    assert efforts[0] < 3000
    assert 6000 < sum(efforts) < 16_000


def test_a_users_network_gives_its_estimates_on_the_callers_thread():
    class Noting(Highest):
        def policy(self, views):
            threads.add(threading.current_thread())
            return super().policy(views)

    threads = set()
    view = Game.from_position("classic", ["5h 9c", 1], "5c").view()
    win_chances.estimates(Noting(), view, 0, view.legal_actions[0])
    assert threads == {threading.current_thread()}
