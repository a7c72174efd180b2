import builtins
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crazy_eights.game import Record
from crazy_eights.game.cards import action_code
from crazy_eights.play.plain import play_in_lines
from crazy_eights.play.review import Review
from crazy_eights.play.sitting import Sitting
from crazy_eights.play.store import Store
from crazy_eights.play.words import narrate, verdict

from support import SAMPLES, arranged, run_command


@pytest.fixture
def play(monkeypatch, capsys):
    def run(sitting, answer):
        monkeypatch.setattr(builtins, "input", answer)
        play_in_lines(sitting)
        return capsys.readouterr().out

    return run


def first_legal(sitting):
    def answer(question):
        if sitting.game.over:
            raise KeyboardInterrupt
        return "♥" if "suit" in question else action_code(sitting.game.legal_actions[0]).upper()

    return answer


@pytest.mark.parametrize("preset", ["classic", "olsen"])
def test_a_whole_game_is_counted_and_recorded(play, preset):
    sitting = Sitting(["hard"], preset, 4, Store())
    shown = play(sitting, first_legal(sitting))
    won = 0 in sitting.game.winners
    standing = Store().read().standing(preset, "hard")
    assert (standing.wins, standing.losses) == (won, not won)
    assert Record.load(sitting.record_path).players[:2] == ("human", "hard")
    assert shown.isascii()
    assert shown.endswith("Goodbye.\n")


def test_refusals_say_why_and_back_takes_the_eight_back(play):
    game = arranged(["2h 8c Ks", "3d 4d 6d"], "5h")
    sitting = Sitting(["easy"], game.rules, 0, Store())
    sitting.game = game
    typed = iter(["ks", "3d", "d", "pass", "hearts", "zz", "8♣", "b", "h", "q"])
    shown = play(sitting, lambda _: next(typed))
    for reason in (
        "cannot play the king of spades: it must be hearts, a 5 or an 8",
        "do not hold the 3 of diamonds",
        "you must play",
        "named only after an 8",
        "not a move",
        "Win chances",
    ):
        assert reason in shown
    assert game.history == ()


def test_a_stray_enter_does_not_lift_the_cover(play):
    game = arranged(["2h Kc", "3d 4d"], "5h")
    sitting = Sitting(["human"], game.rules, 0, Store())
    sitting.game = game
    typed = iter(["ok", "2h", "", "", "q"])
    assert re.findall("Your hand: (.*)", play(sitting, lambda _: next(typed))) == ["Kc 2h"]


def test_a_pipe_gets_line_mode_and_may_just_end():
    first, second = (run_command("play", "EXPERT", "--seed", 9, typed="?\n") for _ in range(2))
    assert (first.returncode, first.stdout) == (0, second.stdout)
    assert len(re.findall("Your hand: (.*)", first.stdout)[0].split()) == 7


def test_the_log_shows_who_drew_on_which_suit():
    game = arranged(["2c 3c", "4c 6c"], "5h", "Kc Kd 8s", "draw draw draw 8s clubs")
    assert narrate(game.history, ["A", "B"]) == ["A drew 3 on ♥", "A played 8♠", "A named ♣"]


def test_a_shared_win_in_words():
    game = arranged(["2h 9c", "4c 5c", "Kc Kd"], "5h", moves="2h", max_plays=1)
    assert verdict(game, "ABC") == (
        "A and B share the win!",
        "The limit of plays was reached, so the fewest points win: 10 points.",
    )


def test_replay_marks_only_where_the_agent_differs(capsys):
    record = Record.load(SAMPLES / "record-v1.json")
    own = Review(record, "support:Lowest")
    expected = [
        index
        for index, move in enumerate(own.history)
        if own.positions[index].legal_actions[0] != move.action
        and {own.positions[index].legal_actions[0] // 4, move.action // 4} != {6}
    ]
    assert list(own.marks) == expected
    own.print_all()
    assert capsys.readouterr().out.count("prefers") == len(expected) > 0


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
    path.write_text(json.dumps({"version": 2}))
    assert "newer release" in add_result(True).take_notices()[0]
    assert json.loads(path.read_text()) == {"version": 2}


def test_a_game_goes_on_where_nothing_can_be_saved(play, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("CRAZY_EIGHTS_HOME", "file/inside")
    sitting = Sitting(["easy"], None, 4, Store())
    assert " win" in play(sitting, first_legal(sitting))
    assert sitting.record_path is None
