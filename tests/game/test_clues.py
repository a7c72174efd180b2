"""Imagined deals against an exact account of what the clues allow."""

import itertools
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import linear_sum_assignment
from scipy.stats import chisquare

from crazy_eights.game import DRAW, PASS, Game, InputError, Rules, imagine_deals, observation_layout

from oracle import Oracle
from support import arranged, cards, random_positions, rule_sets, seeds


class MoveLog:
    """Every card that each seat ever got, with the clues that it came under, and when.

    It commits to no guess about which of them a played card was.
    """

    def __init__(self, view):
        self.stock = set(view.rules.pack) - {view.starter}
        dealt = self.stock - set(view.returned_eights)
        size, seats = view.rules.hand_size, range(view.rules.players)
        self.arrivals = [[(-1, dealt)] * size for _ in seats]
        self.clues, self.plays = [[] for _ in seats], [[] for _ in seats]
        self.returns = []

    def follow(self, before, move):
        time, seat, rules = len(before.history), move.seat, before.rules
        if move.action < 52:
            self.plays[seat].append((time, move.action))
        elif move.action in (DRAW, PASS) and rules.must_play and not before.penalty:
            may_have_kept = move.action == PASS and rules.may_keep_drawn and before.draws_this_turn
            table = SimpleNamespace(rules=rules, suit=before.suit, pile=[before.top])
            fits = {card for card in rules.pack if Oracle.fits(table, card)}
            self.clues[seat].append((time, set() if may_have_kept else fits))
        for drawn in range(move.cards_drawn):
            time += 0.01
            if drawn == before.stock_size:
                self.stock = set(before.pile) - {before.top}
                self.returns.append((time, self.stock))
            self.arrivals[seat].append((time, self.stock))

    def allows(self, seat, hand):
        """Whether the played cards and `hand` can be matched with the cards that the seat got."""
        leavings = self.plays[seat] + [(np.inf, card) for card in hand]
        barred = self.clues[seat] + self.returns
        impossible = [
            [
                left <= came
                or card not in source
                or any(came < time < left and card in ruled_out for time, ruled_out in barred)
                for left, card in leavings
            ]
            for came, source in self.arrivals[seat]
        ]
        return not np.array(impossible)[linear_sum_assignment(impossible)].any()


def accounted_positions(rules, seed):
    before = None
    for game in random_positions(rules, seed):
        if before is None:
            account = MoveLog(game.view())
        else:
            account.follow(before, game.history[-1])
        before = game.view()
        yield game, account


def slots_allow(game, seat):
    clues = game.states[0]["clues"]
    slots = clues["may_be"][: clues["slots"]][clues["holder"][: clues["slots"]] == seat]
    impossible = 1 - (slots[:, None] >> np.array(game.hands[seat]) & 1)
    assert impossible.shape[0] == impossible.shape[1]
    return not impossible[linear_sum_assignment(impossible)].any()


@settings(max_examples=120)
@given(rule_sets(), seeds)
def test_the_true_deal_is_never_ruled_out(rules, seed):
    for game in random_positions(rules, seed):
        assert all(slots_allow(game, seat) for seat in range(rules.players))
        assert all(game.states[0]["clues"]["stock_may_hold"] >> card & 1 for card in game.stock)


def check_imagined_deals(rules, seed):
    for game, account in itertools.islice(accounted_positions(rules, seed), 0, 200, 7):
        view = game.view(len(game.history) % rules.players)
        for deal in [game, *imagine_deals(view, 2, seed)]:
            assert deal.view(view.seat) == view
            assert sorted(sum(deal.hands, deal.stock + view.pile)) == list(rules.pack)
            assert set(deal.stock) <= account.stock
            assert all(account.allows(seat, hand) for seat, hand in enumerate(deal.hands))
    return sum(move.reshuffled for move in game.history)


@settings(max_examples=40)
@given(rule_sets(), seeds)
def test_imagined_deals_break_no_clue(rules, seed):
    check_imagined_deals(rules, seed)


def test_imagined_deals_break_no_clue_after_reshuffles():
    tight = Rules(players=5, hand_size=8, draw_two=2)
    assert sum(check_imagined_deals(tight, seed) for seed in range(10)) > 15


def test_a_card_drawn_later_is_free_of_an_earlier_clue():
    game = arranged(["2c 3c", "Kd 4s"], "5h", "6c", "draw", max_draws=1)
    hearts = [
        sum(card % 4 == 2 for card in deal.hands[0]) for deal in imagine_deals(game.view(1), 500, 0)
    ]
    assert set(hearts) == {0, 1}


@pytest.mark.parametrize(("may_keep", "most_hearts"), [(True, 1), (False, 0)])
def test_a_card_drawn_before_a_pass_has_a_clue_unless_it_may_be_kept(may_keep, most_hearts):
    game = arranged(
        ["2c 3c", "Kd 4s"], "5h", "6c", "draw pass", max_draws=1, may_keep_drawn=may_keep
    )
    deals = imagine_deals(game.view(1), 300, 0)
    assert max(sum(card % 4 == 2 for card in deal.hands[0]) for deal in deals) == most_hearts


def test_the_stock_is_known_after_the_first_reshuffle():
    positions = (game for seed in range(50) for game in random_positions(Rules(), seed))
    game = next(game for game in positions if game.history and game.history[-1].reshuffled)
    for deal in imagine_deals(game.view(), 20, 0):
        assert deal.hands == game.hands
        assert set(deal.stock) == set(game.stock)


def test_deals_are_about_uniform_with_several_rivals():
    """Seat 0 can hold no heart and seat 1 no spade, so their cards compete unevenly."""
    hands = ["2c", "3d", "9s"]
    game = arranged(hands, "5h", "5s 4s", "draw 5s draw 4s")
    view = game.view(2)
    allowed = [
        [card for card in view.unseen if card % 4 != suit and card // 4 not in (3, 6)]
        for suit in (2, 3)
    ]
    suits = Counter((a % 4, b % 4) for a, b in itertools.product(*allowed) if a != b)
    deals = imagine_deals(view, 20_000, 1)
    seen = Counter((deal.hands[0][0] % 4, deal.hands[1][0] % 4) for deal in deals)
    assert seen.keys() == suits.keys()
    expected = [suits[pair] * len(deals) / suits.total() for pair in seen]
    assert chisquare(list(seen.values()), expected).pvalue > 0.001


def test_a_rival_whose_cards_are_drawn_first_is_evened_out():
    """Seat 0 holds Jc, Qd or Qs, and seat 1 Jc, Qd or Qh. Of the 7 deals, 3 give seat 0 the Qs.

    Filling the seats in turn would give a third. With so few cards the swaps go only part way.
    """
    rules, stock = Rules(players=3, hand_size=1, lowest_rank=10, wild="A"), cards("Qh Qs Js 10s")
    pile = set(rules.pack).difference(stock, cards("Jc Qd Kc 10h"))
    game = Game.from_position(rules, ["Jc", "Qd", "Kc"], "10h", sorted(pile))
    game.states["stock"][0, :4] = stock
    for action in cards("draw 10s draw Js"):
        game.step(action)
    share = np.mean([deal.hands[0] == (43,) for deal in imagine_deals(game.view(2), 8000, 0)])
    assert 1 / 3 + 0.02 < share < 3 / 7 + 0.02


def test_the_observation_has_the_samplers_odds():
    layout = observation_layout(Rules())
    for game in itertools.islice(random_positions(Rules(), 5), 10, 60, 12):
        view = game.view(0)
        held = np.zeros((3000, 52))
        for row, deal in enumerate(imagine_deals(view, len(held), 0)):
            held[row, list(deal.hands[1])] = 1
        observation = view.observation()
        assert observation[layout["rival_1.cards"]] == pytest.approx(held.mean(axis=0), abs=0.04)
        held[:, cards("8c 8d 8h 8s")] = 0
        void = (held.reshape(-1, 13, 4).sum(axis=1) == 0).mean(axis=0)
        assert observation[layout["rival_1.void_suits"]] == pytest.approx(void, abs=0.04)


@pytest.mark.parametrize("count", [0, -1, 10**9, 2.5])
def test_absurd_counts_are_refused(count):
    with pytest.raises(InputError, match="count"):
        imagine_deals(Game(seed=0).view(), count)
