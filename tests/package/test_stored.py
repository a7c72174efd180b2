"""What a release has stored, and what its seeds produce, must hold in every later one."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from crazy_eights.agents import make_agent, move_features
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.arena import evaluate, tournament
from crazy_eights.game import InputError, Record, Rules, Views
from crazy_eights.train import resume

from playthroughs import playthrough, recording
from support import SAMPLES, results_in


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
        outputs = [agent.scores(view).outputs.sum() for view in views]
    expected = np.loadtxt(SAMPLES / f"outputs-{trainer}.txt")
    assert outputs == pytest.approx(expected, abs=1e-3)


def test_move_features_version_1_with_four_players():
    record = Record.load(SAMPLES / "record-v1-olsen.json")
    features, actions = move_features(Views.of([game.view() for game in record.positions()[:-1]]))
    expected = np.loadtxt(SAMPLES / "move-features-v1-olsen.txt")
    version_1 = features[actions >= 0, : len(expected)]  # later columns only follow these
    assert version_1.mean(axis=0) == pytest.approx(expected, abs=1e-4)


def test_a_record_and_a_checkpoint_of_version_1_with_house_rules():
    record, agent = (
        Record.load(SAMPLES / "record-v1-house.json"),
        make_agent(SAMPLES / "run-v1-house"),
    )
    house = Rules(players=3, max_draws=2, draw_two="2", skip="Q", reverse="A")
    assert (record.rules, agent.rules, record.game().over) == (house, house, True)
    outputs = [agent.scores(game.view()).outputs.sum() for game in record.positions()[:-1]]
    assert outputs == pytest.approx(np.loadtxt(SAMPLES / "outputs-house.txt"), abs=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "run-v1-selfplay",
        "run-v1-sb3",
        "run-v1-house",
        "run-v2-any",
        "run-v2-module",
        "run-v2-source",
    ],
)
def test_a_stored_run_goes_on(name):
    run = Path(shutil.copytree(SAMPLES / name, "run"))
    before = Checkpoint.load(run / "latest.safetensors")
    after = Checkpoint.load(resume(run, steps=1) / "latest.safetensors")
    assert after.counters.updates == before.counters.updates + 1
    assert after.training["optimiser.0.step"] == before.training["optimiser.0.step"] + 1


def test_a_record_and_checkpoints_of_version_2():
    """The network's inputs include the block of roles, so those are pinned too."""
    record = Record.load(SAMPLES / "record-v2.json")
    assert (record.rules.name, record.game().over) == ("tschau-sepp", True)
    views = [game.view() for game in record.positions()[:-1]]
    network = make_agent(SAMPLES / "run-v2-any")
    module = make_agent(f"networks:Small@{SAMPLES / 'run-v2-module'}")
    expected = np.loadtxt(SAMPLES / "outputs-v2.txt")
    assert [network.scores(view).outputs.sum() for view in views] == pytest.approx(
        expected[:, 0], abs=1e-3
    )
    assert [module.act(view) for view in views] == expected[:, 1].tolist()


def test_checkpoints_of_version_3():
    """The module is refused if its fixed positions or its features have changed."""
    views = Views.of([g.view() for g in Record.load(SAMPLES / "record-v2.json").positions()[:-1]])
    move, flat, module = agents = [
        make_agent(f"{named}{SAMPLES}/checkpoint-v3-{kind}.safetensors")
        for kind, named in [("move", ""), ("flat", ""), ("module", "networks:Spy@")]
    ]
    assert (move.reward, flat.reward, module.rules) == ("points", "win", None)
    assert (module.weights.recipe.args, len(module.weights.fingerprint())) == ({"pull": 0.25}, 134)
    outputs = [(p @ np.arange(58), value) for p, value in (agent.policy(views) for agent in agents)]
    assert pytest.approx(np.loadtxt(SAMPLES / "outputs-v3.txt"), abs=1e-3) == np.vstack(outputs).T


def test_a_module_on_the_move_features_of_version_2():
    agent = make_agent(f"networks:OnFeatures@{SAMPLES / 'checkpoint-v2-on-features.safetensors'}")
    games = Record.load(SAMPLES / "record-v1.json").positions()[:-1]
    actions = [agent.act(game.view()) for game in games if len(game.legal_actions) > 2]
    assert actions[:18] == [15, 28, 28, 20, 57, 54, 54, 8, 49, 51, 30, 42, 14, 10, 3, 18, 54, 0]


def test_an_evaluation_of_version_1_goes_on():
    folder = Path(shutil.copytree(SAMPLES / "evaluation-v1", "evaluation"))
    old_rows = (folder / "games.csv").read_bytes().splitlines()
    assert [record.game().over for record in Record.load_all(folder / "games.jsonl")] == [True] * 4
    resumed = evaluate("hard", "easy", games=8, out=folder, records=True, resume=True)
    assert resumed.results == evaluate("hard", "easy", games=8).results
    rows = (folder / "games.csv").read_bytes().splitlines()
    assert [row.rpartition(b",")[0] for row in rows[:5]] == old_rows


@pytest.fixture
def release_0_4(monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "release-0.4", "copy"))


@pytest.mark.parametrize(("moves_left", "games_kept"), [(66, 2), (65, 1)])
def test_a_stopped_evaluation_of_0_4_keeps_its_games(
    release_0_4, moves_left, games_kept, dealt_seeds
):
    os.truncate(next(Path("evaluation/saved").glob("*.moves")), moves_left)
    options = {"games": 20, "seed": 1, "records": True}
    evaluate("class/ann", "hard", out="evaluation", resume=True, **options)
    assert len(dealt_seeds) == 20 - games_kept
    evaluate("class/ann", "hard", out="fresh", **options)
    assert Path("evaluation/games.jsonl").read_text() == Path("fresh/games.jsonl").read_text()


def test_an_evaluation_of_0_4_refuses_changed_code(release_0_4):
    Path("class/ann/helper.py").write_text("PLACE = 0")
    options = {"games": 20, "seed": 1, "records": True, "out": "evaluation", "resume": True}
    with pytest.raises(InputError, match="--allow-changed class/ann"):
        evaluate("class/ann", "hard", **options)
    assert evaluate("class/ann", "hard", allow_changed="class/ann", **options).allowed_changes


@pytest.mark.parametrize(("folder", "reused"), [("tournament", 3), ("stopped-tournament", 2)])
def test_a_tournament_of_0_4_keeps_its_pairings(release_0_4, folder, reused):
    old = results_in(Path("tournament/results.json").read_text())
    for expected in (reused, 3):
        result = tournament(["hard", "class/ann", "class/bob"], games=8, out=folder, resume=True)
        assert result.pairings_reused == expected
        now = results_in(json.dumps(result.as_dict()))
        # Two users' agents now get other seeds, and the stopped one lacks their pairing.
        kept = [row for row in old if reused == 3 or "hard" in row.values()]
        assert [row for row in kept if row not in now] == []


def test_the_folders_of_0_5_resume(monkeypatch, command):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "release-0.5", "copy"))
    games = Path("evaluation/games.jsonl").read_bytes()
    again = evaluate("class/ann", "hard", games=8, records=True, out="evaluation", resume=True)
    assert (again.seconds_per_move, Path("evaluation/games.jsonl").read_bytes()) == ({}, games)
    students = ["class/ann", "class/bob"]
    graded = tournament(students, games=8, against="hard", out="tournament", resume=True)
    assert graded.pairings_reused == 2
    code, out, _ = command("train --resume sweep --seeds 2 --json")
    assert (code, min(json.loads(out)["settings"][0]["steps"]) >= 200) == (0, True)
    assert command("train --resume exploit --steps 100")[0] == 0


def test_a_sweep_of_0_5_takes_new_seeds_only_while_its_start_is_unchanged(monkeypatch, command):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "release-0.5-limits", "copy"))
    assert command("train --resume sweep --seeds 2")[0] == 0
    resume("base", steps=1)
    code, _, error = command("train --resume sweep --seeds 3")
    assert (code, "cannot be shown to have started from" in error) == (1, True)
    assert (not Path("sweep/seed-2").exists(), command("train --resume sweep --steps 1")[0]) == (
        True,
        0,
    )


def test_the_folders_of_0_6_resume(monkeypatch, command):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "release-0.6", "copy"))
    games = Path("evaluation/games.jsonl").read_bytes()
    again = evaluate("ann", "hard", out="evaluation", resume=True)
    assert (again.seconds_per_move, Path("evaluation/games.jsonl").read_bytes()) == ({}, games)
    graded = tournament(["ann"], against="hard", out="tournament", resume=True, drop="easy")
    assert (graded.seed, graded.pairings_reused, graded.limits["move_seconds"]) == (2, 1, 0.2)
    assert command("train --resume sweep --seeds 2")[0] == 0
