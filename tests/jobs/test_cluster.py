"""A real Dask cluster on this machine, whose workers cannot see the client's files."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

from crazy_eights.agents.neural.champion import WEIGHTS
from crazy_eights.arena import evaluate, tournament
from crazy_eights.game import InputError
from crazy_eights.jobs import cluster as on_cluster
from crazy_eights.jobs import shipped_folders
from crazy_eights.jobs.cluster import connect

from classroom import CLUSTER, agent, check_withdrawn, numbers_of, wait_until, write, write_class
from support import Lowest

DOOMED = f"""
import distributed, time
cluster = distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **{CLUSTER})
print(cluster.scheduler_address, flush=True)
time.sleep(600)
"""


@pytest.fixture(scope="module")
def cluster():
    # Started before any test enters its own folder, so relative paths mean nothing to the workers.
    with LocalCluster(n_workers=2, **CLUSTER) as started:
        yield started


def worker_processes(cluster):
    with Client(cluster, set_as_default=False) as client:
        return [psutil.Process(pid) for pid in client.run(os.getpid).values()]


@pytest.mark.posix
def test_a_class_gets_the_table_of_its_honest_agents(cluster, tmp_path, monkeypatch):
    honest, everybody = write_class()
    local = tournament(["hard", *honest], "classic", 8, workers=1)

    def read_and_delete(folder):
        files = shipped_folders.read_folder(folder)
        shutil.rmtree(folder.path)
        return files

    monkeypatch.setattr(on_cluster, "read_folder", read_and_delete)
    options = {"scheduler": cluster.scheduler_address, "move_seconds": 0.2}
    found = tournament(["hard", *everybody], "classic", 8, **options).as_dict()
    assert numbers_of(found) == numbers_of(local.as_dict())
    check_withdrawn(found["withdrawn"], tmp_path)
    workers = worker_processes(cluster)
    wait_until(lambda: not any(one.children() for worker in workers for one in worker.children()))


def test_the_path_after_the_at_sign_travels_and_a_large_folder_is_refused(cluster):
    init = "    def __init__(self, path): self.at = int(open(path + '/place').read())\n"
    name = write("a", {"agent.py": agent("return view.legal_actions[self.at]", more=init)})
    write("data", {"place": "-1"})
    names, options = [f"{name}@data", Lowest()], {"scheduler": cluster.scheduler_address}
    local = tournament(names, games=20)
    assert (tournament(names, games=20, **options), local.withdrawn) == (local, [])
    Path("a/weights").touch()
    os.truncate("a/weights", shipped_folders.MAX_BYTES)
    with pytest.raises(InputError, match="a is too large to send to a cluster"):
        tournament(names, games=20, **options)
    assert tournament(names, games=20) == local


def test_the_numbers_are_local_ones_even_if_a_worker_is_killed(cluster):
    Path("mine.py").write_text("class Mine:\n    def act(self, view): return view.legal_actions[0]")
    shutil.copy(WEIGHTS / "classic.safetensors", "net.safetensors")
    agents = ["mine.py:Mine", "net.safetensors", "expert:3"]
    local = tournament(agents, games=600, workers=1)
    victims = worker_processes(cluster)[:1]

    def kill_a_worker(_, played, planned):
        if victims:
            assert played < planned / 5
            Path("mine.py").unlink()
            Path("net.safetensors").unlink()
            victims.pop().kill()

    address = cluster.scheduler_address
    assert tournament(agents, games=600, scheduler=address, progress=kill_a_worker) == local
    assert not victims


def test_work_that_kills_its_workers_is_reported(cluster, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    with pytest.raises(InputError, match="died on the same job"):  # noqa: SIM117
        with connect(cluster.scheduler_address) as client:
            client.submit(os.abort).result()


@pytest.mark.parametrize(
    ("protocol", "cause"), [("nonsense", "no Dask scheduler answers"), ("tls", "TLS settings")]
)
def test_a_bad_address_is_refused(cluster, protocol, cause, monkeypatch):
    monkeypatch.setattr(on_cluster, "_CONNECT_SECONDS", 1)
    with pytest.raises(InputError, match=cause):
        evaluate("easy", scheduler=cluster.scheduler_address.replace("tcp", protocol))


def test_a_scheduler_that_is_lost_is_reported():
    with subprocess.Popen(
        [sys.executable, "-c", DOOMED], stdout=subprocess.PIPE, text=True
    ) as doomed:
        try:
            address = doomed.stdout.readline().strip()
            with pytest.raises(InputError, match=r"connection to the Dask scheduler .* was lost"):
                evaluate("easy", games=10**7, scheduler=address, progress=lambda *_: doomed.kill())
        finally:
            doomed.kill()


def test_a_cluster_without_workers_is_given_work_and_waited_for(caplog):
    with LocalCluster(n_workers=0, processes=False, protocol="tcp", **CLUSTER) as growing:
        growing.adapt(minimum=0, maximum=1, interval="100ms")
        there = evaluate("hard", "easy", games=40, scheduler=growing.scheduler_address)
    assert there == evaluate("hard", "easy", games=40)
    assert "Waiting for a worker" in caplog.text


def test_workers_that_come_later_get_work_while_the_first_block_still_plays():
    """No block can end until six are under way, and one worker is given only four."""
    meeting = Path("meeting").absolute()
    meeting.mkdir()
    body = (
        f"open(os.path.join({str(meeting)!r}, str(os.getpid())), 'w').close()\n"
        f"        while len(os.listdir({str(meeting)!r})) < 6: time.sleep(0.05)\n"
        "        return view.legal_actions[0]"
    )
    name = write("mine", {"agent.py": agent(body)})
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **CLUSTER) as growing:
        options = {"games": 2000, "scheduler": growing.scheduler_address, "move_seconds": 6}
        with ThreadPoolExecutor(1) as thread:
            playing = thread.submit(evaluate, name, "easy", **options)
            wait_until(lambda: any(meeting.iterdir()) or playing.done())
            growing.scale(6)
            assert playing.result().results[0].games == 2000
