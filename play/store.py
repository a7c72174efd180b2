"""What is kept between games: statistics, preferences and game records."""

import os
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import platformdirs
from filelock import FileLock
from pydantic import BaseModel, ConfigDict, NonNegativeInt

from ..game import InputError, Record
from ..game.plumbing.errors import validate
from ..game.plumbing.files import read_json, write_atomically

Pace = Literal["slow", "normal", "fast"]
_MAX_BYTES = 16 * 1024 * 1024
_LOCK_SECONDS = 10


class Standing(BaseModel):
    """A person's results against one table of opponents. A shared win is a win."""

    model_config = ConfigDict(extra="forbid")

    wins: NonNegativeInt = 0
    losses: NonNegativeInt = 0
    streak: int = 0  # of wins, or below zero of losses
    best_streak: NonNegativeInt = 0

    def add(self, won: bool) -> None:
        self.wins += won
        self.losses += not won
        self.streak = max(self.streak, 0) + 1 if won else min(self.streak, 0) - 1
        self.best_streak = max(self.best_streak, self.streak)


class Preferences(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rules: str = "classic"
    opponent: str = "medium"
    pace: Pace = "normal"


class Saved(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1]
    preferences: Preferences
    standings: dict[str, dict[str, Standing]]  # by rules, then by opponents

    def standing(self, rules: str, opponents: str) -> Standing:
        return self.standings.setdefault(rules, {}).setdefault(opponents, Standing())


class Store:
    """Trouble with the files never stops a game: it is told through `take_notices`."""

    def __init__(self) -> None:
        chosen = os.environ.get("CRAZY_EIGHTS_HOME")
        self.folder = Path(chosen) if chosen else platformdirs.user_data_path("crazy-eights")
        self._path = self.folder / "statistics.json"
        self._notices: list[str] = []

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def read(self) -> Saved:
        try:
            return self._read()
        except (InputError, OSError):  # the next update tells what is wrong
            return _nothing_saved()

    def update(self, change: Callable[[Saved], object]) -> Saved | None:
        """Read, change and write under a lock, so that two open games lose nothing."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "statistics.lock", timeout=_LOCK_SECONDS):
                saved = self._read_or_set_aside()
                change(saved)
                write_atomically(self._path, saved.model_dump_json(indent=1).encode())
        except OSError as error:
            self._notices.append(f"Statistics and preferences are not saved: {error}")
            return None
        return saved

    def save_record(self, record: Record) -> Path | None:
        path = self.folder / "records" / f"{_unique_stamp()}.json"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            record.save(path)
        except OSError as error:
            self._notices.append(f"The game's record is not saved: {error}")
            return None
        return path

    def _read(self) -> Saved:
        if not self._path.exists():
            return _nothing_saved()
        fields = read_json(self._path, _MAX_BYTES)
        version = fields.get("version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > 1:
            raise OSError(f"{self._path} belongs to a newer release")
        return validate(Saved, fields, self._path)

    def _read_or_set_aside(self) -> Saved:
        try:
            return self._read()
        except InputError:
            aside = self._path.rename(self.folder / f"statistics-damaged-{_unique_stamp()}.json")
            self._notices.append(f"The statistics file was damaged. It is set aside as {aside}")
            return _nothing_saved()


def _nothing_saved() -> Saved:
    return Saved(version=1, preferences=Preferences(), standings={})


def _unique_stamp() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
