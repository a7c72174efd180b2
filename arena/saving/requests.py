"""All that an evaluation or a tournament is asked for. Its folder stores the whole of it.

On a resume, an option that is left out keeps its stored value. One that is given must equal that
value, unless its field says otherwise. So a new option is kept and checked once it is a field.
"""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, field, fields
from numbers import Real
from typing import Any, Self

from ...agents.files.file_agent import Limits
from ...agents.names import with_players
from ...game import InputError, Rules
from ...game.plumbing.errors import brief, whole_number
from ...game.plumbing.streams import check_seed

DEFAULT_GAMES, MAX_GAMES = 10_000, 10**9
MOVE_SECONDS, MEMORY_GB = 60.0, 8.0
FINEST_PRECISION, COARSEST_PRECISION = 0.0001, 0.2

Options = Mapping[str, Any]  # by a request's fields


def _may_change(default: Any, allows: Callable[[Any, Any], bool] = lambda then, now: True) -> Any:
    return field(default=default, metadata={"allows": allows})


@dataclass
class Request:
    """A tournament's options. Its entrants are checked one by one, in manifests.py."""

    rules: Any = None  # as they were given, and a `Rules` once the players are admitted
    players: int | None = _may_change(None)  # it shows in the rules
    seed: int = 0
    games: int = DEFAULT_GAMES
    # These three are saved with each pairing, which is played again if they matter to it.
    move_seconds: float = _may_change(MOVE_SECONDS)
    memory_gb: float = _may_change(MEMORY_GB)
    transfer: bool = _may_change(False)

    def __post_init__(self) -> None:
        rules = with_players(self.rules, self.players)
        self.rules = rules if isinstance(rules, Mapping | None) else Rules.load(rules)
        self.seed, self.transfer = check_seed(self.seed), bool(self.transfer)
        self.games = whole_number("games", self.games, 1, MAX_GAMES)
        self.move_seconds, self.memory_gb = astuple(self.limits)

    @classmethod
    def of(cls, given: Options, stored: Options) -> Self:
        """The request of the options that are not None, with the stored values for the others."""
        kept = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        return cls(**kept | {key: value for key, value in given.items() if value is not None})

    @property
    def limits(self) -> Limits:
        return Limits(self.move_seconds, self.memory_gb)

    @property
    def deals(self) -> int:
        """Whole deals for at least `games` games; two at the least, or there is no interval."""
        return max(2, math.ceil(self.games / self.rules.players))

    def as_json(self) -> dict[str, Any]:
        players = self.players and self.rules.players
        return vars(self) | {"rules": self.rules.as_options(), "players": players}

    def conflict_with(self, stored: Options) -> str | None:
        """Words for the first stored option that this request may not change, if there is one."""
        for each in fields(self):
            allows = each.metadata.get("allows", operator.eq)
            if each.name in stored and not allows(stored[each.name], getattr(self, each.name)):
                return _in_words(each.name, stored[each.name])
        return None


@dataclass
class EvaluationRequest(Request):
    """An evaluation's options."""

    games: int = _may_change(DEFAULT_GAMES)  # the folder refuses to leave saved games out
    precision: float | None = _may_change(None)
    # Saved games are not played again, so they would not have kept to a tighter limit.
    move_seconds: float = _may_change(MOVE_SECONDS, operator.le)
    memory_gb: float = _may_change(MEMORY_GB, operator.le)
    records: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.records = bool(self.records)
        if (precision := self.precision) is None:
            return
        if not (
            isinstance(precision, Real) and FINEST_PRECISION <= precision <= COARSEST_PRECISION
        ):
            raise InputError(
                f"precision must be from {FINEST_PRECISION} to {COARSEST_PRECISION} "
                f"(0.005 is half a point), not {brief(precision)}"
            )
        self.precision = float(precision)

    @classmethod
    def of(cls, given: Options, stored: Options) -> Self:
        if given["games"] is None:
            return super().of(given, stored)
        if given["precision"] is not None:
            raise InputError("give either games or precision, not both")
        return super().of(given, {**stored, "precision": None})


def _in_words(option: str, value: Any) -> str:
    if isinstance(value, Rules):
        return f"under the rules {value.name}"
    flag = f"--{option.replace('_', '-')}"
    if isinstance(value, bool):
        return f"{'with' if value else 'without'} {flag}"
    return f"with {flag} {value}"
