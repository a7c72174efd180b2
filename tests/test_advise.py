import json
from pathlib import Path

import pytest

from crazy_eights.agents import Champion
from crazy_eights.game import Game
from crazy_eights.game.cards import action_code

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
    assert (code, shown.split()[-4], shown.split()[-2:]) == (0, "8s", ["name", "hearts"])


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
        ("--rivals 1,1,1,1,1,1,1", "1 to 6 rivals"),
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
