"""A user's algorithm as a trainer, and a run that is moved, sent or taken up later."""

import json
import random
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crazy_eights.agents import make_agent
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.game import InputError
from crazy_eights.train import load_config, resume, train
from crazy_eights.train.single_run.closing_results import agent_name_of
from crazy_eights.train.single_run.status import Interrupted
from crazy_eights.train.sweeps import parallel_runs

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
    assert f"mine.py is gone, so the copy in {Path('moved/source')} is used" in caplog.text


def test_its_keys_its_metrics_and_its_closing_table(command):
    own(network="run.network(Own)")
    line = "train --set trainer=mine.py:train --set pace=1 --set sizes=[3] --steps 40 --threads 1"
    code, out, _ = command(f"{line} --set monitor_games=2 --games 2 --out run --json")
    assert (code, json.loads(out)["agent"]) == (0, "mine.py:Own@run")
    saved = tomllib.loads(Path("run/config.toml").read_text())
    assert (saved["trainer"], saved["pace"], saved["sizes"]) == ("../mine.py:train", 1, [3])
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
        ({"network": "run.netwrok()"}, r"AttributeError.*netwrok.*[/\\]mine.py, line 6\)"),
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
        ({"log": "run.log(20); assert len(seen) < 1"}, r"AssertionError.*line 18"),
        ({"log": "exit(2)"}, r"SystemExit.*line 18"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(mistake, cause):
    with pytest.raises(InputError, match=cause) as raised:
        train(own(**mistake), "runs/mine")
    assert "\n" not in str(raised.value)
    assert not Path("runs").exists()


def test_a_late_mistake_spares_the_work_and_can_be_mended(command):
    config = own(log="run.log(20); assert len(seen) < 4")
    with pytest.raises(InputError, match=r"AssertionError.*mine.py, line 18"):
        train(config, "run")
    assert latest("run").counters.steps == 60
    whole = latest(train(own(), "whole"))
    assert command("train --resume run --set trainer=mine.py:train --games 0")[0] == 0
    assert latest("run").network.digest == whole.network.digest
    assert Path("run/source/mine.py").read_text() == Path("mine.py").read_text()


def sources_of(run):
    source = Path(run, "source")
    return {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}


def small_net(**changes):
    return load_config(
        **{"network": "net.py:Net", "steps": 1, "steps_per_update": 100} | QUICK | changes
    )


def test_the_copy_has_the_modules_that_were_imported_and_nothing_else(monkeypatch, caplog):
    more = (
        "import os, sys\nsys.path.append('libs')\nimport library\n"
        "KEY = os.environ['KEY'] + open('key.txt').read() + open(f'start_{WIDTH}.txt').read()\n"
        "Net.loss = lambda self, batch: __import__('late') and {}\n"
        "if False: import unused"
    )
    others = {"key.txt": "s3cret", "start_4.txt": "", "unused.py": "", "late.py": ""}
    others |= {"libs/library.py": "", "libs/library-1.dist-info/RECORD": "library.py,,"}
    write(".", PROJECT | others | {"net.py": NET + more})
    monkeypatch.setenv("KEY", "s3cret")
    train(small_net(), "run")
    modules = {"net.py", "parts/layers.py", "parts/base.py", "late.py"}
    assert sources_of("run") == modules
    assert all(name in caplog.text for name in modules)
    files = (path for path in Path("run").rglob("*") if path.is_file())
    assert [path for path in files if b"s3cret" in path.read_bytes()] == []


def test_the_file_is_imported_once_and_the_trainer_called_once():
    count = "open('calls.txt', 'a').write('{} ')"
    source = TRAINER.format(**GOOD | {"network": "run.network(); " + count.format("called")})
    Path("mine.py").write_text(source + count.format("imported"))
    train(load_config(trainer="mine.py:train", steps=40, **QUICK))
    assert Path("calls.txt").read_text() == "imported called "


@pytest.mark.parametrize("seeds", ["", " --seeds 2"])
@pytest.mark.parametrize(("choice", "pace"), [("edit", "2"), ("copy", "1")])
def test_after_an_edit_a_resume_offers_both_ways_on(command, choice, pace, seeds, monkeypatch):
    monkeypatch.setattr(parallel_runs, "all_cores", lambda: 1)
    own(log="run.log(20); open('paces.txt', 'a').write(helper.PACE)")
    Path("mine.py").write_text("import helper\n" + Path("mine.py").read_text())
    Path("helper.py").write_text("PACE = '1'")
    line = "train --set trainer=mine.py:train --steps 1 --threads 1 --set monitor_games=0 --games 0"
    assert command(f"{line} --out run{seeds}")[0] == 0
    Path("helper.py").write_text("PACE = '2' ")
    code, _, error = command("train --resume run --steps 30")
    assert (code, "helper.py changed" in error) == (1, True)
    offered = re.search(f"To go on with the {choice}: crazy-eights (.*)", error)[1]
    assert command(offered)[0] == 0
    assert Path("paces.txt").read_text()[-1] == pace
    assert (command("train --resume run --steps 100")[0] == 0) == (choice == "edit")


def test_a_sweep_stops_at_a_first_update_that_fails_and_leaves_nothing(command, monkeypatch):
    monkeypatch.setattr(parallel_runs, "all_cores", lambda: 1)
    own(log="open('calls.txt', 'a').write('x'); 1 / 0")
    line = "train --set trainer=mine.py:train --steps 1 --seeds 3 --games 0 --out s"
    code, _, error = command(f"{line} --set monitor_games=0")
    assert (code, "ZeroDivisionError" in error, Path("s").exists()) == (1, True, False)
    assert Path("calls.txt").read_text() == "x"
    own()
    assert command(f"{line} --set monitor_games=0")[0] == 0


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
    assert latest(resume("renamed/runs/mine")).network.digest == whole.network.digest


@pytest.mark.parametrize("network", ["net.py:Net", "parts.net:Net"])
def test_a_run_that_is_sent_alone_goes_on_and_plays(network, monkeypatch, tmp_path):
    standalone = re.sub("WIDTH = .*", "WIDTH = 4", NET)
    write("project", PROJECT | {"net.py": standalone, "parts/net.py": "from net import Net"})
    shutil.copytree(SAMPLES / "run-v1-selfplay", "project/other")
    monkeypatch.chdir("project")
    config = small_net(network=network, opponents={"other": 0.3, "sampled:other": 0.3}, steps=400)
    whole = latest(train(config, "whole"))
    with pytest.raises(Interrupted):
        train(config, "mine", stop_at(1))
    monkeypatch.chdir(tmp_path)
    Path("project/mine").rename("sent")
    shutil.rmtree("project")
    assert latest(resume("sent")).network.digest == whole.network.digest
    assert make_agent(str(agent_name_of(Path("sent")))).weights.digest == whole.network.digest


def test_a_resume_refuses_a_class_that_computes_something_else(command):
    write(".", PROJECT)
    train(load_config(network="net.py:Net", steps=1, steps_per_update=100, **QUICK), "run")
    Path("net.py").write_text(NET.replace("relu", "cos"))
    code, _, error = command("train --resume run --steps 1 --set network=net.py:Net")
    assert (code > 0, "no longer computes" in error) == (True, True)
    assert Path("run/source/net.py").read_text() == NET


@pytest.mark.parametrize("name", ["run-v2-notebook", "run-v2-trainer"])
def test_a_run_of_release_0_3_goes_on_and_plays_with_its_copy(name, command):
    shutil.copytree(SAMPLES / name, "run")
    code, out, _ = command("train --resume run --steps 1 --games 2 --json")
    assert (code, latest("run").counters.updates) == (0, 2)
    assert Path(json.loads(out)["agent"]).is_relative_to("run/source")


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


def test_a_class_of_a_script_has_no_stored_source(command):
    Path("script.py").write_text(
        SCRIPT + "        __import__('crazy_eights').train.resume(run, steps=1)"
    )
    subprocess.run([sys.executable, "script.py"], check=True)
    assert (latest("run").counters.updates, Path("run/source").exists()) == (2, False)
    for line in ("train --resume run --steps 1", "evaluate run", "evaluate __main__:Mine@run"):
        assert "no stored source" in command(line)[2]
    Path("mine.py").write_text(SCRIPT.partition("if __name__")[0] + "SCALE = 2")
    assert command("train --resume run --steps 1 --games 2 --set network=mine.py:Mine")[0] == 0
    assert sources_of("run") == {"mine.py"}


FORKS = """
import multiprocessing
from crazy_eights.train import load_config, train

def work(trainer, threads):
    try:
        return train(load_config(trainer, steps=1, monitor_games=0, threads=threads)).exists()
    except ValueError as error:
        return "spawn" in str(error) and "refused"

work("sb3", 2)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.starmap(work, [("sb3", 2), ("sb3", 1), ("selfplay", 1)]))
"""


@pytest.mark.posix
def test_a_fork_after_a_training_trains_or_names_spawn():
    done = subprocess.run([sys.executable, "-c", FORKS], capture_output=True, timeout=300)
    on_one_thread = b"refused" if torch.cuda.is_available() else b"True"
    assert done.stdout.split() == [b"refused", on_one_thread, on_one_thread]


def test_autograds_refusal_of_a_fork_names_spawn(monkeypatch):
    def refuse(_):
        raise RuntimeError("Unable to handle autograd's threading in combination with fork-based")

    monkeypatch.setattr(torch.Tensor, "backward", refuse)
    with pytest.raises(InputError, match="spawn"):
        train(load_config(steps=1, **QUICK))


def test_a_second_thread_is_refused_and_changes_nothing():
    def intrude(status):
        with ThreadPoolExecutor() as thread, pytest.raises(InputError, match="another thread"):
            thread.submit(train, config, "second").result()

    config = own()
    assert (
        latest(train(config, "first", intrude)).network.digest
        == latest(train(config)).network.digest
    )
    assert not Path("second").exists()


@pytest.mark.parametrize("trainer", ["selfplay", "sb3", "mine.py:train"])
def test_a_training_leaves_the_generators_and_the_threads_as_they_were(trainer):
    def state():
        numpys = np.random.get_state()[1].tolist()  # noqa: NPY002
        return random.getstate(), numpys, torch.get_rng_state().tolist(), torch.get_num_threads()

    own()
    before = state()
    train(load_config(trainer=trainer, steps=1, monitor_games=2, threads=2))
    assert state() == before
