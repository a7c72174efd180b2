"""What a release has stored, and what its seeds produce, must hold in every later one."""

import json
import shutil

import numpy as np
import pytest

from crazy_eights.agents import make_agent
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.agents.neural.features import describe_moves, feature_count
from crazy_eights.game import Record
from crazy_eights.play.store import Store
from crazy_eights.train import resume

from playthroughs import playthrough, recording
from support import SAMPLES


def flattened(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        at: leaf for key, item in items for at, leaf in flattened(item, f"{path}/{key}").items()
    }


@pytest.mark.parametrize("preset", ["classic", "olsen"])
def test_the_playthrough(preset):
    lines = recording(preset).read_text().splitlines()
    for number, (step, line) in enumerate(zip(playthrough(preset), lines, strict=True), start=1):
        assert flattened(step) == pytest.approx(flattened(json.loads(line)), abs=2e-4), number


def test_record_version_1():
    game = Record.load(SAMPLES / "record-v1.json").game()
    assert (len(game.history), game.scores) == (134, (0, 19))


@pytest.mark.parametrize("trainer", ["selfplay", "sb3"])
def test_checkpoint_version_1(trainer):
    """The inputs must keep their meaning too, so the outputs in a whole game are compared."""
    agent = make_agent(SAMPLES / f"run-v1-{trainer}" / "latest.safetensors")
    views = [game.view() for game in Record.load(SAMPLES / "record-v1.json").positions()[:-1]]
    if trainer == "sb3":
        outputs = [agent.mlp(view.observation()[None]).sum() for view in views]
    else:
        outputs = [agent.score_view(view).outputs.sum() for view in views]
    expected = np.loadtxt(SAMPLES / f"outputs-{trainer}.txt")
    assert outputs == pytest.approx(expected, abs=1e-3)


def test_move_features_version_1_with_four_players():
    record = Record.load(SAMPLES / "record-v1-olsen.json")
    states = np.concatenate([game.states for game in record.positions()[:-1]])
    moves = describe_moves(states, np.arange(len(states)), feature_count(record.rules))
    expected = np.loadtxt(SAMPLES / "move-features-v1-olsen.txt")
    assert moves.features.mean(axis=0) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("trainer", ["selfplay", "sb3"])
def test_run_folder_version_1(trainer):
    run = shutil.copytree(SAMPLES / f"run-v1-{trainer}", "run")
    after = Checkpoint.load(resume(run, steps=1) / "latest.safetensors")
    assert after.counters.updates == after.training["optimiser.0.step"] == 3


def test_statistics_version_1():
    store = Store()
    store.folder.mkdir()
    shutil.copy(SAMPLES / "statistics-v1.json", store.folder / "statistics.json")
    saved = store.update(lambda saved: saved.standing("olsen", "hard").add(True))
    assert saved.standing("olsen", "hard").model_dump() == {
        "wins": 3,
        "losses": 5,
        "streak": 2,
        "best_streak": 2,
    }
    assert saved.standing("classic", "runs/mine").streak == -1
    assert dict(saved.preferences) == {"rules": "olsen", "opponent": "hard", "pace": "fast"}
