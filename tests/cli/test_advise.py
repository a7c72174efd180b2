import json
from pathlib import Path

import pytest

from crazy_eights.agents import Champion
from crazy_eights.game import Game, Record
from crazy_eights.game.cards import action_code
from crazy_eights.play.advice import advise, usual_adviser

from support import SAMPLES

POSITION = "advise --hand 8s,5h,Kd --top 5c"


def test_each_legal_move_gets_the_champions_chance(command):
    Path("champion").touch()  # the default means the built-in all the same
    code, shown, _ = command(f"{POSITION} --rivals 4 --pile 2d,9d --json")
    view = Game.from_position("classic", ["8s 5h Kd", 4], "5c", "2d 9d", seed=7).view()
    expected = [(action_code(a), chance) for a, chance in Champion().estimates(view).items()]
    assert (code, [(m["move"], m["chance"]) for m in json.loads(shown)["moves"]]) == (0, expected)


@pytest.mark.parametrize("agent", ["expert:2000", "champion"])
def test_a_wild_card_comes_with_its_suit(command, agent):
    code, shown, _ = command(f"advise --hand 8s,4h,9h,Kh --top 5c --rivals 6 --agent {agent}")
    words = shown.splitlines()[2].split()
    assert (code, words[0], words[-2:]) == (0, "8s", ["name", "hearts"])


@pytest.mark.parametrize(
    ("flags", "rules", "moves"),
    [
        ("--hand 8s,5h --top 5c --rivals 4,2,6", "classic (players=4)", {"8s", "5h"}),
        (
            "--hand 7s,Jh --top 7c --rivals 4,2,6 --rules mau-mau --penalty 2",
            "mau-mau",
            {"7s", "draw"},
        ),
        (
            "--hand 9d,Jh,Kc --top Jc --suit d --rivals 3 --rules mau-mau --players 2",
            "mau-mau (players=2)",
            {"9d"},
        ),
        ("--hand 8s --top 5c --rivals 1", "classic", {"8s"}),
    ],
)
def test_other_rules_and_tables(command, flags, rules, moves):
    first, second = (command(f"advise {flags} --agent expert --seed 3 --json")[1] for _ in range(2))
    result = json.loads(first)
    assert (result["rules"], {m["move"] for m in result["moves"]}, second) == (rules, moves, first)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--rivals four", "such as 4 or 4,2,6"),
        ("--rivals 0", "such as 4 or 4,2,6"),
        ("--rivals 1,1,1,1,1,1,1", "1 to 6 opponents"),
        ("--rivals 4 --rules olsen", "--rivals 3 numbers, or give --players 2"),
        ("--rivals 50", "54 cards"),
        ("--rivals 4 --pile Kd", "Kd is given twice"),
        ("--rivals 4,4,4 --rules mau-mau", "5h is not in the pack"),
        ("--rivals 4 --penalty 2", "makes nobody draw"),
        ("--rivals 4 --agent hard", "hard gives no chances"),
        ("--rivals 4 --agent odd.py:Odd", "must estimate each legal action"),
    ],
)
def test_what_cannot_be_is_refused(command, flags, says):
    Path("odd.py").write_text(
        "class Odd:\n  def act(self, view): return 0\n  def estimates(self, view): return {0: 2}"
    )
    code, shown, error = command(f"{POSITION} {flags}")
    assert (code, shown) == (1, "")
    assert says in error


def test_advice_from_the_moves_is_the_hints(command):
    game = Record.load(SAMPLES / "record-v1.json").positions()[20]
    view, hint = game.view(), advise(usual_adviser(), game)
    moves = ",".join(action_code(move.action) for move in view.history)
    starter = ",".join(map(action_code, [*view.returned_eights, view.starter]))
    hand = ",".join(map(action_code, view.hand))
    _, shown, _ = command(f"advise --starter {starter} --moves {moves} --hand {hand} --json")
    expected = [(action_code(one.action), one.chance) for one in hint]
    assert [(move["move"], move["chance"]) for move in json.loads(shown)["moves"]] == expected


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("", "give --starter"),
        ("--top 5c", "--top with --rivals"),
        ("--starter 5c --top 5c", "not both"),
        ("--starter 5c --moves 5h,Kd", "move 2 (Kd)"),
    ],
)
def test_the_table_is_described_in_one_of_two_ways(command, flags, says):
    code, _, error = command(f"advise --hand 2c {flags}")
    assert (code, says in error) == (1, True)
