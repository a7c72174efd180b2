"""Game records: small JSON files from which a game can be played again, move for move."""

import codecs
import json
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from .cards import ACTIONS, action_code, parse_action
from .game import Game
from .plumbing.errors import InputError, brief, validate, whole_number
from .plumbing.files import check_file, parse_json, read_json, write_atomically
from .plumbing.formats import Format
from .plumbing.streams import MAX_SEED
from .rules import Rules

MAX_RECORD_BYTES = 1024 * 1024
_FORMAT = Format("game record", 2, "crazy-eights-record")


class Record(BaseModel):
    """A game, finished or not. Making one checks every move against the rules."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal["crazy-eights-record"] = "crazy-eights-record"
    version: Literal[2] = 2
    environment: Literal["crazy_eights_v0"] = "crazy_eights_v0"
    rules: Rules
    players: tuple[str, ...]
    # Stored as text: JSON tools that work in floats would round a 64-bit number.
    seed: int = Field(ge=0, le=MAX_SEED)
    deck: tuple[str, ...] | None = None
    moves: tuple[str, ...]
    fault: str | None = None  # why it ends early, if an agent failed

    @model_validator(mode="after")
    def _check_game(self) -> Self:
        if len(self.players) != self.rules.players:
            raise ValueError(
                f"{len(self.players)} players are named for {self.rules.players} seats"
            )
        self.game()
        return self

    @classmethod
    def from_game(cls, game: Game, players: Sequence[str] | None = None) -> "Record":
        """Make a record of the game so far. `players` has a name for each seat."""
        if game.beginning != "dealt":
            how = " by Game.from_position" if game.beginning == "arranged" else ""
            raise InputError(
                f"a record starts from a deal, and this game has none: it was {game.beginning}{how}"
            )
        fields = {
            "rules": game.rules,
            "players": players or [f"player_{seat}" for seat in range(game.rules.players)],
            "seed": game.seed,
            "deck": game.deck and [action_code(card) for card in game.deck],
            "moves": [action_code(move.action) for move in game.history],
        }
        return validate(cls, fields, "record")

    @classmethod
    def load(cls, path: str | os.PathLike[str], game: int | None = None) -> "Record":
        """Read a record from its file, or from line `game`, counted from 0, of a .jsonl file."""
        path = Path(path)
        if game is None and path.suffix.lower() == ".jsonl":
            raise InputError(f"{path} holds many games: choose one, as with --game 0")
        if game is None:
            return cls.of_fields(read_json(path, MAX_RECORD_BYTES), path)
        game = whole_number("game", game, 0, sys.maxsize)
        for source, line in islice(lines_of(path), game, None):
            return cls.of_fields(parse_json(line, source), source)
        raise InputError(f"{path} has no game {game:,}; they are counted from 0")

    @classmethod
    def load_all(cls, path: str | os.PathLike[str]) -> Iterator["Record"]:
        """Yield the records of a .jsonl file, reading each only when it is asked for."""
        check_file(Path(path), sys.maxsize)
        return (cls.of_fields(parse_json(line, at), at) for at, line in lines_of(Path(path)))

    @classmethod
    def of_fields(cls, fields: Any, source: object) -> "Record":
        """From its JSON, which was read from `source`."""
        fields = _FORMAT.checked(fields, source)
        return validate(cls, fields | _FORMAT.header(), source)  # versions differ only in rules

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the record to a JSON file, which `Record.load` and `crazy-eights replay` read."""
        write_atomically(Path(path), json.dumps(self._fields()).encode() + b"\n")

    def _fields(self) -> dict[str, Any]:
        fields = self.model_dump(exclude_none=True)
        return fields | {"rules": self.rules.as_options(), "seed": str(self.seed)}

    def game(self) -> Game:
        """The game after its last recorded move."""
        return list(self._replay())[-1]

    def positions(self) -> list[Game]:
        """The game as dealt, and after each move."""
        return [game.copy() for game in self._replay()]

    def _replay(self) -> Iterator[Game]:
        deck = None if self.deck is None else [parse_action(card) for card in self.deck]
        game = Game(self.rules, self.seed, deck)
        yield game
        for number, move in enumerate(self.moves, start=1):
            try:
                game.step(parse_action(move))
            except InputError as error:
                raise InputError(f"move {number} ({brief(move)}) is refused: {error}") from None
            yield game


class RecordLines:
    """Writes many games of one table as `save` would, without playing each again to check it."""

    _MOVES = tuple(json.dumps(action_code(action)) for action in range(ACTIONS))

    def __init__(self, rules: Rules, players: Sequence[str]) -> None:
        shared = Record(rules=rules, players=tuple(players), seed=0, moves=())._fields()
        del shared["seed"], shared["moves"]
        self._beginning = json.dumps(shared).removesuffix("}")

    def line(self, seed: int, actions: bytes) -> bytes:
        moves = ", ".join([self._MOVES[action] for action in actions])
        return f'{self._beginning}, "seed": "{seed}", "moves": [{moves}]}}\n'.encode()


def lines_of(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each that is not blank, after its name for messages."""
    check_file(path, sys.maxsize)
    # Latin-1 leaves the bytes as they are, and text mode knows every system's line ends.
    with path.open(encoding="latin-1") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_BYTES), ""), start=1):
            if len(line) == MAX_RECORD_BYTES:
                raise InputError(f"{path}, line {number}: longer than the limit of 1 MiB")
            if (content := line.encode("latin-1")).removeprefix(codecs.BOM_UTF8).strip():
                yield f"{path}, line {number}", content
