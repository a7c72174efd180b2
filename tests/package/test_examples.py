"""The examples run on small budgets, and those that learn fast enough are seen to learn."""

import re
import runpy
import sys
from importlib.util import find_spec

import pytest

from crazy_eights.arena import evaluate
from crazy_eights.game import Game, Rules, parse_action
from crazy_eights.train import load_config, train

from support import ROOT

EXAMPLES = ROOT / "examples"
RESULT = r"against easy: [\d.]+% \(([\d.]+)% to [\d.]+%\) of [\d,]+ games"
# The budget, and a win rate against Easy that the whole interval must be above. An untrained
# network wins about 50%. NFSP is too slow to get further here.
LEARNERS = {
    "cleanrl_ppo": (250_000, 55),
    "imitate_expert": (400, 60),
    "sb3_self_play": (100_000, 55),
    "with_sb3": (100_000, 55),
    "with_nfsp": (6000, 40),
}
OUTPUTS = {
    "random_play": "won by player_",
    "my_agent": r"against easy: [56]\d",
    "text_agent": r"easy +200 +[56]\d.*(.|\n)*unusable_answers.: 0, .random_fallbacks.: 0",
    "with_torchrl": r"'player_0': -?1.0, 'player_1': -?1.0",
    "with_tianshou": r"\d+ actions, mean rewards",
}
NEEDS = {"with_nfsp": "tree", "with_torchrl": "torchrl", "with_tianshou": "tianshou"}


@pytest.fixture
def run(monkeypatch, capsys, caplog, quick_expert):
    """In this process, so that torch is imported once."""

    def run(example, *arguments):
        if example in NEEDS and not find_spec(NEEDS[example]):
            pytest.skip(f"needs {NEEDS[example]}, from the interop extra")
        monkeypatch.setattr(sys, "argv", [example, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / f"{example}.py"), run_name="__main__")
        assert "forfeits" not in caplog.text
        return capsys.readouterr().out

    return run


def load(example, name):
    return runpy.run_path(str(EXAMPLES / f"{example}.py"))[name]


def test_every_example_is_tested_and_documented():
    elsewhere = {"gru", "magnet", "search"}  # with networks and with the search
    examples = {path.stem for path in EXAMPLES.glob("*.py")} - elsewhere
    assert examples == {*LEARNERS, *OUTPUTS, "dmc", "with_agilerl", "with_rllib"}
    page = (ROOT / "docs" / "other-trainers.md").read_text(encoding="utf-8")
    assert [name for name in examples if f"(../examples/{name}.py)" not in page] == []


@pytest.mark.parametrize("example", LEARNERS)
def test_an_example_wins_enough(example, run):
    budget, floor = LEARNERS[example]
    assert float(re.search(RESULT, run(example, budget))[1]) > floor


@pytest.mark.parametrize("example", OUTPUTS)
def test_an_example_runs(example, run):
    assert re.search(OUTPUTS[example], run(example))


def test_deep_monte_carlo_learns_and_resumes_exactly():
    keys = {"steps": 150_000, "threads": 1, "monitor_games": 0}
    trained = train(load_config(trainer=f"{EXAMPLES}/dmc.py:train", **keys))
    assert evaluate(trained, "easy", workers=1).results[0].ci95[0] > 0.6
    assert len((EXAMPLES / "dmc.py").read_text().splitlines()) <= 80


def test_long_suit_keeps_whichever_rank_is_wild():
    rules = Rules(wild="J")
    game = Game.from_position(rules, hands=["Js 8s 8h", 4], top="5s", seed=0)
    assert load("my_agent", "LongSuit")().act(game.view(0)) == parse_action("8s")
