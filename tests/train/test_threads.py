"""Playing one update's games while the last are learned, and learning in bfloat16."""

import gc
import os
import shutil
import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import pytest
import torch
from networks import InTorch, Small, Spy, Unchanged, batches_of

from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.envs import BatchEnv
from crazy_eights.game import InputError
from crazy_eights.jobs.threads import Threads
from crazy_eights.train import MoveNet, collector, learner, load_config, resume, train
from crazy_eights.train.single_run import closing_results, torch_state

from support import SAMPLES, Lowest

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


@pytest.mark.parametrize(("threads", "lag"), [(1, 0), (2, 0), (1, 1), (2, 1)])
def test_games_are_played_by_the_weights_of_a_fixed_lag(threads, lag, played, monkeypatch):
    weights, actors, play_update = [], {}, collector.Collector._play_update

    def noted(self, actor, seed):
        actors[seed] = actor.compiled.digest
        return play_update(self, actor, seed)

    def note_weights(status):
        weights.append(Checkpoint.load(status.folder / "latest.safetensors").network.digest)

    monkeypatch.setattr(collector.Collector, "_play_update", noted)
    train(load_config(threads=threads, lag=lag, **SMALL), on_status=note_weights)
    assert len(set(weights)) > 4
    assert list(actors.values())[:4] == ([weights[0]] * lag + weights)[:4]


@pytest.mark.parametrize(
    ("network", "lag", "is_played_ahead"),
    [
        (None, None, True),
        (Spy, None, True),
        (InTorch, None, False),
        (Small, None, False),
        (Small, 1, True),
    ],
)
def test_a_users_module_stays_on_the_main_thread_unless_asked(
    network, lag, is_played_ahead, played
):
    train(load_config(network=network, lag=lag, past_selves=0.3, past_self_every=1, **SMALL))
    assert played[-1][0] != is_played_ahead


def test_a_module_that_acts_by_chance_cannot_lag():
    class Noisy(Small):
        def forward(self, *inputs):
            logits, value = super().forward(*inputs)
            return logits + torch.randn_like(logits), value

    with pytest.raises(InputError, match="set lag = 0"):
        train(load_config(network=Noisy, lag=1, **SMALL))


def test_an_opponent_in_this_process_stays_on_the_main_thread(played, monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "Rival", Lowest, raising=False)
    train(load_config(opponents={"__main__:Rival": 0.5}, **SMALL))
    assert {is_on_main for is_on_main, _ in played} == {True}


def test_many_threads_play_the_games_of_one(monkeypatch, dealt_seeds):
    def noted(self, seed):
        updates.append((experience := collect(self, seed)).decisions.tobytes())
        return experience

    updates, collect = [], collector.Collector.collect
    monkeypatch.setattr(collector, "_STEPS_A_PART", 200)
    monkeypatch.setattr(collector.Collector, "collect", noted)
    for threads in (8, 1):
        dealt_seeds.clear()
        train(load_config(**SMALL | {"threads": threads, "steps_per_update": 1000, "steps": 1400}))
        assert len(set(dealt_seeds)) == len(dealt_seeds)
    assert (len(updates), updates[:2]) == (4, updates[2:])


@pytest.mark.parametrize(
    ("sample", "lag"), [("run-v1-selfplay", 0), ("run-v2-any", 0), ("run-v2-source", 1)]
)
def test_a_stored_run_keeps_its_lag_on_any_threads(sample, lag):
    run = shutil.copytree(SAMPLES / sample, "run")
    for threads in (2, 1, 2):
        state = Checkpoint.load(
            resume(run, steps=1, threads=threads) / "latest.safetensors"
        ).training
        assert any(name.startswith("ahead.") for name in state) == lag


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
        (InTorch, None, True),
        (InTorch, False, False),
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


def test_by_default_no_code_of_the_users_meets_bfloat16(monkeypatch):
    class Watching(MoveNet):
        def forward(self, features, mask):
            hidden = self.embed_candidates(features)
            assert (hidden @ hidden.T).dtype == torch.float32
            return self.score_candidates(hidden, mask)

    monkeypatch.setattr(learner, "has_fast_bfloat16", lambda: True)
    assert Checkpoint.load(train(load_config(network=Watching, **SMALL)) / "latest.safetensors")


def test_a_module_is_measured_on_its_runs_device(monkeypatch):
    """No GPU is needed: the run only says that it has one, and every move there is noted."""
    run = train(load_config(network="networks:Small", **SMALL))
    on_cpu = closing_results.against_levels(run, 20).results
    config = closing_results.read_config(run).model_copy(update={"device": "cuda"})
    moved = []
    monkeypatch.setattr(closing_results, "read_config", lambda _: config)
    monkeypatch.setattr(torch_state, "has_device", lambda _: True)
    monkeypatch.setattr(torch.nn.Module, "to", lambda module, device: moved.append(device))
    assert (closing_results.against_levels(run, 20).results, moved[-1]) == (on_cpu, "cuda")


@pytest.mark.linux
def test_freed_memory_is_kept_on_a_clusters_worker():
    script = """
import resource, numpy as np
from crazy_eights.game.plumbing.buffer_pool import keep_freed_memory
keep_freed_memory()
np.ones(2**21)
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for _ in range(100):
    np.ones(2**21)
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    environment = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    assert int(subprocess.check_output([sys.executable, "-c", script], env=environment)) < 100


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


def test_with_a_lag_only_half_of_the_threads_play(monkeypatch):
    def noted(*arguments):
        playing.append(None)
        at_once.append(len(playing))
        time.sleep(0.05)
        try:
            return play_games(*arguments)
        finally:
            playing.pop()

    playing, at_once, play_games = [], [], collector.play_games
    monkeypatch.setattr(collector, "play_games", noted)
    monkeypatch.setattr(collector, "_STEPS_A_PART", 50)
    train(load_config(threads=8, **SMALL | {"steps_per_update": 2000, "steps": 4000}))
    assert 1 < max(at_once) <= 5  # four, and in the first update also the one that later waits
