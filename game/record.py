"""Game records: small JSON files from which a game can be played again, move for move."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from .cards import action_code, parse_action
from .game import Game
from .plumbing.errors import InputError, brief, validate
from .plumbing.files import read_json, write_atomically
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
        """The game so far, with a name for each seat."""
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
    def load(cls, path: str | os.PathLike[str]) -> "Record":
        fields = _FORMAT.checked(read_json(Path(path), MAX_RECORD_BYTES), path)
        return validate(cls, fields | _FORMAT.header(), path)  # versions differ in the rules alone

    def save(self, path: str | os.PathLike[str]) -> None:
        fields = self.model_dump(exclude_none=True)
        fields |= {"rules": self.rules.as_options(), "seed": str(self.seed)}
        write_atomically(Path(path), json.dumps(fields).encode() + b"\n")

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
