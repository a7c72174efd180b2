"""Playing one update's games while the last are learned, and learning in bfloat16."""

import gc
import os
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
import torch
from networks import InTorch, Small, Spy, Unchanged, batches_of

from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.envs import BatchEnv
from crazy_eights.game.plumbing.threads import Threads
from crazy_eights.train import MoveNet, collector, learner, load_config, resume, train

from classroom import agent, write

SMALL = {"steps": 2000, "steps_per_update": 400, "monitor_games": 0, "save_seconds": 0.0}


@pytest.fixture
def played(monkeypatch):
    """For each call that plays games: whether on the main thread, and the compiled actor."""
    calls, play_games = [], collector.play_games

    def noted(actor, *arguments):
        calls.append((threading.current_thread() is threading.main_thread(), actor.compiled))
        return play_games(actor, *arguments)

    monkeypatch.setattr(collector, "play_games", noted)
    return calls


@pytest.mark.parametrize(("threads", "lag"), [(1, 0), (2, 1)])
def test_games_are_played_by_the_weights_of_a_fixed_lag(threads, lag, played, monkeypatch):
    weights, actors, play_update = [], {}, collector.Collector._play_update

    def noted(self, actor, seed):
        actors[seed] = actor.compiled.digest
        return play_update(self, actor, seed)

    def note_weights(status):
        weights.append(Checkpoint.load(status.folder / "latest.safetensors").network.digest)

    monkeypatch.setattr(collector.Collector, "_play_update", noted)
    train(load_config(threads=threads, **SMALL), on_status=note_weights)
    assert len(set(weights)) > 4
    assert list(actors.values())[:4] == ([weights[0]] * lag + weights)[:4]


@pytest.mark.parametrize(
    ("network", "is_played_ahead"), [(None, True), (Spy, True), (InTorch, False), (Small, False)]
)
def test_a_users_module_stays_on_the_main_thread(network, is_played_ahead, played):
    train(load_config(network=network, past_selves=0.3, past_self_every=1, **SMALL))
    assert played[-1][0] != is_played_ahead


def test_a_users_opponent_stays_on_the_main_thread(played):
    name = write("rival", {"agent.py": agent("return view.legal_actions[0]")})
    train(load_config(opponents={name: 0.5}, **SMALL))
    assert {is_on_main for is_on_main, _ in played} == {True}


def test_many_threads_share_a_large_update_and_repeat(played, monkeypatch):
    monkeypatch.setattr(collector, "_STEPS_A_THREAD", 200)
    config = load_config(**SMALL | {"threads": 8, "steps_per_update": 1000, "steps": 3000})
    first, second = (Checkpoint.load(train(config) / "latest.safetensors") for _ in range(2))
    assert first.network.digest == second.network.digest
    assert len(played) >= 2 * 4 * (first.counters.updates - 1)


def test_a_run_resumes_with_another_number_of_threads():
    run = train(load_config(**SMALL))
    assert any(name.startswith("ahead.") for name in latest_state(run))
    resume(run, steps=500, threads=1)
    assert not any(name.startswith("ahead.") for name in latest_state(run))


def latest_state(run):
    return Checkpoint.load(run / "latest.safetensors").training


def test_a_finished_job_lets_go_of_its_result_without_the_garbage_collector():
    gc.disable()
    try:
        with Threads(1) as threads:
            result = weakref.ref(threads.submit(np.zeros, 3).result())
        assert result() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("network", "setting", "is_reduced"),
    [
        (Unchanged, None, True),
        (Unchanged, False, False),
        (InTorch, None, False),
        (InTorch, True, True),
    ],
)
def test_which_modules_learn_in_bfloat16(network, setting, is_reduced, monkeypatch):
    kinds, linear = set(), torch.nn.Linear.forward

    def noted(layer, inputs):
        outputs = linear(layer, inputs)
        if outputs.requires_grad:
            kinds.add((layer.out_features, outputs.dtype))
        return outputs

    monkeypatch.setattr(learner, "has_fast_bfloat16", lambda: True)
    monkeypatch.setattr(torch.nn.Linear, "forward", noted)
    train(load_config(network=network, bfloat16=setting, **SMALL | {"steps": 1}))
    hidden = torch.bfloat16 if is_reduced else torch.float32
    assert kinds == {(128, hidden), (64, hidden), (2, torch.float32)}


def test_a_users_loss_gets_float32(monkeypatch):
    monkeypatch.setattr(learner, "has_fast_bfloat16", lambda: True)
    batch = batches_of(Spy, **SMALL | {"steps": 1})[0]
    assert {tensor.dtype for tensor in (*batch.outputs, batch.log_probs)} == {torch.float32}


def test_bfloat16_gives_nearly_the_same_gradient():
    module = MoveNet.pretrained("champion", "classic")
    features = torch.from_numpy(module.inputs(BatchEnv(333, seed=0).reset())[0])
    gradients = []
    for is_reduced in (False, True):
        module.zero_grad()
        with torch.autocast("cpu", enabled=is_reduced):
            scores = module.last_layer(module.embed_candidates(features))
        assert len(scores) == len(features)
        scores.square().mean().backward()
        gradients.append(module.layers[0].weight.grad.clone())
    exact, reduced = gradients
    assert 0 < (reduced - exact).norm() < 0.03 * exact.norm()


def test_the_command_keeps_torchs_threads_from_spinning():
    code = (
        "import os, sys; from crazy_eights.cli import main\n"
        "main.app = lambda: print('torch' in sys.modules, os.environ['OMP_WAIT_POLICY'])\n"
        "main.main()"
    )
    clean = {key: value for key, value in os.environ.items() if key != "OMP_WAIT_POLICY"}
    assert subprocess.check_output([sys.executable, "-c", code], env=clean).split() == [
        b"False",
        b"PASSIVE",
    ]
