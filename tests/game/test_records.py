import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crazy_eights.game import Game, InputError, Record, imagine_deals, parse_action

from support import SAMPLES, arranged, random_positions, rule_sets, seeds

SAMPLE = SAMPLES / "record-v1.json"


def load_changed(**changes):
    Path("game.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | changes))
    return Record.load("game.json")


@settings(max_examples=30)
@given(rule_sets(), seeds)
def test_any_game_comes_back_from_its_file(rules, seed):
    *_, game = random_positions(rules, seed)
    Record.from_game(game).save("game.json")
    again = Record.load("game.json").game()
    assert (again.history, again.hands, again.winners) == (game.history, game.hands, game.winners)


def test_an_unfinished_game_with_a_set_deck():
    game = arranged(["2c 5d", "3c 4c"], "2h", moves="2c")
    Record.from_game(game, ["Zoë", "b"]).save("game.json")
    record = Record.load("game.json")
    assert (record.players, record.game().hands) == (("Zoë", "b"), game.hands)
    assert len(record.positions()) == 2


def test_a_record_as_windows_saves_it():
    text = json.dumps(json.loads(SAMPLE.read_text()), indent=2).replace("\n", "\r\n")
    Path("ma partie é.json").write_bytes(text.encode("utf-8-sig"))
    assert Record.load("ma partie é.json") == Record.load(SAMPLE)


def test_a_broken_rule_is_refused_by_its_move():
    moves = list(Record.load(SAMPLE).moves)
    with pytest.raises(InputError, match=r"game.json: move 3 \('pass'\)"):
        load_changed(moves=[*moves[:2], "pass"])
    with pytest.raises(InputError, match=f"move {len(moves) + 1} .*the game is over"):
        load_changed(moves=[*moves, "draw"])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 3}, "version 3 is unknown"),
        ({"format": "other"}, "not a crazy-eights game record"),
        ({"players": ["one"]}, "1 players are named for 2 seats"),
        ({"deck": ["2c"] * 52}, "each card once"),
        ({"rules": {"players": 9}}, "players"),
        ({"moves": ["draw"] * 200_000}, "limit of 1,024 KiB"),
    ],
)
def test_bad_records(changes, cause):
    with pytest.raises(InputError, match=f"game.json: .*{cause}"):
        load_changed(**changes)


def test_an_imagined_game_cannot_be_recorded():
    with pytest.raises(InputError, match="imagined"):
        Record.from_game(imagine_deals(Game(seed=0).view(), 1)[0])


@pytest.mark.parametrize(
    ("typed", "card"),
    [
        ("qh", 42),
        ("QH", 42),
        ("Q♥", 42),
        ("q♥\ufe0f", 42),
        ("10s", 35),
        (" Ts", 35),
        ("the Ace of Spades", 51),
    ],
)
def test_cards_as_people_type_them(typed, card):
    assert parse_action(typed) == card


def test_a_spade_is_no_ace():
    with pytest.raises(InputError, match="not a card"):
        parse_action("a spade")


words = st.sampled_from(["players", "base", "draw", "8h", "hearts"]) | st.text(max_size=4)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=300)
@given(st.sampled_from(list(Record.model_fields)), anything)
def test_fuzzed_fields_give_a_game_or_a_refusal(field, value):
    try:
        assert load_changed(**{field: value}).game().hands
    except InputError as error:
        assert str(error).startswith("game.json: ")


@settings(max_examples=200)
@given(st.integers(0, 800), st.integers(0, 800), st.binary(max_size=3))
def test_fuzzed_bytes_give_a_game_or_a_refusal(start, length, patch):
    content = SAMPLE.read_bytes()
    Path("game.json").write_bytes(content[:start] + patch + content[start + length :])
    try:
        assert Record.load("game.json").game().hands
    except InputError as error:
        assert str(error).startswith("game.json: ")
