"""Jobs on threads, in processes of their own and on a cluster."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import LocalCluster

from crazy_eights.arena import evaluate, tournament
from crazy_eights.game import InputError
from crazy_eights.jobs import shipped_folders
from crazy_eights.jobs.pool import Workers
from crazy_eights.jobs.processes import process as processes
from crazy_eights.jobs.processes.process import ProcessEnded, in_own_process
from crazy_eights.jobs.shipped_folders import ShippedFolder

from classroom import CLUSTER, agent, failing_late, processes_in, wait_until, write


@pytest.fixture(scope="module")
def address():
    with LocalCluster(n_workers=1, **CLUSTER) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(params=["local", "cluster"])
def workers(request):
    if request.param == "cluster":
        return Workers(scheduler=request.getfixturevalue("address"))
    return Workers(2)


def test_each_job_has_a_fresh_process_and_a_death_is_an_error(workers):
    with workers:
        jobs = [workers.submit(in_own_process, os.getpid) for _ in range(3)]
        assert len({job.result() for job in jobs} - {os.getpid()}) == 3
        with pytest.raises(ProcessEnded, match="exit status 7"):
            workers.submit(in_own_process, os._exit, 7).result()
        with pytest.raises(ValueError, match="invalid literal"):
            workers.submit(in_own_process, int, "x").result()


def test_a_job_that_is_no_longer_wanted_gets_time_to_save(workers, tmp_path):
    def train():
        try:
            (tmp_path / "begun").touch()
            while True:
                time.sleep(0.01)
        except KeyboardInterrupt:
            time.sleep(0.3)
            (tmp_path / "saved").touch()

    with workers:
        job = workers.submit(in_own_process, train)
        wait_until(Path("begun").exists)
        assert not job.done()
    assert workers.scheduler or Path("saved").exists()
    wait_until(Path("saved").exists)


def test_a_folder_is_copied_only_for_a_cluster_and_only_within_the_limit(workers, monkeypatch):
    files = {"a.py": b"1", "data/b": b"2", ".env": b"secret", "env/pyvenv.cfg": b"", "env/c": b""}
    shipped_folders.write_folder(folder := Path("mine").absolute(), files)

    def look(sent):
        return sent.original, sorted(path.name for path in sent.path.rglob("*"))

    with workers:
        original, names = workers.submit(look, ShippedFolder(folder)).result()
        monkeypatch.setattr(shipped_folders, "MAX_FILES", 1)
        if workers.scheduler:
            assert (original, names) == (folder, ["a.py", "b", "data"])
            with pytest.raises(InputError, match="mine is too large to send"):
                workers.submit(look, ShippedFolder(folder))
        else:
            assert workers.submit(look, ShippedFolder(folder)).result() == (None, names)


def test_processes_end_when_their_caller_is_killed(tmp_path):
    code = (
        "from crazy_eights.jobs.processes.process import in_own_process\n"
        "in_own_process(exec, \"open('begun', 'w'); sum(range(10**15))\")"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as caller:
        wait_until(Path("begun").exists)
        caller.kill()
    wait_until(lambda: not processes_in(tmp_path))


@pytest.fixture
def spawning(monkeypatch):
    """As on Windows and macOS."""
    monkeypatch.setattr(processes, "START_METHOD", "spawn")
    monkeypatch.setattr(processes, "_launchers", {})


@pytest.mark.posix
def test_spawned_agents_get_the_results_of_forked_ones(request):
    write("good", {"agent.py": agent("return random.choice(view.legal_actions)")})
    stuck = write("stuck", {"agent.py": failing_late("while True: pass")})
    forked = tournament(["good", "hard"], games=8)
    request.getfixturevalue("spawning")
    spawned = tournament(["good", stuck, "hard"], games=8, move_seconds=0.2)
    assert [(each.agent, each.line) for each in spawned.withdrawn] == [(stuck, 5)]
    assert spawned.matrix == forked.matrix


def test_a_spawned_job_is_no_fork(spawning):
    def start_method():
        import psutil

        return " ".join(psutil.Process().cmdline())

    assert "spawn_main" in in_own_process(start_method)


def test_a_spawned_agent_is_not_charged_for_importing_torch_within_a_move(spawning):
    name = write("a", {"agent.py": agent("import torch; return view.legal_actions[0]")})
    assert evaluate(name, "easy", games=4, move_seconds=0.2, workers=1).results[0].games == 4
