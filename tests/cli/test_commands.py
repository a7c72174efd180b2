import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from crazy_eights.game import Record
from crazy_eights.game.plumbing.files import CONFIGS

from support import SAMPLES, run_command

TRAINING_STACK = ["torch", "stable_baselines3", "sb3_contrib", "tensorboard", "distributed"]


def without(modules, code):
    """Run Python as if these packages were not installed."""
    block = f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
    return subprocess.run(
        [sys.executable, "-c", block + code], input="", capture_output=True, text=True
    )


def test_json_is_all_that_reaches_standard_output():
    source = "print('hi')\nclass A:\n  def act(self, v): print('hm'); return v.legal_actions[0]"
    Path("chatty.py").write_text(source)
    options = ["--against", "Easy, hard", "--games", 4, "--workers", 2, "--json"]
    report = json.loads(run_command("evaluate", "chatty.py:A", *options).stdout)
    assert (report["agent"], report["rules"], report["seed"]) == ("chatty.py:A", "classic", 0)
    assert report["versions"]["environment"] == "crazy_eights_v0"
    for result, opponent in zip(report["results"], ["easy", "hard"], strict=True):
        assert (result["opponent"], result["games"]) == (opponent, 4)
        assert 0 <= result["ci95"][0] <= result["win_rate"] <= result["ci95"][1] <= 1


def test_names_stay_text_in_tables(command):
    Path("[red]:x:.py").write_text("from support import Lowest")
    code, out, _ = command("tournament [red]:x:.py:Lowest easy --games 4 --workers 1")
    assert (code, out.count("[red]:x:.py:Lowest")) == (0, 1)


def test_comparison_table(command):
    _, out, _ = command("evaluate hard --against easy --compare easy --precision 0.03")
    assert "better" in out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate hrad", "easy, medium, hard, expert"),
        ("evaluate hard --rules uno", "classic, family"),
        ("evaluate hard --gmaes 3", "--games"),
        ("evaluate hard --seed -1", "seed must be"),
        ("tournament hard", "2 to 128 agents"),
        ("train dqn", "sb3, selfplay"),
        (f"train {CONFIGS / 'rules/olsen.toml'}", "give it as --rules"),
        ("train --minutes 0", "minutes"),
        ("train --resume nowhere", "not a run folder"),
        ("train --resume nowhere --seed 1", "leave out --seed"),
        ("train --set learning_rat=1", "did you mean learning_rate?"),
        ("train --set hand_sise=5", "did you mean hand_size?"),
        ("train --set epochs", "KEY=VALUE"),
        ("train --set epochs=1 --set epochs=2", "set twice"),
        ("train --set seed=1 --seed 2", "keep one"),
        ("train --set hidden_sizes=64,64", "[64,64]"),
        ("train --set epochs=1,2 --seeds 501", "1,002 runs"),
        ("train --players 9", "players"),
        ("exploit easy --set epochs=1,2", "one value"),
        ("play easy hard", "name one opponent"),
        ("replay nothing.json", "no such file"),
        (f"evaluate {SAMPLES / 'record-v1.json'}", "not a safetensors checkpoint"),
    ],
)
def test_bad_input_gets_a_short_message(command, line, cause):
    code, out, error = command(line)
    assert (bool(code), out) == (True, "")
    assert cause in error
    assert len(error) < 800


def test_a_failing_agent_leaves_a_record(command):
    Path("bad.py").write_text("class A:\n  def act(self, view): return 'draw'")
    code, _, error = command("evaluate bad.py:A --workers 1")
    assert (code, "bad.py:A failed" in error) == (1, True)
    assert Record.load(error.split()[-1]).players[0] == "bad.py:A"


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("sys.exit(0)", 2),
        ("class A:\n  def __init__(self): random.choice([])\n  def act(self, view): ...", 3),
        ("class A:\n  def reset(self, seed): 1 / 0\n  def act(self, view): ...", 3),
        ("class A:\n  def act(self, view):\n    random.choice([])", 4),
        ("class A:\n  def act(self, view): sys.exit(0)", 3),
    ],
)
@pytest.mark.parametrize(
    "use", ["evaluate {} --workers 1", f"replay {SAMPLES / 'record-v1.json'} --agent {{}}"]
)
def test_a_fault_is_shown_at_the_users_own_line(command, use, body, line):
    Path("bad.py").write_text("import random, sys\n" + body)
    code, _, error = command(use.format("bad.py:A"))
    assert (code, f"bad.py, line {line})" in error) == (1, True)


def test_all_but_training_works_without_the_training_stack():
    code = """
from crazy_eights.arena import evaluate
from crazy_eights.cli.main import main
from crazy_eights.envs import crazy_eights_v0, single
import crazy_eights.play.app
crazy_eights_v0.env().reset()
single.CrazyEightsEnv(opponent="champion").reset()
evaluate("master:64", "champion", games=2, workers=1)
for sys.argv[1:] in (["play", "champion"], ["train"], ["exploit", "hard"]):
    try: main()
    except SystemExit as stop: print("exit", stop.code or 0)
"""
    done = without(TRAINING_STACK, code)
    assert [line for line in done.stdout.splitlines() if "exit" in line] == [
        "exit 0",
        "exit 1",
        "exit 1",
    ]
    assert done.stderr.count("[train]") == 2


def test_help_imports_nothing_heavy():
    code = "from crazy_eights.cli.main import main; sys.argv[1:] = ['--help']; main()"
    done = without([*TRAINING_STACK, "numba", "pydantic", "textual"], code)
    assert (done.returncode, "tournament" in done.stdout) == (0, True)


def test_nothing_needs_to_be_writable():
    Path("file").touch()  # even root can make no folder inside a file
    settings = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("XDG", "NUMBA", "CRAZY"))
    }
    settings["HOME"] = str(Path("file").absolute())
    done = run_command("tournament", "easy", "hard", "--games", 10, env=settings)
    assert (done.returncode, "Ratings" in done.stdout) == (0, True)
