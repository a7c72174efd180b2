"""Master: what it infers, what it computes, and what it finds that its network does not."""

import pickle
import runpy

import numpy as np
import pytest

from crazy_eights.agents import Champion, Games, Master, make_agent
from crazy_eights.agents.search import improvement as master
from crazy_eights.agents.search import opponent_models
from crazy_eights.agents.search.improvement import Gaussian
from crazy_eights.agents.search.opponent_models import OpponentModel, likely_deals, sampled_moves
from crazy_eights.agents.search.play_outs import distinct_moves, play_moves
from crazy_eights.arena import evaluate, play_game
from crazy_eights.game import Game, InputError, Rules, Views

from support import ROOT, InBatches, Slowly, arranged, cards, known_ending


class Uniform:
    """A policy with no favourite, whose value is `value_of(view)`."""

    def __init__(self, value_of=lambda view: 0):
        self.value_of = value_of

    def policy(self, views):
        mask = views.action_mask()
        values = np.float32([self.value_of(view) for view in views])
        return (mask / mask.sum(axis=1, keepdims=True)).astype(np.float32), values


class Lowest(Uniform):
    """Surely plays its lowest card."""

    def policy(self, views):
        lowest = views.action_mask().argmax(axis=1)
        return np.eye(58, dtype=np.float32)[lowest], super().policy(views)[1]


class Highest(Uniform):
    def policy(self, views):
        highest = 57 - views.action_mask()[:, ::-1].argmax(axis=1)
        return np.eye(58, dtype=np.float32)[highest], super().policy(views)[1]


def only(moves):
    return np.isin(np.arange(58), cards(moves))[None]


@pytest.mark.parametrize("preset", ["classic", "olsen"])
def test_master_repeats_and_sometimes_overrules_the_champion(preset):
    names = ["master:300"] * Rules.load(preset).players
    records = [play_game(names, preset, seed) for seed in range(6)]
    assert records[0] == play_game(names, preset, 0)
    agreed = [
        Champion().act(game.view()) == move.action
        for record in records
        for game, move in zip(record.positions(), record.game().history, strict=False)
    ]
    assert 0.8 < np.mean(agreed) < 1
    assert isinstance(pickle.loads(pickle.dumps(Master(0))), Master)


def test_master_plays_the_same_games_alone_and_in_batches():
    by_view, by_batch = (
        evaluate(wrap(Master(play_outs=200)), "hard", games=6, workers=1).results
        for wrap in (Slowly, InBatches)
    )
    assert by_view == by_batch


def test_the_network_and_the_opponent_need_a_policy():
    for name in ("network", "opponent"):
        with pytest.raises(InputError, match=f"{name} must be an agent with policy"):
            Master(**{name: make_agent("hard")})


def after_their_king():
    """They answered 5h with Kh, so if they play their lowest card, they hold no lower heart."""
    return arranged(["5h Qh Kd 3c 4s", "Kh Ah 2c 3d 4d"], "5c", moves="5h Kh").view()


def test_likely_deals_on_a_worked_example():
    model = OpponentModel(Lowest(), (1.0,), (1.0,), slips=0.0, choices=4, proposals=20)
    deals = likely_deals(model, Views.of([after_their_king()]), 200, seed=0)
    lower = cards("2h 3h 4h 6h 7h 9h 10h Jh 5d 5s 8c 8d 8h 8s")
    proposed = deals.proposed.hands()[:, 1]
    fitting = ~proposed[:, lower].any(axis=1)
    assert fitting[deals.rows].all()
    assert deals.evidence == deals.effective == pytest.approx([fitting.sum()])
    # Four of 45 unseen cards, and none of the 14.
    assert fitting.mean() == pytest.approx(31 * 30 * 29 * 28 / (45 * 44 * 43 * 42), abs=0.02)


def test_a_choice_weighs_each_model_by_its_tempered_policy():
    class Fixed:
        def policy(self, views):
            probabilities = np.zeros((len(views), 58), np.float32)
            probabilities[:, cards("Kh Ah")] = 0.2, 0.8
            return probabilities, np.zeros(len(views), np.float32)

    model = OpponentModel(Fixed(), (1.0, 0.5), (0.25, 0.75), slips=0.1, choices=4, proposals=1)
    game = arranged(["5h Qh Kd 3c 4s", "Kh Ah 2c 3d 4d"], "5c", moves="5h Kh")
    weights = opponent_models._likelihoods(model, Games.of([game]), np.array([0]), 1)
    assert weights.ravel() == pytest.approx([0.25 * (0.18 + 0.05), 0.75 * (0.9 / 3 + 0.05)])


def test_past_choices_favour_deals_that_resemble_the_truth():
    games = [play_game(["champion"] * 2, "classic", seed).positions() for seed in range(60)]
    games = [positions[len(positions) // 3] for positions in games]
    views, truth = Views.of([game.view(0) for game in games]), Games.of(games).hands()[:, 1]
    deals = likely_deals(OpponentModel.unknown(Champion()), views, 200, seed=0)
    shared = (deals.proposed.hands()[:, 1] & truth.repeat(200, axis=0)).sum(axis=1)
    gains = shared[deals.rows].mean(axis=1) - shared.reshape(60, -1).mean(axis=1)
    assert gains.mean() > 2 * gains.std() / np.sqrt(len(gains))


def test_past_choices_tell_a_sharp_opponent_from_a_loose_one():
    def sharp_share(opponent):
        records = (play_game(["champion", opponent], "classic", seed) for seed in range(40))
        views = Views.of([record.positions()[-2].view(0) for record in records])
        model = OpponentModel.unknown(Champion())
        return (likely_deals(model, views, 100, 0).sharpness == max(model.sharpness)).mean()

    assert sharp_share("champion") > 2 * sharp_share("expert")


@pytest.mark.parametrize(
    ("sharpness", "shares"),
    [(1, [0.1, 0.3, 0.6]), (2, [1 / 46, 9 / 46, 36 / 46]), (np.inf, [0, 0, 1])],
)
def test_moves_are_sampled_from_the_tempered_policy(sharpness, shares):
    views = Views.of([Game.from_position("classic", ["2h 3h 4h", 1], "9h").view()] * 6000)
    probabilities = np.zeros((6000, 58), np.float32)
    probabilities[:, cards("2h 3h 4h")] = 0.1, 0.3, 0.6
    actions = sampled_moves(views, probabilities, np.full(6000, float(sharpness)))
    assert np.bincount(actions)[cards("2h 3h 4h")] / 6000 == pytest.approx(shares, abs=0.015)


def test_several_wild_cards_are_one_move():
    views = Views.of([Game.from_position("classic", ["8c 8s 2h Kd", 1], "9h").view()])
    assert np.array_equal(distinct_moves(views, np.float32(only("8s"))), only("2h 8s"))


@pytest.mark.parametrize(("depth", "expected"), [(0, [0.4, 0.4]), (1, [0.3, 0.3]), (9, [1, 1])])
def test_play_outs_on_a_worked_example(depth, expected):
    """Both follow hearts, lowest first. The leaf's value is a tenth for each card of mine."""
    views = Views.of([known_ending("2h 3h 4h 6h 7h", "10h Jh Qh Kh Ah", "9h").view()])
    network = Lowest(lambda view: len(view.hand) / 10 if view.seat == 0 else -9)
    deals = likely_deals(OpponentModel.unknown(network), views, 3, seed=0)
    rewards = play_moves(network, network, deals, only("2h 7h"), views.seat, np.array([depth]))
    assert rewards == pytest.approx(np.array(expected)[:, None].repeat(3, axis=1))


def test_in_play_outs_each_side_moves_by_its_own_policy():
    views = Views.of([known_ending("2h 3h 4h 6h 7h", "10h Jh Qh Kh Ah", "9h").view()])
    network = Lowest(lambda view: sum(move.action for move in view.history) / 1000)
    deals = likely_deals(OpponentModel.known(Highest()), views, 2, seed=0)
    rewards = play_moves(network, Highest(), deals, only("7h"), views.seat, np.array([1]))
    assert rewards.ravel() == pytest.approx([sum(cards("7h Ah 2h Kh")) / 1000] * 2)


@pytest.mark.parametrize("sharpness", [1.0, 3.0])
def test_in_play_outs_the_searcher_is_greedy_and_the_opponent_as_sharp_as_its_model(sharpness):
    class Leaning(Uniform):
        """Its lowest card is twice as likely as each other one."""

        def policy(self, views):
            weights = views.action_mask() + Lowest().policy(views)[0]
            return weights / weights.sum(axis=1, keepdims=True), super().policy(views)[1]

    def share_of_play_outs_with(card):
        network = Leaning(lambda view: cards(card)[0] in [m.action for m in view.history])
        model = OpponentModel(network, (sharpness,), (1.0,), slips=0.0, choices=0, proposals=1)
        deals = likely_deals(model, views, 2000, seed=0)
        return play_moves(network, network, deals, only("7h"), views.seat, np.array([1])).mean()

    views = Views.of([known_ending("2h 3h 4h 6h 7h", "10h Jh Qh Kh Ah", "9h").view()])
    assert share_of_play_outs_with("2h") == 1
    # They have two turns: first among five cards, and then among four.
    first, second = (2**sharpness / (2**sharpness + others) for others in (4, 3))
    assert share_of_play_outs_with("10h") == pytest.approx(first + (1 - first) * second, abs=0.03)


@pytest.mark.parametrize("network", [Uniform(lambda view: np.nan), Uniform(lambda view: -9)])
def test_a_network_without_a_value_for_winning_plays_to_the_end(network):
    network.reward = "win" if np.isnan(network.value_of(None)) else "points"
    views = Views.of([known_ending("2h 3h 4h 6h 7h", "10h Jh Qh Kh Ah", "9h").view()])
    deals = likely_deals(OpponentModel.unknown(network), views, 2, seed=0)
    assert (play_moves(network, network, deals, only("2h"), views.seat, np.array([0])) == 1).all()


def test_the_search_takes_the_move_that_leads_to_the_higher_value():
    """The game goes on beyond the play-outs, so only the leaves' values tell the moves apart."""
    mine, theirs = "2h 3h 4h 6h 7h 10h", "Jh Qh Kh Ah 5h 2s"
    view = known_ending(mine, theirs, "9h").view()
    for card in cards("3h 10h"):
        network = Uniform(lambda view, card=card: [m.action for m in view.history[:1]] == [card])
        assert Master(0, 600, network).act(view) == card


def test_the_search_expects_the_answer_of_the_opponent_that_it_was_told_of():
    """3h is worth 1 if they answer with their highest card, else -1. Other moves are worth 0."""

    def value_of(view):
        first_two = [move.action for move in view.history[:2]]
        return (first_two[:1] == cards("3h")) * (1 if first_two == cards("3h Ah") else -1)

    view = known_ending("2h 3h 4h 6h 7h 10h", "Jh Qh Kh Ah 5h 2s", "9h").view()
    told, untold = (Master(0, 600, Uniform(value_of), each) for each in (Highest(), None))
    told._model = told._model._replace(depth=1)  # deeper play-outs would reach the game's end
    assert told.act(view) == cards("3h")[0] != untold.act(view)


def test_the_search_acts_on_what_the_opponents_choices_tell(monkeypatch):
    """Qh is worth -1 if they answer with a lower heart, else 0.3, and Kd is worth 0."""

    def value_of(view):
        if [move.action for move in view.history[2:3]] != cards("Qh"):
            return 0
        lower = set(cards("2h 3h 4h 6h 7h 9h 10h Jh"))
        return -1 if lower & {move.action for move in view.history[3:4]} else 0.3

    monkeypatch.setattr(master, "_WORTHWHILE_LEAD", 0)  # else it leaves openings to its network
    told = Master(0, 1500, Uniform(value_of), opponent=Lowest())
    assert told.act(after_their_king()) == cards("Qh")[0]
    told._model = told._model._replace(choices=0)
    assert told.act(after_their_king()) == cards("Kd")[0]


@pytest.mark.parametrize(("stock_is_full", "choice"), [(True, "3h"), (False, "2h")])
def test_a_whole_search_on_a_worked_example(stock_is_full, choice, monkeypatch):
    """Two rounds of 2 deals, whose evidence is 1 and 3. The policy has no favourite but 2h.

    3h leads by 0.5 and 0.3 in the first round's deals, and by -0.2 and 0 in the second's.
    """
    leads, asked = [np.array([0.5, 0.3]), np.array([-0.2, 0.0])], []

    def two_rounds(model, views, count, seed):
        deals = likely_deals(model, views, count, seed)
        return deals._replace(evidence=np.array([[1.0, 3.0][seed]]), effective=np.array([1.0]))

    def rewards(network, opponent, deals, moves, seats, depths):
        asked.append(depths.tolist())
        return np.stack([np.zeros(2), leads[len(asked) - 1] * (1 if stock_is_full else -1)])

    def noted(prior, measured):
        measurements.append([part[0, cards("3h")[0]] for part in measured])
        return posterior(prior, measured)

    measurements, posterior = [], master._posterior
    monkeypatch.setattr(master, "likely_deals", two_rounds)
    monkeypatch.setattr(master, "play_moves", rewards)
    monkeypatch.setattr(master, "_posterior", noted)
    monkeypatch.setattr(master, "_may_lead", lambda belief, moves, *_: moves)
    monkeypatch.setattr(master, "_ROUNDS", (1, 1))
    searcher = Master(0, network=Uniform())
    searcher.play_outs = 8
    game = Game.from_position("classic", ["2h 3h", 2], "9h")
    game = game if stock_is_full else known_ending("2h 3h", "Ks Qs", "9h")
    assert searcher.act(game.view()) == cards(choice)[0]
    assert asked == [[1 if stock_is_full else 2]] * 2
    # A round's variance is that of its leads, 0.01, times 1 / 2 deals + 0.1 / 1 effective hand.
    sign, variance = 1 if stock_is_full else -1, 0.01 * (1 / 2 + 0.1)
    assert measurements[0] == pytest.approx([sign * 0.4, variance])
    assert measurements[1] == pytest.approx(
        [sign * (1 * 0.4 + 3 * -0.1) / 4, (1**2 + 3**2) * variance / 4**2]
    )


def test_a_wild_card_and_its_suit_are_one_decision_of_a_play_out():
    """After 2h and their 10h, it plays 8c and names clubs, and then they play 9c."""
    views = Views.of([known_ending("2h 8c 8d Kc Ac", "10h 9c Jh Qh 3s", "5h").view()])
    network = Lowest(lambda view: len(view.history) / 10)
    model = OpponentModel(network, (np.inf,), (1.0,), choices=0)
    deals = likely_deals(model, views, 1, seed=0)
    at_leaf = [
        play_moves(network, network, deals, only("2h"), views.seat, np.array([depth]))
        for depth in (0, 1)
    ]
    assert np.ravel(at_leaf) == pytest.approx([0.2, 0.5])


def test_the_posterior_on_a_worked_example():
    prior = Gaussian(np.array([[0, -0.2, 0.3, 0.1]]), np.array([[0.01, 0.25, 0.04, 0.09]]))
    measured = Gaussian(np.array([[0, 0.5, -1, np.nan]]), np.array([[0, 0.2, 0, np.nan]]))
    mean, variance = master._posterior(prior, measured)
    precision = 1 / 0.2 + 1 / 0.25
    assert mean[0] == pytest.approx([0, (0.5 / 0.2 - 0.2 / 0.25) / precision, -1, 0.1])
    assert variance[0] == pytest.approx([0, 1 / precision, 0, 0.09])


def test_the_prior_on_a_worked_example():
    gaps, hand_sizes = np.array([[0, 7.0], [0, 14]]), np.array([[2, 9, 9], [12, 20, 30]])
    mean, variance = master._prior(gaps, np.array([0, 1]), hand_sizes)
    assert mean == pytest.approx(np.array([[0, -0.042], [0, -0.084]]))
    assert variance**0.5 == pytest.approx(np.array([[0.15, 0.225], [0.025 / 8, 0.05 / 8]]) / 2)


def test_moves_drop_out_on_a_worked_example():
    """The second leads by 0.05 ±0.06. The favourite may yet pass it, and so may the third."""
    belief = Gaussian(np.array([[0, 0.05, 0, 0.04]]), np.array([[0, 0.06, 0.1, 0.01]]) ** 2)
    moves, is_favourite = np.ones((1, 4), bool), np.eye(4, dtype=bool)[:1]
    assert master._may_lead(belief, moves, is_favourite, 0.035).tolist() == [[1, 1, 1, 0]]
    assert master._may_lead(belief, moves, is_favourite, 0.045).tolist() == [[0, 1, 1, 0]]


def test_the_example_search_beats_its_network():
    example = ROOT / "examples" / "search.py"
    search = runpy.run_path(str(example))["Search"]("hard")
    assert evaluate(search, "hard", games=1200, workers=1).results[0].ci95[0] > 0.5
    assert len(example.read_text().splitlines()) <= 40


def test_the_budget_is_kept(monkeypatch):
    def counted(network, opponent, deals, moves, *rest):
        spent.append(moves.sum() * deals.rows.shape[1])
        return play_moves(network, opponent, deals, moves, *rest)

    monkeypatch.setattr(master, "play_moves", counted)
    totals = []
    for game in play_game(["hard", "hard"], "classic", 1).positions()[:-1]:
        spent = []
        Master(0, 400).act(game.view())
        totals.append(sum(spent))
    assert 200 < max(totals) <= 400


def wins(game, seat):
    """By exhaustive search, for a game in which nothing is left to chance."""
    if game.over:
        return seat in game.winners
    outcomes = (wins(after(game, action), seat) for action in game.legal_actions)
    return any(outcomes) if game.mover == seat else all(outcomes)


def after(game, action):
    game = game.copy()
    game.step(action)
    return game


def test_master_wins_endings_that_the_champion_misses():
    """Small endings with no stock, in which some first moves win by force and others lose."""
    rng, views, winning = np.random.default_rng(0), [], []
    while len(views) < 150:
        deck = rng.permutation(52).tolist()
        if deck[7] // 4 != 6:
            game = Game.from_position(
                Rules(reshuffle=False), [deck[:4], deck[4:7]], deck[7], deck[8:]
            )
            good = [action for action in game.legal_actions if wins(after(game, action), 0)]
            if 0 < len(good) < len(game.legal_actions):
                views.append(game.view())
                winning.append(np.isin(np.arange(58), good))
    by_champion, by_master = (
        np.array(winning)[np.arange(150), agent.act_batch(Views.of(views))]
        for agent in (Champion(), Master(0, 256))
    )
    assert (by_master & ~by_champion).sum() >= 3 + (by_champion & ~by_master).sum()
    assert by_master.mean() > 0.9
