import errno
import json
import os
import signal
import subprocess
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crazy_eights.agents import make_agent
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.arena import evaluate
from crazy_eights.game import InputError, Rules
from crazy_eights.game.plumbing.files import CONFIGS
from crazy_eights.train import load_config, resume, train
from crazy_eights.train.exploit import best_response_config
from crazy_eights.train.rivals import Rivals
from crazy_eights.train.seeds import resume_seeds, train_seeds
from crazy_eights.train.status import DivergedError, Interrupted

from support import COMMAND, HOUSE

each_trainer = pytest.mark.parametrize("trainer", ["selfplay", "sb3"])
SMALL = {
    "selfplay": {"games_per_update": 24, "hidden_sizes": [16]},
    "sb3": {"n_envs": 32, "n_steps": 16, "minibatch_size": 256, "hidden_sizes": [16]},
}


def small(trainer, **changes):
    usual = {"steps": 3000, "threads": 1, "monitor_games": 0, "save_seconds": 0.0}
    return load_config(trainer, **SMALL[trainer] | usual | changes)


def latest(run):
    return Checkpoint.load(Path(run, "latest.safetensors"))


def at_update(number, action):
    updates = []
    return lambda status: updates.append(status) or (len(updates) == number and action())


def interrupt():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("trainer", "preset", "steps", "lead_over_easy"),
    [
        ("selfplay", "classic", 100_000, 0.13),
        ("selfplay", "olsen", 150_000, 0.02),
        ("sb3", "classic", 200_000, 0.03),
    ],
)
def test_a_short_training_learns_from_every_seat(trainer, preset, steps, lead_over_easy):
    run = train(load_config(trainer, rules=preset, steps=steps, threads=1, monitor_games=0))
    untrained = min((run / "checkpoints").iterdir())
    easy, before, after = (
        np.array(evaluate(agent, "easy", preset, 20_000, workers=1).results[0].win_rate_by_seat)
        for agent in ("easy", untrained, run)
    )
    assert min(after - easy) > lead_over_easy
    assert min(after - before) > 0.02


@each_trainer
def test_the_same_seed_gives_the_same_weights(trainer):
    first, second, other = (
        latest(train(small(trainer, seed=seed, threads=2))).network.layers for seed in (1, 1, 2)
    )
    np.testing.assert_equal(first, second)
    assert not np.array_equal(first[0][0], other[0][0])


@each_trainer
def test_the_run_folder(trainer):
    config = small(trainer, rules=HOUSE, seed=2**64 - 1, monitor_games=20)
    run = train(config, "mes runs/é")
    assert load_config(run / "config.toml") == config
    about = json.loads((run / "run.json").read_text())
    assert (about["seed"], about["versions"]["torch"]) == (config.seed, torch.__version__)
    assert evaluate(run, "easy", games=9).rules == HOUSE
    logged = EventAccumulator(str(run / "tensorboard")).Reload().Tags()["scalars"]
    assert {f"win_rate/{level}" for level in ("easy", "medium", "hard", "expert")} < set(logged)
    manual = (Path(__file__).parent.parent / "docs" / "training.md").read_text(encoding="utf-8")
    assert [name for name in logged if f"`{name}`" not in manual and "win_rate" not in name] == []
    assert [key for key in type(config).model_fields if f"`{key}`" not in manual] == []


def test_a_resumed_selfplay_run_ends_as_if_it_had_never_stopped():
    config = small("selfplay", past_selves=0.3, past_self_every=1, opponents={"hard": 0.2})
    with pytest.raises(Interrupted):
        train(config, "stopped", at_update(3, interrupt))
    assert latest("stopped").counters.updates == 3
    whole, resumed = latest(train(config, "whole")), latest(resume("stopped"))
    np.testing.assert_equal(resumed.training, whole.training)
    assert resumed.counters.steps == whole.counters.steps


def test_sb3_resumes_with_its_optimiser_and_counters():
    with pytest.raises(Interrupted):
        train(small("sb3"), "run", at_update(2, interrupt))
    assert latest("run").training["optimiser.0.step"] == 4
    done = latest(resume("run"))
    assert (done.counters.steps, done.training["optimiser.0.step"]) == (3072, 12)
    assert latest(resume("run", steps=1000)).counters.steps == 4096


@each_trainer
def test_a_killed_training_goes_on(trainer):
    Path("quick.toml").write_text(small(trainer, steps=10**9).as_toml())
    process = subprocess.Popen([COMMAND, "train", "quick.toml", "--out", "run"])
    try:
        while not (Path("run/latest.safetensors").exists() and latest("run").counters.updates > 3):
            assert process.poll() is None
            time.sleep(0.05)
        for start in (lambda: resume("run"), lambda: train(small(trainer), "run")):
            with pytest.raises(InputError, match="in use by another training"):
                start()
    finally:
        process.kill()
        process.wait()
    updates = latest("run").counters.updates
    assert latest(resume("run", steps=1)).counters.updates == updates + 1


@each_trainer
def test_a_full_disk_spares_the_last_checkpoint(trainer, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"space.*latest"):
        train(small(trainer), "run", at_update(2, lambda: patch.setattr(os, "fsync", full)))
    assert latest("run").counters.updates == 2
    assert not list(Path("run").glob(".*.partial"))
    assert latest(resume("run")).counters.steps >= 3000


@each_trainer
def test_a_nan_loss_stops_the_run_and_spares_the_checkpoint(trainer, monkeypatch):
    def poison():
        monkeypatch.setattr(torch, "min", lambda a, b: torch.minimum(a, b) * torch.nan)

    with pytest.raises(DivergedError, match="last good checkpoint"):
        train(small(trainer), "run", at_update(2, poison))
    assert latest("run").counters.updates == 2


def test_nothing_is_overwritten():
    train(small("selfplay"), "run")
    with pytest.raises(InputError, match="--resume run"):
        train(small("selfplay"), "run")
    Path("notes").mkdir()
    Path("notes/config.toml").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        train(small("selfplay"), "notes")
    assert os.listdir("notes") == ["config.toml"]  # noqa: PTH208


def test_the_mix_of_rivals():
    rivals = Rivals(small("selfplay", rules="olsen", past_selves=0.1, opponents={"hard": 0.3}))
    rivals.remember(make_agent("champion"))
    players, seating = rivals.seat(8000, np.random.default_rng(0))
    assert [player.name for player in players] == ["hard", "a past self"]
    assert np.bincount(seating.max(axis=1)) / 8000 == pytest.approx([0.6, 0.3, 0.1], abs=0.02)
    assert (seating[seating.any(axis=1)] == 0).mean(axis=0) == pytest.approx([0.25] * 4, abs=0.03)


def test_a_best_response_to_a_python_agent_starts_from_the_champion():
    config = best_response_config("support:Lowest", steps=200, games_per_update=8, monitor_games=0)
    run = train(config)
    start = Checkpoint.load(min((run / "checkpoints").iterdir())).network
    np.testing.assert_equal(
        start.layers, make_agent(CONFIGS.parent / "agents/weights/classic.safetensors").layers
    )
    assert latest(run).counters.steps >= 200


def test_several_seeds_resume_together():
    with pytest.raises(Interrupted):
        train_seeds(small("selfplay", seed=5), 2, "many", on_status=at_update(1, interrupt))
    runs = resume_seeds("many")
    assert [run.name for run in runs] == ["seed-5", "seed-6"]
    assert all(latest(run).counters.steps >= 3000 for run in runs)


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.toml")), ids=lambda path: path.stem)
def test_the_shipped_configs_load(path):
    assert load_config(path.stem.upper()).trainer == tomllib.loads(path.read_text())["trainer"]


def test_a_config_as_windows_saves_it_with_paths_beside_it():
    Path("mon dossier").mkdir()
    Path("mon dossier/règles.toml").write_text("players = 3")
    text = 'trainer = "SB3"\r\nrules = "règles.toml"\r\nsteps = 1e6\r\nlearning_rate = 1\r\n'
    Path("mon dossier/à moi.toml").write_bytes(text.encode("utf-8-sig"))
    config = load_config("mon dossier/à moi.toml")
    assert (config.rules, config.steps, config.minutes) == (Rules(players=3), 10**6, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learning_rat = 0.1", "unknown key 'learning_rat' .*learning_rate"),
        ('trainer = "dqn"', "selfplay or sb3"),
        ("minutes = 1\nsteps = 5", "either minutes or steps"),
        ("minutes = nan", "minutes"),
        ("hidden_sizes = [100000]", "hidden_sizes"),
        ("opponents = { hard = 0.8, easy = 0.8 }", "at most 1"),
        ('rules = "uno"', "classic, olsen"),
        ("rules = { players = 1 }", "players"),
    ],
)
def test_bad_configs(text, cause):
    Path("bad.toml").write_text(text)
    with pytest.raises(InputError, match=f"bad.toml: .*{cause}"):
        load_config("bad.toml")


@pytest.mark.parametrize(
    "changes", [{"device": "toaster"}, {"opponents": {"nobody": 0.5}}, {"start_from": "hard"}]
)
def test_what_cannot_train_leaves_no_folder(changes):
    with pytest.raises(InputError):
        train(small("selfplay", **changes), "run")
    assert not Path("run").exists()
