"""Rule sets: the presets, and house rules from TOML files. What a rank does is data."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from itertools import combinations
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    ValidationError,
    field_serializer,
    field_validator,
    model_validator,
)

from .cards import (
    CARDS,
    MAX_PLAYERS,
    RANK_NAMES,
    RANKS_BY_SPELLING,
    SUITS,
    USUAL_POINTS,
    WILD_POINTS,
)
from .migration import SWITCHES, with_roles
from .plumbing.errors import InputError, brief, explain, whole_number
from .plumbing.files import CONFIGS, read_toml
from .plumbing.values import int_if_whole, plain

DEFAULT_PRESET = "classic"
_PRESET_FILES = {path.stem: path for path in (CONFIGS / "rules").glob("*.toml")}
PRESETS = tuple(sorted(_PRESET_FILES, key=lambda name: (name != DEFAULT_PRESET, name)))
EFFECTS = ("draw_two", "skip", "reverse", "again")
ROLES = ("wild", *EFFECTS)
MAX_POINTS = 1000
# With five cards left, one of them is not wild and can start the pile.
CARDS_LEFT_BY_DEAL = 5


class Rules(BaseModel, frozen=True, strict=True, extra="forbid"):
    """An immutable rule set. `Rules(base="olsen", skip="Q")` changes a preset."""

    players: int = Field(ge=2, le=MAX_PLAYERS)
    hand_size: int = Field(ge=1)
    max_draws: int | None = Field(ge=1, le=CARDS)
    must_play: bool
    may_keep_drawn: bool
    reshuffle: bool
    starter_eight: Literal["return", "wild"]
    blocked_winner: Literal["points", "cards"]
    max_plays: int = Field(ge=1, le=10_000)
    lowest_rank: str
    wild: str
    wild_on_wild: bool
    draw_two: tuple[str, ...]
    skip: tuple[str, ...]
    reverse: tuple[str, ...]
    again: tuple[str, ...]
    points: tuple[tuple[str, int], ...]  # the ranks that differ from the usual values

    def __init__(self, /, base: str = DEFAULT_PRESET, **options: Any) -> None:
        preset = _preset_options(base)
        options = {key: int_if_whole(plain(value)) for key, value in options.items()}
        if "players" in options and "hand_size" not in options:
            options["hand_size"] = min(preset["hand_size"], _largest_hand(preset | options))
        try:
            super().__init__(**preset | with_roles(options))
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
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("lowest_rank", "wild", mode="before")
    @classmethod
    def _read_one_rank(cls, value: Any) -> str:
        if len(ranks := _read_ranks(value)) != 1:
            raise ValueError(f"give one rank, not {brief(value)}")
        return ranks[0]

    @field_validator(*EFFECTS, mode="before")
    @classmethod
    def _read_role(cls, value: Any) -> tuple[str, ...]:
        return _read_ranks(value)

    @field_validator("points", mode="before")
    @classmethod
    def _read_points(cls, value: Any, so_far: Any) -> tuple[tuple[str, int], ...]:
        if not isinstance(value, Mapping | tuple):
            raise ValueError(f"give a table by rank, such as {{ K = 4 }}, not {brief(value)}")
        listed = {_read_rank(rank): worth for rank, worth in dict(value).items()}
        if len(listed) < len(value):
            raise ValueError(f"a rank is listed twice in {brief(value)}")
        usual = _usual_points(so_far.data.get("wild"))
        return tuple(
            (rank, worth)
            for rank in RANK_NAMES
            if rank in listed
            and (worth := whole_number(rank, listed[rank], 0, MAX_POINTS)) != usual[rank]
        )

    @field_serializer("points")
    def _points_as_table(self, points: Any) -> dict[str, int]:
        return dict(points)

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        named = {role: self.ranks(role) for role in ROLES}
        for first, second in combinations(named, 2):
            if shared := [rank for rank in named[first] if rank in named[second]]:
                raise ValueError(
                    f"{first} and {second} both have the rank {shared[0]}, "
                    "but a rank can have one role only"
                )
        for key, ranks in (named | {"points": dict(self.points)}).items():
            if missing := [rank for rank in ranks if rank not in self.pack_ranks]:
                raise ValueError(
                    f"{key} has the rank {missing[0]}, "
                    f"but with lowest_rank {self.lowest_rank} the pack has none"
                )
        if self.hand_size > (largest := (len(self.pack) - CARDS_LEFT_BY_DEAL) // self.players):
            allowed = f"hand_size can be 1 to {largest}" if largest > 0 else "no hand_size is left"
            raise ValueError(
                f"the deal must leave {CARDS_LEFT_BY_DEAL} of the {len(self.pack)} cards from "
                f"lowest_rank {self.lowest_rank} up, so with {self.players} players {allowed}, "
                f"not {brief(self.hand_size)}"
            )
        return self

    @classmethod
    def load(cls, rules: "RulesLike", /, **changes: Any) -> "Rules":
        """The rules of a preset's name, a TOML file's path or a mapping, with `changes` on top.

        Compiled code gets its rules from here alone, so they are checked however they were made.
        """
        if changes:
            if "base" in changes:
                return cls(**changes)
            base, own = _nearest_preset(cls.load(rules))
            return cls(base, **own | with_roles(plain(changes)))
        if isinstance(rules, Rules):
            try:
                return _checked_again(rules)
            except TypeError:  # a copy that was given a list
                return Rules(**vars(rules))
        if isinstance(rules, Mapping):
            return cls(**{str(key): value for key, value in rules.items()})
        if preset := preset_named(rules):
            if os.path.isfile(str(rules)):  # noqa: PTH113 (Path's raises on over-long names)
                raise InputError(
                    f"the rules {rules} are a preset and also a file here: write ./{rules} "
                    f"for the file, or {_PRESET_FILES[preset]} for the preset"
                )
            return _preset(preset)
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

    @property
    def pack_ranks(self) -> tuple[str, ...]:
        return RANK_NAMES[RANK_NAMES.index(self.lowest_rank) :]

    @property
    def pack(self) -> range:
        """The cards in the pack."""
        return range(SUITS * RANK_NAMES.index(self.lowest_rank), CARDS)

    def ranks(self, role: str) -> tuple[str, ...]:
        return (self.wild,) if role == "wild" else getattr(self, role)

    def role(self, action: int) -> str | None:
        """A card's role, such as "wild" or "skip". None for other cards, and for other actions."""
        rank = RANK_NAMES[action // SUITS] if action < CARDS else None
        if rank == self.wild:
            return "wild"
        for role in EFFECTS:  # agents ask this of every card, and a generator is far slower
            if rank in getattr(self, role):
                return role
        return None

    @property
    def rank_points(self) -> dict[str, int]:
        """What every rank is worth."""
        return _usual_points(self.wild) | dict(self.points)

    def hand_points(self, cards: Any) -> int:
        """The points that these cards are worth together."""
        by_rank = self.rank_points
        return sum(by_rank[RANK_NAMES[card // SUITS]] for card in cards)

    def as_options(self) -> dict[str, Any]:
        """Every option, as a rules file writes it."""
        return self.model_dump(mode="json") | {"max_draws": self.max_draws or "unlimited"}

    @property
    def name(self) -> str:
        """The nearest preset's name, followed by the options that differ from it."""
        preset, changes = _nearest_preset(self)
        listed = ", ".join(f"{key}={_as_text(value)}" for key, value in changes.items())
        return f"{preset} ({listed})" if changes else preset

    @classmethod
    def from_name(cls, name: str) -> "Rules":
        """The rules that have this `name`, or had it in an earlier release."""
        base, _, changes = name.removesuffix(")").partition(" (")
        pairs = (change.partition("=") for change in changes.split(", ") if change)
        return cls(base, **{key: _from_text(key, text) for key, _, text in pairs})


RULE_KEYS = frozenset({*Rules.model_fields, *SWITCHES})  # all that can be set
RulesLike = Rules | str | os.PathLike[str] | Mapping[str, Any]


def preset_named(name: object) -> str | None:
    """The preset that `name` spells, in any case and with or without its hyphens."""
    letters = re.sub(r"[\s_-]", "", name.lower()) if isinstance(name, str) else None
    return next((preset for preset in PRESETS if preset.replace("-", "") == letters), None)


def _read_rank(value: Any) -> str:
    spelling = str(value).strip().lower() if type(value) is str else brief(value)
    if spelling not in RANKS_BY_SPELLING:
        raise ValueError(f"{brief(value)} is not a rank: give {', '.join(RANK_NAMES)}")
    return RANK_NAMES[RANKS_BY_SPELLING[spelling]]


def _read_ranks(value: Any) -> tuple[str, ...]:
    if value is None or value is False:
        return ()
    if isinstance(value, str):
        value = [word for word in re.split(r"[\s,+]+", value) if word.lower() not in ("", "none")]
    given = {_read_rank(one) for one in (value if isinstance(value, list | tuple) else [value])}
    return tuple(rank for rank in RANK_NAMES if rank in given)


def _usual_points(wild: str | None) -> dict[str, int]:
    return {
        rank: WILD_POINTS if rank == wild else worth
        for rank, worth in zip(RANK_NAMES, USUAL_POINTS, strict=True)
    }


@lru_cache(maxsize=256)
def _checked_again(rules: Rules) -> Rules:
    return Rules(**vars(rules))


def _largest_hand(options: dict[str, Any]) -> int:
    """The largest hand that the deal allows, or 1. Validation reports senseless options."""
    with suppress(ValueError, TypeError, ZeroDivisionError):
        ranks = len(RANK_NAMES) - RANK_NAMES.index(_read_rank(options["lowest_rank"]))
        return max(1, int((SUITS * ranks - CARDS_LEFT_BY_DEAL) // options["players"]))
    return 1


@lru_cache(maxsize=256)
def _nearest_preset(rules: Rules) -> tuple[str, dict[str, Any]]:
    """The name of the preset that is most like these rules, and the options that differ."""
    options = rules.as_options().items()
    changes = {
        preset: {key: value for key, value in options if theirs[key] != value}
        for preset in PRESETS
        for theirs in [_preset(preset).as_options()]
    }
    return min(changes.items(), key=lambda item: len(item[1]))


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{rank}:{worth}" for rank, worth in value.items()]
    if isinstance(value, list):
        return "+".join(value) or "none"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _from_text(key: str, text: str) -> Any:
    if key == "points":
        return {rank: int(worth) for rank, worth in re.findall(r"(\w+):(\d+)", text)}
    return int(text) if text.isdecimal() else {"true": True, "false": False}.get(text, text)


@cache
def _preset(name: str) -> Rules:
    return Rules(base=name)


def _preset_options(name: object) -> dict[str, Any]:
    if not (preset := preset_named(name)):
        raise InputError(f"base must be one of {', '.join(PRESETS)}, not {brief(name)}")
    return _read_preset(preset)


@cache
def _read_preset(name: str) -> dict[str, Any]:
    options = read_toml(_PRESET_FILES[name])
    if name == DEFAULT_PRESET:
        return options
    return _preset_options(options.pop("base", DEFAULT_PRESET)) | options


def preset_summary(name: str) -> str:
    """The comment in the first line of a preset's file."""
    return _PRESET_FILES[name].read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
