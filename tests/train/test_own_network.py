"""A user's torch module, from training to a tournament."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from crazy_eights.agents import make_agent
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.arena import evaluate
from crazy_eights.game import Game, InputError
from crazy_eights.train import as_agent, load_config, resume, train
from crazy_eights.train.single_run.status import Interrupted

from support import ROOT, SAMPLES, Slowly

MODULE = """
import numpy as np, torch
class Net(torch.nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.layer = {layer}
    def inputs(self, views):
        return {inputs}
    def forward(self, x):
        y = self.layer(x)
        return {outputs}
"""
GOOD = {
    "layer": "torch.nn.Linear(211, 59)",
    "inputs": "views.observation()",
    "outputs": "y[:, :58], y[:, 58]",
}


def test_the_example_from_training_to_a_tournament(command):
    shutil.copy(ROOT / "examples" / "gru.py", ".")
    quick = "--steps 1 --threads 1 --set steps_per_update=200 --set monitor_games=8"
    code, out, _ = command(
        f"train --set network=gru.py:Gru --out runs/gru {quick} --games 4 --json"
    )
    assert (code, json.loads(out)["agent"]) == (0, name := f"gru.py:Gru@{Path('runs/gru')}")
    assert json.loads(out) == json.loads(Path("runs/gru/results.json").read_text())
    assert f"Name the class too: {name}" in command("evaluate runs/gru")[2]
    code, out, _ = command("tournament gru.py:Gru@runs/gru easy --games 4 --workers 1 --json")
    assert (code, len(json.loads(out)["ratings"])) == (0, 2)
    own = "--set network=gru.py:Gru --set start_from=runs/gru --search-games 0"
    assert command(f"exploit gru.py:Gru@runs/gru {quick} {own} --games 4 --out runs/x")[0] == 0
    start = min(Path("runs/x/checkpoints").iterdir())
    assert (
        make_agent(f"gru.py:Gru@{start}").weights.digest
        == make_agent("gru.py:Gru@runs/gru").weights.digest
    )


def test_a_short_training_learns():
    Path("net.py").write_text(MODULE.format(**GOOD))
    options = {"steps": 300_000, "threads": 1, "monitor_games": 0, "learning_rate": 0.03}
    run = train(load_config(network="net.py:Net", **options))
    agent = make_agent(f"net.py:Net@{run}")
    assert evaluate(agent, "easy", games=10_000, workers=1).results[0].win_rate > 0.53
    by_batch, by_view = (evaluate(a, "easy", games=60, workers=1) for a in (agent, Slowly(agent)))
    assert by_batch.results == by_view.results


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"outputs": "y[:, :58]"}, r"must return logits \[n, 58\] and values \[n\].* \[1, 58\]$"),
        ({"outputs": "y[:, :52], y[:, 58]"}, r"returned \[1, 52\] and \[1\]"),
        ({"outputs": "y[:, :58], y[:, 58].sum()"}, r"and \[\]"),
        (
            {"outputs": "y[:, :58], y[:, 58:].squeeze()"},
            r"for n = 1 it returned \[1, 58\] and \[\]",
        ),
        ({"outputs": "y[:, :58] * np.nan, y[:, 58]"}, "forward gave a NaN"),
        ({"outputs": "y[:, :58].detach(), y[:, 58].detach()"}, "no gradient"),
        ({"layer": "torch.nn.Identity()"}, "no parameters"),
        ({"layer": "torch.nn.Linear(200, 59)"}, r"failed in forward.*net.py, line 10"),
        ({"layer": "1 / 0"}, r"could not be built.*net.py, line 6"),
        ({"inputs": "views.observation()[0]"}, "one row a decision"),
        ({"inputs": "views.observation() * np.nan"}, r"inputs\(views\) gave a NaN"),
        ({"inputs": "views.observations()"}, r"failed in inputs.*net.py, line 8"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(mistake, cause):
    Path("net.py").write_text(MODULE.format(**GOOD | mistake))
    with pytest.raises(InputError, match=cause):
        train(load_config(network="net.py:Net", steps=1), "run")
    assert not Path("run").exists()


def test_weights_and_classes_that_do_not_go_together():
    Path("net.py").write_text(MODULE.format(**GOOD))
    for name, cause in [
        (f"net.py:Net@{SAMPLES / 'run-v2-module'}", "do not fit the class"),
        (f"net.py:Net@{SAMPLES / 'run-v1-sb3'}", "an agent by itself"),
        ("net.py:Net@nowhere", "nowhere: no such file"),
        ("net.py:Net", "name its weights too"),
    ]:
        with pytest.raises(InputError, match=cause):
            make_agent(name)
    with pytest.raises(InputError, match="trained for the rules tschau-sepp"):
        make_agent(f"networks:Small@{SAMPLES / 'run-v2-module'}", rules="classic")


def test_any_other_class_gets_the_path_as_its_argument():
    source = "class A:\n  def __init__(self, path): self.text = open(path).read()\n"
    Path("plain.py").write_text(source + "  def act(self, view): return len(self.text)")
    Path("notes.txt").write_text("hello")
    assert make_agent("plain.py:A@notes.txt").act(None) == len("hello")


ORDINARY = """
import numpy as np, torch
from torch import nn
class Net(nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.layer = nn.Linear(211, 59)
        {init}
    def inputs(self, views):
        return views.observation()
    def forward(self, x):
        {forward}
        y = self.layer(x)
        return y[:, :58], y[:, 58]
    {more}
"""


def ordinary(init="pass", forward="pass", more="", file="net.py", **options):
    Path(file).write_text(ORDINARY.format(init=init, forward=forward, more=more))
    quick = {"steps": 900, "steps_per_update": 300, "threads": 1, "monitor_games": 0}
    return load_config(network=f"{file}:Net", **quick | options)


def latest(run):
    return Checkpoint.load(Path(run, "latest.safetensors"))


EXTRA_STATE = """def get_extra_state(self): return {"calls": (self.calls,), 1: torch.ones(2)}
    def set_extra_state(self, state): (self.calls,) = state["calls"]"""
KINDS = {
    "channels_last": {
        "init": "self.conv = nn.Conv2d(4, 4, 3, padding=1).to(memory_format=torch.channels_last)",
        "forward": "x[:, :208] = self.conv(x[:, :208].view(-1, 4, 4, 13).clone()).flatten(1)",
    },
    "complex buffer": {
        "init": "self.register_buffer('turn', torch.polar(torch.ones(211), torch.rand(211)))",
        "forward": "x = (x * self.turn).real",
    },
    "complex parameter": {
        "init": "self.turn = nn.Parameter(torch.randn(211, 211, dtype=torch.cfloat))",
        "forward": "x = (x.cfloat() @ self.turn).real",
    },
    "lazy": {"init": "self.layer = nn.Sequential(nn.LazyBatchNorm1d(), nn.LazyLinear(59))"},
    "extra state": {
        "init": "self.calls = 0",
        "forward": "self.calls += self.training; x = x * (1 + self.calls / 10)",
        "more": EXTRA_STATE,
    },
    "sparse embedding": {
        "init": "self.table = nn.Embedding(2, 1, sparse=True)",
        "forward": "x = self.table(x.round().long()).squeeze(2)",
    },
    "sparse buffer": {
        "init": "self.register_buffer('mix', torch.rand(211, 211).round().to_sparse())",
        "forward": "x = torch.sparse.mm(self.mix, x.T).T / 9",
    },
    "bfloat16": {"init": "self.layer.bfloat16()", "forward": "x = x.bfloat16()"},
    "tied and normalised": {
        "init": "self.again = nn.utils.parametrizations.spectral_norm(self.layer)",
    },
    "noise": {"forward": "x = x + torch.randn_like(x) + np.random.normal()"},
    "transposed": {"init": "self.layer.weight = nn.Parameter(torch.randn(211, 59).T / 20)"},
}


@pytest.mark.parametrize("kind", KINDS)
def test_an_ordinary_module_trains_resumes_as_if_it_had_never_stopped_and_loads(kind):
    def stop(status):
        if status.steps > 400:
            raise KeyboardInterrupt

    config = ordinary(**KINDS[kind], steps=1200, past_selves=0.3, past_self_every=1)
    with pytest.raises(Interrupted):
        train(config, "stopped", stop)
    assert latest("stopped").counters.steps < 1200
    whole, resumed = latest(train(config, "whole")), latest(resume("stopped"))
    np.testing.assert_equal(resumed.network.tensors, whole.network.tensors)
    assert make_agent("net.py:Net@stopped").act(Game(seed=0).view()) in range(58)


def test_forward_may_change_its_inputs_in_place():
    loss = "def loss(self, batch): return {'seen': batch.inputs[0].max() * self.layer.bias.sum()}"
    in_place, plain = (
        latest(train(ordinary(forward=forward, more=loss, epochs=2))).network.digest
        for forward in ("x -= 0.5; x *= 4", "x = (x - 0.5) * 4")
    )
    assert in_place == plain


def test_forward_cannot_change_an_array_that_inputs_keeps():
    more = "kept = np.ones((1, 211), np.float32)\n    def inputs(self, views): return self.kept"
    exec(ORDINARY.format(init="pass", forward="x *= 2", more=more), names := {})
    agent = as_agent(names["Net"](None), "classic")
    agent.act(Game(seed=0).view())
    assert agent.module.kept.max() == 1


def with_loss(text):
    return {"more": f"def loss(self, batch): return {text}"}


def with_targets(text):
    return {"more": f"def targets(self, views, hands): return {text}"}


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (with_targets("hands[:, 2]"), r"failed in targets: IndexError.*net.py, line 15"),
        (with_targets("hands[0]"), "targets must give arrays of numbers with one row a decision"),
        (with_targets("None"), "targets must give arrays of numbers"),
        (with_targets("np.ones((len(hands),) * 2)"), "targets must give rows of the same"),
        ({"more": "def targets(self, views): ..."}, "failed in targets: TypeError"),
        (with_loss("batch.returns.mean()"), 'loss must return {"name": term}'),
        (with_loss("{'a': batch.log_probs}"), r"one number.* a has the shape \[\d+, 58\]"),
        (with_loss("{'a': 0.5}"), "a tensor of one number"),
        (with_loss("{'value': batch.returns.mean()}"), "has a term value"),
        (with_loss("{'a': batch.targets[0]}"), r"failed in loss: IndexError.*net.py, line 15"),
        (with_loss("{'a': batch.outputs[1].log().mean()}"), "loss/a is nan"),
        (with_loss("{'a': batch.outputs[1].exp().add_(1).sum()}"), "failed in the backward pass"),
        ({"network_args": {"wieght": 1}}, r"built as Net\(rules, wieght=1\): TypeError"),
        ({"init": "self.unused = nn.LazyLinear(3)"}, "unused.weight is in a lazy layer"),
        (
            {"init": "self.noise = torch.rand(211)", "forward": "x = x + self.noise"},
            "register_buffer",
        ),
        (
            {"more": EXTRA_STATE.replace("self.calls,), 1", "np.random.default_rng(),), 1")},
            "may hold only tensors, numbers and text",
        ),
    ],
)
def test_what_cannot_work_gets_one_line_and_leaves_no_folder(mistake, cause):
    with pytest.raises(InputError, match=cause) as raised:
        train(ordinary(**mistake), "run")
    assert "\n" not in str(raised.value)
    assert not Path("run").exists()


def test_a_class_that_no_longer_computes_what_was_trained_is_refused():
    Path("project").mkdir()
    train(ordinary(forward="x = x.relu()", file="project/net.py", steps=1), "project/run")
    for file in Path("project/run").rglob("*.safetensors"):
        assert str(Path.cwd()).encode() not in file.read_bytes()
    Path("project").rename("moved")
    source, name = Path("moved/net.py").read_text(), "moved/net.py:Net@moved/run"
    digest = make_agent(name).weights.digest

    Path("moved/net.py").write_text(f"# a comment\n{source}\nclass Other(Net): ...")
    assert make_agent(name).weights.digest == digest
    for old, new in [("relu", "cos"), ("observation()", "observation() / 2"), ("58]\n", "57]\n")]:
        Path("moved/net.py").write_text(source.replace(old, new))
        with pytest.raises(InputError, match="no longer computes what was trained") as raised:
            make_agent(name)
    way_out = str(raised.value).split()[-1]
    assert way_out.replace(os.sep, "/") == "moved/run/source/net.py:Net@moved/run"
    assert make_agent(way_out).weights.digest == digest

    Path("moved/run/source/net.py").write_text(source.replace("relu", "cos"))
    with pytest.raises(InputError, match="no longer computes what was trained"):
        resume("moved/run", steps=1, code="copy")


def test_a_module_acts_in_eval_mode_and_learns_in_train_mode():
    forward = "assert self.training == torch.is_grad_enabled()"
    assert latest(train(ordinary(forward=forward, monitor_games=2))).counters.updates > 1
