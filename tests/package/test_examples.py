"""The examples run on small budgets, and those that learn fast enough are seen to learn."""

import itertools
import math
import re
import runpy
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

from crazy_eights.arena import AgentError, evaluate
from crazy_eights.envs import BatchEnv
from crazy_eights.game import Game, Rules, Views, parse_action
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
    "text_agent": (200, 45),
}
OUTPUTS = {
    "random_play": "won by player_",
    "my_agent": r"against easy: [56]\d",
    "with_torchrl": r"'player_0': -?1.0, 'player_1': -?1.0",
    "with_tianshou": r"\d+ actions, mean rewards",
}
NEEDS = {"with_nfsp": "tree", "with_torchrl": "torchrl", "with_tianshou": "tianshou"}


@pytest.fixture
def run(monkeypatch, capsys, caplog):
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


def ask(*answers, after=()):
    """The text agent's move, the prompts that it sent, and how often it had to guess."""
    game = Game.from_position("classic", hands=["As Qs 10s 5h 8d Kd", 4], top="5s", seed=0)
    for move in after:
        game.step(parse_action(move))
    prompts = []
    agent = load("text_agent", "TextAgent")(
        lambda prompt: prompts.append(prompt) or answers[len(prompts) - 1]
    )
    [action] = agent.act_batch(Views.of([game.view(0)]))
    assert action in game.legal_actions
    return action, prompts, agent.fallbacks


@pytest.mark.parametrize(
    ("answer", "move"),
    [
        ("qs", "Qs"),
        ("as", "As"),
        ("I play **10♠**.", "10s"),
        ("The Queen of Spades, of course!", "Qs"),
        ("5h of course, as it is a spade's rank", "5h"),
        ("8d is tempting.\nMove: 5h", "5h"),
        ("Qs, and then Kd", "Qs"),
    ],
)
def test_the_text_agent_reads_a_wordy_answer(answer, move):
    action, prompts, guesses = ask(answer)
    assert (action, len(prompts), guesses) == (parse_action(move), 1, 0)


def test_the_text_agent_names_a_suit():
    assert ask("I hold lots of spades.", after=["8d"])[0] == parse_action("spades")


def test_the_text_agent_asks_again_and_then_guesses():
    action, prompts, guesses = ask("Kd", "5h")
    assert (action, guesses) == (parse_action("5h"), 0)
    assert "You said: Kd" in prompts[1]
    assert ask("", "I fold", "Kd")[2] == 1


def test_the_text_agent_outlasts_a_bad_model_and_its_log_joins_the_games():
    def model(prompt):
        number = next(calls)
        games_begun = {game for game, *_ in list(agents[-1].choices)}
        if len(games_begun) >= down_from or number % 11 == 0:
            raise ConnectionError
        if number % 101 == 1:
            never.wait()
        return "What?" if "You said" in prompt and number % 2 else stand_in(prompt)

    def play():
        log = Path("out/decisions.jsonl")
        agents.append(load("text_agent", "TextAgent")(model, timeout=0.2, pause=0, log=log))
        return evaluate(
            agents[-1], "easy", games=40, out="out", resume=True, allow_changed="TextAgent"
        )

    calls, never, agents = itertools.count(), threading.Event(), []
    stand_in = load("text_agent", "stand_in")
    down_from = 21  # early in the second batch of 20 games
    with pytest.raises(AgentError, match="no longer answers"):
        play()
    assert len(pd.read_csv("out/games.csv")) == 20
    down_from = math.inf
    assert play().results[0].games == 40
    never.set()
    log = pd.read_json("out/decisions.jsonl", lines=True)
    assert log.fallback.sum() == agents[-1].fallbacks
    assert log.errors.astype(str).str.contains("TimeoutError").any()
    joined = log.merge(pd.read_csv("out/games.csv"), on="game", validate="many_to_one")
    assert (len(joined), joined.game.nunique()) == (len(log), 40)
    assert (joined.move < joined.actions).all()
    assert not joined.duplicated(["game", "move"]).any()


def test_the_text_agent_pays_for_no_answer_twice():
    def model(prompt):
        prompts.append(prompt)
        return stand_in(prompt)

    prompts, stand_in = [], load("text_agent", "stand_in")
    results, asked = [], []
    for _ in range(2):
        agent = load("text_agent", "TextAgent")(model, log=Path("log"))
        results.append(evaluate(agent, "easy", games=10))
        asked.append(len(prompts))
    assert (results[0], asked[0]) == (results[1], asked[1])


def test_the_text_agent_asks_side_by_side():
    all_asked = threading.Barrier(16, timeout=20)
    agent = load("text_agent", "TextAgent")(lambda prompt: (all_asked.wait(), prompt)[1])
    agent.act_batch(BatchEnv(32, seed=0).reset())
    assert (agent.decisions, agent.fallbacks) == (32, 0)


def test_an_outage_and_a_cut_log_leave_the_text_agents_result_as_it_was():
    def model(prompt):
        if next(calls) >= down_from:
            raise ConnectionError
        return stand_in(prompt)

    def play(**options):
        agent = load("text_agent", "TextAgent")(model, pause=0, log=Path("log"))
        return evaluate(agent, "easy", games=20, **options).results

    calls, stand_in, down_from = itertools.count(), load("text_agent", "stand_in"), 60
    for _ in range(3):
        with pytest.raises(AgentError, match="no longer answers"):
            play()
    Path("log").write_bytes(Path("log").read_bytes()[:-20])
    down_from = math.inf
    for options in ({}, {"seed": 1}, {"rules": "mau-mau"}):
        unbroken = evaluate(load("text_agent", "TextAgent")(stand_in), "easy", games=20, **options)
        assert play(**options) == unbroken.results


def test_the_text_agent_asks_again_when_its_model_is_back():
    def model(prompt):
        if next(calls) < 5:
            raise ConnectionError
        return prompt

    calls = itertools.count()
    agent = load("text_agent", "TextAgent")(model, pause=0)
    agent.act_batch(BatchEnv(1, seed=0).reset())
    assert (agent.decisions, agent.fallbacks) == (1, 0)
