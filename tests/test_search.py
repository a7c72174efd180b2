"""Master: what it infers, what it computes, and what it finds that the champion does not."""

import itertools
import pickle

import numpy as np
import pytest

from crazy_eights.agents import Master, make_agent
from crazy_eights.agents.neural.champion import champion_network
from crazy_eights.agents.neural.networks import win_chances
from crazy_eights.agents.search import master, play_outs
from crazy_eights.agents.search.past_choices import likelihoods, recent_choices
from crazy_eights.agents.search.play_outs import Deals, play_candidates
from crazy_eights.arena import evaluate, play_game
from crazy_eights.game import Game, Rules
from crazy_eights.game.imagine import imagine_states

from support import InBatches, Slowly, cards


@pytest.mark.parametrize("preset", ["classic", "olsen"])
def test_master_repeats_and_sometimes_overrules_the_champion(preset):
    names = ["master:300"] * Rules.load(preset).players
    records = [play_game(names, preset, seed) for seed in range(6)]
    assert records[0] == play_game(names, preset, 0)
    champion = make_agent("champion")
    agreed = [
        champion.act(game.view()) == move.action
        for record in records
        for game, move in zip(record.positions(), record.game().history, strict=False)
    ]
    assert 0.8 < np.mean(agreed) < 1
    assert isinstance(pickle.loads(pickle.dumps(Master(0))), Master)


def test_past_hands_are_rebuilt():
    """Just after the first reshuffle the rival's hand is known, so the last one must come out."""
    checked = 0
    for seed in range(40):
        positions = play_game(["easy", "easy"], "classic", seed).positions()
        for before, game in itertools.pairwise(positions[:-1]):
            move, view = game.history[-1], game.view(1 - before.mover)
            if move.action < 52 and not before.view().draws_this_turn and view.suit is not None:
                states, slot_cards = imagine_states(view, 1, 0)
                choice = recent_choices(view)[0]
                hand = choice.known_cards | sum(
                    1 << int(c) for c in slot_cards[0, choice.hidden_slots]
                )
                assert hand == states["hands"][0, move.seat] | 1 << move.action
                assert choice.seen["table"].tobytes() == before.states["table"].tobytes()
                checked += 1
    assert checked > 500


def test_past_choices_favour_deals_that_resemble_the_truth():
    network, gains = champion_network(Rules()), []
    for seed in range(60):
        positions = play_game(["champion", "champion"], "classic", seed).positions()
        game = positions[len(positions) // 3]
        states, slot_cards = imagine_states(game.view(0), 200, 0)
        weights = likelihoods(network, recent_choices(game.view(0)), slot_cards).sum(axis=1)
        shared = np.bitwise_count(states["hands"][:, 1] & game.states["hands"][0, 1])
        gains.append(np.average(shared, weights=weights) - shared.mean())
    assert np.mean(gains) > 2 * np.std(gains) / np.sqrt(len(gains))


def test_past_choices_tell_a_sharp_rival_from_a_loose_one():
    def sharp_share(rival, seed):
        view = play_game(["champion", rival], "classic", seed).positions()[-2].view(0)
        _, slot_cards = imagine_states(view, 100, 0)
        by_model = likelihoods(champion_network(Rules()), recent_choices(view), slot_cards).sum(0)
        return by_model[0] / by_model.sum()

    sharp, loose = (
        np.mean([sharp_share(rival, seed) for seed in range(40)])
        for rival in ("champion", "expert")
    )
    assert sharp > 2 * loose


@pytest.mark.parametrize("preset", ["classic", "olsen"])
def test_a_play_out_does_not_depend_on_the_others(preset):
    """Movers who know the same are scored once, which must change nothing."""
    network, seeds = champion_network(Rules.load(preset)), np.arange(30, dtype=np.uint64)
    rows, varied = np.arange(30) // 3, 0
    positions = play_game(["hard"] * Rules.load(preset).players, preset, 3).positions()[:-1]
    for view in [game.view() for game in positions if len(game.legal_actions) > 1][:12]:
        states, _ = imagine_states(view, 10, 0)
        moves = network.score_view(view).moves

        together, *alone = (
            play_candidates(
                network,
                Deals(states, rows[part], rows[part] % 2, seeds[part], view.traces()),
                moves.candidates,
                depth=2,
            )
            for part in [slice(None), *(slice(deal, deal + 1) for deal in range(30))]
        )
        assert np.array_equal(together, np.hstack(alone))
        varied += np.ptp(together) > 0
    assert varied > 3


def test_master_plays_the_same_games_through_either_method():
    by_view, by_batch = (
        evaluate(wrap(Master(play_outs=64)), "hard", games=6, workers=1).results
        for wrap in (Slowly, InBatches)
    )
    assert by_view == by_batch


def test_leads_on_a_worked_example():
    results = np.array([[0.0, 0, 0, 0], [1, 1, -1, 1], [-1, -1, -1, -1]])
    prior = master.Prior(np.array([0, -0.2, 0.3]), np.array([0.1, 0.5, 0.05]))
    lead, error = master._leads(results, prior)
    # The second's differences have mean 0.5 and variance 0.75; its prior has variance 0.25.
    noise = 1.2 * 0.75 / 4
    precision = 1 / noise + 1 / 0.25
    assert lead == pytest.approx([0, (0.5 / noise - 0.2 / 0.25) / precision, -1])
    assert error == pytest.approx([precision**-0.5, precision**-0.5, 0])


def test_the_prior_on_a_worked_example():
    behind = np.float32([[0, 0], [-6, 0.1], [-3, -0.2]])
    prior = master._prior(Game("olsen", 0).view(), behind)
    assert prior.reward == pytest.approx([0, -0.018 + 0.05, -0.009 - 0.1])
    assert prior.spread == pytest.approx(np.array([1, 2, 1.5]) * 0.012 / 3)


def test_rivals_in_play_outs_choose_by_their_models_softmax():
    plays = np.zeros(6000, play_outs._PLAY_OUT)
    plays["seed"] = rows = np.arange(len(plays))
    plays["state"]["table"]["mover"] = 1
    # Twice the preference and once the value make the log of 0.1, 0.3 and 0.6.
    outputs = np.float32([np.log([0.1, 0.3, 0.6]) / 2 - [0, 1, 2], [0, 2, 4]]).T.copy()
    options = np.array([0, 3]), np.arange(3), outputs, np.array([0])
    play_outs._choose(plays, rows, 0, 0 * rows, *options, np.float32([[2, 1]]))
    assert np.bincount(plays["candidate"]) / 6000 == pytest.approx([0.1, 0.3, 0.6], abs=0.015)


def test_a_reward_as_a_chance_of_winning():
    assert win_chances(np.array([1, 0, -1 / 3, -1]), 4) == pytest.approx([1, 0.25, 0, 0])


def last_play(hand, rival, top, **rules):
    """One more card ends the game, and the stock is empty, so everything is known."""
    pile = set(range(52)).difference(cards(f"{hand} {rival} {top}"))
    return Game.from_position(Rules(reshuffle=False, **rules), [hand, rival], top, sorted(pile))


def test_the_estimates_of_a_known_ending_are_exact():
    """Playing the king leaves 2 points against 5, and playing the 2 leaves 10."""
    view = last_play("Kh 2h", "5s", "9h", max_plays=1).view()
    assert list(Master(0, 64).estimates(view).items()) == list(
        zip(cards("Kh 2h"), [1, 0], strict=True)
    )


def test_a_play_out_names_the_suit_of_its_candidate():
    game = last_play("8c 3d", "5s", "9h")
    deals = Deals(
        game.states,
        *np.zeros((2, 1), np.int64),
        np.zeros(1, np.uint64),
        game.view().traces(),
    )
    rewards = play_candidates(
        champion_network(Rules()), deals, np.array(cards("diamonds spades")), 2
    )
    assert rewards.tolist() == [[1], [-1]]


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
    rng, champion, outcomes = np.random.default_rng(0), make_agent("champion"), []
    while len(outcomes) < 150:
        deck = rng.permutation(52).tolist()
        if deck[7] // 4 != 6:
            game = Game.from_position(
                Rules(reshuffle=False), [deck[:4], deck[4:7]], deck[7], deck[8:]
            )
            winning = [action for action in game.legal_actions if wins(after(game, action), 0)]
            if 0 < len(winning) < len(game.legal_actions):
                outcomes.append([a.act(game.view()) in winning for a in (champion, Master(0, 256))])
    by_champion, by_master = np.array(outcomes).T
    assert (by_master & ~by_champion).sum() >= 3 + (by_champion & ~by_master).sum()
    assert by_master.mean() > 0.9
