"""A class from hand-in to grades: interruptions, late and changed entrants, and the files."""

import csv
import errno
import json
import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from crazy_eights.agents.files import submissions
from crazy_eights.agents.game_loop.players import Player
from crazy_eights.agents.neural.champion import WEIGHTS
from crazy_eights.agents.neural.checkpoint import load_network
from crazy_eights.arena import evaluate, tournament
from crazy_eights.arena.matches.match import Match
from crazy_eights.arena.matches.pairings import withdrawals
from crazy_eights.arena.reports import tournament_files
from crazy_eights.game import InputError

from classroom import agent, failing_late, write
from support import SAMPLES, results_in

BY_FILES = "import utils\n" + agent("return view.legal_actions[utils.SEAT_INDEX + SEAT_INDEX]")
BY_FILES += (
    "SEAT_INDEX = int(open('place.txt').read())\nif not os.path.exists('cache'): open('cache', 'w')"
)


def hand_in(name, source=BY_FILES):
    write(f"class/{name}", {"agent.py": source, "utils.py": "SEAT_INDEX = 0", "place.txt": "0"})


def grade(out="results", **options):
    names = ["easy", "hard", *sorted(path.as_posix() for path in Path("class").iterdir())]
    return tournament(names, "classic", 20, out=out, workers=1, **options)


def stopping_at(last):
    def progress(_, played, planned):
        if played == last:
            raise KeyboardInterrupt

    return progress


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*.*")}


def test_a_late_entrant_costs_its_own_pairings_and_a_changed_one_is_replayed():
    hand_in("ann")
    hand_in("bob", failing_late("1 / 0"))
    assert grade().withdrawn[0].agent == "class/bob"
    with pytest.raises(InputError, match=r"exists already.*--resume"):
        grade()
    hand_in("bob")
    hand_in("cy")
    late = grade(resume=True)
    assert (late.pairings_reused, late.pairings) == (3, 10)
    assert not list(Path("results/withdrawn").iterdir())
    assert (before := grade(resume=True)).pairings_reused == 10
    for file, text in {
        "ann/place.txt": "-1",
        "bob/utils.py": "SEAT_INDEX = -1",
        "cy/agent.py": agent("return max(view.legal_actions)"),
    }.items():
        Path("class", file).write_text(text)
        changed = grade(resume=True)
        assert (changed.pairings_reused, changed == before) == (6, False)
        before = changed
    assert before == grade(None)
    assert json.loads(Path("results/results.json").read_text())["pairings_reused"] == 6


def test_files_in_one_folder_are_told_apart_unless_one_imports_the_other():
    def play(*names):
        return tournament(["easy", *names], games=4, out="results", resume=True).pairings_reused

    Path("ann.py").write_text(agent("return view.legal_actions[0]"))
    Path("bob.py").write_text("from ann import Agent")
    assert play("ann.py", "bob.py") == 0
    Path("cy.py").write_text(agent("return view.legal_actions[-1]"))
    assert play("ann.py", "bob.py", "cy.py") == 3
    Path("ann.py").write_text(agent("return max(view.legal_actions)"))
    assert play("ann.py", "bob.py", "cy.py") == 1


def test_an_interrupted_tournament_goes_on_only_when_asked():
    hand_in("ann", agent("return view.legal_actions[0]"))
    with pytest.raises(KeyboardInterrupt):
        grade(progress=stopping_at(60))
    with pytest.raises(InputError, match=r"exists already.*--resume"):
        grade()
    with pytest.raises(InputError, match="--resume needs a folder"):
        grade(None, resume=True)
    resumed = grade(resume=True)
    assert (resumed.pairings_reused, resumed) == (3, grade(None))


def test_a_change_that_is_allowed_keeps_the_pairings_and_is_listed():
    hand_in("ann")
    grade()
    write("class/ann", {"notes.txt": "late"})
    for options in ({"allow_changed": "*.txt"}, {}):
        result = grade(resume=True, **options)
        assert result.pairings_reused == 3
        assert result.as_dict()["allowed_changes"] == {
            "class/ann": [str(Path("class/ann/notes.txt"))]
        }


@pytest.mark.parametrize("change", [{"games": 40}, {"seed": 1}, {"rules": "pesten"}])
def test_an_interrupted_tournament_lends_nothing_to_one_with_other_settings(change):
    def play(out, **options):
        usual = {"rules": "classic", "games": 20, "workers": 1}
        return tournament(["easy", "medium", "hard"], out=out, **usual | options)

    with pytest.raises(KeyboardInterrupt):
        play("out", progress=stopping_at(60))
    other = play("out", resume=True, **change)
    assert (other.pairings_reused, other) == (0, play("fresh", **change))


def test_a_replaced_checkpoint_is_played_again():
    def play(out, **options):
        agents = ["net.safetensors", "easy", "hard"]
        return tournament(agents, "classic", 100, out=out, workers=1, **options)

    shutil.copy(WEIGHTS / "classic.safetensors", "net.safetensors")
    with pytest.raises(KeyboardInterrupt):
        play("same", progress=stopping_at(300))
    shutil.copytree("same", "replaced")
    same = play("same", resume=True)
    assert (same.pairings_reused, same) == (3, play("whole"))
    shutil.copy(WEIGHTS / "any.safetensors", "net.safetensors")
    assert play("replaced", resume=True).pairings_reused == 1


@pytest.mark.parametrize("failing", ["results.json", "report.html"])
def test_old_results_survive_an_interruption_and_a_full_disk(failing, monkeypatch):
    def write_until_full(path, content):
        if path.name == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        path.write_bytes(content)

    def play(*names, **options):
        return tournament(["easy", "hard", *names], games=4, out="out", resume=True, **options)

    play()
    old = contents("out")
    with pytest.raises(KeyboardInterrupt):
        play("medium", progress=stopping_at(12))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(tournament_files, "write_atomically", write_until_full)
        play("medium")
    assert contents("out") == old
    assert play("medium").pairings_reused == 3
    assert contents("out").keys() == old.keys()


def test_resuming_never_replaces_another_tournaments_results():
    old = json.loads((SAMPLES / "tournament-v1.json").read_text())
    write("out", {"results.json": json.dumps(old)})
    write("run", {"results.json": "{}"})
    names = [rating["agent"] for rating in old["ratings"]]
    for options in ({"games": old["games"] + 8}, {"seed": 1}, {"rules": "pesten"}):
        with pytest.raises(InputError, match=f"holds games .*{next(iter(options))}"):
            same = {"rules": old["rule_options"], "games": old["games"]}
            tournament(names, out="out", resume=True, **same | options)
    with pytest.raises(InputError, match="not a crazy-eights tournament"):
        tournament(["easy", "hard"], out="run", resume=True)
    assert tournament(names, out="out", resume=True, **same).games == old["games"]


def test_a_folder_of_release_3_resumes_with_its_built_in_pairings():
    shutil.copytree(SAMPLES / "tournament-v2", "out")
    for name in ("ann", "bob"):
        hand_in(name, agent("return view.legal_actions[0]"))
    old = json.loads(Path("out/results.json").read_text())
    result = tournament(list(old["short_names"]), games=8, out="out", resume=True)
    assert result.pairings_reused >= 1
    assert results_in(Path("out/results.json").read_text()) == results_in(json.dumps(old))


def test_nobody_leaves_the_results_by_being_forgotten(command):
    hand_in("ann")
    grade()
    old = contents("results")
    code, _, error = command("tournament hard medium --games 20 --out results --resume")
    assert (code, "easy, class/ann" in error, "--drop" in error) == (1, True, True)
    assert contents("results") == old
    with pytest.raises(InputError, match="bob cannot be dropped"):
        grade(resume=True, drop=["bob"])
    line = "tournament hard easy --games 20 --out results --resume --drop class/ann --json"
    assert set(json.loads(command(line)[1])["short_names"]) == {"hard", "easy"}


@pytest.mark.parametrize("limit", ["move_seconds", "memory_gb"])
def test_pairings_are_reused_under_looser_limits_only(limit):
    hand_in("ann")
    grade(**{limit: 2})
    assert grade(resume=True, **{limit: 3}).pairings_reused == 3
    assert grade(resume=True, **{limit: 1}).pairings_reused == 1


def test_any_file_of_a_folder_counts_and_its_time_does_not():
    hand_in("ann")
    grade()
    hand_in("ann")
    assert grade(resume=True).pairings_reused == 3
    for name in (".hidden", "__pycache__/table", "env/pyvenv.cfg", "env/weights"):
        write("class/ann", {name: "1"})
        assert grade(resume=True).pairings_reused == 1


def test_a_named_file_is_replayed_if_its_data_has_changed():
    def play():
        return tournament(["easy", "class/ann/agent.py"], games=4, out="out", resume=True)

    hand_in("ann")
    Path("class/ann/cache").touch()
    assert (play().pairings_reused, play().pairings_reused) == (0, 1)
    Path("class/ann/place.txt").write_text("-1")
    assert play().pairings_reused == 0


@pytest.mark.posix
def test_only_what_was_written_to_is_copied_again():
    write("ann", {"weights": "1", "table": "2", "deep/gone": "3"})
    copies = submissions.Submission.of(Path("ann").absolute(), Path.cwd())
    first, second = copies.acquire_copy(), copies.acquire_copy()
    weights = (first / "weights").stat().st_ctime_ns
    write(first, {"table": "learned", "new/log": ""})
    shutil.rmtree(first / "deep")
    (first / "deep").symlink_to(second / "deep")
    copies.release_copy(first)
    assert copies.acquire_copy() == first != second
    assert submissions.stamps_of(first) == submissions.stamps_of(second)
    assert ((first / "weights").stat().st_ctime_ns, (first / "deep").is_symlink()) == (
        weights,
        False,
    )


def test_a_folder_over_the_limit_is_withdrawn():
    hand_in("ann")
    Path("class/ann/weights").touch()
    os.truncate("class/ann/weights", submissions.MAX_FOLDER_BYTES)
    assert "limit of 1 GiB" in grade().withdrawn[0].cause


FAILS_IF_THEY_DRAW_FREELY = agent(
    "assert sum(m.action == 52 and m.seat != view.seat for m in view.history) < 25\n"
    "        return view.legal_actions[0]"
)
DRAWS = "return 52 if 52 in view.legal_actions else view.legal_actions[0]"


def test_a_late_entrant_blanks_no_finished_grade():
    def play(*names):
        rules = {"must_play": False, "max_plays": 6, "max_draws": 20}
        result = tournament(["hard", "ann", "bob", *names], rules, 4, out="out", resume=True)
        with Path("out/entrants.csv").open(encoding="utf-8-sig") as file:
            grades = {row["agent"]: row["win_rate_against_hard"] for row in csv.DictReader(file)}
        return [each.agent for each in result.withdrawn], grades["ann"]

    write("ann", {"agent.py": FAILS_IF_THEY_DRAW_FREELY})
    write("bob", {"agent.py": agent("return view.legal_actions[0]")})
    withdrawn, grade = play()
    assert (withdrawn, bool(grade)) == ([], True)
    write("late", {"agent.py": agent(DRAWS)})
    assert play("late") == (["ann"], grade)


def test_a_fault_against_an_entrant_that_is_withdrawn_does_not_count():
    def out(*faults):
        matches = {
            Match(None, (Player(agent, None),), Player(rival, None), 0): SimpleNamespace(
                agent=agent
            )
            for agent, rival in faults
        }
        return sorted(withdrawals(matches))

    assert out("ab") == ["a"]
    assert out("ab", "bc") == ["b"]
    assert out("ab", "bc", "cd") == ["a", "c"]
    assert out("ab", "bc", "ca") == ["a", "b", "c"]


def test_equal_ratings_share_a_rank(command):
    for name in ("ann", "bob"):
        hand_in(name)
    _, out, _ = command("tournament class/ann class/bob hard --games 200 --out results")
    assert re.findall(r"(\d) (?:hard|ann|bob) ", out) == ["1", "2", "2"]
    with Path("results/entrants.csv").open(encoding="utf-8-sig") as file:
        assert [row["rank"] for row in csv.DictReader(file)] == ["1", "2", "2"]


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"homework/agent.py": ""}, f"It has homework{os.sep}agent.py, one folder too deep"),
        ({"my_agent.py": ""}, "It has my_agent.py: rename the agent's file to agent.py"),
        ({"agent.ipynb": ""}, "has no agent.py, and is not a run folder. It has agent.ipynb"),
        ({"agent.py": "from . import utils", "utils.py": ""}, "write `import utils`"),
    ],
)
def test_the_commonest_mistakes_in_a_hand_in_are_named(files, says):
    write("class/ann", files)
    assert says in grade().withdrawn[0].cause


def test_one_tournament_at_a_time_has_a_folder():
    def intrude(*_):
        with pytest.raises(InputError, match="another tournament is writing"):
            tournament(["easy", "medium"], games=4, out="out")
        refusals.append(True)

    refusals = []
    tournament(["easy", "hard"], games=4, out="out", progress=intrude)
    names = "entrants.csv matrix.csv ratings.csv report.html results.json saved"
    assert (refusals, sorted(path.name for path in Path("out").glob("[!.]*"))) == (
        [True],
        names.split(),
    )


def test_every_submission_has_a_row(tmp_path):
    hand_in("ann")
    hand_in("bob", failing_late("1 / 0"))
    write("class/cy", {"notes.txt": "I forgot the code"})
    result = grade()
    with Path("results/entrants.csv").open(encoding="utf-8-sig") as file:
        rows = {row["short_name"]: row for row in csv.DictReader(file)}
    assert [row["rank"] for row in rows.values()] == ["1", "2", "3", "", ""]
    assert [row["status"] for row in rows.values()] == ["ranked"] * 3 + ["withdrawn"] * 2
    ann, rating = rows["ann"], result.ratings[int(rows["ann"]["rank"]) - 1]
    assert [float(ann[key]) for key in ("elo", "ci95_low", "ci95_high")] == [
        rating.elo,
        *rating.ci95,
    ]
    for level in ("easy", "hard"):
        cell = result.matrix["class/ann"][level]
        figures = [ann[f"{key}_against_{level}"] for key in ("win_rate", "ci95_low", "ci95_high")]
        assert figures == [str(round(rate, 6)) for rate in (cell.win_rate, *cell.ci95)]
        assert (
            rows[level][f"win_rate_against_{level}"]
            == rows["bob"][f"win_rate_against_{level}"]
            == ""
        )
    cause = f"ZeroDivisionError: division by zero ({tmp_path / 'class/bob/agent.py'}, line 5)"
    assert (rows["bob"]["cause"], "agent.py" in rows["cy"]["cause"]) == (cause, True)


def test_a_sweep_of_a_users_network_says_what_to_type(command):
    def add(setting, checkpoint):
        for seed in (0, 1):
            write(f"sweep/{setting}/seed-{seed}", {"latest.safetensors": checkpoint.read_bytes()})

    write("sweep", {"run.json": ""})
    add("own", SAMPLES / "run-v2-module/latest.safetensors")
    add("usual", WEIGHTS / "any.safetensors")
    code, out, error = command("tournament sweep hard --out results")
    assert (code, out, Path("results").exists()) == (1, "", False)
    assert error.split()[-1].strip('"').endswith(":Small@sweep")
    result = tournament(
        ["sampled:networks:Small@sweep"], load_network(SAMPLES / "run-v2-module").rules, 4
    )
    assert (len(result.ratings), result.withdrawn) == (4, [])


def test_an_allowed_change_keeps_a_pairing_whose_two_entrants_swap_their_order():
    def play(mark, **options):
        for name, index, comment in (("ann", 0, mark), ("bob", -1, "m")):
            source = f"# {comment}\n" + agent(f"return view.legal_actions[{index}]")
            write(name, {"agent.py": source})
        return tournament(["ann", "bob"], games=100, out="out", **options)

    before, after = play("a"), play("z", resume=True, allow_changed="ann")
    assert after.pairings_reused == 1
    assert after.matrix["ann"]["bob"].win_rate == before.matrix["ann"]["bob"].win_rate != 0.5


def test_at_a_larger_table_a_saved_pairing_never_stands_for_its_reverse():
    arguments = ["easy", "medium", "hard", "expert:1"], {"players": 3}, 30
    assert tournament(*arguments, out="out", workers=1) == tournament(*arguments)


def test_a_resume_from_another_working_folder_knows_the_entrants(monkeypatch):
    write("class/ann", {"agent.py": agent("return view.legal_actions[0]")})
    tournament(["class/ann", "easy"], games=4, out="out")
    monkeypatch.chdir("class")
    assert tournament(["ann", "easy"], games=4, out="../out", resume=True).pairings_reused == 1


def test_the_store_alone_tells_whose_folder_it_is():
    evaluate("easy", "hard", games=4, out="out")
    for name in ("games.csv", "results.json"):
        Path("out", name).unlink()
    with pytest.raises(InputError, match="holds no tournament"):
        tournament(["easy", "hard"], games=4, out="out", resume=True)
