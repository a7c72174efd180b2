import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crazy_eights.game import Game, InputError, Rules


def load(content, name="rules.toml"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Rules.load(name)


def test_the_presets():
    shared = {"must_play": True, "max_plays": 1000}
    shared |= {"draw_two": False, "skip_queen": False, "reverse_ace": False}
    keys = ("players", "hand_size", "max_draws", "reshuffle", "starter_eight", "blocked_winner")
    for name, values in [
        ("classic", (2, 7, None, True, "return", "points")),
        ("OLSEN", (4, 5, 3, False, "wild", "cards")),
    ]:
        assert Rules.load(name).model_dump() == shared | dict(zip(keys, values, strict=True))
        assert Rules.load(name).name == name.lower()


def test_a_file_changes_its_base():
    rules = load('base = "olsen"\ndraw_two = true\nmax_draws = "unlimited"')
    assert (rules.players, rules.draw_two, rules.max_draws) == (4, True, None)
    assert rules.name == "olsen (max_draws=unlimited, draw_two=true)"


def test_a_file_as_windows_saves_it():
    content = '\ufeff# règles\r\nbase = "Olsen"\r\nstarter_eight = "RETURN"\r\n'
    assert load(content, "mes règles.toml") == Rules(base="olsen", starter_eight="return")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("player = 3", "unknown key 'player' .*players"),
        ("players = 8", "players: .* less than or equal to 7"),
        ("players = 7", "hand_size can be 1 to 6"),
        ('players = "3"', "players: .*integer"),
        ("max_draws = 0", '1 to 52 or "unlimited"'),
        ("must_play = 1", "must_play: .*boolean"),
        ('starter_eight = "keep"', "'return' or 'wild'"),
        ('base = "uno"', "classic or olsen"),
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
    with pytest.raises(InputError, match="classic, olsen or a TOML"):
        Rules.load(name)


def test_no_way_round_the_checks():
    with pytest.raises(InputError):
        Rules().model_copy(update={"players": 99})
    with pytest.raises(InputError):
        Game(Rules.model_construct(**Rules().model_dump() | {"hand_size": 99}))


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
