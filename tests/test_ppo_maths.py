"""Each piece of the trainers' maths, against values worked out by hand or by a library."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer

from crazy_eights.agents.loading.torch_modules import as_tensor
from crazy_eights.agents.runner import Runner
from crazy_eights.game import Game
from crazy_eights.train import load_config, train
from crazy_eights.train.experience import (
    DECISION,
    Experience,
    Minibatch,
    fill_targets,
    minibatches,
    play_games,
    sample,
)
from crazy_eights.train.muon import Muon
from crazy_eights.train.policies import build_policy
from crazy_eights.train.running.network import Blueprint
from crazy_eights.train.running.run import Run
from crazy_eights.train.running.sources import load
from crazy_eights.train.selfplay import METRICS, learn, ppo_loss


def decisions_of(**fields):
    decisions = np.zeros(len(next(iter(fields.values()))), DECISION)
    for name, values in fields.items():
        decisions[name] = values
    return decisions


def test_the_loss_on_a_worked_example():
    """Three decisions, whose chosen moves went from 1/2 to 3/4, to 1/4, and from 1/6 to 1/3."""
    chances = [3 / 4, 1 / 4, 1 / 4, 3 / 4, 1 / 3, 1 / 3, 1 / 3]
    preferences = np.log(chances) + np.array([5, 5, -900, -900, 0, 0, 0])
    outputs = torch.tensor(np.stack([preferences, [0.5, 9, 0, 9, 9, 9, -1]], axis=1))
    batch = Minibatch(
        [],
        decision_of_row=np.array([0, 0, 1, 1, 2, 2, 2]),
        chosen_row=np.array([0, 2, 6]),
        log_probability=np.log([1 / 2, 1 / 2, 1 / 6]),
        advantage=np.array([2.0, -1, -3]),
        target=np.array([1.0, -1, 1]),
    )
    config = SimpleNamespace(clip_range=0.2, value_weight=5)
    loss, measured = ppo_loss(outputs, batch, config, entropy_weight=0.1)

    policy = -(1.2 * 2 + 0.8 * -1 + 2 * -3) / 3  # the clip never makes a loss smaller
    value = (0.5**2 + 1**2 + 2**2) / 3
    entropy = (2 * (0.75 * np.log(4 / 3) + 0.25 * np.log(4)) + np.log(3)) / 3
    kl = np.mean([ratio - 1 - np.log(ratio) for ratio in (1.5, 0.5, 2)])
    expected = dict(zip(METRICS, [policy, value, entropy, kl, 1], strict=True))
    assert dict(zip(METRICS, measured.tolist(), strict=True)) == pytest.approx(expected)
    assert loss.item() == pytest.approx(policy + 5 * value - 0.1 * entropy)


def test_targets_follow_each_seats_own_decisions():
    decisions = decisions_of(
        game=[0, 1, 0, 0, 0],
        seat=[0, 0, 1, 0, 0],
        value=[9, 9, 9, 0.2, 0.5],
        chosen_value=[9, 9, 9, 0.1, 0.6],
    )
    fill_targets(decisions, np.array([[1.0, -1], [-1, 1]]), 0.25)
    middle = 0.5 + 0.25 * (1 - 0.6)
    assert decisions["target"] == pytest.approx([0.2 + 0.25 * (middle - 0.1), -1, -1, middle, 1])


def test_an_unfinished_game_ends_on_each_seats_last_value():
    decisions = decisions_of(seat=[0, 1, 0], value=[9, 9, 0.5], chosen_value=[9, -0.25, 0.75])
    fill_targets(decisions, np.full((1, 2), np.nan), 0.25)
    assert decisions["target"].tolist() == [0.5, -0.25, 0.75]


def policy_for(config):
    torch.manual_seed(0)
    blueprint = Blueprint(config, config.network and load(config.network), config.network, {})
    return build_policy(config, blueprint, blueprint.build(None, False))


def test_only_the_last_sixteenth_of_the_games_is_left_unfinished():
    config, seeds = load_config(), 2 * np.arange(160, dtype=np.uint64)
    actor = policy_for(config).actor()
    decisions = play_games(
        actor, config.rules, [], np.zeros((160, 2), np.int64), seeds, 1
    ).decisions
    last = {decision["game"]: decision for decision in decisions}.values()
    unfinished = [decision for decision in last if abs(decision["target"]) != 1]
    assert 5 < len(unfinished) <= 10
    assert all(decision["target"] == decision["chosen_value"] for decision in unfinished)


def test_with_one_value_a_decision_the_targets_are_sb3s_returns():
    values = np.random.default_rng(0).normal(size=6)
    buffer = RolloutBuffer(6, spaces.Discrete(1), spaces.Discrete(1), gamma=1, gae_lambda=0.7)
    buffer.values[:, 0], buffer.rewards[-1] = values, -1
    buffer.compute_returns_and_advantage(torch.zeros(1), np.ones(1))
    decisions = decisions_of(value=values, chosen_value=values)
    fill_targets(decisions, np.array([[-1.0]]), 0.7)
    assert decisions["target"] == pytest.approx(buffer.returns[:, 0], abs=1e-5)


def test_sampling_follows_the_softmax():
    outputs = np.tile(np.float32([np.log([2, 5, 3]) + 80, [1, 0, -1]]).T, (100, 1))
    decisions = np.zeros(100, DECISION)
    sample(
        decisions, 3 * np.arange(101), np.ascontiguousarray(outputs), (np.arange(100) + 0.5) / 100
    )
    assert np.bincount(decisions["chosen"]).tolist() == [20, 50, 30]
    chances = np.array([0.2, 0.5, 0.3])[decisions["chosen"]]
    assert np.exp(decisions["log_probability"]) == pytest.approx(chances, abs=1e-4)
    assert decisions["chosen_value"].tolist() == (1 - decisions["chosen"]).tolist()
    assert decisions["value"] == pytest.approx(0.2 - 0.3, abs=1e-4)


@pytest.mark.parametrize("by_candidate", [True, False])
def test_minibatches_hold_each_decision_once_with_its_own_rows(by_candidate):
    rng, numbers = np.random.default_rng(0), np.arange(50)
    sizes = rng.integers(2, 6, 50)
    decisions = decisions_of(
        candidates=sizes,
        chosen=numbers % 2,
        target=numbers,
        value=numbers % 7,
        log_probability=-numbers,
    )
    rows = np.array([(n, k) for n in numbers for k in range(sizes[n] if by_candidate else 1)])
    pieces = [[piece] for piece in np.split(rows, [sum(rows[:, 0] < 7), sum(rows[:, 0] < 30)])]
    orders = []
    for _ in range(2):
        seen = []
        for batch in minibatches(Experience(decisions, pieces), by_candidate, 12, rng):
            own = batch.target.astype(int)
            assert len(own) in (12, 13)
            assert batch.decision_of_row.tolist() == np.arange(len(own)).repeat(sizes[own]).tolist()
            assert batch.log_probability.tolist() == (-own).tolist()
            assert batch.advantage == pytest.approx(
                (own - own % 7) / np.std(numbers - numbers % 7), rel=1e-3
            )
            picked = batch.inputs[0][batch.chosen_row] if by_candidate else batch.inputs[0]
            assert picked.tolist() == [[n, n % 2 * by_candidate] for n in own]
            seen += own.tolist()
        orders.append(seen)
    assert sorted(orders[0]) == sorted(orders[1]) == numbers.tolist() != orders[0] != orders[1]


@pytest.mark.parametrize("network", [None, "networks:Small"])
def test_the_learner_learns_from_what_it_did_and_is_paid_its_own_seats_reward(network):
    config = load_config(rules="pesten", network=network)
    policy, seeds = policy_for(config), np.arange(12, dtype=np.uint64)
    seeds, asked, actor = 2 * seeds[::-1].copy(), [], policy.actor()

    def watched(views):
        asked.extend(views)
        return actor(views)

    experience = play_games(watched, config.rules, [], np.zeros((12, 4), np.int64), seeds, 1.0)
    decisions = experience.decisions
    assert [view.seat for view in asked] == decisions["seat"].tolist()
    assert [view.starter for view in asked] == [
        Game("pesten", int(seeds[g])).starter for g in decisions["game"]
    ]
    assert any(view.naming_suit for view in asked)  # where the wild card was forced
    last = {
        (d["game"], d["seat"]): (d["target"], view)
        for d, view in zip(decisions, asked, strict=True)
    }
    sizes = [(len(view.hand), target) for target, view in last.values()]
    assert {round(float(target), 3) for _, target in sizes} == {1, -0.333}
    assert np.mean([size for size, target in sizes if target > 0]) < np.mean([s for s, _ in sizes])

    (batch,) = minibatches(experience, policy.inputs_by_candidate, 10**6, np.random.default_rng(0))
    outputs = policy.outputs([as_tensor(array, "cpu") for array in batch.inputs])
    measured = dict(zip(METRICS, ppo_loss(outputs, batch, config, 0)[1].tolist(), strict=True))
    assert measured["policy/approx_kl"] == pytest.approx(0, abs=1e-6)


def test_each_gradient_step_has_its_own_minibatchs_gradient():
    config = load_config(hidden_sizes=[4], minibatch_size=10**5, max_grad_norm=1e6)
    policy, seeds = (
        policy_for(config),
        2 * np.arange(8, dtype=np.uint64),
    )
    experience = play_games(policy.actor(), config.rules, [], np.zeros((8, 2), np.int64), seeds, 1)
    gradients, run = [], SimpleNamespace(seed=0, progress=0)
    watcher = SimpleNamespace(
        step=lambda: gradients.append(policy.model.layers[0].weight.grad.clone())
    )
    learn(policy, watcher, experience, config.changed(epochs=2), run)
    assert gradients[0].any()
    torch.testing.assert_close(*gradients)


def test_no_two_updates_play_the_same_deals(monkeypatch):
    seeds, deal = [], Runner.deal

    def noted(runner, rows, game_seeds, *rest):
        seeds.extend(game_seeds.tolist())
        deal(runner, rows, game_seeds, *rest)

    monkeypatch.setattr(Runner, "deal", noted)
    config = load_config(steps=1500, steps_per_update=300, monitor_games=0, threads=1)
    train(config, on_status=lambda status: status.steps or seeds.clear())
    assert len(set(seeds)) == len(seeds) > 30


def test_muon_is_torchs_for_matrices_and_adam_for_the_rest():
    torch.manual_seed(0)
    shapes = [(12, 30), (30, 12), (12,), (2, 12)]
    ours, theirs = ([torch.zeros(shape, requires_grad=True) for shape in shapes] for _ in range(2))
    optimisers = [
        Muon(ours, 0.1),
        torch.optim.Muon(
            theirs[:2], 0.1, 0, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.Adam(theirs[2:], 0.1),
    ]
    for _ in range(4):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn(mine.shape)
            other.grad = mine.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    for mine, other in zip(ours, theirs, strict=True):
        assert (mine - other).norm() < 0.03 * other.norm()  # torch's works in bfloat16


@pytest.mark.parametrize("trainer", ["selfplay", "sb3"])
def test_the_learning_rate_falls_in_a_line(trainer, monkeypatch):
    rates, log = [], Run.log

    def noted(run, steps, metrics):
        if run.config.save_seconds:  # not in the trial round
            rates.append((metrics["learning_rate"], run.counters.steps))
        log(run, steps, metrics)

    monkeypatch.setattr(Run, "log", noted)
    sizes = {"n_envs": 16, "n_steps": 16} if trainer == "sb3" else {"steps_per_update": 250}
    train(
        load_config(trainer, steps=1500, learning_rate=0.003, monitor_games=0, threads=1, **sizes)
    )
    warm_up = [1 / 3, 2 / 3] * (trainer == "selfplay") + [1] * len(rates)
    expected = [0.003 * (1 - done / 1500) * w for (_, done), w in zip(rates, warm_up, strict=False)]
    assert [rate for rate, _ in rates] == pytest.approx(expected)
    assert len(rates) > 3


def test_the_entropy_bonus_moves_in_a_line():
    config = load_config(entropy_start=0.3, entropy_end=0.1)
    assert [config.entropy_weight(done) for done in (0, 0.25, 1)] == pytest.approx([0.3, 0.25, 0.1])
