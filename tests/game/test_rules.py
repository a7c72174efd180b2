import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crazy_eights.envs import BatchEnv
from crazy_eights.game import Game, InputError, Rules
from crazy_eights.game.state import pack_rules

from support import cards, rule_sets


def load(content, name="rules.toml"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Rules.load(name)


def test_the_presets():
    classic = {
        **{"players": 2, "hand_size": 7, "max_draws": "unlimited", "max_plays": 1000},
        **{"must_play": True, "may_keep_drawn": False, "reshuffle": True, "wild_on_wild": True},
        **{"starter_eight": "return", "blocked_winner": "points", "lowest_rank": "2", "wild": "8"},
        **{"draw_two": [], "skip": [], "reverse": [], "again": [], "points": {}},
    }
    jacks = {"players": 4, "hand_size": 5, "max_draws": 1, "wild": "J", "skip": ["8"]}
    short = jacks | {"draw_two": ["7"], "points": {"J": 20, "Q": 3, "K": 4, "A": 11}}
    changes = {
        "classic": {},
        "family": {"draw_two": ["2"], "skip": ["Q"]},
        "olsen": {"players": 4, "hand_size": 5, "max_draws": 3, "reshuffle": False}
        | {"starter_eight": "wild", "blocked_winner": "cards"},
        "mau-mau": short | {"lowest_rank": "7", "wild_on_wild": False, "may_keep_drawn": True},
        "tschau-sepp": short | {"lowest_rank": "6", "reverse": ["10"], "again": ["A"]},
        "pesten": jacks
        | {"hand_size": 7, "may_keep_drawn": True}
        | {"draw_two": ["2"], "reverse": ["A"], "again": ["7"]},
    }
    for name, changed in changes.items():
        rules = Rules.load(name.upper().replace("-", " "))
        assert (rules.name, rules.as_options()) == (name, classic | changed)


def test_points():
    assert Rules.load("pesten").hand_points(cards("Jc 8c Ac Kc 7c")) == 50 + 8 + 1 + 10 + 7
    assert Rules.load("mau-mau").hand_points(cards("Jc 8c Ac Kc 10c")) == 20 + 8 + 11 + 4 + 10


def test_ranks_as_people_type_them():
    text = 'wild = "j"\nskip = [8, "Queen"]\nagain = "a, 10"\ndraw_two = 7\nreverse = false\n'
    rules = load(text + "[points]\nk = 4\n9 = 9")
    assert rules == Rules(
        wild="J", skip=["Q", "8"], again=["10", "A"], draw_two="7", points={"K": 4}
    )


def test_the_first_releases_switches_mean_their_ranks():
    old = load("draw_two = true\nskip_queen = true\nreverse_ace = true")
    assert old == Rules(draw_two="2", skip="Q", reverse="A")
    assert Rules.load(old, skip_queen=False).skip == ()
    assert Rules.from_name("classic (draw_two=true, skip_queen=true, reverse_ace=true)") == old


@settings(max_examples=60)
@given(rule_sets())
def test_rules_come_back_from_their_name_and_their_options(rules):
    assert Rules.from_name(rules.name) == rules == Rules.load(rules.as_options())


def test_a_preset_beside_a_file_of_its_name_is_refused():
    Path("olsen").write_text("players = 3")
    with pytest.raises(InputError, match=r"write \./olsen"):
        Rules.load("olsen")
    assert Rules.load("./olsen").players == 3


def test_a_file_changes_its_base():
    rules = load('base = "olsen"\ndraw_two = true\nmax_draws = "unlimited"')
    assert (rules.players, rules.draw_two, rules.max_draws) == (4, ("2",), None)
    assert rules.name == "olsen (max_draws=unlimited, draw_two=2)"


def test_a_file_as_windows_saves_it():
    content = '\ufeff# règles\r\nbase = "Olsen"\r\nstarter_eight = "RETURN"\r\n'
    assert load(content, "mes règles.toml") == Rules(base="olsen", starter_eight="return")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("player = 3", "unknown key 'player' .*players"),
        ("players = 8", "players: .* less than or equal to 7"),
        ("players = 7\nhand_size = 7", "hand_size can be 1 to 6"),
        ('players = "3"', "players: .*integer"),
        ("max_draws = 0", '1 to 52 or "unlimited"'),
        ("must_play = 1", "must_play: .*boolean"),
        ('starter_eight = "keep"', "'return' or 'wild'"),
        ('base = "uno"', "one of classic, family, mau-mau, olsen"),
        ("skip = 8", "wild and skip both have the rank 8"),
        ('skip = "q"\nagain = ["K", "Q"]', "skip and again both have the rank Q"),
        ("lowest_rank = 9", "wild has the rank 8, but with lowest_rank 9"),
        ('base = "mau-mau"\npoints = { 2 = 5 }', "points has the rank 2"),
        (
            'base = "mau-mau"\nplayers = 6\nhand_size = 5',
            "32 cards from lowest_rank 7 .* 1 to 4",
        ),
        ("skip = 11", "skip: 11 is not a rank"),
        ("skip = true", "skip: True is not a rank"),
        ("wild = [8, 9]", "wild: give one rank"),
        ("points = { K = -1 }", "points: K must be"),
        ("points = { K = 1, k = 2 }", "twice"),
        ('skip_queen = true\nskip = "K"', "skip_queen and skip"),
        ("", "empty"),
        ("players = ", "not valid TOML"),
        ("players = 3".encode("utf-16"), "not UTF-8"),
        pytest.param("#" * 70_000, "limit of 64 KiB", id="large"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(content, cause):
    with pytest.raises(InputError, match=f"rules.toml: .*{cause}"):
        load(content)


@pytest.mark.parametrize("name", ["uno", 3, None, "x" * 5000, "a\0b"], ids=lambda _: "")
def test_unknown_rules_get_the_choices(name):
    with pytest.raises(InputError, match=r"classic, family, mau-mau, .* or a TOML"):
        Rules.load(name)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("change", [{"players": 99}, {"hand_size": 99}, {"skip": ["8"]}])
def test_unchecked_rules_never_reach_compiled_code(change):
    made = Rules().copy(update=change), Rules().model_copy(update=change)
    for rules in (*made, Rules.model_construct(**vars(Rules()) | change)):
        for use in (Game, pack_rules, lambda rules: BatchEnv(2, rules)):
            with pytest.raises(InputError):
                use(rules)


values = st.integers(-2, 60) | st.integers() | st.booleans() | st.floats() | st.text(max_size=8)
keys = st.sampled_from([*Rules.model_fields, "base", "self"])
tables = st.dictionaries(keys, values | st.lists(values, max_size=2), max_size=3)
toml = tables.map(lambda table: "\n".join(f"{k} = {json.dumps(v)}" for k, v in table.items()))


@settings(max_examples=400)
@given(toml | st.binary(max_size=40))
def test_fuzzed_files_give_playable_rules_or_a_refusal(content):
    try:
        rules = load(content)
    except InputError as error:
        assert str(error).startswith("rules.toml: ")
    else:
        assert Game(rules, 0).legal_actions


def test_a_presets_hand_shrinks_to_fit_the_players():
    assert Rules(players=7).name == "classic (players=7, hand_size=6)"
    assert Rules.load("mau-mau", players=7) == Rules("mau-mau", players=7, hand_size=3)
    assert Rules.load(Rules("pesten", skip="Q"), players=7).hand_size == 6
    assert Rules("olsen", players=7).hand_size == 5
    with pytest.raises(InputError, match="hand_size can be 1 to 6"):
        Rules.load(Rules(hand_size=9), players=7)
