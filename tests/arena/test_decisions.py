"""`load_decisions`: records as a dataset."""

import csv
import json
import random
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings

from crazy_eights.agents import candidate_features
from crazy_eights.arena import evaluate, load_decisions, play_game
from crazy_eights.game import Game, InputError, Record, Rules, Views

from support import SAMPLES, arranged, rule_sets, seeds


class Recording:
    def __init__(self):
        self.seen = {}

    def act_batch(self, views):
        actions = [
            view.legal_actions[int(u * len(view.legal_actions))]
            for view, u in zip(views, views.random(), strict=True)
        ]
        arrays = zip(views.observation(), views.history(5), strict=True)
        for game, *turn in zip(views.game.tolist(), views, actions, arrays, strict=True):
            self.seen.setdefault(game, []).append(turn)
        return actions


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_the_views_are_those_that_the_agent_saw(rules, seed):
    agent = Recording()
    with tempfile.TemporaryDirectory() as out:
        evaluate(agent, "medium", rules, 12, seed, out=out, records=True)
        data = load_decisions(Path(out, "games.jsonl"), player="Recording")
        with Path(out, "games.csv").open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
    turns = [
        (at, *turn) for at, row in enumerate(rows) for turn in agent.seen.get(int(row["game"]), [])
    ]
    assert (len(data), data.unfinished) == (len(turns), 0)
    order = np.random.default_rng(0).integers(max(1, len(data)), size=len(data))
    part = data[order]
    observations, histories = part.views.observation(), part.views.history(5)
    for at, (record, view, action, arrays) in enumerate(turns[row] for row in order):
        assert (part.records[at], part.views[at], part.actions[at]) == (record, view, action)
        np.testing.assert_equal((observations[at], histories[at]), arrays)
        share, players = float(rows[record]["share"]), rules.players
        assert part.rewards[at] == pytest.approx((share * players - 1) / (players - 1), abs=1e-6)
        assert part.points[at] == pytest.approx(float(rows[record]["points"]))
    if len(part):
        alone = Views.of([turns[row][1] for row in order])
        np.testing.assert_equal(candidate_features(part.views), candidate_features(alone))


def test_the_views_hold_no_hidden_card():
    def first_view(theirs, seed):
        game = arranged(["5h 5s", theirs], "5d", moves="5h")
        game = Game(game.rules, seed, game.deck)
        rng = random.Random(0)
        while not game.over:
            game.step(rng.choice(game.legal_actions))
        Record.from_game(game).save("game.json")
        views = load_decisions("game.json")[0].views
        return [np.asarray(part).tobytes() for part in (views._info, views._metadata)]

    assert first_view("9c Kc", 1) == first_view("2h 3h", 2)


@pytest.fixture
def lines():
    evaluate("hard", "easy", games=6, out="study", records=True)
    return Path("study/games.jsonl").read_text().splitlines()


def test_rows_are_picked_as_from_views(lines):
    data = load_decisions("study")
    assert len(data) == sum(len(load_decisions("study", name)) for name in ("hard", "easy"))
    for rows in (slice(3, 40, 2), data.rewards > 0, [5, -1, 5], torch.tensor([2, 1]), []):
        assert list(data[rows].views) == list(data.views[rows])
        assert data[rows].actions.tolist() == data.actions[np.arange(len(data))[rows]].tolist()
    assert data[3:][1].views[0] == data.views[4]
    with pytest.raises(IndexError):
        data[len(data)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\n\n"])
def test_any_line_ends(lines, end):
    Path("saved.jsonl").write_bytes(end.join(lines).encode("utf-8-sig"))
    assert list(load_decisions("saved.jsonl").views) == list(load_decisions("study").views)
    assert len(list(Record.load_all("saved.jsonl"))) == 6


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"moves": ["pass"]}, "line 5: move 1 .'pass'. is refused"),
        ({"moves": ["Qx"]}, "line 5: move 1 .*is not a card"),
        ({"moves": [3]}, "line 5: moves.0"),
        ({"seed": str(2**64)}, "line 5: seed"),
        ({"version": 9}, "line 5: game record version 9"),
        ({"rules": {"hand_size": 5}, "moves": []}, "line 5 has the rules .*line 1 has classic"),
    ],
)
def test_a_bad_record_is_named_by_its_line(lines, change, says):
    lines[4] = json.dumps(json.loads(lines[4]) | change)
    Path("bad.jsonl").write_text("\n".join(lines))
    with pytest.raises(InputError, match=says):
        load_decisions("bad.jsonl")


def test_an_unknown_player_gets_those_that_are_there(lines):
    with pytest.raises(InputError, match="no player 'expert', only easy, hard"):
        load_decisions("study", player="expert")
    Path("empty").mkdir()
    with pytest.raises(InputError, match="holds no game record"):
        load_decisions("empty")


def test_a_folder_of_records_with_an_unfinished_game_and_other_rules():
    Path("records").mkdir()
    finished = play_game(["easy", "hard"], seed=1)
    finished.model_copy(update={"moves": finished.moves[:-1]}).save("records/a.json")
    finished.save("records/b.JSON")
    data = load_decisions("records")
    assert (data.unfinished, set(data.records), len(data)) == (
        1,
        {1},
        len(load_decisions("records/b.JSON")),
    )
    shutil.copy(SAMPLES / "record-v1-olsen.json", "records/c.json")
    with pytest.raises(InputError, match=r"c\.json has the rules olsen.*rules="):
        load_decisions("records")
    olsen = load_decisions("records", rules="olsen")
    assert (olsen.rules, set(olsen.records)) == (Rules("olsen"), {2})


def test_a_folder_may_mix_both_kinds_of_file():
    evaluate("hard", "easy", games=4, out="study")
    with pytest.raises(InputError, match="--records"):
        load_decisions("study")
    evaluate("hard", "easy", games=4, out="recorded", records=True)
    Path("mixed").mkdir()
    shutil.copy("recorded/games.jsonl", "mixed")
    Record.load("mixed/games.jsonl", game=0).save("mixed/one.json")
    assert set(load_decisions("mixed").records.tolist()) == set(range(5))


def test_an_evaluations_folder_gives_its_own_games_alone():
    evaluate("hard", "easy", games=6, out="out", records=True)
    Record.load("out/games.jsonl", game=5).save("out/blunder.json")
    Path("out/notes.json").write_text("{}")
    assert np.array_equal(load_decisions("out").records, load_decisions("out/games.jsonl").records)
