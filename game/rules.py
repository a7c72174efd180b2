"""Rule sets: the presets, and house rules from TOML files."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from .cards import CARDS, MAX_PLAYERS
from .errors import InputError, brief, explain
from .files import CONFIGS, read_toml

PRESETS = ("classic", "olsen")
# With five cards left, one of them is not an 8 and can start the pile.
_CARDS_LEFT_BY_DEAL = 5


class Rules(BaseModel, frozen=True):
    """An immutable rule set. `Rules(base="olsen", draw_two=True)` changes a preset."""

    model_config = ConfigDict(strict=True, extra="forbid")

    players: int = Field(ge=2, le=MAX_PLAYERS)
    hand_size: int = Field(ge=1)
    max_draws: int | None = Field(ge=1, le=CARDS)
    must_play: bool
    reshuffle: bool
    starter_eight: Literal["return", "wild"]
    blocked_winner: Literal["points", "cards"]
    max_plays: int = Field(ge=1, le=10_000)
    draw_two: bool
    skip_queen: bool
    reverse_ace: bool

    def __init__(self, /, base: str = "classic", **options: Any) -> None:
        try:
            super().__init__(**_preset_options(base) | options)
        except ValidationError as error:
            raise InputError(explain(error, ["base", *Rules.model_fields])) from None

    @field_validator("max_draws", mode="before")
    @classmethod
    def _read_unlimited(cls, value: Any) -> Any:
        if value in (0, "") or (isinstance(value, str) and value.lower() != "unlimited"):
            raise ValueError(f'give a number from 1 to {CARDS} or "unlimited", not {brief(value)}')
        return None if isinstance(value, str) else value

    @field_validator("starter_eight", "blocked_winner", mode="before")
    @classmethod
    def _ignore_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_deal(self) -> Self:
        largest = (CARDS - _CARDS_LEFT_BY_DEAL) // self.players
        if self.hand_size > largest:
            raise ValueError(
                f"the deal must leave {_CARDS_LEFT_BY_DEAL} cards, so with {self.players} players "
                f"hand_size can be 1 to {largest}, not {brief(self.hand_size)}"
            )
        return self

    # Pydantic's own versions of these two skip validation, and compiled code trusts the numbers.

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        return type(self)(**self.model_dump() | dict(update or {}))

    @classmethod
    def model_construct(cls, _fields_set: set[str] | None = None, **values: Any) -> Self:
        return cls(**values)

    @classmethod
    def load(cls, rules: "RulesLike") -> "Rules":
        """The rules that a preset's name or a TOML file's path stands for."""
        if isinstance(rules, Rules):
            return rules
        if isinstance(rules, str) and rules.lower() in PRESETS:
            return _preset(rules.lower())
        if not isinstance(rules, str | os.PathLike) or not os.path.exists(rules):  # noqa: PTH110
            raise InputError(
                f"unknown rules {brief(rules)}, and no such file: "
                f"give {', '.join(PRESETS)} or a TOML file's path"
            )
        options = read_toml(Path(rules))
        try:
            return cls(**options)
        except InputError as error:
            raise InputError(f"{rules}: {error}") from None

    def as_options(self) -> dict[str, Any]:
        """Every option, as a rules file writes it."""
        return self.model_dump() | {"max_draws": self.max_draws or "unlimited"}

    @property
    def name(self) -> str:
        """The nearest preset's name, followed by the options that differ from it."""
        mine = self.as_options().items()
        changes = {
            preset: [
                f"{key}={str(value).lower()}"
                for key, value in mine
                if value != _preset(preset).as_options()[key]
            ]
            for preset in PRESETS
        }
        nearest = min(PRESETS, key=lambda preset: len(changes[preset]))
        return f"{nearest} ({', '.join(changes[nearest])})" if changes[nearest] else nearest


RulesLike = Rules | str | os.PathLike[str]


@cache
def _preset(name: str) -> Rules:
    return Rules(base=name)


def _preset_options(name: object) -> dict[str, Any]:
    if not isinstance(name, str) or name.lower() not in PRESETS:
        raise InputError(f"base must be {' or '.join(PRESETS)}, not {brief(name)}")
    return _read_preset(name.lower())


@cache
def _read_preset(name: str) -> dict[str, Any]:
    options = read_toml(CONFIGS / "rules" / f"{name}.toml")
    return _read_preset(options.pop("base")) | options if "base" in options else options
