"""A game in progress with its score, in a file that one open table holds at a time."""

from pathlib import Path
from typing import Any, Self

from filelock import BaseFileLock
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    field_serializer,
    model_validator,
)

from ..game import InputError, Record, Rules
from ..game.plumbing.errors import validate
from ..game.plumbing.files import read_json, write_atomically
from ..game.plumbing.formats import Format
from ..game.plumbing.streams import MAX_SEED
from ..game.record import MAX_RECORD_BYTES
from ..jobs.locks import try_lock

_FORMAT = Format("unfinished game", 1, "crazy-eights-unfinished")


class Unfinished(BaseModel):
    """The lists go round the table from the first person, whoever has the lead."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: str | None = _FORMAT.tag
    version: int = _FORMAT.version
    rules: Rules
    rivals: list[str]
    folder: str  # in which the opponents' paths were given
    target: PositiveInt | None
    games_played: NonNegativeInt
    points: list[NonNegativeFloat]
    wins: list[NonNegativeInt]
    seed: int = Field(ge=0, le=MAX_SEED)
    seeds_follow: bool  # whether later games take the following seeds
    moves: list[str]

    @field_serializer("rules", "seed")
    def _as_in_a_record(self, value: Rules | int) -> Any:
        return value.as_options() if isinstance(value, Rules) else str(value)

    @model_validator(mode="after")
    def _check_seats(self) -> Self:
        if {len(self.rivals) + 1, len(self.points), len(self.wins)} != {self.rules.players}:
            raise ValueError(f"the rivals and the score are not for {self.rules.players} seats")
        return self

    def check_moves(self, source: Path) -> None:
        """Apart from the other checks, since it needs the engine, which may have to compile."""
        fields = self.model_dump(include={"rules", "seed", "moves"})
        if validate(Record, fields | {"players": ["", *self.rivals]}, source).game().over:
            raise InputError(f"{source}: this game is over")


class SaveSlot:
    """The file of one unfinished game. Its lock ends with the process, however that ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock_path = path.with_suffix(".lock")
        self._lock: BaseFileLock | None = None

    def read(self) -> Unfinished:
        fields = _FORMAT.checked(read_json(self.path, MAX_RECORD_BYTES), self.path)
        return validate(Unfinished, fields, self.path)

    def write(self, unfinished: Unfinished) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.hold()
        write_atomically(self.path, unfinished.model_dump_json().encode() + b"\n")

    def clear(self) -> None:
        self.hold()
        self.path.unlink(missing_ok=True)
        self.release()
        self._lock_path.unlink(missing_ok=True)

    def hold(self) -> None:
        self._lock = self._lock or try_lock(self._lock_path)
        if not self._lock:
            raise InputError("that game is open in another window")

    def release(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = None

    @property
    def is_held(self) -> bool:
        """By this object."""
        return self._lock is not None

    def is_free(self) -> bool:
        if lock := try_lock(self._lock_path):
            lock.release()
        return lock is not None
