"""Reads many records at once, without playing each in Python to check it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from .cards import parse_action
from .plumbing.errors import InputError
from .plumbing.files import parse_json, read_json
from .plumbing.streams import MAX_SEED
from .record import MAX_RECORD_BYTES, Record, lines_of

_SUFFIXES = (".json", ".jsonl")
_action_of = lru_cache(maxsize=1024)(parse_action)


class UncheckedGame(NamedTuple):
    """A record whose moves may still break the rules."""

    source: str  # its file and line
    table: Record  # one with its rules and its players
    seed: int
    deck: bytes  # empty, unless it sets the deal
    actions: bytes


class RecordFiles:
    """A file with a record a line, one record's .json, or a folder of such files."""

    def __init__(self, path: Path) -> None:
        self.path, self._files = path, [path]
        if os.path.isdir(path):  # noqa: PTH112 (Path's raises on over-long names)
            # Other files in an evaluation's folder would put the numbers off the rows of games.csv.
            is_evaluation = (path / "games.csv").exists() or (path / "saved" / "matches").exists()
            inside = path.glob("games.jsonl" if is_evaluation else "[!.]*")
            self._files = sorted(file for file in inside if file.suffix.lower() in _SUFFIXES)

    def __iter__(self) -> Iterator[UncheckedGame]:
        """`Record` checks the first game of each table, and any that is not just like it."""
        checked: dict[str, tuple[dict[str, Any], Record]] = {}  # by the players
        for source, fields in self._all_fields():
            players = str(fields.get("players")) if isinstance(fields, dict) else ""
            if players in checked and (game := _game_like(*checked[players], source, fields)):
                yield game
                continue
            record = Record.of_fields(fields, source)
            checked[players] = fields, record
            deck = _as_actions(record.deck or ())
            yield UncheckedGame(source, record, record.seed, deck, _as_actions(record.moves))

    def _all_fields(self) -> Iterator[tuple[str, Any]]:
        for file in self._files:
            if file.suffix.lower() == ".json":
                yield str(file), read_json(file, MAX_RECORD_BYTES)
            else:
                yield from ((at, parse_json(line, at)) for at, line in lines_of(file))

    def refuse(self, number: int) -> NoReturn:
        """Raise the error of the record with this number, which breaks the rules."""
        for source, fields in islice(self._all_fields(), number, number + 1):
            Record.of_fields(fields, source)
        raise InputError(f"{self.path} has changed while it was read")


def _game_like(
    known: dict[str, Any], table: Record, source: str, fields: dict[str, Any]
) -> UncheckedGame | None:
    """If `fields` differ from the `known` ones only in a sound seed and in readable moves."""
    seed, moves = fields.get("seed"), fields.get("moves")
    is_alike = known | {"seed": seed, "moves": moves} == fields and not table.deck
    if is_alike and type(moves) is list and type(seed) is str and seed.isdecimal():
        with suppress(TypeError, ValueError, AttributeError):
            if int(seed) <= MAX_SEED:
                return UncheckedGame(source, table, int(seed), b"", _as_actions(moves))
    return None


def _as_actions(words: Iterable[str]) -> bytes:
    return bytes(map(_action_of, words))
