import builtins
import io
import json
import re
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest
from hypothesis import given, settings

from crazy_eights.agents import Champion
from crazy_eights.cli.main import main
from crazy_eights.game import Game, InputError, Record, Rules
from crazy_eights.game.cards import action_code
from crazy_eights.game.rules import PRESETS
from crazy_eights.play import play as play_from_python
from crazy_eights.play.data_folder import DataFolder
from crazy_eights.play.plain import play_in_lines
from crazy_eights.play.review import Review
from crazy_eights.play.series import GameSeries
from crazy_eights.play.words import verdict

from support import COMMAND, SAMPLES, arranged, rule_sets


@pytest.fixture
def play(monkeypatch, capfd):
    def run(series, answer):
        monkeypatch.setattr(builtins, "input", answer)
        play_in_lines(series)
        return capfd.readouterr().out

    return run


def first_legal(series):
    def answer(question):
        if series.game.over:
            raise KeyboardInterrupt
        return "♥" if "suit" in question else action_code(series.game.legal_actions[0]).upper()

    return answer


@pytest.mark.parametrize("preset", PRESETS)
def test_a_whole_game_is_counted_and_recorded(play, preset):
    series = GameSeries(["hard"], preset, 4, DataFolder())
    shown = play(series, first_legal(series))
    won = 0 in series.game.winners
    standing = DataFolder().read().standing(preset, "hard")
    assert (standing.wins, standing.losses) == (won, not won)
    assert Record.load(series.record_path).players[:2] == ("human", "hard")
    assert shown.isascii()
    assert shown.endswith("Goodbye.\n")


def test_refusals_say_why_and_back_takes_the_eight_back(play):
    game = arranged(["2h 8c Ks", "3d 4d 6d"], "5h")
    series = GameSeries(["easy"], game.rules, 0, DataFolder())
    series.game = game
    typed = iter(["ks", "3d", "d", "pass", "hearts", "zz", "8♣", "i", "b", "i", "q"])
    shown = play(series, lambda _: next(typed))
    for reason in (
        "cannot play the king of spades: it must be hearts, a 5 or an 8",
        "do not hold the 3 of diamonds",
        "you must play",
        "named only after a wild card",
        "not a move",
        "Win chances",
    ):
        assert reason in shown
    assert game.history == ()


def test_a_stray_enter_does_not_lift_the_cover(play):
    game = arranged(["2h Kc", "3d 4d"], "5h")
    series = GameSeries(["human"], game.rules, 0, DataFolder())
    series.game = game
    typed = iter(["ok", "2h", "", "", "q"])
    assert re.findall("Your hand: (.*)", play(series, lambda _: next(typed))) == ["Kc 2h"]


def test_each_of_two_people_is_told_only_of_their_own_draws(play):
    game = arranged(["2c 3c", "4c 6c"], "5h", "Kc Qs", max_draws=1)
    series = GameSeries(["human"], game.rules, 0, DataFolder())
    series.game = game
    typed = iter(["ok", "d", "p", "ok", "d", "q"])
    first, second = play(series, lambda _: next(typed)).split("The pile began")[1:]
    assert re.findall("drew (.*)", first) == ["the king of clubs."]
    assert re.findall("drew (.*)", second) == ["1 card on hearts.", "the queen of spades."]


@settings(max_examples=12)
@given(rules=rule_sets())
def test_any_rules_can_be_played_hinted_and_reviewed(play, capfd, quick_hints, rules):
    series, asked = GameSeries(["medium"], rules, 0, DataFolder()), ["?", "i"]
    answer = first_legal(series)
    shown = play(series, lambda question: asked.pop() if asked else answer(question))
    assert verdict(series.game, series.names)[0] in shown
    Review(Record.load(series.record_path)).print_all()
    assert f"\n{len(series.game.history)}. " in capfd.readouterr().out


def test_the_sentences_are_those_of_describe_and_own_draws_are_named(play):
    series = GameSeries(["easy"], "classic", 0, DataFolder())
    series.game = arranged(["2c 3c", "4c 6c"], "5h", "Kc")
    typed = iter(["d", "q"])
    shown = play(series, lambda _: next(typed))
    assert series.game.view().describe().split("Now:")[1].replace("Player 2", "Easy") in shown
    assert (shown.count("The pile began"), shown.count("You drew the king of clubs.")) == (1, 1)


@pytest.mark.parametrize(
    ("at_terminal", "typed", "seed"), [(True, "n n q", 4), (True, "n y q", 5), (False, "n q", 5)]
)
def test_a_new_game_is_confirmed_at_a_terminal(play, monkeypatch, at_terminal, typed, seed):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: at_terminal)
    series, answers = GameSeries(["easy"], None, 4, DataFolder()), iter(typed.split())
    play(series, lambda _: next(answers))
    assert series.game.seed == seed


def test_a_match_is_played_to_its_winner_and_replay_opens_the_last_game(play, command):
    assert "no finished game" in command("replay")[2]
    series = GameSeries(["easy"], "mau-mau", 4, DataFolder(), 150)
    move = first_legal(series)
    shown = play(series, lambda asked: "" if "Next round?" in asked else move(asked))
    assert re.search(f"{series.match_winners[0]} wins? the match to 150!", shown)
    assert "Round 2 of a match to 150" in shown
    assert "crazy-eights replay" in shown
    assert f"seed {series.game.seed}." in command("replay")[1]


def test_a_later_rounds_result_gives_each_player_their_own_hand(play):
    series = GameSeries(["easy"], Rules(players=3, hand_size=2), 0, DataFolder(), 500)
    series.games_played = 1
    series.deal()
    series.game = arranged(["4h 6h", "Kc Qc", "2h 3h"], "5h", moves="4h", max_plays=1)
    assert re.findall(r"(.+): (.+)\. In all", play(series, first_legal(series))) == [
        ("Player 2", "6h (6 points)"),
        ("Player 3", "Qc Kc (20 points)"),
        ("You", "2h 3h (5 points)"),
    ]


class Lowest:
    def act(self, view):
        return view.legal_actions[0]


def test_a_game_against_objects_is_recorded_but_not_kept(monkeypatch, capfd):
    game = Game(Rules(players=3), 3)

    def answer(question):
        """Follows a copy of the game, in which every seat plays as `Lowest` does."""
        while not game.over and game.mover != 0:
            game.step(game.legal_actions[0])
        assert DataFolder().last_unfinished() is None
        if game.over:
            return "q"
        action = game.legal_actions[0]
        game.step(action)
        return action_code(action)

    monkeypatch.setattr(builtins, "input", answer)
    play_from_python([Lowest(), Lowest()], seed=3, players=3)
    saved = re.search("The game is saved as (.*)", capfd.readouterr().out)[1]
    assert Record.load(saved).game().history == game.history
    with pytest.raises(InputError, match="no unfinished game"):
        play_from_python(resume=True)


def test_named_opponents_start_their_game_and_the_kept_one_is_mentioned(monkeypatch, capfd):
    kept = GameSeries(["easy"], None, 4, DataFolder())
    kept.step(kept.game.legal_actions[0])
    kept.leave()
    monkeypatch.setattr(builtins, "input", lambda _: "q")
    play_from_python("hard", seed=7)
    shown = "".join(capfd.readouterr())
    assert "New game, seed 7" in shown
    assert "An earlier game is kept: crazy-eights play --continue opens the latest" in shown


def test_a_killed_game_is_continued(command, monkeypatch):
    assert "no unfinished game" in command("play --continue")[2]
    line = [COMMAND, "play", "HARD", "--rules", "mau-mau", "--players", "2", "--seed", "1"]
    game = Game(Rules("mau-mau", players=2), 1)
    card = next(card for card in game.legal_actions if game.rules.role(card) != "wild")
    with subprocess.Popen(line, stdin=PIPE, stdout=PIPE, text=True) as process:
        print(action_code(card), file=process.stdin, flush=True)
        hands = (line for line in process.stdout if line.startswith("Your hand"))
        first, second = next(hands), next(hands)
        process.kill()
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    assert "play --continue" in command("play easy")[2]
    assert "give it alone" in command("play easy --continue")[2]
    code, shown, _ = command("play --continue")
    assert (code, first in shown, second in shown) == (0, False, True)


def test_a_cp1252_stream_gets_what_it_can_show(monkeypatch, quick_hints):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "cp1252", write_through=True))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\x81\ni\n?\n"), "cp1252"))
    Path("八.py").write_text("class A:\n  def act(self, view): return view.legal_actions[0]")
    line = "crazy-eights play 八.py:A --rules mau-mau --seed 1"
    monkeypatch.setattr(sys, "argv", line.split())
    with pytest.raises(SystemExit):
        main()
    Review(Record.from_game(Game(seed=1), ["八♥", "\x1b[2J"])).print_all()
    for part in (rb"against \u516b.py:A", b"not a move", b"Win chances", rb"\u516bh", rb"\x1b[2J"):
        assert part in written.getvalue()


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("record-v*.json")), ids=lambda path: path.name)
def test_every_stored_record_is_replayed_whole(command, path):
    code, shown, _ = command(f"replay {path}")
    moves = len(json.loads(path.read_text())["moves"])
    assert (code, len(re.findall(r"^\d+\. ", shown, re.MULTILINE))) == (0, moves)


def test_a_review_ranks_a_persons_moves_by_their_cost():
    game = Record.load(SAMPLES / "record-v1.json").game()
    review = Review(Record.from_game(game, ["hard", "human"]))
    costs = []
    for index in review.costliest:
        chances = Champion().estimates(review.positions[index].view())
        costs.append(chances[review.marks[index].instead] - chances[game.history[index].action])
    assert costs == sorted(costs, reverse=True)
    assert {game.history[index].seat for index in review.marks} == {1}


def test_replay_marks_only_where_the_agent_differs(capfd):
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
    assert capfd.readouterr().out.count("prefers") == len(expected) > 0


def test_a_game_goes_on_where_nothing_can_be_saved(play, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("CRAZY_EIGHTS_HOME", "file/inside")
    series = GameSeries(["easy"], None, 4, DataFolder())
    assert " win" in play(series, first_legal(series))
    assert series.record_path is None
