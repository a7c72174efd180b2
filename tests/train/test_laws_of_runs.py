"""A run's weights follow from its config, its seed and its code, and a resume loses nothing.

For a long run: pytest tests/train/test_laws_of_runs.py --hypothesis-profile=long
"""

import gc
import itertools
import pickle
import shutil
import sys
import tempfile
from contextlib import chdir, suppress
from pathlib import Path
from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.game import InputError
from crazy_eights.train import load_config, resume, selfplay, train
from crazy_eights.train.single_run import recorder
from crazy_eights.train.single_run.status import DivergedError, EditedCode, Interrupted
from crazy_eights.train.sweeps import parallel_runs
from crazy_eights.train.sweeps.settings import Setting
from crazy_eights.train.sweeps.sweep import resume_sweep, train_sweep

from classroom import agent, wait_until, write
from support import ROOT

SMALL = {"steps": 900, "steps_per_update": 200, "minibatch_size": 100, "monitor_games": 0}
RIVAL = agent("return random.choice(view.legal_actions)")


def digest(run):
    return Checkpoint.load(Path(run, "latest.safetensors")).network.digest


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def stopped_in_update(number):
    """Ctrl-C after the update's weights have changed, and before they are saved."""
    updates, learn = itertools.count(), selfplay.learn

    def learn_and_stop(*arguments):
        metrics = learn(*arguments)
        if next(updates) == number:
            raise KeyboardInterrupt
        return metrics

    return mock.patch.object(selfplay, "learn", learn_and_stop)


configs = st.fixed_dictionaries(
    {"seed": st.integers(0, 2**32), "lag": st.sampled_from([1, 1, 0])},
    optional={
        "network": st.sampled_from(["networks:Small", "networks:InTorch", "networks:Unchanged"]),
        "rules": st.sampled_from(["olsen", "mau-mau"]),
        "opponents": st.sampled_from([{"hard": 0.3}, {"expert:1": 0.1}, {"rival": 0.2}]),
        "past_selves": st.just(0.4),
        "epochs": st.just(2),
        "reward": st.just("points"),
        "monitor_games": st.just(4),
        "save_seconds": st.just(0.0),
    },
)
# Each has the threads, the update in which it stops, and the seeds that it asks for.
resumes = st.tuples(st.integers(1, 2), st.integers(0, 7), st.integers(1, 3))


@settings(max_examples=settings().max_examples // 8)
@given(configs, st.lists(resumes, min_size=1, max_size=3), st.sampled_from([None, 300]))
def test_a_sweeps_runs_get_the_weights_of_plain_runs(quick_expert, keys, resumes, more_steps):
    one_core = mock.patch.object(parallel_runs, "all_cores", lambda: 1)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, chdir(folder), one_core:
        write("rival", {"agent.py": RIVAL})
        config = load_config(**SMALL | keys, threads=1)
        seeds, added = 1, more_steps
        for at, (threads, stop, wanted) in enumerate([*resumes, (1, None, 2)]):
            threads = threads if config.lag else 1  # without a lag, they change the rounding
            seeds = max(seeds, wanted)
            try:
                with stopped_in_update(stop):
                    if at:
                        resume_sweep("sweep", seeds=seeds, steps=added, threads=threads)
                        added = None
                    else:
                        train_sweep([Setting({}, config.changed(threads=threads))], seeds, "sweep")
            except Interrupted as stopped:
                added = added if not at or "--steps" in stopped.options else None
        for seed in (config.seed, config.seed + seeds - 1):
            plain = train(config.changed(seed=seed))
            left = config.steps + (more_steps or 0) - steps_of(plain)
            resume(plain, steps=left if left > 0 else None)  # the last update may cover it all
            assert digest(f"sweep/seed-{seed}") == digest(plain)


def steps_of(run):
    return Checkpoint.load(run / "latest.safetensors").counters.steps


OTHER_VALUES = {
    "rules": "pesten",
    "steps": 1800,
    "seed": 1,
    "opponents": {"easy": 0.3},
    "reward": "points",
    "hidden_sizes": [9],
    "minibatch_size": 60,
    "epochs": 2,
    "learning_rate": 0.02,
    "gae_lambda": 0.9,
    "clip_range": 0.001,
    "entropy_start": 0.2,
    "entropy_end": 0.2,
    "value_weight": 0.1,
    "max_grad_norm": 0.01,
    "n_envs": 8,
    "n_steps": 20,
    "steps_per_update": 300,
    "lag": 0,
    "bfloat16": True,
    "random_rules": 1,
    "past_selves": 0.6,
    "past_selves_kept": 1,
    "past_self_every": 1,
    "start_from": "champion",
    "network": "networks:Small",
    "network_args": {"hidden_sizes": [5]},
    "trainer": f"{ROOT}/examples/dmc.py:train",
}
# These are about when and where a run trains and is measured. Other tests show their effects.
NOT_ABOUT_WEIGHTS = {"minutes", "threads", "device", "save_seconds"}
NOT_ABOUT_WEIGHTS |= {"monitor_seconds", "monitor_steps", "monitor_games"}
BASES = {
    "selfplay": SMALL | {"past_selves": 0.3, "bfloat16": False},
    "sb3": {"steps": 900, "n_envs": 16, "n_steps": 12, "minibatch_size": 96, "monitor_games": 0},
}


@pytest.mark.parametrize("trainer", BASES)
def test_every_key_changes_a_short_run(trainer, monkeypatch):
    monkeypatch.setattr("crazy_eights.train.learner.has_fast_bfloat16", lambda: False)
    base = load_config(trainer, threads=1, **BASES[trainer])
    usual, without_effect = digest(train(base)), []
    for key in sorted(type(base).model_fields.keys() - NOT_ABOUT_WEIGHTS):
        others = {"steps": 1, "monitor_games": 0} if key == "trainer" else BASES[trainer]
        changed = load_config(trainer, threads=1, **others | {key: OTHER_VALUES[key]})
        without_effect += [key] * (digest(train(changed)) == usual)
    assert without_effect == []


def test_bfloat16_on_a_gpu_is_refused():
    with pytest.raises(InputError, match="bfloat16 = true is for the CPU"):
        load_config(bfloat16=True, device="cuda")
    assert load_config(bfloat16=True, device="cpu:0").device == "cpu"


NET = """
from crazy_eights.train import MoveNet
class Net(MoveNet):
    def loss(self, batch):
        return {{"mine": {term}}}
"""
SOUND = "batch.log_probs[batch.mask].square().mean()"


@pytest.mark.parametrize("seeds", ["", "--seeds 2"])
def test_a_resume_changes_nothing_until_an_update_has_succeeded(command, seeds, monkeypatch):
    monkeypatch.setattr(parallel_runs, "all_cores", lambda: 1)
    Path("net.py").write_text(first := NET.format(term=SOUND))
    line = (
        "train --set network=net.py:Net --steps 1 --set steps_per_update=99 --set monitor_games=0"
    )
    command(f"{line} --games 2 --out run {seeds}")
    before, run = contents("run"), Path("run/seed-1" if seeds else "run")
    steps = steps_of(run)
    go_on = "train --resume run --steps 300 --code original"
    for broken in ("batch.tpyo", f"{SOUND} * float('nan')"):
        Path("net.py").write_text(NET.format(term=broken))
        assert (command(go_on)[0], contents("run")) == (1, before)
    Path("net.py").write_text(edited := NET.format(term=f"2 * {SOUND}"))
    with stopped_in_update(0):
        offered = command(go_on)[2].split("crazy-eights ")[-1]
    assert (offered.split(), contents("run")) == (go_on.split(), before)
    assert command(go_on)[0] == 0
    assert (run / "source/net.py").read_text() == edited
    assert (run / f"earlier-source/until-step-{steps:012}/net.py").read_text() == first


@pytest.mark.parametrize("rival", ["rival", "rival/agent.py"])
@pytest.mark.parametrize(
    ("fate", "home"), [("edited", "rival"), ("gone", "rival"), ("edited", "elsewhere")]
)
def test_a_resume_checks_an_opponents_code_and_can_go_on_with_the_copy(
    rival, fate, home, monkeypatch
):
    source = "import place\n" + agent("return view.legal_actions[place.AT]")
    write("rival", {"agent.py": source})
    write(home, {"place.py": "AT = 0"})
    monkeypatch.syspath_prepend(Path("elsewhere").absolute())
    config = load_config(**SMALL, opponents={rival: 0.5}, threads=1)
    whole = digest(train(config))
    with stopped_in_update(2), suppress(Interrupted):
        train(config, "run")
    if fate == "gone":
        gc.collect()  # the stopped run's processes then end. Till then, Windows keeps their folder
        wait_until(lambda: shutil.rmtree("rival", ignore_errors=True) or not Path("rival").exists())
    else:
        write(home, {"place.py": "AT = -1"})
        with pytest.raises(EditedCode, match=r"place\.py changed"):
            resume("run")
    assert digest(resume("run", code="copy" if fate == "edited" else None)) == whole


TEACHES = """
def train(run, teacher="hard"):
    for _ in run.updates(run.network()):
        open("seen.txt", "w").write(open(teacher).read())
        run.log(1)
"""


def test_a_resume_checks_a_file_that_a_trainers_own_key_names():
    write(".", {"mine.py": TEACHES, "teacher.py": "# first"})
    run = train(
        load_config(trainer="mine.py:train", teacher="teacher.py", steps=1, monitor_games=0)
    )
    Path("teacher.py").write_text("# second")
    with pytest.raises(EditedCode, match=r"teacher\.py changed"):
        resume(run, steps=1)
    resume(run, steps=1, code="copy")
    assert Path("seen.txt").read_text() == "# first"


@pytest.mark.parametrize("network", [None, "net.py:Net"])
def test_what_on_status_imports_and_raises_stays_the_callers(network, monkeypatch, request):
    def on_status(status):
        made.append(__import__("callers_own").Note())
        raise LookupError("pruned")

    write(".", {"net.py": NET.format(term=SOUND), "callers_own.py": "class Note: pass"})
    monkeypatch.syspath_prepend(Path.cwd())
    request.addfinalizer(lambda: sys.modules.pop("callers_own", None))
    made = []
    with pytest.raises(LookupError, match="pruned"):
        train(load_config(network=network, **SMALL), on_status=on_status)
    assert pickle.loads(pickle.dumps(made[0]))
    assert "net" not in sys.modules


@pytest.mark.parametrize("measurement", [0, 1])
def test_a_measurement_that_is_broken_off_is_made_at_the_resume(measurement):
    def points(run):
        log = EventAccumulator(str(Path(run, "tensorboard"))).Reload()
        return [(point.step, point.value) for point in log.Scalars("win_rate/hard")]

    def stopping(*arguments):
        if next(calls) == 4 * measurement:
            raise KeyboardInterrupt
        return against(*arguments)

    calls, against = itertools.count(), recorder._against
    config = load_config(**SMALL | {"monitor_games": 8, "monitor_steps": 300})
    with mock.patch.object(recorder, "_against", stopping), pytest.raises(Interrupted):
        train(config, "run")
    assert points(resume("run")) == points(train(config))


@pytest.mark.parametrize(
    ("term", "says"),
    [
        (f"{SOUND} * (float('nan') if batch.progress else 1)", "loss/mine is nan.*loss method"),
        (f"({SOUND} * (not batch.progress)).sqrt()", "gradient is not finite.*in loss/mine"),
    ],
)
def test_a_nan_in_the_users_term_is_blamed_on_that_term(term, says):
    Path("net.py").write_text(NET.format(term=term))
    with pytest.raises(DivergedError, match=says) as raised:
        train(load_config(network="net.py:Net", **SMALL))
    assert "learning_rate" not in str(raised.value)


def test_a_programs_default_type_changes_nothing(request):
    usual = digest(train(load_config(**SMALL)))
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64)
    assert (digest(train(load_config(**SMALL))), torch.get_default_dtype()) == (
        usual,
        torch.float64,
    )


def test_an_opponent_that_is_added_later_overwrites_no_other():
    first, second = (train(load_config(seed=seed, **SMALL)) for seed in (1, 2))
    run = train(load_config(opponents={str(first): 0.5}, **SMALL))
    kept = contents(run / "opponents")
    config = run / "config.toml"
    added = f"[opponents]\n{second.resolve().as_posix()!r} = 0.2\n"
    config.write_text(config.read_text().replace("[opponents]\n", added))
    resume(run, steps=200)
    assert kept.items() < contents(run / "opponents").items()


def test_large_updates_with_a_lag_round_alike_on_any_thread():
    """Torch gives a product more threads only if it is large."""
    sizes = {"steps": 10_000, "steps_per_update": 2048, "monitor_games": 0}
    config = load_config(network="networks:Mlp", lag=1, threads=2, **sizes)
    with stopped_in_update(1), suppress(Interrupted):
        train(config, "stopped")
    runs = train(config), resume("stopped"), train(config.changed(threads=1))
    assert len(set(map(digest, runs))) == 1


IMITATES = """
from crazy_eights.agents import make_agent
def train(run, teacher="hard"):
    for _ in run.updates(run.network()):
        open("seen.txt", "a").write(make_agent(teacher).digest + " ")
        run.log(1)
"""


def test_new_seeds_get_the_weights_that_the_sweep_began_with(command, monkeypatch):
    monkeypatch.setattr(parallel_runs, "all_cores", lambda: 1)
    write(".", {"mine.py": IMITATES})
    first = digest(train(load_config(**SMALL), "base"))
    keys = "--set trainer=mine.py:train --set teacher=base --set start_from=base"
    command(f"train {keys} --set monitor_games=0 --steps 1 --seeds 1 --games 0 --out sweep")
    assert digest(resume("base", steps=1)) != first
    Path("sweep").rename("moved")
    assert command("train --resume moved --seeds 2")[0] == 0
    assert [digest("moved/seed-1"), *Path("seen.txt").read_text().split()] == [first] * 3


def test_a_trainers_key_may_name_a_class_at_weights_and_its_data_is_not_copied():
    trainer = IMITATES.replace('"hard"', '"hard", data=""').replace(".digest", ".weights.digest")
    write(".", {"mine.py": trainer, "net.py": NET.format(term=SOUND)})
    first = digest(train(load_config(network="net.py:Net", **SMALL), "base"))
    shutil.make_archive("games", "zip", "base")
    keys = {"teacher": "net.py:Net@base", "data": "games.zip", "steps": 1, "monitor_games": 0}
    run = train(load_config(trainer="mine.py:train", **keys), "runs/mine")
    shutil.rmtree("base")
    resume(run, steps=1)
    assert Path("seen.txt").read_text().split() == [first] * 2
    assert [path.name for path in (run / "named-weights").rglob("*.*")] == ["base.safetensors"]
