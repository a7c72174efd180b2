import errno
import json
import os
import shutil
import signal
import subprocess
import time
import tomllib
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import tomli_w
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crazy_eights.agents.neural.champion import Champion, champion_network
from crazy_eights.agents.neural.checkpoint import Checkpoint, under
from crazy_eights.arena import evaluate
from crazy_eights.game import InputError, Rules
from crazy_eights.game.plumbing.files import CONFIGS
from crazy_eights.train import (
    MoveNet,
    as_agent,
    best_responses,
    load_config,
    random_rules,
    resume,
    train,
)
from crazy_eights.train.best_responses import best_response_config
from crazy_eights.train.league import League
from crazy_eights.train.single_run.launch import train_job
from crazy_eights.train.single_run.status import DivergedError, Interrupted

from support import COMMAND, HOUSE, ROOT, SAMPLES

each_trainer = pytest.mark.parametrize("trainer", ["selfplay", "sb3", "module"])
SMALL = {
    "selfplay": {"steps_per_update": 480, "hidden_sizes": [16]},
    "module": {"steps_per_update": 480, "network": "networks:Small"},
    "sb3": {"n_envs": 32, "n_steps": 16, "minibatch_size": 256, "hidden_sizes": [16]},
}


def small(trainer, **changes):
    usual = {"steps": 3000, "threads": 1, "monitor_games": 0, "save_seconds": 0.0}
    return load_config(
        "sb3" if trainer == "sb3" else "selfplay", **SMALL[trainer] | usual | changes
    )


def latest(run):
    return Checkpoint.load(Path(run, "latest.safetensors"))


def at_update(number, action):
    updates = []
    return lambda status: updates.append(status) or (len(updates) == number + 1 and action())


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
        latest(train(small(trainer, seed=seed, threads=2))).network.digest for seed in (1, 1, 2)
    )
    assert first == second != other


@each_trainer
def test_the_run_folder(trainer):
    config = small(trainer, rules=HOUSE, seed=2**64 - 1, monitor_games=20)
    run = train(config, "mes runs/é")
    assert load_config(run / "config.toml", network=config.code.get("network")) == config
    about = json.loads((run / "run.json").read_text())
    assert (about["seed"], about["versions"]["torch"]) == (
        config.seed,
        metadata.version("torch"),
    )
    assert latest(run).network.rules == HOUSE
    log = EventAccumulator(str(run / "tensorboard")).Reload()
    logged = log.Tags()["scalars"]
    assert b"learning_rate" in log.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    assert {f"win_rate/{level}" for level in ("easy", "medium", "hard", "expert")} < set(logged)
    manual = (ROOT / "docs" / "training-reference.md").read_text(encoding="utf-8")
    assert [name for name in logged if f"`{name}`" not in manual and "win_rate" not in name] == []
    assert [key for key in type(config).model_fields if f"`{key}`" not in manual] == []


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("trainer", "changes"), [("selfplay", {}), ("module", {}), ("selfplay", {"random_rules": 2})]
)
def test_a_resumed_selfplay_run_ends_as_if_it_had_never_stopped(
    trainer, changes, threads, monkeypatch
):
    """It is stopped in the middle of an update, and has not saved since its start."""
    rivals = {"past_selves": 0.3, "past_self_every": 1, "opponents": {"hard": 0.2}}
    steps = 12_000 if changes else 2500
    config = small(trainer, save_seconds=100.0, threads=threads, steps=steps, **rivals, **changes)
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        stop = at_update(2, lambda: patch.setattr("torch.stack", lambda *_, **__: interrupt()))
        train(config, "stopped", stop)
    assert latest("stopped").counters.updates == 2
    whole, resumed = latest(train(config, "whole")), latest(resume("stopped"))
    np.testing.assert_equal(resumed.training, whole.training)
    assert (resumed.network.digest, resumed.counters.steps) == (
        whole.network.digest,
        whole.counters.steps,
    )


def edit(run, old, new):
    path = Path(run, "config.toml")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("trainer", ["selfplay", "sb3"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: Path("run/latest.safetensors").unlink(), "latest.safetensors is gone"),
        (
            lambda: shutil.copy(max(Path("run/checkpoints").iterdir()), "run/latest.safetensors"),
            "an agent alone",
        ),
        (lambda: edit("run", "hand_size = 7", "hand_size = 6"), r"rules = classic, .*hand_size=6"),
        (lambda: edit("run", "    4,", "    5,"), r"hidden_sizes = \[4\]"),
        (lambda: edit("run", "seed = 0", "seed = 1"), "the seed 0"),
    ],
)
def test_a_resume_that_would_not_truly_go_on_is_refused(trainer, spoil, cause):
    shutil.copytree(SAMPLES / f"run-v1-{trainer}", "run")
    spoil()
    before = {path: path.read_bytes() for path in Path("run").rglob("*.[st]*")}
    with pytest.raises(InputError, match=cause):
        resume("run", steps=1)
    assert {path: path.read_bytes() for path in Path("run").rglob("*.[st]*")} == before


def test_a_resume_needs_only_what_the_run_still_uses():
    shutil.copytree(SAMPLES / "run-v1-selfplay", "start")
    train(
        small("selfplay", steps=1, start_from="start", hidden_sizes=[4], opponents={"start": 0.0}),
        "run",
    )
    shutil.rmtree("start")
    assert latest(resume("run", steps=1)).counters.updates == 2


def test_snapshots_of_lost_training_are_set_aside():
    train(small("selfplay", steps=1), "run")
    shutil.copy("run/latest.safetensors", "backup")
    lost = latest(resume("run", steps=2000)).counters.steps
    shutil.copy("backup", "run/latest.safetensors")
    resume("run", steps=1)
    assert not Path(f"run/checkpoints/step-{lost:012}.safetensors").exists()
    assert Path(f"run/checkpoints/abandoned-step-{lost:012}.safetensors").exists()


@pytest.mark.parametrize("rules", [Rules(), Rules(must_play=False), Rules(players=7, hand_size=2)])
def test_an_update_has_about_its_steps_however_long_a_game_is(rules):
    reports = []
    train(
        small("selfplay", rules=rules, steps_per_update=8000, steps=20_000),
        on_status=reports.append,
    )
    assert reports[0].steps == 0
    assert all(
        (6000 if rules.must_play else 2000) <= size <= 16_000
        for size in np.diff([status.steps for status in reports])
    )


def test_gradients_are_clipped_on_a_device_without_foreach_kernels(monkeypatch):
    for check in ("_device_has_foreach_support", "_has_foreach_support"):
        monkeypatch.setattr(f"torch.nn.utils.clip_grad.{check}", lambda *_: False)
    assert latest(train(small("selfplay", steps=1))).counters.updates == 1


def test_training_on_random_rules_gives_a_network_for_any():
    run = train(small("selfplay", random_rules=3, steps=1))
    for rules in ("classic", "pesten", random_rules(0)):
        assert evaluate(run, "easy", rules, 20, workers=1).results[0].games >= 20
    drawn = [random_rules(seed) for seed in range(150)]
    as_in_release_0_5 = ["mau-mau (players=2)", "tschau-sepp (players=2)", "olsen (players=3)"]
    assert [drawn[seed].name for seed in (20, 25, 29)] == as_in_release_0_5
    assert {rules.players for rules in drawn} == {2, 3, 4, 5, 6, 7}
    assert any(len(rules.draw_two) == 2 for rules in drawn)
    assert all(len({getattr(r, key) for r in drawn}) > 1 for key in Rules.model_fields)


def test_sb3_resumes_with_its_optimiser_and_counters():
    with pytest.raises(Interrupted):
        train(small("sb3"), "run", at_update(2, interrupt))
    assert latest("run").training["optimiser.0.step"] == 4
    done = latest(resume("run"))
    assert (done.counters.steps, done.training["optimiser.0.step"]) == (3072, 12)
    assert latest(resume("run", steps=1000)).counters.steps == 4096


@pytest.mark.parametrize("trainer", ["selfplay", "sb3"])
def test_a_killed_training_goes_on(trainer):
    Path("quick.toml").write_text(tomli_w.dumps(small(trainer, steps=10**9).as_options()))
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


def test_the_mix_of_opponents():
    config = small("selfplay", rules="olsen", past_selves=0.1, opponents={"hard": 0.3})
    learner = as_agent(MoveNet("olsen"), "olsen")
    opponents = League(config, config.load_agents(None).opponents, learner)
    opponents.remember_learner()
    players, seating = opponents.seat(8000, 4, np.random.default_rng(0))
    assert [player.name for player in players] == ["hard", "a past self"]
    assert np.bincount(seating.max(axis=1)) / 8000 == pytest.approx([0.6, 0.3, 0.1], abs=0.02)
    assert (seating[seating.any(axis=1)] == 0).mean(axis=0) == pytest.approx([0.25] * 4, abs=0.03)


def test_the_past_selves_are_the_latest_of_every_second_update():
    config = small("selfplay", steps=3600, past_selves=0.3, past_self_every=2, past_selves_kept=2)
    weights = []  # at the start, and after each update
    train(config, "run", lambda _: weights.append(latest("run").network.tensors))
    assert len(weights) > 6
    kept = [under(f"past.{age}.", latest("run").training) for age in range(3)]
    before_every_second_update = weights[1:-1:2]
    np.testing.assert_equal(kept, [*before_every_second_update[-2:], {}])


def test_an_evaluation_meets_no_deal_of_the_training_or_of_its_measurements(dealt_seeds):
    seeds = dealt_seeds
    run = train(small("selfplay", steps=1, seed=5, monitor_games=4))
    seen = set(seeds)
    seeds.clear()
    evaluate(run, "easy", games=20, seed=5, workers=1)
    assert len(set(seeds) - seen) == 10


@pytest.mark.parametrize(("target", "told"), [("champion", Champion), ("easy", type(None))])
def test_the_searching_response_is_told_the_policy_of_an_agent_with_one(target, told, monkeypatch):
    def noted(player, *arguments, **options):
        players.append(player)
        return evaluate(player, *arguments, **options)

    players, changes = [], {"steps": 1, "steps_per_update": 160, "monitor_games": 0}
    monkeypatch.setattr(best_responses, "evaluate", noted)
    monkeypatch.setattr(best_responses, "_PLAY_OUTS", 64)
    config = best_response_config(target, **changes)
    run = train_job(config, None, None, exploits=target, search_games=4)
    best_responses.measure_responses(run, 4, workers=1)
    trained, searching, champion = players
    assert champion.name == "champion"
    assert searching.agent.network is trained.agent
    assert isinstance(searching.agent.opponent, told)
    assert ("told" in searching.name) == (told is Champion)


@pytest.mark.parametrize(
    ("target", "preset"),
    [("support:Lowest", "pesten"), (str(SAMPLES / "run-v1-selfplay"), "classic")],
)
def test_every_best_response_starts_from_the_champion(target, preset):
    changes = {"steps": 200, "steps_per_update": 160, "monitor_games": 0}
    run = train(best_response_config(target, preset, **changes))
    start = Checkpoint.load(min((run / "checkpoints").iterdir())).network
    assert start.digest == champion_network(Rules.load(preset)).digest
    assert latest(run).counters.steps >= 200


def test_a_best_response_learns_gently_from_the_champion_and_as_usual_from_new_weights():
    assert best_response_config("easy").learning_rate == load_config("exploit").learning_rate
    anew = best_response_config("easy", network="networks:Small")
    assert (anew.learning_rate, anew.start_from) == (load_config().learning_rate, None)
    with pytest.raises(InputError, match=r"exploit sets opponents\.hard itself"):
        best_response_config("easy", **{"opponents.hard": 0.5})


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


def test_a_shipped_config_beside_a_file_of_its_name_is_refused():
    Path("sb3").write_text("steps = 5")
    with pytest.raises(InputError, match=r"write \./sb3"):
        load_config("sb3")
    assert load_config("./sb3").steps == 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learning_rat = 0.1", "unknown key 'learning_rat' .*learning_rate"),
        ('trainer = "dqn"', "selfplay, sb3 or file.py:function"),
        ("minutes = 1\nsteps = 5", "either minutes or steps"),
        ("minutes = nan", "minutes"),
        ("hidden_sizes = [100000]", "hidden_sizes"),
        ("opponents = { hard = 0.8, easy = 0.8 }", "at most 1"),
        ('rules = "uno"', "classic, family"),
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


def test_train_takes_no_keyword_that_it_would_ignore():
    with pytest.raises(TypeError, match="'steps'"):
        train(load_config(steps=1), steps=1000)
