"""`evaluate --out`: a row and a record for each game, and going on after an interruption."""

import csv
import json
import random
import shutil
import subprocess
import tracemalloc
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

from crazy_eights.agents.game_loop import event_log
from crazy_eights.agents.names import make_player
from crazy_eights.arena import evaluate, tournament
from crazy_eights.arena.matches.blocks import play_block
from crazy_eights.arena.matches.game_table import GameTable
from crazy_eights.arena.matches.match import LARGEST_BATCH, Match
from crazy_eights.arena.reports import game_files
from crazy_eights.game import InputError, Record, Rules

from classroom import CLUSTER, agent, wait_until, write
from support import COMMAND, HOUSE, SAMPLES, Lowest, LowestInBatches


def rows_of(folder):
    with Path(folder, "games.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def files_of(folder):
    return [path.read_bytes() for path in sorted(Path(folder).glob("games.*"))]


@pytest.mark.parametrize("rules", ["classic", HOUSE.model_copy(update={"max_plays": 9})])
@pytest.mark.parametrize("named", ["hard", "champion", Lowest()])
def test_rows_and_records_are_the_games_behind_the_figures(named, rules):
    options = {"compare": "easy", "games": 600, "seed": 3}
    against = ["medium", "expert:1"]
    result = evaluate(named, against, rules, out="out", records=True, workers=2, **options)
    assert result == evaluate(named, against, rules, **options)
    assert json.loads(Path("out/results.json").read_text()) == json.loads(
        json.dumps(result.as_dict())
    )
    evaluate(named, against, rules, out="alone", records=True, workers=1, **options)
    assert files_of("out") == files_of("alone")

    rows = rows_of("out")
    for found, paired in zip(result.results, result.comparisons, strict=True):
        for name, rate in ((result.agent, found.win_rate), ("easy", paired.baseline_win_rate)):
            theirs = [
                row for row in rows if (row["agent"], row["opponent"]) == (name, found.opponent)
            ]
            assert np.mean([float(row["share"]) for row in theirs]) == pytest.approx(rate)
            assert len({(row["deal"], row["seat"]) for row in theirs}) == len(theirs) == 600
    for row, record in islice(
        zip(rows, Record.load_all("out/games.jsonl"), strict=True), 0, None, 7
    ):
        game, seat = record.game(), int(row["seat"])
        assert (record.players[seat], record.players[seat - 1]) == (row["agent"], row["opponent"])
        assert float(row["share"]) == (seat in game.winners) / len(game.winners)
        assert (float(row["points"]), int(row["actions"])) == (
            game.point_rewards[seat],
            len(record.moves),
        )


def test_one_game_is_replayed_and_a_bad_line_is_named(command):
    assert command("evaluate hard --against easy --games 6 --out out --records")[0] == 0
    record = list(Record.load_all("out/games.jsonl"))[4]
    record.save("one.json")
    assert Path("one.json").read_text() == Path("out/games.jsonl").read_text().splitlines(True)[4]
    assert f"seed {record.seed}" in command("replay out/games.jsonl --game 4")[1]
    assert "--game 0" in command("replay out/games.jsonl")[2]
    assert "has no game 6" in command("replay out/games.jsonl --game 6")[2]
    with Path("out/games.jsonl").open("a") as file:
        file.write("{cut")
    records = Record.load_all("out/games.jsonl")
    assert len(list(islice(records, 6))) == 6
    with pytest.raises(InputError, match="line 7: not valid JSON"):
        next(records)


def test_names_stay_text():
    names = '=1+1, "é"', "試\n"
    first, second = (type("Named", (Lowest,), {"name": name})() for name in names)
    evaluate(first, second, games=4, out="out")
    assert {(row["agent"], row["opponent"]) for row in rows_of("out")} == {
        ("'" + names[0], names[1])
    }


def test_ten_times_the_games_take_no_more_memory(monkeypatch):
    def peak(games):
        tracemalloc.start()
        evaluate("hard", "easy", games=games, out=f"out{games}", workers=1)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(4)
    # As many bytes as the rows' text, since tracing the making of each row takes half a minute.
    monkeypatch.setattr(game_files, "_rows_of", lambda _, __, rows: bytes(40 * len(rows)))
    assert peak(3_000_000)[0] < 1.2 * peak(300_000)[0]


PAID = """
import os, random
class Agent:
    def choose(self, view, luck):
        if len(view.history) < 2: open("games.log", "a").write(".")
        if os.path.getsize("games.log") >= {games} and os.path.exists("down"): {fault}
        return view.legal_actions[int(luck * len(view.legal_actions))]
"""
WAYS = {
    "act": "    def act(self, view): return self.choose(view, random.random())",
    "act_batch": (
        "    def act_batch(self, views): return [self.choose(v, random.random()) for v in views]"
    ),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "fault", ["raise TimeoutError", "open('stuck', 'w'); __import__('time').sleep(99)"]
)
def test_a_resume_ends_as_an_unbroken_run_and_loses_few_games(way, fault, command):
    write("a", {"agent.py": PAID.format(games=70, fault=fault) + WAYS[way], "games.log": ""})
    line = "evaluate a/agent.py --against hard --games 200 --records --json --out"
    unbroken = json.loads(command(f"{line} whole")[1])
    begun = Path("a/games.log").stat().st_size
    write("a", {"games.log": "", "down": ""})
    if "raise" in fault:
        code, _, error = command(f"{line} out")
        assert (code, "add --resume" in error) == (1, True)
        assert len(rows_of("out")) == len(list(Record.load_all("out/games.jsonl"))) >= 32
    else:
        with subprocess.Popen([COMMAND, *line.split(), "out"]) as process:
            try:
                wait_until(Path("a/stuck").exists)
            finally:
                process.kill()
        Path("a/stuck").unlink()
    Path("a/down").unlink()
    code, _, error = command(f"{line} out --resume")
    assert (code, f"in {Path('a/down')}, {Path('a/games.log')}." in error) == (1, True)
    resumed = json.loads(
        command(f"{line} out --resume --allow-changed *.log --allow-changed a/down")[1]
    )
    assert resumed["allowed_changes"] == {
        "a/agent.py": [str(Path("a/down")), str(Path("a/games.log"))]
    }
    assert (resumed["results"], files_of("out")) == (unbroken["results"], files_of("whole"))
    assert 0 <= Path("a/games.log").stat().st_size - begun <= {"act": 2, "act_batch": 32}[way]


def test_raising_the_games_plays_only_the_new_ones():
    class Counting(Lowest):
        def reset(self, seed):
            seeds.append(seed)

    seeds, options = [], {"against": ["easy", "hard"], "records": True}
    evaluate(Counting(), games=300, out="out", **options)
    again = {"out": "out", "resume": True}
    with pytest.raises(InputError, match=r"Python object.*allow_changed=\['Counting'\]"):
        evaluate(Counting(), games=700, **again, **options)
    again["allow_changed"] = "Counting"
    raised = evaluate(Counting(), games=700, **again, **options)
    assert len(seeds) == 2 * 700
    assert raised == evaluate(Counting(), games=700, out="whole", **options)
    assert files_of("out") == files_of("whole")
    finer = {"precision": 0.02, **again}
    assert evaluate(Counting(), **finer, **options) == evaluate(
        Counting(), options["against"], precision=0.02
    )


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"agent": "medium"}, "an evaluation of a"),
        ({"against": "hard"}, "against easy"),
        ({"compare": "hard"}, "an evaluation of a"),
        ({"seed": 1}, "with --seed 0"),
        ({"rules": "olsen"}, "under the rules classic"),
        ({"records": True}, "without --records"),
        ({"games": 4}, "can only raise --games"),
        ({"games": None, "precision": 0.2, "played": 2000}, "give --games 2000 or more"),
        ({"resume": False}, "exists already"),
        ({"edit": True}, "a has changed.*add --allow-changed a.agent.py"),
    ],
)
def test_a_resume_of_anything_else_is_refused_and_nothing_is_lost(change, says):
    write("a", {"agent.py": agent("return view.legal_actions[0]")})
    usual = {"agent": "a", "against": "easy", "games": 8, "out": "out", "resume": True}
    evaluate(**usual | {"games": change.pop("played", 8)})
    before = files_of("out"), Path("out/results.json").read_text()
    if change.pop("edit", False):
        write("a", {"agent.py": agent("return view.legal_actions[-1]")})
    with pytest.raises(InputError, match=says):
        evaluate(**usual | change)
    assert (files_of("out"), Path("out/results.json").read_text()) == before


def test_another_commands_results_are_not_overwritten():
    tournament(["easy", "hard"], games=4, out="out")
    with pytest.raises(InputError, match="holds no evaluation"):
        evaluate("easy", games=4, out="out", resume=True)


@pytest.mark.parametrize(
    ("pattern", "is_allowed"),
    [
        *((fits, True) for fits in ("a", "a/logs/", "a/logs/[1].log", "*.log", "a/l*", "./a/*/*")),
        *((other, False) for other in ("a/log", "logs", "*.txt", "b/*", "a/agent.py")),
    ],
)
def test_what_allow_changed_stands_for(pattern, is_allowed):
    write("a", {"agent.py": agent("return view.legal_actions[0]")})
    evaluate("a", "easy", games=4, out="a/out")
    write("a", {"logs/[1].log": ""})
    with nullcontext() if is_allowed else pytest.raises(InputError, match="has changed"):
        evaluate("a/", "easy", games=4, out="a/out", resume=True, allow_changed=[pattern])


def test_the_column_game_is_the_number_that_the_agent_saw():
    class Noting:
        def act_batch(self, views):
            seen.update(zip(views.game.tolist(), views.seat.tolist(), strict=True))
            return views.action_mask().argmax(axis=1)

    seen = set()
    evaluate(Noting(), ["easy", "easy", "hard"], games=100, out="out")
    assert sorted(seen) == sorted((int(row["game"]), int(row["seat"])) for row in rows_of("out"))


def test_a_precision_plays_the_batches_of_a_plain_run():
    class Seeded:
        def reset(self, seed):
            self.rng = np.random.default_rng(seed)

        def act_batch(self, views):
            return (self.rng.random((len(views), 58)) * views.action_mask()).argmax(axis=1)

    found = evaluate(Seeded(), "easy", precision=0.015).results[0]
    assert found == evaluate(Seeded(), "easy", games=found.games).results[0]
    assert found == evaluate(Seeded(), "easy", games=found.games, compare="expert:1").results[0]


def test_an_object_leaves_the_callers_generators_as_they_were():
    random.seed(1)
    before = random.getstate()
    evaluate(Lowest(), LowestInBatches(), games=4)
    assert random.getstate() == before


def test_a_cluster_gives_the_same_files_and_saves_them():
    options = {"games": 600, "records": True}
    evaluate("hard", "easy", out="here", **options)
    with LocalCluster(n_workers=1, **CLUSTER) as cluster:
        evaluate("hard", "easy", out="there", scheduler=cluster.scheduler_address, **options)
    assert files_of("there") == files_of("here")
    evaluate("hard", "easy", out="there", resume=True, **options)
    assert files_of("there") == files_of("here")


def test_a_runs_checkpoints_get_a_curve_beside_the_levels(command):
    shutil.copytree(SAMPLES / "run-v1-selfplay", "run")
    report = json.loads(command("tournament run/checkpoints --games 8 --out out --json")[1])
    assert sorted(report["steps"].values()) == [0, 60, 88]
    assert set(report["short_names"].values()) == {
        *("step-0", "step-60", "step-88", "easy", "medium", "hard", "expert")
    }
    assert Path("out/elo.png").read_bytes().startswith(b"\x89PNG")
    assert "Elo by training step" in Path("out/report.html").read_text("utf-8")


def test_a_curve_goes_by_steps_and_not_by_rating():
    checkpoints = sorted(map(str, (SAMPLES / "run-v1-selfplay" / "checkpoints").iterdir()))
    result = tournament(checkpoints, games=40, workers=1)
    assert list(result.steps.values()) != [0, 60, 88]  # the best first
    (curve,) = result.curves.values()
    assert [(steps, rating.agent) for steps, rating in curve] == list(
        zip([0, 60, 88], checkpoints, strict=True)
    )


def test_a_game_of_one_action_is_a_row_too():
    evaluate("easy", "easy", Rules(hand_size=1), games=40, out="out")
    actions = [row["actions"] for row in rows_of("out")]
    assert (len(actions), "1" in actions) == (40, True)


def test_a_saved_batch_gives_a_table_only_the_games_of_its_deals():
    easy = make_player("easy", Rules())
    match, batches = Match(Rules(), (easy,), easy, seed=0), []
    whole = GameTable(match, range(8), has_moves=True)
    play_block(match, range(8), whole, lambda _, batch: batches.append(batch))
    part = GameTable(match, range(2, 5), has_moves=True)
    for batch in batches:
        part.add_batch(batch)
    for seat in range(2):
        rows, its_rows = (table.rows(0, seat, part.deals) for table in (whole, part))
        assert part.games[its_rows].tolist() == whole.games[rows].tolist()
        assert [part.moves[row] for row in its_rows] == [whole.moves[row] for row in rows]


def test_the_one_deal_after_a_whole_shard_is_kept_in_a_folder_with_new_parents():
    evaluate("easy", "easy", games=2 * (LARGEST_BATCH + 1), out="new/out")
    assert len(rows_of("new/out")) == 2 * (LARGEST_BATCH + 1)


@pytest.mark.parametrize("against", ["hard", "champion"])
def test_the_room_for_histories_decides_no_batch_of_questions(against, monkeypatch):
    class Noting(LowestInBatches):
        def act_batch(self, views):
            asked[-1].append(views.game.tolist())
            return super().act_batch(views)

    asked = []
    for room in (5, 5000):
        monkeypatch.setattr(event_log, "_LEAST_ROOM", room)
        asked.append([])
        evaluate(Noting(), against, {"players": 3}, games=60)
    assert asked[0] == asked[1]
