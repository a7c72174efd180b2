"""Matches, and all that the terminal game keeps: unfinished games, statistics and preferences."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crazy_eights.game import InputError, Record, Rules
from crazy_eights.play.data_folder import DataFolder
from crazy_eights.play.series import GameSeries
from crazy_eights.play.statistics import Preferences

from support import SAMPLES


def play_on(series, moves=10_000):
    game = series.game
    while not game.over and len(game.history) < moves:
        series.step(game.legal_actions[0] if series.persons_turn else series.think(game.view()))
    return series


def continued():
    data_folder = DataFolder()
    return GameSeries.continued(data_folder.last_unfinished()[0], data_folder)


def store_with(name, content):
    data_folder = DataFolder()
    (data_folder.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (data_folder.folder / name).write_bytes(content)
    return data_folder


def score(series):
    return [
        (participant.name, participant.points, participant.wins)
        for participant in series.participants
    ]


def test_a_matchs_wins_are_the_persons_from_either_seat():
    series, won, seats = GameSeries(["easy"], "classic", 1, DataFolder(), 10_000), [], set()
    for _ in range(8):
        seat = play_on(series).names.index("You")
        won.append(seat in series.game.winners)
        seats.add((seat, won[-1]))
        standing = DataFolder().read().standing("classic", "easy")
        assert (standing.wins, standing.losses) == (won.count(True), won.count(False))
        series.deal()
    assert seats >= {(1, True), (1, False)}


def test_in_a_match_the_lead_moves_round_and_points_follow_the_player():
    series, leads, won = (
        GameSeries(["easy", "hard", "medium"], "mau-mau", 1, DataFolder(), 250),
        [],
        0,
    )
    points = dict.fromkeys(["You", "West", "North", "East"], 0)
    while True:
        leads.append(Record.load(play_on(series).record_path).players[0])
        for name, gained in zip(series.names, series.game.scores, strict=True):
            points[name] += gained
        won += series.names.index("You") in series.game.winners
        if max(points.values()) >= 250:
            break
        assert not series.match_winners
        series.leave()
        so_far, series = score(series), continued()
        assert score(series) == so_far
    assert leads[:5] == ["human", "easy", "hard", "medium", "human"]
    assert {participant.name: participant.points for participant in series.participants} == points
    assert series.match_winners == [max(points, key=points.get)]
    standing = DataFolder().read().standing("mau-mau", "easy, hard, medium")
    assert (standing.wins, standing.losses) == (won, len(leads) - won)
    series.deal()
    assert (series.names[0], {participant.points for participant in series.participants}) == (
        "You",
        {0},
    )
    assert DataFolder().last_unfinished() is None


@pytest.mark.parametrize("rules", ["classic", "mau-mau"])
def test_a_continued_game_goes_as_it_would_have(rules):
    def second_game():
        series = play_on(GameSeries(["easy"], rules, 5, DataFolder()))
        series.deal()
        return series

    whole, stopped = play_on(second_game()), play_on(second_game(), 12)
    assert DataFolder().last_unfinished() is None  # it is still open
    stopped.leave()
    again = continued()
    assert again.account(0).recent() == stopped.account(0).recent()
    assert (play_on(again).game.history, score(again)) == (whole.game.history, score(whole))
    assert list((DataFolder().folder / "unfinished").iterdir()) == []
    again.deal()
    assert again.game.seed == 7


def test_a_rivals_path_is_found_from_another_folder_and_a_lost_one_loses_nothing(monkeypatch):
    agent = Path("mine.py").absolute()
    agent.write_text("class A:\n  def act(self, view): return view.legal_actions[0]")
    play_on(GameSeries(["mine.py:A"], None, 1, DataFolder()), 4).leave()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    moved = agent.rename("moved.py")
    with pytest.raises(InputError, match=r"cannot continue.*mine\.py"):
        continued()
    moved.rename(agent)
    assert len(continued().game.history) == 4


def test_a_second_game_does_not_replace_the_first():
    for seed in (1, 2):
        play_on(GameSeries(["easy"], None, seed, DataFolder()), 4).leave()
    assert {play_on(continued()).game.seed for _ in range(2)} == {1, 2}


def test_unfinished_game_version_1():
    store_with("unfinished/a.json", (SAMPLES / "unfinished-v1.json").read_bytes())
    series = continued()
    assert (series.rules.name, series.target, len(series.game.history)) == ("mau-mau", 500, 9)
    assert series.names == ["West", "North", "East", "You"]
    assert sum(participant.wins for participant in series.participants) == series.games_played == 1


@pytest.mark.parametrize(
    ("change", "says", "is_left"),
    [({"wins": [0]}, "set aside", False), ({"version": 2}, "newer release", True)],
)
def test_an_unreadable_unfinished_game_is_never_overwritten(change, says, is_left):
    content = json.dumps(json.loads((SAMPLES / "unfinished-v1.json").read_text()) | change)
    data_folder = store_with("unfinished/a.json", content.encode())
    assert data_folder.last_unfinished() is None
    assert says in data_folder.take_notices()[0]
    [path] = data_folder.folder.rglob("*.json")
    assert (path.read_text(), path.name == "a.json") == (content, is_left)


def test_a_name_with_two_meanings_is_refused_but_not_the_menus():
    for name in ("human", "hard", "classic"):
        Path(name).touch()
    with pytest.raises(InputError, match=r"builtin:human for the first, or \./human"):
        GameSeries(["human"], None, 0, DataFolder())
    assert GameSeries(["builtin:human"], None, 0, DataFolder()).people == [0, 1]
    for name in ("human", "hard"):
        play_on(GameSeries.preferred(Preferences(opponent=name), DataFolder()), 1).leave()
        series = continued()
        assert (series.opponents, series.rules.name) == (name, "classic")
        play_on(series)


def test_a_match_that_could_not_end_is_refused():
    worthless = Rules(points=dict.fromkeys(Rules().pack_ranks, 0))
    with pytest.raises(InputError, match="no match could end"):
        GameSeries(["easy"], worthless, 0, DataFolder(), 100)


def statistics_from(sample):
    return store_with("statistics.json", (SAMPLES / sample).read_bytes())


def test_statistics_version_1():
    data_folder = statistics_from("statistics-v1.json")
    data_folder.update(lambda saved: saved.standing("olsen", "hard").add(True))
    saved = DataFolder().read()
    assert dict(saved.standing("olsen", "hard")) == {
        "wins": 3,
        "losses": 5,
        "streak": 2,
        "best_streak": 2,
    }
    assert saved.standing("classic", "runs/mine").streak == -1
    assert saved.preferences == Preferences(rules="olsen", opponent="hard", pace="fast")
    assert json.loads((data_folder.folder / "statistics.json").read_text())["version"] == 2


def test_statistics_version_1_of_house_rules_count_on():
    rules = Record.load(SAMPLES / "record-v1-house.json").rules
    data_folder = statistics_from("statistics-v1-house.json")
    standing = play_on(GameSeries(["hard"], rules, 0, data_folder)).standing
    assert standing.wins + standing.losses == 4
    other = Rules("olsen", max_draws="unlimited", draw_two="2").name
    assert list(data_folder.read().standings) == [rules.name, other]
    assert data_folder.read().standing(other, "easy").wins == 2


def test_statistics_version_2():
    saved = statistics_from("statistics-v2.json").read()
    assert (saved.preferences.chosen_rules().players, saved.preferences.target) == (2, 100)
    assert saved.standing(Rules("mau-mau", players=2).name, "champion").wins == 4


def test_two_names_of_one_rule_set_merge_and_an_unknown_name_stays():
    results = {"hard": {"wins": 2, "losses": 1, "streak": 2, "best_streak": 2}}
    names = ["classic (skip_queen=true)", "classic (skip=Q)", "gone (wild=9)", "classic (base=1)"]
    fields = {"version": 1, "preferences": {}, "standings": dict.fromkeys(names, results)}
    saved = store_with("statistics.json", json.dumps(fields).encode()).update(lambda _: None)
    wins = {name: by_opponents["hard"].wins for name, by_opponents in saved.standings.items()}
    assert wins == {"classic (skip=Q)": 4, "gone (wild=9)": 2, "classic (base=1)": 2}


def add_result(won):
    data_folder = DataFolder()
    data_folder.update(lambda saved: saved.standing("classic", "hard").add(won))
    return data_folder


def test_streaks():
    for won in (True, True, True, False, False):
        add_result(won)
    standing = DataFolder().read().standing("classic", "hard")
    assert standing.model_dump() == {"wins": 3, "losses": 2, "streak": -2, "best_streak": 3}


def test_games_open_at_once_lose_nothing():
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add_result, [True] * 40))
    assert DataFolder().read().standing("classic", "hard").wins == 40


@pytest.mark.parametrize(
    "content", [b"", b'{"version": 1, "stand', b"\xff\xfe", b"[]", b'{"version": 1}']
)
def test_a_damaged_file_is_set_aside(content):
    folder = add_result(True).folder
    (folder / "statistics.json").write_bytes(content)
    assert "set aside" in add_result(True).take_notices()[0]
    assert [path.read_bytes() for path in folder.glob("*damaged*")] == [content]
    assert DataFolder().read().standing("classic", "hard").wins == 1


def test_a_newer_releases_file_is_left_alone():
    path = add_result(True).folder / "statistics.json"
    path.write_text(json.dumps({"version": 3}))
    assert "newer release" in add_result(True).take_notices()[0]
    assert json.loads(path.read_text()) == {"version": 3}


@pytest.mark.parametrize("target", [None, 500])
def test_a_game_in_which_nobody_has_moved_is_kept_only_for_a_matchs_score(target):
    series = GameSeries(["easy"], "classic", 1, DataFolder(), target)
    play_on(series)
    series.deal()
    series.leave()
    assert bool(DataFolder().last_unfinished()) == bool(target)
