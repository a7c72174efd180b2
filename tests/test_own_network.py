"""A user's torch module, from training to a tournament."""

import json
import shutil
from pathlib import Path

import pytest

from crazy_eights.agents import make_agent
from crazy_eights.arena import evaluate
from crazy_eights.game import InputError
from crazy_eights.train import load_config, train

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
    assert (code, json.loads(out)["agent"]) == (0, "runs/gru/source/gru.py:Gru@runs/gru")
    assert json.loads(out) == json.loads(Path("runs/gru/results.json").read_text())
    assert (
        "Name the class too: runs/gru/source/gru.py:Gru@runs/gru" in command("evaluate runs/gru")[2]
    )
    code, out, _ = command("tournament gru.py:Gru@runs/gru easy --games 4 --workers 1 --json")
    assert (code, len(json.loads(out)["ratings"])) == (0, 2)
    own = "--set network=gru.py:Gru --search-games 0"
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
def test_a_mistake_is_named_before_a_folder_is_made(mistake, cause):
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
    Path("plain.py").write_text(source + "  def act(self, view): ...")
    Path("notes.txt").write_text("hello")
    assert make_agent("plain.py:A@notes.txt").text == "hello"
