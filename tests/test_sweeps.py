"""Grids, seeds and exploits, from the command to their closing results."""

import json
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster
from scipy import stats

from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.cli.progress import Reporter
from crazy_eights.game import Rules
from crazy_eights.train import load_config
from crazy_eights.train.config_files import read_grid
from crazy_eights.train.running import results, side_by_side

from support import COMMAND, ROOT

QUICK = "--threads 1 --set steps_per_update=200 --set monitor_games=0"
GRID = f"train {QUICK} --set learning_rate=0.001,0.004 --set players=2,3 --seeds 2"
GRID += " --steps 600 --games 6"


@pytest.fixture(autouse=True)
def _one_core(monkeypatch):
    monkeypatch.setattr(side_by_side, "all_cores", lambda: 1)


@pytest.fixture(scope="module")
def cluster():
    # Started before any test enters its own folder, so relative paths mean nothing to the worker.
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **options) as started:
        yield started.scheduler_address


def table(out):
    keys = ("setting", "scores", "ci95", "verdict")
    return [[setting[key] for key in keys] for setting in json.loads(out)["settings"]]


def digests(folder):
    paths = sorted(Path(folder).rglob("latest.safetensors"))
    return [Checkpoint.load(path).network.digest for path in paths]


def test_values_as_people_type_them():
    typed = [
        "hidden_sizes=[64, 64],[8]",
        "skip = Q",
        "opponents={hard=0.2,easy=0.1}",
        "gae_lambda=.5",
    ]
    typed += [
        "opponents.medium=0.3",
        "must_play=False",
        "steps=1e6",
        "rules=olsen",
        "rules.players=3",
    ]
    first, second = (load_config(**values) for values in read_grid(typed))
    assert (first.hidden_sizes, second.hidden_sizes) == ([64, 64], [8])
    assert first.rules == Rules("olsen", players=3, skip="Q", must_play=False)
    assert first.opponents == {"hard": 0.2, "easy": 0.1, "medium": 0.3}
    assert (first.gae_lambda, first.steps) == (0.5, 10**6)
    assert load_config(trainer="sb3").n_envs == 1024


def test_the_comparison_of_settings_against_scipy():
    best, near, far = [0.70, 0.71, 0.72], [0.66, 0.68, 0.69], [0.60, 0.61, 0.63]
    summary = results.summarise(best)
    assert (summary["mean"], summary["standard_deviation"]) == pytest.approx((0.71, 0.01))
    assert summary["ci95"] == pytest.approx(stats.ttest_1samp(best, 0).confidence_interval())
    assert 0.05 / 3 < stats.ttest_ind(best, near, equal_var=False).pvalue < 0.05
    assert results.verdicts([best, near]) == ["best", "worse"]
    assert results.verdicts([best, near, far]) == ["best", "cannot tell", "worse"]
    assert results.verdicts([[0.9], [0.1], []]) == ["best", "cannot tell", "diverged"]


def test_a_grid_survives_a_kill_and_gives_one_table_anywhere(command, cluster):
    code, here, _ = command(f"{GRID} --out here --json")
    assert (code, len(table(here)), len(set(digests("here")))) == (0, 4, 8)
    assert json.loads(here) == json.loads(Path("here/results.json").read_text())
    assert Path("here/curves.png").read_bytes().startswith(b"\x89PNG")
    assert table(command(f"{GRID} --out there --scheduler {cluster} --json")[1]) == table(here)

    process = psutil.Popen([COMMAND, *GRID.split(), "--out", "killed"])
    while not Path("killed/learning_rate=0.001+players=2/seed-0/latest.safetensors").exists():
        assert process.poll() is None
        time.sleep(0.01)
    workers = process.children(recursive=True)
    process.kill()
    process.wait()
    psutil.wait_procs(workers, timeout=10)
    assert not [w for w in workers if w.is_running() and w.status() != psutil.STATUS_ZOMBIE]
    assert table(command("train --resume killed --json")[1]) == table(here)
    assert digests("killed") == digests("there") == digests("here")
    assert command("train --resume here")[1].count("best") == 2


def test_seeds_resume_with_other_threads_and_enter_a_tournament(command):
    code, out, _ = command(f"train {QUICK} --steps 100 --games 4 --seeds 2 --seed 5 --out many")
    assert code == 0
    assert all(word in out for word in ("expert", "seed-6", "mean", "standard deviation"))
    before = digests("many")
    assert command("train --resume many --threads 2 --steps 500 --games 0")[0] == 0
    assert not set(before) & set(digests("many"))
    assert load_config("many/seed-5/config.toml").threads == 2
    assert not list(Path("many").rglob("results.json"))
    code, out, _ = command("train --resume many/seed-5 --steps 100")
    assert (code, "95% interval" in out) == (0, True)
    assert len(json.loads(command("tournament many easy --games 4 --json")[1])["ratings"]) == 3


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_run_that_diverges_holds_up_no_other(command, cluster, on_cluster):
    """The class is in a file, which has to travel with the work."""
    source = (ROOT / "tests" / "networks.py").read_text()
    source += "\nclass Sinks(Small):\n  def forward(self, *inputs):\n"
    source += "    logits, value = super().forward(*inputs)\n"
    source += "    self.unused.bias.data += self.training\n"
    Path("nets.py").write_text(source + "    return logits, value / (self.unused.bias[0] < 2)")
    line = f"train {QUICK} --steps 900 --set network=nets.py:Sinks,nets.py:Small --games 2 --out s"
    code, out, error = command(f"{line} --json" + f" --scheduler {cluster}" * on_cluster)
    assert (code, [row[-1] for row in table(out)]) == (1, ["best", "diverged"])
    named = next(word for word in error.split() if word.endswith("latest.safetensors"))
    assert (Checkpoint.load(Path(named)).counters.steps < 900, "Sinks" in named) == (True, True)


def test_sigterm_saves_runs_in_other_processes():
    line = f"train {QUICK} --steps 1e9 --seeds 2 --set save_seconds=1000 --out many"
    process = subprocess.Popen([COMMAND, *line.split()], stderr=subprocess.PIPE, text=True)
    try:
        while not Path("many/seed-0/checkpoints").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert "--resume many" in process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == 130


def test_an_interrupted_exploit_ends_with_its_strongest_response(command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Reporter, "training", lambda *_: signal.raise_signal(signal.SIGINT))
        line = f"exploit easy {QUICK} --steps 1 --games 400 --search-games 4 --out x"
        assert command(line)[0] == 130
    code, out, _ = command("train --resume x --json")
    saved = json.loads(out)
    assert (code, saved["response"], saved["results"][0]["games"]) == (0, "trained", 400)
    assert saved["results"][0]["win_rate"] > 0.6
    assert saved["responses"]["searching"]["results"][0]["games"] == 4
