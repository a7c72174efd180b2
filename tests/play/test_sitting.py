"""Matches, and all that the terminal game keeps: unfinished games, statistics and preferences."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crazy_eights.game import InputError, Record, Rules
from crazy_eights.play.data_folder import Store
from crazy_eights.play.sitting import Sitting
from crazy_eights.play.statistics import Preferences

from support import SAMPLES


def play_on(sitting, moves=10_000):
    game = sitting.game
    while not game.over and len(game.history) < moves:
        sitting.step(game.legal_actions[0] if sitting.persons_turn else sitting.think(game.view()))
    return sitting


def continued():
    store = Store()
    return Sitting.continued(store.last_unfinished()[0], store)


def store_with(name, content):
    store = Store()
    (store.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (store.folder / name).write_bytes(content)
    return store


def score(sitting):
    return [
        (participant.name, participant.points, participant.wins)
        for participant in sitting.participants
    ]


def test_in_a_match_the_lead_moves_round_and_points_follow_the_player():
    sitting, leads, won = Sitting(["easy", "hard", "medium"], "mau-mau", 1, Store(), 250), [], 0
    points = dict.fromkeys(["You", "West", "North", "East"], 0)
    while True:
        leads.append(Record.load(play_on(sitting).record_path).players[0])
        for name, gained in zip(sitting.names, sitting.game.scores, strict=True):
            points[name] += gained
        won += sitting.names.index("You") in sitting.game.winners
        if max(points.values()) >= 250:
            break
        assert not sitting.match_winners
        sitting.leave()
        sitting = continued()
    assert leads[:5] == ["human", "easy", "hard", "medium", "human"]
    assert {participant.name: participant.points for participant in sitting.participants} == points
    assert sitting.match_winners == [max(points, key=points.get)]
    standing = Store().read().standing("mau-mau", "easy, hard, medium")
    assert (standing.wins, standing.losses) == (won, len(leads) - won)
    sitting.deal()
    assert (sitting.names[0], {participant.points for participant in sitting.participants}) == (
        "You",
        {0},
    )
    assert Store().last_unfinished() is None


@pytest.mark.parametrize("rules", ["classic", "mau-mau"])
def test_a_continued_game_goes_as_it_would_have(rules):
    def second_game():
        sitting = play_on(Sitting(["easy"], rules, 5, Store()))
        sitting.deal()
        return sitting

    whole, stopped = play_on(second_game()), play_on(second_game(), 12)
    assert Store().last_unfinished() is None  # it is still open
    stopped.leave()
    again = continued()
    assert again.account(0).recent() == stopped.account(0).recent()
    assert (play_on(again).game.history, score(again)) == (whole.game.history, score(whole))
    assert list((Store().folder / "unfinished").iterdir()) == []
    again.deal()
    assert again.game.seed == 7


def test_a_rivals_path_is_found_from_another_folder_and_a_lost_one_loses_nothing(monkeypatch):
    agent = Path("mine.py").absolute()
    agent.write_text("class A:\n  def act(self, view): return view.legal_actions[0]")
    play_on(Sitting(["mine.py:A"], None, 1, Store()), 4).leave()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    moved = agent.rename("moved.py")
    with pytest.raises(InputError, match=r"cannot continue.*mine\.py"):
        continued()
    moved.rename(agent)
    assert len(continued().game.history) == 4


def test_a_second_game_does_not_replace_the_first():
    for seed in (1, 2):
        play_on(Sitting(["easy"], None, seed, Store()), 4).leave()
    assert {play_on(continued()).game.seed for _ in range(2)} == {1, 2}


def test_unfinished_game_version_1():
    store_with("unfinished/a.json", (SAMPLES / "unfinished-v1.json").read_bytes())
    sitting = continued()
    assert (sitting.rules.name, sitting.target, len(sitting.game.history)) == ("mau-mau", 500, 9)
    assert sitting.names == ["West", "North", "East", "You"]
    assert (
        sum(participant.wins for participant in sitting.participants) == sitting.games_played == 1
    )


@pytest.mark.parametrize(
    ("change", "says", "is_left"),
    [({"wins": [0]}, "set aside", False), ({"version": 2}, "newer release", True)],
)
def test_an_unreadable_unfinished_game_is_never_overwritten(change, says, is_left):
    content = json.dumps(json.loads((SAMPLES / "unfinished-v1.json").read_text()) | change)
    store = store_with("unfinished/a.json", content.encode())
    assert store.last_unfinished() is None
    assert says in store.take_notices()[0]
    [path] = store.folder.rglob("*.json")
    assert (path.read_text(), path.name == "a.json") == (content, is_left)


def test_a_name_with_two_meanings_is_refused_but_not_the_menus():
    for name in ("human", "hard", "classic"):
        Path(name).touch()
    with pytest.raises(InputError, match=r"builtin:human for the first, or \./human"):
        Sitting(["human"], None, 0, Store())
    assert Sitting(["builtin:human"], None, 0, Store()).people == [0, 1]
    for name in ("human", "hard"):
        play_on(Sitting.preferred(Preferences(opponent=name), Store()), 1).leave()
        sitting = continued()
        assert (sitting.opponents, sitting.rules.name) == (name, "classic")
        play_on(sitting)


def test_a_match_that_could_not_end_is_refused():
    worthless = Rules(points=dict.fromkeys(Rules().pack_ranks, 0))
    with pytest.raises(InputError, match="no match could end"):
        Sitting(["easy"], worthless, 0, Store(), 100)


def statistics_from(sample):
    return store_with("statistics.json", (SAMPLES / sample).read_bytes())


def test_statistics_version_1():
    store = statistics_from("statistics-v1.json")
    store.update(lambda saved: saved.standing("olsen", "hard").add(True))
    saved = Store().read()
    assert dict(saved.standing("olsen", "hard")) == {
        "wins": 3,
        "losses": 5,
        "streak": 2,
        "best_streak": 2,
    }
    assert saved.standing("classic", "runs/mine").streak == -1
    assert saved.preferences == Preferences(rules="olsen", opponent="hard", pace="fast")
    assert json.loads((store.folder / "statistics.json").read_text())["version"] == 2


def test_statistics_version_1_of_house_rules_count_on():
    rules = Record.load(SAMPLES / "record-v1-house.json").rules
    store = statistics_from("statistics-v1-house.json")
    standing = play_on(Sitting(["hard"], rules, 0, store)).standing
    assert standing.wins + standing.losses == 4
    other = Rules("olsen", max_draws="unlimited", draw_two="2").name
    assert list(store.read().standings) == [rules.name, other]
    assert store.read().standing(other, "easy").wins == 2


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
    store = Store()
    store.update(lambda saved: saved.standing("classic", "hard").add(won))
    return store


def test_streaks():
    for won in (True, True, True, False, False):
        add_result(won)
    standing = Store().read().standing("classic", "hard")
    assert standing.model_dump() == {"wins": 3, "losses": 2, "streak": -2, "best_streak": 3}


def test_games_open_at_once_lose_nothing():
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add_result, [True] * 40))
    assert Store().read().standing("classic", "hard").wins == 40


@pytest.mark.parametrize(
    "content", [b"", b'{"version": 1, "stand', b"\xff\xfe", b"[]", b'{"version": 1}']
)
def test_a_damaged_file_is_set_aside(content):
    folder = add_result(True).folder
    (folder / "statistics.json").write_bytes(content)
    assert "set aside" in add_result(True).take_notices()[0]
    assert [path.read_bytes() for path in folder.glob("*damaged*")] == [content]
    assert Store().read().standing("classic", "hard").wins == 1


def test_a_newer_releases_file_is_left_alone():
    path = add_result(True).folder / "statistics.json"
    path.write_text(json.dumps({"version": 3}))
    assert "newer release" in add_result(True).take_notices()[0]
    assert json.loads(path.read_text()) == {"version": 3}


@pytest.mark.parametrize("target", [None, 500])
def test_a_game_in_which_nobody_has_moved_is_kept_only_for_a_matchs_score(target):
    sitting = Sitting(["easy"], "classic", 1, Store(), target)
    play_on(sitting)
    sitting.deal()
    sitting.leave()
    assert bool(Store().last_unfinished()) == bool(target)
