"""Grids, seeds and exploits, from the command to their closing results."""

import csv
import json
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from distributed import LocalCluster
from numba.core.event import trigger_event
from scipy import stats
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams.api_pb2 import GetExperimentRequest
from tensorboard.plugins.hparams.backend_context import Context
from tensorboard.plugins.hparams.get_experiment import Handler

from crazy_eights.agents.levels.agents import LEVELS
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.arena import evaluate
from crazy_eights.cli.progress import Reporter
from crazy_eights.game import InputError, Rules
from crazy_eights.jobs.shipped_folders import MAX_FILES
from crazy_eights.train import exploit, load_config, train
from crazy_eights.train.config_files import read_grid
from crazy_eights.train.sweeps import parallel_runs
from crazy_eights.train.sweeps.comparison import compare_settings, figures_of, seed_of_deals
from crazy_eights.train.sweeps.plan import seed_folders
from crazy_eights.train.sweeps.scores import Score, difference, summarise, verdicts
from crazy_eights.train.sweeps.settings import label_of, settings_of
from crazy_eights.train.sweeps.sweep import Sweep

from support import COMMAND, ROOT

QUICK = "--threads 1 --set steps_per_update=200 --set monitor_games=0"
GRID = f"train {QUICK} --set learning_rate=0.001,0.004 --seeds 2"
GRID += " --steps 600 --games 6"


@pytest.fixture(autouse=True)
def _one_core(monkeypatch):
    monkeypatch.setattr(parallel_runs, "all_cores", lambda: 1)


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


def exact(*values):
    return [Score(value, 0) for value in values]


def test_the_comparison_of_settings_against_scipy():
    rates = [0.70, 0.71, 0.72], [0.66, 0.68, 0.69], [0.60, 0.61, 0.63]
    best, near, far = (exact(*each) for each in rates)
    summary = summarise(best)
    assert (summary["mean"], summary["standard_deviation"]) == pytest.approx((0.71, 0.01))
    assert summary["ci95"] == pytest.approx(stats.ttest_1samp(rates[0], 0).confidence_interval())
    assert 0.05 / 3 < stats.ttest_ind(*rates[:2], equal_var=False).pvalue < 0.05
    assert verdicts([best, near]) == ["best", "worse"]
    assert verdicts([best, near, far]) == ["best", "cannot tell", "worse"]
    assert verdicts([exact(0.9), exact(0.1), []]) == [None, None, "diverged"]
    assert summarise(exact(0.425, 0.55))["ci95"] == [0, 1]


def test_a_steady_setting_lends_no_certainty_to_an_unsteady_one():
    steady, unsteady = [0.700, 0.701, 0.702, 0.703, 0.704, 0.705], [0.60, 0.66]
    assert stats.ttest_ind(steady, unsteady).pvalue < 0.01
    assert verdicts([exact(*steady), exact(*unsteady)]) == ["best", "cannot tell"]


def test_the_spread_is_never_less_than_that_of_the_games():
    lucky = [Score(0.595, 0.003), Score(0.595, 0.004)]
    half = stats.t.ppf(0.975, 1) * (0.0000125 / 2) ** 0.5
    assert summarise(lucky)["ci95"] == pytest.approx([0.595 - half, 0.595 + half])
    rival = [Score(0.59, 0.003), Score(0.5901, 0.003)]
    assert verdicts([lucky, rival]) == ["best", "cannot tell"]


def test_the_error_of_a_score_allows_for_the_shared_deals():
    alone = evaluate("hard", "easy", games=4000)
    assert alone.standard_error == pytest.approx(alone.results[0].margin / 1.96, rel=0.15)
    assert evaluate("hard", ["easy"] * 4, games=4000).standard_error == alone.standard_error
    evaluations = [
        evaluate("hard", ["easy", "medium"], games=200, seed=seed) for seed in range(300)
    ]
    scores = [sum(result.win_rate for result in each.results) / 2 for each in evaluations]
    assert np.mean([each.standard_error for each in evaluations]) == pytest.approx(
        np.std(scores), rel=0.1
    )


def test_an_empty_value_is_the_baseline_and_a_key_goes_only_where_it_belongs():
    Path("algo.py").write_text("def train(run, epsilon=0.1): ...")
    typed = ["trainer=selfplay,algo.py:train", "network=,networks:Small"]
    typed += ["network_args.width=8", "epsilon=0,1"]
    settings = {label_of(s.values): s.config for s in settings_of(["sb3"], read_grid(typed), {})}
    assert list(settings)[:3] == [
        "trainer=selfplay network=",
        "trainer=selfplay network=networks:Small",
        "trainer=algo.py:train network= epsilon=0",
    ]
    assert [c.network_args for c in settings.values()][:2] == [{}, {"width": 8}]
    assert [c.epsilon for c in list(settings.values())[2:]] == [0, 1, 0, 1]
    both = settings_of(["selfplay", "sb3"], read_grid(["n_envs=64"]), {})
    assert [label_of(setting.values) for setting in both] == ["config=selfplay", "config=sb3"]
    with pytest.raises(InputError, match="unknown key 'epsilom'"):
        settings_of(["selfplay"], read_grid([typed[0], "epsilom=0"]), {})


def test_other_games_get_their_par_and_no_verdict(command):
    out = command(f"train {QUICK} --set players=2,4 --seeds 2 --steps 1 --games 4 --out s")[1]
    saved = json.loads(Path("s/results.json").read_text())["settings"]
    assert [(each["par"], each["verdict"]) for each in saved] == [(0.5, None), (0.25, None)]
    assert ("25.0%" in out, "best" in out) == (True, False)


def test_more_steps_go_on_top_of_every_runs_budget(command, monkeypatch):
    def stop(_, status):
        return status.steps and signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(Reporter, "training", stop)
        assert command(f"train {QUICK} --steps 2000 --seeds 2 --games 2 --out s")[0] == 130
    assert "add --steps" in command("train --resume s --minutes 1")[2]
    out = command("train --resume s --steps 500")[1]
    steps = json.loads(Path("s/results.json").read_text())["settings"][0]["steps"]
    assert all(2500 <= each < 3000 for each in steps)
    assert f"{np.mean(steps):,.0f}" in out


def curves(folder):
    with Path(folder, "curves.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_curves_hold_what_was_measured_at_the_same_steps(command):
    line = "train --threads 1 --set steps_per_update=300 --set monitor_games=0,8 --seeds 2"
    command(f"{line} --set monitor_steps=1000 --steps 2500 --games 4 --out s")
    points = {(r["setting"][-1], int(r["steps"])): r for r in curves("s") if not r["seed"]}
    assert Counter(row["seed"] for row in curves("s")) == {"": 5, "0": 5, "1": 5}
    assert sorted(points) == [("0", 2500), ("8", 0), ("8", 1000), ("8", 2000), ("8", 2500)]
    logs = [EventAccumulator(str(p)).Reload() for p in Path("s").glob("*=8/*/tensorboard")]
    rates = [log.Scalars(f"win_rate/{level}")[1].value for log in logs for level in LEVELS]
    low, rate, high = (float(points["8", 1000][key]) for key in ("low", "win_rate", "high"))
    assert 0 <= low < rate == pytest.approx(sum(rates) / 8)
    assert rate < high <= 1
    last = {(row["setting"], row["seed"]): row for row in curves("s")}
    for setting in json.loads(Path("s/results.json").read_text())["settings"]:
        for run, score in zip(setting["runs"], setting["scores"], strict=True):
            row = last[setting["setting"], str(run["training_seed"])]
            half = 1.96 * run["standard_error"]
            assert [float(row[key]) for key in ("low", "win_rate", "high")] == pytest.approx(
                [max(0, score - half), score, min(1, score + half)]
            )


def test_runs_by_the_clock_get_a_line_each(command):
    command(f"train {QUICK} --minutes 0.001 --seeds 2 --games 4 --out s")
    assert [(row["seed"], row["runs"]) for row in curves("s")] == [("0", "1"), ("1", "1")]


def test_budgets_share_their_steps_of_measurement():
    def marks(budget):
        config = load_config(steps=budget)
        return {config.last_monitor_step(done) for done in range(0, 10**6, 1000)}

    assert marks(10**6) == set(range(0, 10**6, 160_000))
    assert marks(2 * 10**7) == {0, 640_000}


def test_compiling_spends_none_of_the_minutes(monkeypatch):
    now = [0.0]
    clock = SimpleNamespace(monotonic=lambda: now[0])
    monkeypatch.setattr("crazy_eights.train.single_run.run.time", clock)
    monkeypatch.setattr("numba.core.event.TimingListener.duration", 100.0)

    def compiles(run):
        for _ in run.updates(run.network()):
            with trigger_event("numba:compiler_lock"):
                now[0] += 120
            run.log(1)

    run = train(load_config(trainer=compiles, minutes=1, monitor_games=0))
    assert Checkpoint.load(run / "latest.safetensors").counters.updates == 3


def test_tensorboard_shows_the_keys_of_every_trainer(command):
    command(f"train selfplay sb3 {QUICK} --set n_envs=8 --steps 1 --games 0 --out s")
    logs = EventMultiplexer().AddRunsFromDirectory("s").Reload()
    provider = MultiplexerDataProvider(logs, "s")
    context, request = Context(TBContext(data_provider=provider)), RequestContext()
    handler = Handler(request, context, "", GetExperimentRequest())
    assert {"n_envs", "steps_per_update"} < {info.name for info in handler.run().hparam_infos}


def test_the_device_is_checked_where_it_is_used(command, cluster):
    error = command(f"train {QUICK} --steps 1 --device toaster --scheduler {cluster} --out s")[2]
    assert "'toaster' cannot be used on the workers" in error
    assert not Path("s").exists()


def test_a_users_trainer_ends_alike_here_in_processes_and_on_a_cluster(
    command, cluster, monkeypatch
):
    line = f"train --set trainer={ROOT}/examples/dmc.py:train --set games=8 --seeds 2 --steps 300"
    line += " --threads 1 --set monitor_games=0 --games 0 --out"
    assert command(f"{line} here")[0] == command(f"{line} there --scheduler {cluster}")[0] == 0
    monkeypatch.setattr(parallel_runs, "all_cores", lambda: 2)
    monkeypatch.setattr(parallel_runs, "read_files", None)  # nothing is packed
    assert command(f"{line} beside")[0] == 0
    assert digests("here") == digests("there") == digests("beside")
    assert len(set(digests("here"))) == 2


def test_a_grid_survives_a_kill_and_gives_one_table_anywhere(command, cluster):
    code, here, _ = command(f"{GRID} --out here --json")
    assert (code, len(table(here)), len(set(digests("here")))) == (0, 2, 4)
    assert json.loads(here) == json.loads(Path("here/results.json").read_text())
    assert Path("here/curves.png").read_bytes().startswith(b"\x89PNG")
    assert table(command(f"{GRID} --out there --scheduler {cluster} --json")[1]) == table(here)

    process = psutil.Popen([COMMAND, *GRID.split(), "--out", "killed"])
    while not Path("killed/learning_rate=0.001/seed-0/latest.safetensors").exists():
        assert process.poll() is None
        time.sleep(0.01)
    workers = process.children(recursive=True)
    process.kill()
    process.wait()
    psutil.wait_procs(workers, timeout=10)
    assert not [w for w in workers if w.is_running() and w.status() != psutil.STATUS_ZOMBIE]
    assert table(command("train --resume killed --json")[1]) == table(here)
    assert digests("killed") == digests("there") == digests("here")
    assert "cannot tell" in command("train --resume here")[1]


def test_seeds_resume_with_other_threads_and_enter_a_tournament(command):
    code, out, _ = command(f"train {QUICK} --steps 100 --games 4 --seeds 2 --seed 5 --out many")
    assert code == 0
    (setting,) = json.loads(Path("many/results.json").read_text())["settings"]
    assert "{:.1f}–{:.1f}".format(*100 * np.array(setting["ci95"])) in out
    assert f"expert {setting['win_rates']['expert']:.1%}" in out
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
    assert (code, [row[-1] for row in table(out)]) == (1, [None, "diverged"])
    named = next(word for word in error.split() if word.endswith("latest.safetensors"))
    assert (Checkpoint.load(Path(named)).counters.steps < 900, "Sinks" in named) == (True, True)


@pytest.mark.posix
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
    assert (code, saved["start_from"], saved["results"][0]["games"]) == (0, "champion", 400)
    assert saved["results"][0]["win_rate"] > 0.6
    assert saved["responses"]["searching"]["results"][0]["games"] == 4
    rate, (low, _) = (saved["results"][0][key] for key in ("win_rate", "ci95"))
    error = (rate - low) / stats.norm.isf(0.025)  # and the three responses share the 5%
    assert saved["lower_bound"] == pytest.approx(rate - stats.norm.isf(0.05 / 3) * error)


def test_the_champion_is_the_strongest_response_where_training_finds_less(command):
    line = f"exploit easy {QUICK} --steps 1 --games 2000 --search-games 0"
    _, out, _ = command(f"{line} --set network=networks:Small --out x")
    saved = json.loads(Path("x/results.json").read_text())
    assert (saved["response"], "started from new weights" in out) == ("champion", True)
    assert 0.7 < saved["lower_bound"] == pytest.approx(saved["results"][0]["ci95"][0])


def test_a_sweep_scores_the_sampled_policy_too(command):
    out = command(f"train {QUICK} --set epochs=1,2 --seeds 2 --steps 1 --games 40 --out s")[1]
    setting = json.loads(Path("s/results.json").read_text())["settings"][0]
    run = setting["runs"][1]["run"]
    sampled = evaluate(f"sampled:{run}", games=40, seed=setting["runs"][1]["seed"])
    rates = [result.win_rate for result in sampled.results]
    assert setting["sampled"]["scores"][1] == pytest.approx(sum(rates) / 4) != setting["scores"][1]
    assert f"{setting['sampled']['mean']:.1%}" in out.partition("sampling from the policy")[2]
    first, second = ([each["win_rate"] for each in run["results"]] for run in setting["runs"])
    assert first != second
    assert list(setting["win_rates"].values()) == pytest.approx(np.mean([first, second], axis=0))


def test_a_sweep_has_deals_of_its_own_and_one_seed_gets_no_verdict(command, dealt_seeds):
    out = command(f"train {QUICK} --set max_grad_norm=1e5,1e6 --steps 1 --games 20 --out s")[1]
    assert ("verdict" in out, "best" in out, "the very same weights" in out) == (False, False, True)
    met = set(dealt_seeds)
    dealt_seeds.clear()
    evaluate("hard", "easy", games=20)
    assert not met & set(dealt_seeds)


def test_a_league_differs_from_plain_self_play_from_the_first_update(command):
    command(f"train {QUICK} --set past_selves=0,0.5 --steps 1 --games 0 --out s")
    assert len(set(digests("s"))) == 2
    run = train(load_config(past_selves=0.5, steps_per_update=100, steps=4900, monitor_games=0))
    sizes = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("past_selves/pool_size")
    assert [point.value for point in sizes[:9]] + [sizes[-1].value] == [1] * 3 + [2] * 4 + [
        3
    ] * 2 + [8]


@pytest.mark.parametrize(
    ("more", "says"), [("--seeds 1", "can only raise"), ("--minutes 1", "add --steps")]
)
def test_what_a_sweep_cannot_add_is_refused(command, more, says):
    command(f"train {QUICK} --steps 1 --seeds 2 --games 0 --out s")
    assert says in command(f"train --resume s {more}")[2]


def test_exploit_compares_a_sweeps_settings(command, cluster, monkeypatch):
    line = f"train {QUICK} --set start_from=,champion --seeds 2 --steps 1 --games 0 --out s"
    assert command(line)[0] == 0
    line = f"exploit s {QUICK} --steps 1 --games 2000 --search-games 0 --out"
    with monkeypatch.context() as patch:
        patch.setattr(Reporter, "training", lambda *_: signal.raise_signal(signal.SIGINT))
        assert command(f"{line} x")[0] == 130
    code, out, _ = command(f"{line} x --resume")
    assert (code, "lower is better" in out, "For 4 of 4 runs" in out) == (0, True, True)
    saved = Path("x/results.json").read_text()
    best, other = json.loads(saved)["settings"]
    assert (best["setting"], best["verdict"]) == ("start_from=champion", "best")
    assert best["mean"] < 0.53 < 0.6 < other["mean"]
    run = other["runs"][1]
    assert Path(run["results"][0]["opponent"]) == Path("s/start_from=/seed-1")
    again = evaluate(run["agent"], "s/start_from=/seed-1", games=2000, seed=run["seed"])
    assert other["scores"][1] == again.results[0].win_rate
    assert run["seed"] == seed_of_deals(1)
    assert table(command("train --resume x --json")[1]) == table(saved)
    keys = {"steps": 1, "threads": 1, "steps_per_update": 200, "monitor_games": 0}
    there = exploit("s", games=2000, search_games=0, scheduler=cluster, **keys)
    assert table(json.dumps(there)) == table(saved)


def test_exploit_runs_no_class_that_was_not_named_and_no_unfinished_run(command):
    Path("net.py").write_text("from networks import Small\nclass Net(Small): pass")
    command(f"train {QUICK} --set network=net.py:Net --seeds 2 --steps 1 --games 0 --out s")
    line = f"{QUICK} --steps 1 --games 4 --search-games 0 --json"
    assert command(f"exploit sampled:s {line}")[2].split()[-1] == "sampled:net.py:Net@s"
    (setting,) = json.loads(command(f"exploit sampled:net.py:Net@s {line}")[1])["settings"]
    assert setting["runs"][1]["results"][0]["opponent"] == f"sampled:net.py:Net@{Path('s/seed-1')}"
    Path("s/seed-1/latest.safetensors").unlink()
    assert "train --resume s" in command(f"exploit net.py:Net@s {line}")[2]


def test_exploit_resumes_only_the_same_job_and_takes_up_new_seeds(command):
    command(f"train {QUICK} --seeds 1 --steps 1 --games 0 --out s")
    line = f"{QUICK} --steps 1 --games 4 --search-games 0 --json --out"
    assert command(f"exploit s {line} x")[0] == 0
    assert "add --resume" in command(f"exploit s {line} x")[2]
    assert "--steps 1: leave that out" in command(f"exploit s {line} x --resume --steps 9")[2]
    assert "has epochs = " in command(f"exploit s {line} x --resume --set epochs=7")[2]
    assert "no run of s was trained with" in command(f"exploit other.py:Net@s {line} y")[2]
    command("train --resume s --seeds 2")
    resumed = command(f"exploit s/ {line} x --resume")[1]
    assert table(resumed) == table(command(f"exploit s {line} fresh")[1])
    command("train --resume s --steps 300")
    assert "no longer has" in command(f"exploit s {line} x --resume")[2]


def test_exploit_keeps_the_options_that_are_left_out_and_takes_other_games(command):
    asked = f"{QUICK} --rules olsen --players 3 --seed 4 --steps 1 --games 6 --search-games 0"
    first = command(f"exploit hard {asked} --json --out x")[1]
    for again in ("", "--rules olsen", "--players 3"):
        assert command(f"exploit hard --json --out x --resume {again}")[1] == first
    Path("four.toml").write_text('base = "olsen"\nplayers = 4')
    for other in ("--players 4", "--rules four.toml"):
        assert "has rules = olsen" in command(f"exploit hard --out x --resume {other}")[2]
    for again in ("--games 12", ""):
        more = json.loads(command(f"exploit hard --json --out x --resume {again}")[1])
        assert (more["results"][0]["games"], more["seed"]) == (12, 4)


def test_a_new_seed_never_trains_otherwise_than_the_earlier_ones(command):
    Path("net.py").write_text("from networks import Small\nclass Net(Small): pass")
    command(f"train {QUICK} --set network=net.py:Net --seeds 1 --steps 1 --games 0 --out s")
    Path("net.py").write_text("from networks import Small\nclass Net(Small): edited = True")
    for code in ("", "--code original"):
        assert "edit: add --code copy" in command(f"train --resume s --seeds 2 {code}")[2]
    assert command("train --resume s --seeds 2 --code copy")[0] == 0
    command(f"train {QUICK} --set past_selves=0.5 --seeds 1 --steps 1 --games 0 --out old")
    metadata = Path("old/run.json")
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"version": 2}))
    assert "before 0.5" in command("train --resume old --seeds 2")[2]


def test_the_difference_has_welchs_interval_shared_among_the_pairs():
    from scipy.stats import ttest_ind

    worse, best = [0.50, 0.52, 0.51, 0.55], [0.60, 0.70]
    found = difference(exact(*worse), exact(*best), settings=3)
    expected = ttest_ind(worse, best, equal_var=False).confidence_interval(1 - 0.05 / 3)
    assert found["difference"] == pytest.approx(-0.13)
    assert found["difference_ci95"] == pytest.approx(list(expected))


def test_a_setting_with_one_seed_is_compared_with_none():
    one, two, other = exact(0.9), exact(0.5, 0.51), exact(0.1, 0.11)
    assert verdicts([one, two, other]) == [None, None, None]
    assert verdicts([two, exact(0.1)]) == [None, None]
    assert verdicts([two, other, exact(0.05)]) == ["best", "worse", None]
    assert summarise(one) == {"mean": 0.9, "standard_deviation": None, "ci95": None}


def test_a_run_with_thousands_of_files_goes_to_a_cluster_and_back(command, cluster):
    command(f"train {QUICK} --seeds 1 --steps 1 --games 0 --out s")
    before = digests("s")
    for number in range(MAX_FILES):
        Path(f"s/seed-0/note-{number}").touch()
    assert command(f"train --resume s --steps 300 --scheduler {cluster}")[0] == 0
    assert digests("s") != before


def test_exploit_resumes_no_edited_agent_and_no_plain_training(command):
    Path("a.py").write_text("class A:\n    def act(self, view): return view.legal_actions[0]")
    line = f"exploit a.py {QUICK} --steps 1 --games 4 --search-games 0 --resume --out"
    assert command(f"{line} x")[0] == command(f"{line} x")[0] == 0
    Path("a.py").write_text("class A:\n    def act(self, view): return view.legal_actions[-1]")
    assert "a.py before an edit" in command(f"{line} x")[2]
    command(f"train {QUICK} --steps 1 --games 0 --out plain")
    assert "no exploit" in command(f"{line} plain")[2]


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_settings_are_ranked_on_a_worked_example(command, lower_is_better):
    def measure(run, seed):
        deals.setdefault(run.name, set()).add(seed)
        return {"rate": rates[run.parent.name] + 0.01 * (run.name == "seed-1")}

    def scored(runs):
        return figures_of([Score(run["rate"], 0.001) for run in runs])

    command(f"train {QUICK} --set max_grad_norm=1e-9,1e5,1e6 --seeds 2 --steps 1 --games 0 --out s")
    labels = [folder.name for folder in seed_folders(Path("s"))]
    deals, rates = {}, dict(zip(labels, [0.3, 0.7, 0.69], strict=True))
    settings = compare_settings(Sweep(Path("s"), []), measure, scored, lower_is_better)["settings"]
    found = [(each["setting"], each["verdict"], each["same_weights_as"]) for each in settings]
    low, high, close = labels
    if lower_is_better:
        assert found == [(low, "best", None), (close, "worse", high), (high, "worse", None)]
    else:
        assert found == [(high, "best", None), (close, "cannot tell", high), (low, "worse", None)]
    assert sorted(each["mean"] for each in settings) == pytest.approx([0.305, 0.695, 0.705])
    assert [each["difference"] for each in settings][::2] == [
        None,
        pytest.approx(0.4 if lower_is_better else -0.4),
    ]
    (first,), (second,) = deals.values()  # the settings share each seed's deals
    assert first != second
    assert max(first, second) < 2**53


def test_the_setting_that_wins_most_comes_first(command):
    line = f"train {QUICK} --set start_from=,champion --seeds 2 --steps 1 --games 100 --json"
    best, other = json.loads(command(line)[1])["settings"]
    assert (best["setting"], best["verdict"]) == ("start_from=champion", "best")
    assert best["mean"] > other["mean"]
