import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings

from crazy_eights.agents import Expert, Hard, make_agent
from crazy_eights.agents.neural.champion import WEIGHTS
from crazy_eights.agents.neural.mlp import Mlp
from crazy_eights.arena import evaluate, play_game
from crazy_eights.envs import make_vec_env
from crazy_eights.game import Game, InputError, Rules, Views

from support import SAMPLES, Slowly, random_positions, rule_sets, seeds


def test_names_in_any_case_and_with_a_budget():
    assert isinstance(make_agent(" HARD"), Hard)
    assert (make_agent("Expert").deals, make_agent("expert:400").deals) == (40, 400)
    assert make_agent("master:100").play_outs == 100


@pytest.mark.parametrize("name", ["champion", "hard", "expert:4"])
def test_a_name_that_means_two_things_is_refused(name):
    Path(name).mkdir()
    built_in = type(make_agent(name))  # a folder that holds no agent is no second meaning
    shutil.copy(SAMPLES / "run-v1-selfplay" / "latest.safetensors", name)
    with pytest.raises(InputError, match=rf"builtin:{name} for the first, or \./{name} for"):
        make_agent(name)
    assert type(make_agent(f"builtin:{name}")) is built_in
    assert make_agent(f"./{name}").digest == make_agent(Path(name)).digest
    assert len(evaluate("builtin:easy", games=2, workers=1).results) == 4
    assert len(make_vec_env(1).reset()) == 1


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


def test_the_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 2_000_000


@pytest.mark.parametrize(
    ("preset", "at_least"),
    [
        ("classic", 0.675),
        ("olsen", 0.27),
        ("mau-mau", 0.28),
        ("tschau-sepp", 0.28),
        ("pesten", 0.28),
    ],
)
def test_the_champion_is_strong(preset, at_least):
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
    first, second = (
        champion.policy(Views.of([Game(deck=d).view()]))[0][0]
        for d in (deck, [*map(renamed, deck)])
    )
    assert np.count_nonzero(first) > 1
    assert np.sort(first) == pytest.approx(np.sort(second), abs=0.01)


@settings(max_examples=20)
@given(rule_sets(), seeds)
def test_champion_and_master_play_any_rules(rules, seed):
    short = Rules.load(rules, max_plays=12)
    assert play_game((["master:64", "champion"] * 4)[: rules.players], short, seed).game().over


def test_a_trained_network_refuses_other_rules_with_the_training_command():
    agent = make_agent(SAMPLES / "run-v1-selfplay")
    with pytest.raises(InputError, match="crazy-eights train --rules mau-mau"):
        make_agent(agent, rules="mau-mau")
    with pytest.raises(InputError, match="crazy-eights train --rules mau-mau"):
        agent.act(Game("mau-mau", 1).view())


@pytest.mark.parametrize("preset", ["classic", "mau-mau"])
def test_experts_estimates_cover_the_legal_actions(preset):
    for game in random_positions(Rules.load(preset), 2):
        estimates = Expert(0).estimates(game.view())
        assert sorted(estimates) == list(game.legal_actions)
        assert all(0 <= chance <= 1 for chance in estimates.values())
