"""Each piece of the trainers' maths, against values worked out by hand or by a library."""

from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium import spaces
from networks import InTorch, Small, Spy, Unchanged, batches_of
from stable_baselines3.common.buffers import RolloutBuffer

from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.game import Game
from crazy_eights.train import MoveNet, as_agent, load_config, train
from crazy_eights.train.experience import (
    DECISION,
    Experience,
    fill_returns,
    play_games,
    sample,
)
from crazy_eights.train.learner import Learner, Prediction, log_softmax_by_decision
from crazy_eights.train.minibatches import Minibatch, minibatches
from crazy_eights.train.muon import Muon
from crazy_eights.train.selfplay import ppo_loss
from crazy_eights.train.single_run.run import Run


def learner_of(module_class, **options):
    config = load_config(gae_lambda=1, **options)
    torch.manual_seed(0)
    return Learner(as_agent(module_class(config.rules), config.rules), config), config


def decisions_of(**fields):
    decisions = np.zeros(len(next(iter(fields.values()))), DECISION)
    for name, values in fields.items():
        decisions[name] = values
    return decisions


def test_the_loss_on_a_worked_example():
    """Three decisions, whose chosen moves went from 1/2 to 3/4, to 1/4, and from 1/6 to 1/3."""
    chances = [3 / 4, 1 / 4, 1 / 4, 3 / 4, 1 / 3, 1 / 3, 1 / 3]
    logits = torch.tensor(np.log(chances) + np.array([5, 5, -900, -900, 0, 0, 0]))
    log_probs = log_softmax_by_decision(logits, torch.tensor([0, 0, 1, 1, 2, 2, 2]), 3)
    now = Prediction(log_probs, torch.tensor([0.5, 9, 0, 9, 9, 9, -1]), ())
    samples = Minibatch(
        *[None] * 4,
        chosen=np.array([0, 2, 6]),
        log_prob=np.log([1 / 2, 1 / 2, 1 / 6]),
        advantages=np.array([2.0, -1, -3]),
        returns=np.array([1.0, -1, 1]),
    )
    config = load_config(clip_range=0.2, value_weight=5, entropy_start=0.13, entropy_end=0.01)
    loss, metrics = ppo_loss(now, samples, config, progress=0.25)

    policy = -(1.2 * 2 + 0.8 * -1 + 2 * -3) / 3  # the clip never makes a loss smaller
    value = (0.5**2 + 1**2 + 2**2) / 3
    entropy = (2 * (0.75 * np.log(4 / 3) + 0.25 * np.log(4)) + np.log(3)) / 3
    kl = np.mean([ratio - 1 - np.log(ratio) for ratio in (1.5, 0.5, 2)])
    assert {name: metric.item() for name, metric in metrics.items()} == pytest.approx(
        {
            "loss/policy": policy,
            "loss/value": value,
            "policy/entropy": entropy,
            "policy/approx_kl": kl,
            "policy/clip_fraction": 1,
        }
    )
    assert loss.item() == pytest.approx(policy + 5 * value - 0.1 * entropy)


def last_weights(run, which=max):
    network = Checkpoint.load(which((run / "checkpoints").iterdir())).network
    return {name: torch.tensor(array) for name, array in network.tensors.items()}


WHOLE = {
    "lag": 0,
    "bfloat16": False,
    "steps": 1500,
    "steps_per_update": 400,
    "minibatch_size": 150,
    "epochs": 2,
    "hidden_sizes": [8],
    "learning_rate": 0.03,
    "clip_range": 0.01,
    "value_weight": 0.7,
    "max_grad_norm": 0.2,
    "entropy_start": 0.5,
    "entropy_end": 0.0,
    "threads": 1,
    "monitor_games": 0,
}


def test_every_step_of_a_training_is_that_of_textbook_ppo_on_the_same_minibatch():
    batches = batches_of(Spy, run := Path("run"), network_args={"pull": 0.3}, **WHOLE)
    net = MoveNet("classic", [8])
    net.load_state_dict(last_weights(run, min))
    optimiser, steps, norms, clipped = Muon(net.parameters(), 0), 0, [], 0
    for update, (_, group) in enumerate(groupby(batches, lambda batch: batch.progress), start=1):
        progress, rows = steps / 1500, 0
        optimiser.param_groups[0]["lr"] = 0.03 * min(1, update / 3) * (1 - progress)
        for batch in group:
            torch.testing.assert_close(batch.weights, net.state_dict(), atol=1e-4, rtol=0)
            net.load_state_dict(batch.weights)  # so that rounding errors do not add up
            logits, q_values = net(*batch.inputs)
            policy = torch.distributions.Categorical(logits=logits.masked_fill(~batch.mask, -1e9))
            ratio = (policy.log_prob(batch.actions) - batch.old_log_prob).exp()
            gain = torch.min(ratio * batch.advantages, ratio.clamp(0.99, 1.01) * batch.advantages)
            error = q_values[range(len(ratio)), batch.actions] - batch.returns
            loss = -gain + 0.7 * error**2 - 0.5 * (1 - progress) * policy.entropy()
            optimiser.zero_grad()
            (loss.mean() + 0.3 * logits[batch.mask].square().mean()).backward()
            norms.append(torch.cat([part.grad.flatten() for part in net.parameters()]).norm())
            for part in net.parameters():
                part.grad *= min(1, 0.2 / norms[-1])
            optimiser.step()
            assert batch.progress == progress
            torch.testing.assert_close(batch.log_probs.exp(), policy.probs, atol=1e-4, rtol=0)
            if not rows:
                assert ratio.detach() == pytest.approx(1, abs=1e-4)
            rows, clipped = rows + len(ratio), clipped + ((ratio - 1).abs() > 0.01).sum()
        steps += rows // 2
    assert (update > 3, clipped > 50, min(norms) < 0.2 < max(norms)) == (True, True, True)
    assert steps == Checkpoint.load(run / "latest.safetensors").counters.steps
    torch.testing.assert_close(last_weights(run), net.state_dict(), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "changes", [{}, {"rules": "pesten", "start_from": "champion", "hidden_sizes": None}]
)
def test_compiled_acting_trains_the_same_weights_as_a_subclass_does_in_torch(changes):
    options = WHOLE | {"steps": 700, "past_selves": 0.3, "past_self_every": 1} | changes
    options["learning_rate"] = 0.003
    default, subclass = (train(load_config(network=net, **options)) for net in (None, InTorch))
    default, subclass = last_weights(default), last_weights(subclass)
    for weights in (default, subclass):  # the logits' bias has no gradient but rounding errors
        weights[max(name for name in weights if "bias" in name)][0] = 0
    torch.testing.assert_close(default, subclass, atol=1e-4, rtol=0)


def test_returns_follow_each_seats_own_decisions():
    decisions = decisions_of(
        game=[0, 1, 0, 0, 0],
        seat=[0, 0, 1, 0, 0],
        value=[9, 9, 9, 0.2, 0.5],
        q_value=[9, 9, 9, 0.1, 0.6],
    )
    fill_returns(decisions, np.array([[1.0, -1], [-1, 1]]), 0.25)
    middle = 0.5 + 0.25 * (1 - 0.6)
    assert decisions["lambda_return"] == pytest.approx(
        [0.2 + 0.25 * (middle - 0.1), -1, -1, middle, 1]
    )


def test_an_unfinished_game_ends_on_each_seats_last_value():
    decisions = decisions_of(seat=[0, 1, 0], value=[9, 9, 0.5], q_value=[9, -0.25, 0.75])
    fill_returns(decisions, np.full((1, 2), np.nan), 0.25)
    assert decisions["lambda_return"].tolist() == [0.5, -0.25, 0.75]


def test_only_the_last_sixteenth_of_the_games_is_left_unfinished():
    (learner, config), seeds = learner_of(MoveNet), 2 * np.arange(160, dtype=np.uint64)
    seating = np.zeros((160, 2), np.int64)
    decisions = play_games(learner.actor(), config.rules, [], seating, seeds).decisions
    last = {decision["game"]: decision for decision in decisions}.values()
    unfinished = [decision for decision in last if abs(decision["lambda_return"]) != 1]
    assert 5 < len(unfinished) <= 10
    assert all(decision["lambda_return"] == decision["q_value"] for decision in unfinished)


def test_with_one_value_a_decision_the_returns_are_sb3s():
    values = np.random.default_rng(0).normal(size=6)
    buffer = RolloutBuffer(6, spaces.Discrete(1), spaces.Discrete(1), gamma=1, gae_lambda=0.7)
    buffer.values[:, 0], buffer.rewards[-1] = values, -1
    buffer.compute_returns_and_advantage(torch.zeros(1), np.ones(1))
    decisions = decisions_of(value=values, q_value=values)
    fill_returns(decisions, np.array([[-1.0]]), 0.7)
    assert decisions["lambda_return"] == pytest.approx(buffer.returns[:, 0], abs=1e-5)


def test_sampling_follows_the_softmax():
    outputs = np.tile(np.float32([np.log([2, 5, 3]) + 80, [1, 0, -1]]).T, (100, 1))
    decisions, picked, starts = np.zeros(100, DECISION), np.zeros(100, int), 3 * np.arange(101)
    sample(picked, decisions, starts, outputs.copy(), (np.arange(100) + 0.5) / 100)
    chosen = picked - starts[:-1]
    assert np.bincount(chosen).tolist() == [20, 50, 30]
    chances = np.array([0.2, 0.5, 0.3])[chosen]
    assert np.exp(decisions["log_prob"]) == pytest.approx(chances, abs=1e-4)
    assert decisions["q_value"].tolist() == (1 - chosen).tolist()
    assert decisions["value"] == pytest.approx(0.2 - 0.3, abs=1e-4)


def test_minibatches_hold_each_decision_once_with_its_own_rows():
    rng, numbers = np.random.default_rng(0), np.arange(50)
    sizes = rng.integers(2, 6, 50)
    decisions = decisions_of(
        choices=(2**sizes - 1) << numbers,
        chosen=numbers + numbers % 2,
        lambda_return=numbers,
        value=numbers % 7,
        log_prob=-numbers,
    )
    by_choice = np.array([(n, n + k) for n in numbers for k in range(sizes[n])])
    parts = np.split(numbers, [7, 30])
    inputs = [[by_choice[np.isin(by_choice[:, 0], part)], part] for part in parts]
    experience, orders = Experience(decisions, inputs, []), []
    for _ in range(2):
        seen = []
        for samples in minibatches(experience, [[-part] for part in parts], 12, rng):
            own, (rows, actions) = samples.returns.astype(int), samples.mask.nonzero()
            assert len(own) in (12, 13)
            assert samples.inputs[0].tolist() == np.stack([own[rows], actions], axis=1).tolist()
            assert samples.places.tolist() == (58 * rows + actions).tolist()
            assert samples.inputs[0][samples.chosen].tolist() == [[n, n + n % 2] for n in own]
            assert samples.inputs[1].tolist() == own.tolist()
            assert samples.log_prob.tolist() == samples.targets[0].tolist() == (-own).tolist()
            assert samples.advantages == pytest.approx(
                (own - own % 7) / np.std(numbers - numbers % 7), rel=1e-3
            )
            seen += own.tolist()
        orders.append(seen)
    assert sorted(orders[0]) == sorted(orders[1]) == numbers.tolist() != orders[0] != orders[1]


def test_a_small_update_is_one_minibatch_and_equal_advantages_stay_small():
    decisions = decisions_of(choices=[3, 3], chosen=[0, 1], lambda_return=[0.001, -0.001])
    experience = Experience(decisions, [[np.arange(2)]], [])
    (samples,) = minibatches(experience, [], 12, np.random.default_rng(0))
    assert samples.advantages == pytest.approx([0.5, -0.5])


class Hooked(MoveNet):
    def __init__(self, rules):
        super().__init__(rules)
        self.layers[0].register_forward_hook(lambda layer, inputs, output: 20 * output)


class Normalised(MoveNet):
    def __init__(self, rules):
        super().__init__(rules)
        self.layers.insert(1, torch.nn.LayerNorm(128))


def test_only_what_plays_as_move_net_does_acts_in_compiled_code():
    classes = [MoveNet, Unchanged, Spy, InTorch, Hooked, Normalised, Small]
    assert [c for c in classes if learner_of(c)[0].actor().compiled] == classes[:3]


@pytest.mark.parametrize("network", [MoveNet, Unchanged, InTorch, Hooked, Small])
def test_the_learner_learns_from_what_it_did_and_is_paid_its_own_seats_reward(network):
    learner, config = learner_of(network, rules="pesten", bfloat16=False)
    seeds, actor = np.arange(12, dtype=np.uint64)[::-1].copy(), learner.actor()
    asked, numbers = [], []

    def watched(views):
        asked.extend(views), numbers.extend(views.game)
        return actor.score(views)

    seating = np.zeros((12, 4), np.int64)
    experience = play_games(actor._replace(score=watched), config.rules, [], seating, seeds)
    decisions = experience.decisions
    assert [view.seat for view in asked] == decisions["seat"].tolist()
    assert [view.starter for view in asked] == [
        Game("pesten", int(seeds[g])).starter for g in decisions["game"]
    ]
    assert {*numbers}.isdisjoint([*seeds, *seeds // 2])  # from which a module could deal
    assert any(view.naming_suit for view in asked)  # where the wild card was forced
    last = {
        (d["game"], d["seat"]): (d["lambda_return"], view)
        for d, view in zip(decisions, asked, strict=True)
    }
    sizes = [(len(view.hand), target) for target, view in last.values()]
    assert {round(float(target), 3) for _, target in sizes} == {1, -0.333}
    assert np.mean([size for size, target in sizes if target > 0]) < np.mean([s for s, _ in sizes])

    (samples,) = minibatches(experience, [], 10**6, np.random.default_rng(0))
    metrics = ppo_loss(learner.predict(samples), samples, config, 0)[1]
    assert metrics["policy/approx_kl"].item() == pytest.approx(0, abs=1e-6)


def test_no_two_updates_play_the_same_deals(dealt_seeds):
    seeds = dealt_seeds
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
