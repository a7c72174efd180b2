"""Grading a class with one command: no grade depends on a classmate, or on another pairing."""

import csv
import json
import os
import signal
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster

from crazy_eights.agents.files import submissions
from crazy_eights.arena import evaluate, tournament
from crazy_eights.game import InputError, Record, Rules
from crazy_eights.jobs.processes import process_trees
from crazy_eights.jobs.processes.launcher import MAX_OUTPUT_BYTES
from crazy_eights.play.review import Review

from classroom import CLUSTER, agent, failing_late, wait_until, write
from support import COMMAND

LOWEST = "return view.legal_actions[0]"
NAMES_RULES = "    from crazy_eights.game import Rules\n    rules = Rules(hand_size=5)\n"


def hand_in(**sources):
    for name, source in sources.items():
        write(f"class/{name}", {"agent.py": source})
    return [f"class/{name}" for name in sources]


def entrants_csv():
    with Path("out/entrants.csv").open(encoding="utf-8-sig") as file:
        return {row["short_name"]: row for row in csv.DictReader(file)}


def test_no_entrant_chooses_the_rules_for_another():
    ann, bob, cy = hand_in(
        ann=agent(LOWEST), bob=agent(LOWEST, more=NAMES_RULES), cy=agent(LOWEST, more=NAMES_RULES)
    )
    with pytest.raises(InputError, match=r"classic for class/ann; .* for class/bob.*give --rules"):
        tournament([ann, bob, "hard"], games=4, out="out")
    assert tournament([ann, bob, "hard"], "classic", 4, out="out").rules == Rules()
    assert tournament([bob, cy, "hard"], games=4).rules == Rules(hand_size=5)


@pytest.mark.parametrize("rules", ["classic", "olsen"])
def test_against_plays_only_those_pairings_and_a_resume_adds_the_rest(rules, command):
    names = hand_in(ann=agent(LOWEST), bob=agent("return random.choice(view.legal_actions)"))
    line = f"tournament {' '.join(names)} hard --rules {rules} --games 40 --out out"
    code, out, _ = command(f"{line} --against easy,Hard")
    part = json.loads(Path("out/results.json").read_text())
    pairs = {frozenset((each["agent"], each["opponent"])) for each in part["results"]}
    assert (code, pairs) == (0, {frozenset((a, b)) for a in names for b in ("easy", "hard")})
    alone = evaluate("class/bob", "hard", rules, 40).results[0]
    assert float(entrants_csv()["bob"]["win_rate_against_hard"]) == pytest.approx(alone.win_rate)
    assert f"{100 * alone.win_rate:.1f} ({100 * alone.ci95[0]:.1f}" in out
    assert [each["elo"] for each in part["ratings"] if each["agent"] == "easy"] == [0]
    everybody = [*names, "easy", "hard"]
    whole = tournament(everybody, rules, 40, out="out", resume=True)
    assert (whole.pairings_reused / whole.pairings, whole) == (
        4 / 6,
        tournament(everybody, rules, 40),
    )


def test_elo_against_one_opponent_is_that_of_the_win_rate():
    result = tournament(["medium", "hard", "expert:1"], games=4000, against="easy")
    for rating in result.ratings[:-1]:
        rate = result.matrix[rating.agent]["easy"].win_rate
        assert 1 / (1 + 10 ** (-rating.elo / 400)) == pytest.approx((4000 * rate + 0.5) / 4001)


def test_a_fault_against_one_opponent_costs_no_other_grade(command):
    saw_an_ace = "any(m.action == 51 and m.seat != view.seat for m in view.history)"
    write("plays_aces", {"agent.py": agent("return view.legal_actions[-1]")})
    hand_in(
        ann=agent(
            f"assert not (os.path.exists(os.environ['TRAP']) and {saw_an_ace})\n        {LOWEST}"
        )
    )
    hand_in(bob=agent(LOWEST))

    def spring_once(*_):
        Path("trap").unlink(missing_ok=True)

    Path("trap").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRAP", str(Path("trap").absolute()))
        options = {"games": 40, "workers": 1, "out": "out", "announce": spring_once}
        result = tournament(
            ["class/ann", "class/bob"], against=["easy", "hard", "plays_aces"], **options
        )
    (withdrawn,) = result.withdrawn
    ann, bob = (entrants_csv()[name] for name in ("ann", "bob"))
    assert ann["failed_against"] == withdrawn.opponent == "plays_aces"
    for opponent in ("easy", "hard"):
        assert ann[f"win_rate_against_{opponent}"] == bob[f"win_rate_against_{opponent}"] != ""
    ending = command(f"replay {withdrawn.record_path}")[1].splitlines()[-1]
    assert "class/ann failed: AssertionError" in ending


IN_A_POOL = """
import multiprocessing, time
def work(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
class Agent:
    def __init__(self):
        self.pool = multiprocessing.get_context("fork").Pool(1)
        self.pool.map(work, [0.3])
    def act(self, view):
        self.pool.map(work, [{seconds}])
        return view.legal_actions[0]
"""


@pytest.mark.posix
def test_the_time_of_an_entrants_processes_counts():
    names = hand_in(quick=IN_A_POOL.format(seconds=0.004), slow=IN_A_POOL.format(seconds=1.5))
    result = tournament(names, games=4, against="easy", move_seconds=0.5)
    assert [(each.agent, "0.5 s of CPU" in each.cause) for each in result.withdrawn] == [
        ("class/slow", True)
    ]
    assert 0.003 < result.seconds_per_move["class/quick"] < 0.006


def test_memory_counts_where_the_full_figures_are_denied(monkeypatch):
    def denied(process):
        raise psutil.AccessDenied

    with subprocess.Popen(
        [sys.executable, "-c", "input(); input()"], stdin=subprocess.PIPE
    ) as child:
        family = process_trees.ProcessTree(os.getpid())
        family.find_descendants()
        monkeypatch.setattr(psutil.Process, "memory_full_info", denied)
        monkeypatch.setattr(process_trees.sys, "platform", "darwin")
        wait_until(lambda: family.memory_bytes() > psutil.Process().memory_info().rss + 10**6)
        child.kill()


@pytest.mark.parametrize("on_a_cluster", [False, True])
def test_each_entrants_output_has_a_file_with_a_limit(on_a_cluster, capfd):
    names = hand_in(
        loud=agent(f"print('x' * 10**5); {LOWEST}"),
        quiet=agent(LOWEST),
        dying=failing_late("os.write(2, b'last words'); os._exit(1)"),
        broken="print('at the top')\n1 / 0",
    )
    options = {"games": 8, "against": "easy", "out": "out"}
    if on_a_cluster:
        with LocalCluster(n_workers=1, **CLUSTER) as cluster:
            tournament(names, scheduler=cluster.scheduler_address, **options)
    else:
        tournament(names, **options)
    logs = {path.stem: path.read_text() for path in Path("out/logs").iterdir()}
    assert logs.pop("broken") == "--- loading\nat the top\n"
    assert logs.pop("dying") == "--- class/dying against easy, deals 0 to 3\nlast words\n"
    assert MAX_OUTPUT_BYTES < len(logs["loud"]) < MAX_OUTPUT_BYTES + 100
    assert (logs.pop("loud").endswith("bytes.\n"), logs) == (True, {})
    assert "xxx" not in capfd.readouterr().err


def test_a_students_own_check_names_an_import_from_outside():
    Path("shared_code.py").touch()
    write(
        "mine",
        {"agent.py": "import sys\nsys.path.append('..')\nimport shared_code\n" + agent(LOWEST)},
    )
    assert evaluate("mine/agent.py", "easy", games=4).results
    with pytest.raises(InputError, match=r"shared_code.*private copy.*must be inside it"):
        evaluate("mine", "easy", games=4)


def test_a_resume_knows_an_entrant_by_any_spelling():
    names = hand_in(ann=agent(LOWEST), bob=agent(LOWEST), rival=agent(LOWEST))
    options = {"games": 4, "against": "easy", "out": "out", "resume": True}
    tournament(names, **options)
    for spell in ("{}/".format, os.path.abspath):
        assert tournament([*map(spell, names)], **options).pairings_reused == 3
    assert tournament(names[:2], drop="rival", **options).pairings_reused == 2
    assert set(entrants_csv()) == {"ann", "bob", "easy"}


def test_a_zip_and_a_large_folder_are_named_for_what_they_are():
    names = hand_in(ann=agent(LOWEST))
    write("class/ann", {"venv/pyvenv.cfg": "", "venv/lib/big": "", "weights": ""})
    os.truncate("class/ann/weights", submissions.MAX_FOLDER_BYTES)
    os.truncate("class/ann/venv/lib/big", 2 * submissions.MAX_FOLDER_BYTES)
    with zipfile.ZipFile("class/bob.zip", "w") as archive:
        archive.writestr("bob/agent.py", "")
    ann, bob = tournament([*names, "class/bob.zip"], games=4, against="easy").withdrawn
    assert "largest part is venv, a virtual environment, with at least 2,048 MiB" in ann.cause
    assert "archive of files such as bob/agent.py" in bob.cause


@pytest.mark.parametrize(
    ("players", "shown"),
    [
        (["submissions/annabelle-smith/agent.py", "champion"], ["annabelle-smith", "Champion"]),
        (["a/b/" + "long" * 6, "human"], ["long" * 6, "You"]),
        (["hard", "hard"], ["Hard (0)", "Hard (1)"]),
    ],
)
def test_replay_shortens_a_name_by_whole_parts(players, shown):
    assert Review(Record(rules=Rules(), players=players, seed=0, moves=())).names == shown


def test_the_copies_that_a_kill_leaves_go_with_the_next_run(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    stuck, quick = hand_in(stuck=agent("open('begun', 'w'); time.sleep(99)"), quick=agent(LOWEST))
    with subprocess.Popen([COMMAND, "evaluate", stuck]) as process:
        try:
            wait_until(lambda: any(temporary.rglob("begun")))
            evaluate(quick, "easy", games=4)
            assert any(temporary.rglob("begun"))
        finally:
            process.kill()
    evaluate(quick, "easy", games=4)
    assert not list(temporary.glob("*scratch*"))


RANDOM = agent("return random.choice(view.legal_actions)")


@pytest.mark.parametrize("comment", ["# Ann\n", "~0\n"])
def test_a_grade_against_a_file_is_its_evaluation_and_outlives_an_allowed_change(comment):
    other = agent("return random.choice(view.legal_actions[::-1])")
    ann, rival = hand_in(ann=RANDOM, rival=f"0\n{other}")
    alone = evaluate(ann, rival, games=60).results[0]
    graded = tournament([ann], games=60, against=rival, out="out")
    assert graded.grades[ann][rival] == alone
    Path(ann, "agent.py").write_text(comment + RANDOM)
    again = tournament([ann], games=60, against=rival, out="out", resume=True, allow_changed=ann)
    assert (again.pairings_reused, again.grades) == (1, graded.grades)
    assert tournament([ann], games=60, against=rival).grades == graded.grades


def test_a_stray_file_changes_no_game_number():
    by_number = "return [np.flatnonzero(m)[g % m.sum()] for m, g in zip(v.action_mask(), v.game)]"
    (ann,) = hand_in(ann="import numpy as np\n" + agent(by_number, "act_batch(self, v)"))
    before = evaluate(ann, "easy", games=100).results
    Path(ann, ".DS_Store").write_text("x")
    assert evaluate(ann, "easy", games=100).results == before


HEADER = '"format": "crazy-eights-tournament", "version": 2'


@pytest.mark.parametrize("text", [None, '{"form', '{"fxrmat": 1}', f'{{{HEADER}, "ratings": 5}}'])
def test_lost_results_are_made_anew_from_the_store(text):
    whole = tournament(["easy", "medium", "hard"], games=20, out="out")
    Path("out/results.json").write_text(text) if text else Path("out/results.json").unlink()
    with pytest.raises(InputError, match="--games 20"):
        tournament(["easy", "medium", "hard"], games=30, out="out", resume=True)
    with pytest.raises(InputError, match="also has results of medium"):
        tournament(["easy", "hard"], games=20, out="out", resume=True)
    again = tournament(["easy", "medium", "hard"], games=20, out="out", resume=True)
    assert (again, again.pairings_reused) == (whole, 3)


def test_one_changed_byte_never_loses_what_was_asked():
    whole = evaluate("hard", "easy", games=20, out="out")
    stored = bytearray(Path("out/saved/matches").read_bytes())
    stored[100] ^= 1
    Path("out/saved/matches").write_bytes(stored)
    assert evaluate("hard", "easy", games=20, out="out", resume=True) == whole


def test_a_precision_is_refused_before_any_new_game():
    evaluate("hard", ["easy", "hard"], games=8500, out="out")
    games = Path("out/games.csv").read_bytes()
    with pytest.raises(InputError, match="--games 8500"):
        evaluate("hard", ["easy", "hard"], precision=0.01, out="out", resume=True)
    assert Path("out/games.csv").read_bytes() == games


@pytest.mark.posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_clusters_time_limit_leaves_the_finished_games(name):
    (slow,) = hand_in(slow=agent(f"time.sleep(0.005); {LOWEST}"))
    store = Path("out/saved/matches")
    heed_it = partial(signal.signal, getattr(signal, name), signal.SIG_DFL)  # even under nohup
    line = [COMMAND, "evaluate", slow, "--out", "out"]
    with subprocess.Popen(line, preexec_fn=heed_it) as process:
        wait_until(lambda: store.exists() and len(store.read_bytes().split()) > 30)
        process.send_signal(getattr(signal, name))
    assert len(Path("out/games.csv").read_text().splitlines()) > 1


def test_grades_are_shown_though_the_opponent_is_withdrawn(command):
    hand_in(ann=agent(LOWEST), rival=failing_late("1 / 0"), broken="import nothing_there")
    _, out, _ = command("tournament class/ann --against class/rival --games 4 --out out")
    assert "Win % against each opponent" in out
    assert "not finished" in Path("out/report.html").read_text(encoding="utf-8")
    code, _, errors = command("tournament class/ann --against easy --against class/broken")
    assert (code, "nothing_there" in errors) == (1, True)
    with pytest.raises(InputError, match="twice"):
        tournament(["class/ann", "class/ann/"])


def test_results_keep_their_order_when_only_a_later_match_is_saved():
    whole = evaluate("hard", ["easy", "medium"], games=20, out="out", workers=1)
    store = Path("out/saved/matches")
    *settings, _, second = store.read_bytes().split(b"\n")
    store.write_bytes(b"\n".join([*settings, second]))
    assert evaluate("hard", ["easy", "medium"], games=20, out="out", resume=True) == whole


def test_a_file_that_cannot_be_read_withdraws_only_its_entrant(monkeypatch):
    def copy(source, target):
        if source.name == "private":
            raise PermissionError(13, "Permission denied", str(source))
        return plain_copy(source, target)

    ann, bob = hand_in(ann=agent(LOWEST), bob=agent(LOWEST))
    Path(bob, "private").touch()
    plain_copy = submissions.shutil.copy2
    monkeypatch.setattr(submissions.shutil, "copy2", copy)
    result = tournament([ann, bob], games=4, against="hard")
    assert [each.agent for each in result.withdrawn] == [bob]
    assert "private cannot be read: Permission denied" in result.withdrawn[0].cause
    assert result.grades[ann]["hard"].games == 4
