import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from crazy_eights.agents import Expert, Hard, Master, make_agent
from crazy_eights.agents.neural.champion import WEIGHTS, champion_network
from crazy_eights.agents.hindsight import likelihoods, recent_choices
from crazy_eights.agents.neural.mlp import Mlp
from crazy_eights.agents.play_outs import Deals, play_out
from crazy_eights.arena import evaluate, play_game
from crazy_eights.game import Game, InputError, Rules
from crazy_eights.game.imagine import imagine_states

from support import HOUSE, Slowly, random_positions

SOURCE = """
from dataclasses import dataclass
from helper_of_mine import PLACE

@dataclass
class Mine:
    place: int = PLACE
    def act(self, view):
        return view.legal_actions[self.place]

class NoAct: ...
"""


def test_names_in_any_case_and_with_a_budget():
    assert isinstance(make_agent(" HARD"), Hard)
    assert (make_agent("Expert").deals, make_agent("expert:400").deals) == (40, 400)
    assert make_agent("master:100").play_outs == 100


def test_a_users_class_by_file_and_by_module():
    Path("helper_of_mine.py").write_text("PLACE = -1")
    Path("my_agents.py").write_bytes(SOURCE.replace("\n", "\r\n").encode("utf-8-sig"))
    view = Game(seed=1).view()
    for name in ("my_agents.py:Mine", "my_agents:Mine"):
        assert make_agent(name).act(view) == view.legal_actions[-1]
    for name, cause in [
        ("my_agents.py:NoAct", "those that are: Mine"),
        ("my_agents.py", "name the class too"),
        ("missing.py:Mine", "missing.py: no such file"),
        ("missing:Mine", "ModuleNotFoundError"),
        ("hrad", "easy, medium, hard, expert, champion, master"),
        ("", "unknown agent"),
        (".", "not a run folder"),
        (Hard, "an object with act"),
    ]:
        with pytest.raises(InputError, match=cause):
            make_agent(name)


def test_two_agents_never_share_a_helper_by_its_name():
    for version in ("v1", "v2"):
        Path(version).mkdir()
        Path(version, "agent.py").write_text(
            "class A:\n  def act(self, view): import policy_of_mine"
        )
        Path(version, "policy_of_mine.py").write_text(f"NAME = {version!r}")
    assert make_agent("v1/agent.py:A") is not make_agent("v1/agent.py:A")
    with pytest.raises(InputError, match=r"v1 and .*v2 each import .*policy_of_mine"):
        make_agent("v2/agent.py:A")


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("widths", [(5, 2), (130, 70, 17, 58)])
def test_the_compiled_network_is_torchs_whatever_the_batch(widths, activation):
    torch.manual_seed(0)
    layers = [torch.nn.Linear(*pair) for pair in itertools.pairwise(widths)]
    inputs = expected = torch.randn(61, widths[0])
    for layer in layers[:-1]:
        expected = getattr(layer(expected), activation)()
    mlp = Mlp([(x.weight.detach().numpy(), x.bias.detach().numpy()) for x in layers], activation)
    outputs = mlp(inputs.numpy())
    assert outputs == pytest.approx(layers[-1](expected).detach().numpy(), abs=1e-5)
    np.testing.assert_equal(outputs, np.vstack([mlp(row[None]) for row in inputs.numpy()]))


@pytest.mark.parametrize(("preset", "at_least"), [("classic", 0.675), ("olsen", 0.27)])
def test_the_champion_is_small_and_strong(preset, at_least):
    assert (WEIGHTS / f"{preset}.safetensors").stat().st_size < 2_000_000
    assert evaluate("champion", "hard", preset, 10_000, workers=1).results[0].win_rate > at_least


@pytest.mark.parametrize("preset", ["classic", "olsen"])
def test_the_champion_plays_the_same_alone_and_in_batches(preset):
    quick, slow = (
        evaluate(agent, "hard", preset, 100, workers=1).results
        for agent in ("champion", Slowly(make_agent("champion")))
    )
    assert quick == slow


def test_the_champion_does_not_care_what_the_suits_and_plain_ranks_are_called():
    def renamed(card):
        rank, suit = divmod(card, 4)
        return 4 * {1: 9, 9: 1}.get(rank, rank) + (suit + 1) % 4

    champion = make_agent("champion")
    deck = np.random.default_rng(2).permutation(52).tolist()
    first, second = (champion.estimates(Game(deck=d).view()) for d in (deck, [*map(renamed, deck)]))
    assert len(first) > 1
    assert sorted(first.values()) == pytest.approx(sorted(second.values()), abs=0.01)


@pytest.mark.parametrize("name", ["champion", "master"])
def test_other_rules_get_the_training_command(name):
    with pytest.raises(InputError, match="crazy-eights train --rules"):
        make_agent(name, rules=HOUSE)
    with pytest.raises(InputError, match="crazy-eights train --rules"):
        make_agent(name).act(Game(HOUSE, 1).view())


@pytest.mark.parametrize("adviser", [make_agent("champion"), Expert(0)])
def test_estimates_cover_the_legal_actions(adviser):
    for game in random_positions(Rules(), 2):
        estimates = adviser.estimates(game.view())
        assert sorted(estimates) == list(game.legal_actions)
        assert all(0 <= chance <= 1 for chance in estimates.values())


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


def test_hindsight_rebuilds_past_hands():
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
                assert choice.position["table"].tobytes() == before.states["table"].tobytes()
                checked += 1
    assert checked > 500


def test_hindsight_favours_deals_that_resemble_the_truth():
    network, gains = champion_network(Rules()), []
    for seed in range(60):
        positions = play_game(["champion", "champion"], "classic", seed).positions()
        game = positions[len(positions) // 3]
        states, slot_cards = imagine_states(game.view(0), 200, 0)
        weights = likelihoods(network, recent_choices(game.view(0)), slot_cards).sum(axis=1)
        shared = np.bitwise_count(states["hands"][:, 1] & game.states["hands"][0, 1])
        gains.append(np.average(shared, weights=weights) - shared.mean())
    assert np.mean(gains) > 2 * np.std(gains) / np.sqrt(len(gains))


def test_hindsight_tells_a_sharp_rival_from_a_loose_one():
    def sharp_share(rival, seed):
        view = play_game(["champion", rival], "classic", seed).positions()[-2].view(0)
        _, slot_cards = imagine_states(view, 100, 0)
        by_style = likelihoods(champion_network(Rules()), recent_choices(view), slot_cards).sum(0)
        return by_style[0] / by_style.sum()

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
            play_out(
                network,
                Deals(states, rows[part], rows[part] % 2, seeds[part]),
                moves.actions,
                moves.candidates,
                depth=2,
            )
            for part in [slice(None), *(slice(deal, deal + 1) for deal in range(30))]
        )
        assert np.array_equal(together, np.hstack(alone))
        varied += np.ptp(together) > 0
    assert varied > 3
