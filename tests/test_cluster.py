"""A real Dask cluster on this machine, whose workers cannot see the client's files."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

from crazy_eights.agents import make_agent
from crazy_eights.agents.neural.champion import WEIGHTS
from crazy_eights.arena import evaluate, tournament, workers
from crazy_eights.game import InputError
from crazy_eights.train import load_config, train
from crazy_eights.train.seeds import train_seeds


@pytest.fixture(scope="module")
def cluster():
    # Started before any test enters its own folder, so relative paths mean nothing to the workers.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as started:
        yield started


def test_the_numbers_are_local_ones_even_if_a_worker_is_killed(cluster):
    Path("mine.py").write_text("class Mine:\n    def act(self, view): return view.legal_actions[0]")
    shutil.copy(WEIGHTS / "classic.safetensors", "net.safetensors")
    agents = ["mine.py:Mine", "net.safetensors", "expert:3"]
    local = tournament(agents, games=1000, workers=1)
    with Client(cluster, set_as_default=False) as client:
        victims = list(client.run(os.getpid).values())[:1]

    def kill_a_worker(_, played, planned):
        if victims:
            assert played < planned / 10
            Path("mine.py").unlink()
            Path("net.safetensors").unlink()
            os.kill(victims.pop(), signal.SIGKILL)

    address = cluster.scheduler_address
    assert tournament(agents, games=1000, scheduler=address, progress=kill_a_worker) == local
    assert not victims


def test_seeds_trained_on_the_cluster_equal_local_ones(cluster):
    config = load_config(steps=500, games_per_update=16, monitor_games=0, threads=1)
    runs = train_seeds(config, 2, "many", cluster.scheduler_address)
    local = train(config.changed(seed=1), "one")
    np.testing.assert_equal(make_agent(runs[1]).layers, make_agent(local).layers)


def test_a_bad_address_is_refused(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 1)
    with pytest.raises(InputError, match="no Dask scheduler answers"):
        evaluate("easy", scheduler="nonsense://127.0.0.1:1")
