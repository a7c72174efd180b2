"""A user's algorithm as a trainer, and a run that is moved, sent or taken up later."""

import json
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crazy_eights.agents import make_agent
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.game import InputError
from crazy_eights.train import load_config, resume, train
from crazy_eights.train.running.sources import files_of
from crazy_eights.train.running.status import Interrupted

from support import ROOT, SAMPLES

TRAINER = """\
import random
import numpy as np, torch
from crazy_eights.envs import BatchEnv

def train({signature}):
    network = {network}
    optimiser = torch.optim.Adam(network.parameters(), pace, fused=True)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, [1, 4])
    mean, seen, last = np.zeros(1), {{}}, []
    for seed in run.updates(network, {state}):
        views = BatchEnv(20, run.rules, seed=seed).reset()
        values = network(*map(torch.tensor, network.inputs(views)))[1].reshape(20, -1).amax(1)
        seen[len(seen), "at"] = random.random()
        last[:] = [*last[-1:], torch.rand(())]
        mean += np.random.rand()
        loss = (values - mean[0] - sum(seen.values()) - sum(last)).square().mean()
        optimiser.zero_grad(); loss.backward(); optimiser.step(); schedule.step()
        {log}

class Own(torch.nn.Module):
    def __init__(self, rules, width=3):
        super().__init__()
        self.first, self.last = torch.nn.Conv2d(2, width, 2), torch.nn.Linear(width, 59)
        self.to(memory_format=torch.channels_last)
    def inputs(self, views):
        return (views.observation()[:, :8].reshape(-1, 2, 2, 2),)
    def forward(self, x):
        y = self.last(self.first(x).flatten(1))
        return y[:, :58], y[:, 58]
"""
GOOD = {
    "signature": "run, pace=0.01, sizes=(1, 2), note=None, act=torch.relu",
    "network": "run.network()",
    "state": "optimiser=optimiser, schedule=schedule, mean=mean, seen=seen, last=last",
    "log": 'run.log(len(views), {"loss/mine": loss, "pace": pace})',
}
NET = """\
from pathlib import Path
import torch
from parts.layers import make

WIDTH = int((Path(__file__).parent / "data" / "width.txt").read_text())

class Net(torch.nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.first, self.last = make(211, WIDTH), make(WIDTH, 59)
    def inputs(self, views):
        return (views.observation(),)
    def forward(self, x):
        y = self.last(self.first(x).relu())
        return y[:, :58], y[:, 58]
"""
PROJECT = {
    "net.py": NET,
    "parts/layers.py": "from .base import Linear as make",
    "parts/base.py": "from torch.nn import Linear",
    "data/width.txt": "4",
}
QUICK = {"threads": 1, "monitor_games": 0}


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def own(steps=120, keys=(), **parts):
    Path("mine.py").write_text(TRAINER.format(**GOOD | parts))
    return load_config(trainer="mine.py:train", steps=steps, **QUICK | dict(keys))


def latest(run):
    return Checkpoint.load(Path(run, "latest.safetensors"))


def stop_at(steps):
    return lambda status: status.steps >= steps and signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    "network", ["[run.network(), run.network()][0]", "run.network(Own, width=5)"]
)
def test_a_resumed_run_ends_as_if_it_had_never_stopped(network, caplog):
    config = own(network=network)
    before = np.random.get_state()[1].tolist()  # noqa: NPY002
    whole = latest(train(config, "whole"))
    assert np.random.get_state()[1].tolist() == before  # noqa: NPY002
    with pytest.raises(Interrupted):
        train(config, "stopped", stop_at(40))
    Path("mine.py").unlink()
    assert latest("stopped").counters.steps == 40
    resumed = latest(resume(Path("stopped").rename("moved")))
    assert (resumed.network.digest, resumed.counters.steps) == (whole.network.digest, 120)
    assert not caplog.text


def test_state_that_a_resume_would_lose_is_reported(caplog):
    train(own(state="optimiser=optimiser, schedule=schedule, seen=seen, last=last"))
    assert "mine.py:train hands something from one update to the next" in caplog.text


def test_its_keys_its_metrics_and_its_closing_table(command):
    own(network="run.network(Own)")
    line = "train --set trainer=mine.py:train --set pace=1 --set sizes=[3] --steps 40 --threads 1"
    code, out, _ = command(f"{line} --set monitor_games=2 --games 2 --out run --json")
    assert (code, json.loads(out)["agent"]) == (0, "run/source/mine.py:Own@run")
    saved = tomllib.loads(Path("run/config.toml").read_text())
    assert (saved["trainer"], saved["pace"], saved["sizes"]) == ("source/mine.py:train", 1, [3])
    log = EventAccumulator("run/tensorboard").Reload()
    assert [(point.step, point.value) for point in log.Scalars("pace")] == [(20, 1), (40, 1)]
    assert [point.step for point in log.Scalars("win_rate/hard")] == [0, 40]


def test_it_starts_from_the_champion():
    run = train(own(20, {"start_from": "champion"}))
    start = Checkpoint.load(min((run / "checkpoints").iterdir())).network
    assert (
        start.digest
        == Checkpoint.load(ROOT / "agents/neural/weights/classic.safetensors").network.digest
    )


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"keys": {"pacy": 1}}, "unknown key 'pacy' .did you mean pace"),
        ({"keys": {"pace": "fast"}}, "pace: .*number"),
        ({"keys": {"act": "tanh"}}, "unknown key 'act'"),
        ({"keys": {"network": torch.nn.ReLU()}}, "or function itself, not a ReLU object"),
        ({"keys": {"network": "mine.py"}}, "file.py:Name"),
        ({"keys": {"network": "mine.py:Owl"}}, "mine.py has no class or function Owl"),
        ({"signature": ""}, "must take the run first"),
        ({"signature": "run, pace"}, "pace needs a default"),
        ({"signature": "run, pace=0.1, players=3"}, "players already means something"),
        ({"signature": "run, pace=0.1,,"}, r"SyntaxError.*mine.py, line 5\)"),
        ({"network": "run.netwrok()"}, r"AttributeError.*netwrok.* \(mine.py, line 6\)"),
        ({"network": "Own(run.rules)"}, r"build the network with run.network\(\)"),
        ({"network": "run.network(); return"}, "returned without an update"),
        ({"network": "run.network(Own, depth=2)"}, r"Own\(rules, depth=2\)"),
        ({"network": "open('/no/such.txt')"}, r"FileNotFoundError.*line 6"),
        ({"state": "count=3"}, r"count is 3, which a resume could not set.*line 10"),
        ({"state": "more={1: np.ones(2)}"}, "more .*only tensors, numbers and text"),
        ({"log": "pass"}, r"must call run.log"),
        ({"log": "run.log(0.5)"}, r"steps in run.log.*line 18"),
        ({"log": "run.log(20, {'loss': values})"}, "loss is tensor.*not one number"),
        ({"log": "run.log(20, {'loss': loss * np.nan})"}, "in the first update, loss is nan"),
        ({"log": "run.log(20); assert len(seen) < 2"}, r"AssertionError.*line 18"),
        ({"log": "exit(2)"}, r"SystemExit.*line 18"),
    ],
)
def test_a_mistake_gets_one_line_before_a_folder_is_made(mistake, cause):
    with pytest.raises(InputError, match=cause) as raised:
        train(own(**mistake), "run")
    assert "\n" not in str(raised.value)
    assert not Path("run").exists()


def test_a_late_mistake_spares_the_work_and_can_be_mended(command):
    config = own(log="run.log(20); assert len(seen) < 4")
    with pytest.raises(InputError, match=r"AssertionError.*run/source/mine.py, line 18"):
        train(config, "run")
    assert latest("run").counters.steps == 60
    whole = latest(train(own(), "whole"))
    assert command("train --resume run --set trainer=mine.py:train --games 0")[0] == 0
    assert latest("run").network.digest == whole.network.digest
    assert Path("run/source/mine.py").read_text() == Path("mine.py").read_text()


def test_the_copy_has_what_the_code_uses_and_no_more():
    others = {
        "secrets.py": "",
        "data/private.txt": "",
        "torch/nn.py": "",
        "torch-2.dist-info/a": "",
    }
    write("project", PROJECT | others | {".env": "", "net.py": NET + "KEYS = '.env'"})
    assert files_of("project/net.py:Net").keys() == PROJECT.keys()


@pytest.mark.parametrize("network", ["net.py:Net", "net:Net", "parts.net:Net"])
def test_a_run_holds_no_path_and_goes_on_in_a_renamed_project(network, monkeypatch, tmp_path):
    write("my project", PROJECT | {"parts/net.py": "from net import Net"})
    shutil.copytree(SAMPLES / "run-v1-selfplay", "my project/runs/other")
    monkeypatch.chdir("my project")
    keys = {"network": network, "opponents": {"runs/other": 0.5}, "steps_per_update": 100}
    config = load_config(steps=400, **QUICK | keys)
    whole = latest(train(config, "runs/whole"))
    with pytest.raises(Interrupted):
        train(config, "runs/mine", stop_at(1))
    monkeypatch.chdir(tmp_path)
    files = (path for path in Path("my project/runs/mine").rglob("*") if path.is_file())
    assert [path for path in files if b"my project" in path.read_bytes()] == []
    Path("my project").rename("renamed")
    Path("renamed/net.py").write_text(NET.replace("relu", "cos"))
    Path("renamed/data/width.txt").unlink()
    assert latest(resume("renamed/runs/mine")).network.digest == whole.network.digest


def test_a_resume_refuses_a_class_that_computes_something_else(command):
    write(".", PROJECT)
    train(load_config(network="net.py:Net", steps=1, steps_per_update=100, **QUICK), "run")
    Path("net.py").write_text(NET.replace("relu", "cos"))
    code, _, error = command("train --resume run --steps 1 --set network=net.py:Net")
    assert (code > 0, "no longer computes" in error) == (True, True)
    assert Path("run/source/net.py").read_text() == NET
    assert make_agent("run/source/net.py:Net@run", rules="classic")
    Path("run/source/net.py").write_text("# A remark.\n" + NET)
    assert latest(resume("run", steps=1)).counters.updates == 2
    Path("run/source/net.py").write_text(NET.replace("relu", "cos"))
    with pytest.raises(InputError, match="no longer computes"):
        resume("run", steps=1)


def test_a_run_of_release_0_2_gets_its_copy(command):
    config = Path(shutil.copytree(SAMPLES / "run-v2-module", "run"), "config.toml")
    config.write_text(config.read_text().replace("networks:", "/gone/networks.py:"))
    assert "--set network=" in command("train --resume run --steps 1")[2]
    shutil.copy(ROOT / "tests" / "networks.py", "here.py")
    assert command("train --resume run --set network=here.py:Small --games 0")[0] == 0
    Path("here.py").unlink()
    assert command("train --resume run --steps 1 --games 2")[0] == 0
    assert latest("run").network.class_name == "here.py:Small"


SCRIPT = """\
import torch
from torch import nn as layers
from crazy_eights.train import MoveNet, load_config, train

def halved(x):
    return x / SCALE

class Mine(MoveNet):
    def forward(self, *inputs):
        run = layers.Identity()
        return tuple(halved(run(each)) for each in super().forward(*inputs))

if __name__ == "__main__":
    for SCALE in (2,):
        keys = {"steps": 1, "steps_per_update": 100, "monitor_games": 0, "threads": 1}
        run = train(load_config(network=Mine, **keys), "run")
"""


def test_a_class_of_a_script_is_written_out_without_the_rest():
    Path("script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py"], check=True)
    Path("script.py").unlink()
    assert "load_config(" not in Path("run/source/Mine.py").read_text()
    assert latest(resume("run", steps=1)).counters.updates == 2
