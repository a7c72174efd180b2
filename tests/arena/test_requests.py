"""A folder holds its whole request, and knows all the code of its agents."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from crazy_eights.agents import make_agent
from crazy_eights.agents.files.host import slow_libraries_in
from crazy_eights.agents.neural.champion import WEIGHTS
from crazy_eights.arena import evaluate, tournament
from crazy_eights.arena.saving.requests import EvaluationRequest
from crazy_eights.game import InputError

from classroom import agent, failing_late, write
from support import SAMPLES

ASKED = {
    "rules": "olsen",
    "players": 3,
    "seed": 5,
    "games": 12,
    "move_seconds": 0.5,
    "memory_gb": 3,
    "transfer": True,
}
NETWORK = str(SAMPLES / "run-v1-house")  # for three players, under other rules


def figures(result):
    skipped = "seconds_per_move", "pairings_reused"
    return {key: value for key, value in result.as_dict().items() if key not in skipped}


def test_these_tests_know_every_option():
    names = {field.name for field in dataclasses.fields(EvaluationRequest)}
    assert names == {*ASKED, "precision", "records"}


@pytest.mark.parametrize("forgotten", [*ASKED, "all"])
def test_an_option_that_is_left_out_keeps_its_value(forgotten, dealt_seeds):
    again = {key: value for key, value in ASKED.items() if forgotten not in (key, "all")}
    evaluation = evaluate(NETWORK, "easy", out="evaluation", records=True, **ASKED)
    rated = tournament([NETWORK, "easy"], out="tournament", **ASKED)
    assert figures(rated)["limits"] == {"move_seconds": 0.5, "memory_gb": 3}
    assert "0.5 s of CPU time" in Path("tournament/report.html").read_text(encoding="utf-8")
    dealt_seeds.clear()
    resumed = evaluate(NETWORK, "easy", out="evaluation", resume=True, **again)
    assert figures(resumed) == figures(evaluation)
    resumed = tournament([NETWORK, "easy"], out="tournament", resume=True, **again)
    assert (figures(resumed), dealt_seeds) == (figures(rated), [])


def test_games_and_a_precision_replace_each_other_and_are_kept():
    def games(**options):
        return evaluate("hard", "easy", out="out", resume=True, **options).results[0].games

    assert games(games=8) == games() == 8
    assert 1000 < games(precision=0.02) == games() < 4000
    assert games(games=4000) == games() == 4000


@pytest.mark.parametrize(
    ("change", "stored"),
    [
        ({"seed": 0}, "with --seed 5"),
        ({"rules": "classic"}, "under the rules olsen"),
        ({"players": 4}, "under the rules olsen"),
        ({"records": True}, "without --records"),
        ({"move_seconds": 0.4}, "with --move-seconds 0.5"),
        ({"memory_gb": 2}, "with --memory-gb 3"),
    ],
)
def test_an_evaluation_refuses_what_its_saved_games_do_not_fit(change, stored):
    evaluate("hard", "easy", out="out", **ASKED)
    with pytest.raises(InputError, match=stored):
        evaluate("hard", "easy", out="out", resume=True, **change)
    assert evaluate("hard", "easy", out="out", resume=True, memory_gb=9).limits["memory_gb"] == 9


def test_a_slow_student_stays_withdrawn_when_a_late_one_comes(command):
    spin = "end = time.process_time() + 0.3\n            while time.process_time() < end: pass"
    write("slow", {"agent.py": failing_late(spin)})
    write("late", {"agent.py": agent("return view.legal_actions[0]")})
    assert command("tournament slow --against easy --games 4 --move-seconds 0.2 --out out")[0] == 3
    _, shown, _ = command("tournament slow late --against easy --out out --resume")
    assert "more than 0.2 s" in shown
    assert shown.index("against each opponent") < shown.index("Elo")
    for _ in range(2):
        assert command("tournament late --against easy --out out --resume --drop slow")[0] == 0
    assert "not in out" in command("tournament late --against easy --out out --resume --drop x")[2]


def test_the_limits_of_a_folder_of_0_5_are_found(monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "release-0.5-limits", "copy"))
    graded = tournament(["ann"], against="hard", out="tournament", resume=True)
    assert (graded.games, graded.seed, graded.pairings_reused) == (8, 2, 1)
    assert graded.limits == {"move_seconds": 0.2, "memory_gb": 2}


@pytest.mark.parametrize("name", ["mine", "mine/agent.py"])
@pytest.mark.parametrize("is_late", [False, True])
def test_a_module_from_elsewhere_is_part_of_the_agent(name, is_late, monkeypatch):
    statement = "from library import play"
    body = "return view.legal_actions[play.AT]"
    source = agent(f"{statement}; {body}") if is_late else f"{statement}\n{agent(body)}"
    write("mine", {"agent.py": source})
    files = {"__init__.py": "", "play.py": "from .place import AT", "place.py": "AT = 0"}
    write("elsewhere/library", files | {"unused.py": ""})
    monkeypatch.syspath_prepend(Path("elsewhere").absolute())
    evaluate(name, "easy", games=20, out="evaluation")
    tournament([name, "easy"], games=20, out="tournament")

    write("elsewhere/library", {"unused.py": "# edited"})
    evaluate(name, "easy", out="evaluation", resume=True)
    write("elsewhere/library", {"place.py": "AT = -1"})
    with pytest.raises(InputError, match=r"has changed .* in elsewhere.library.place\.py"):
        evaluate(name, "easy", out="evaluation", resume=True)
    graded = tournament([name, "easy"], out="tournament", resume=True)
    assert (graded.pairings_reused, graded) == (0, tournament([name, "easy"], games=20))


def test_packages_and_imports_under_the_main_guard_are_not_the_agents_code():
    source = "import numpy, crazy_eights.train.league, wave\n" + agent("return 0")
    source += 'if __name__ == "__main__":\n    import plots'
    write("mine", {"plots.py": ""})
    assert make_agent(write("mine", {"agent.py": source})).info.modules == {}


def test_only_an_import_preloads_a_library():
    source = b"# no torch\nPANDAS = 'pandas'\ndef late():\n    from sklearn.svm import SVC"
    assert slow_libraries_in(source) == {"sklearn"}


def test_a_folder_with_an_agent_py_is_that_agent_and_with_a_run_json_is_refused():
    write("mine", {"agent.py": agent("1 / 0")})
    shutil.copy(next(WEIGHTS.glob("*classic*")), "mine/latest.safetensors")
    (withdrawn,) = tournament(["mine"], against="easy", games=4).withdrawn
    assert "ZeroDivisionError" in withdrawn.cause
    Path("mine/run.json").write_text(json.dumps({}))
    with pytest.raises(InputError, match=r"mine.agent\.py for .* mine.latest\.safetensors for"):
        evaluate("mine")
    assert evaluate("mine/latest.safetensors", "easy", games=4).weights


def test_an_agent_that_loads_its_own_folder_is_refused():
    load = "from crazy_eights.agents import make_agent; make_agent(os.path.dirname(__file__))"
    write("mine", {"agent.py": agent(load, "__init__(self)", "    act = print\n")})
    for name in ("mine", "mine/agent.py"):
        with pytest.raises(InputError, match=r"its own folder.*latest\.safetensors"):
            evaluate(name, "easy", games=4)
