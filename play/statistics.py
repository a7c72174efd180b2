"""The statistics file: results by rules and opponents, and the menu's last choices."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt

from ..game import Rules
from ..game.plumbing.errors import validate
from ..game.plumbing.files import read_json
from ..game.plumbing.formats import Format
from ..game.rules import DEFAULT_PRESET

_FORMAT = Format("statistics file", 2)
_MAX_BYTES = 16 * 1024 * 1024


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

    def merge(self, later: "Standing") -> None:
        self.wins += later.wins
        self.losses += later.losses
        self.streak = later.streak or self.streak
        self.best_streak = max(self.best_streak, later.best_streak)


class Preferences(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rules: str = DEFAULT_PRESET
    opponent: str = "medium"
    players: int | None = None  # None for the preset's own number
    target: PositiveInt | None = None  # the points that win a match
    pace: Literal["slow", "normal", "fast"] = "normal"

    def chosen_rules(self) -> Rules:
        return Rules(self.rules, **{"players": self.players} if self.players else {})


class Statistics(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: int
    preferences: Preferences
    standings: dict[str, dict[str, Standing]]  # by the rules' name, then by opponents

    @classmethod
    def empty(cls) -> "Statistics":
        return cls(version=_FORMAT.version, preferences=Preferences(), standings={})

    @classmethod
    def load(cls, path: Path) -> "Statistics":
        """A rule set's name depends on the release and on its presets, so names are renewed."""
        stored = validate(cls, _FORMAT.checked(read_json(path, _MAX_BYTES), path), path)
        renewed = cls(version=_FORMAT.version, preferences=stored.preferences, standings={})
        for name, by_opponents in stored.standings.items():
            for opponents, standing in by_opponents.items():
                renewed.standing(_current_name(name), opponents).merge(standing)
        return renewed

    def standing(self, rules: str, opponents: str) -> Standing:
        return self.standings.setdefault(rules, {}).setdefault(opponents, Standing())


def _current_name(name: str) -> str:
    try:
        return Rules.from_name(name).name
    except (ValueError, TypeError):  # such as a preset that is gone: its results stay
        return name
