"""The trainers' configs. A trainer is one of these classes, and the function that it names."""

import pkgutil
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ..agents.loading.user_classes import UserClass
from ..agents.neural.checkpoint import Checkpoint, ModuleWeights
from ..agents.neural.networks import MoveNetwork
from ..agents.players import Player
from ..game import InputError, Rules
from ..game.plumbing.errors import unknown_key, validate
from ..game.plumbing.streams import MAX_SEED
from ..game.rules import RULE_KEYS

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e6)]


class Parts(NamedTuple):
    """What a config names, loaded. It travels to workers, which may not have the files."""

    opponents: dict[Player, float]
    start: MoveNetwork | ModuleWeights | None = None
    network_class: UserClass | None = None


class Config(BaseModel):
    """The keys that every trainer has."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)
    function: ClassVar[str]  # "module:name"; imported only to train, since it needs torch

    trainer: str
    rules: Rules
    minutes: Positive | None = None
    steps: int | None = Field(None, ge=1, le=10**15)
    seed: int = Field(ge=0, le=MAX_SEED)
    threads: int = Field(ge=1, le=256)
    device: str
    save_seconds: Weight
    monitor_seconds: Positive
    monitor_games: int = Field(ge=0, le=10**7)

    @field_validator("*", mode="before")
    @classmethod
    def _read_scientific(cls, value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value  # 1e6

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if (self.minutes is None) == (self.steps is None):
            raise ValueError("give either minutes or steps")
        return self

    def load_parts(self, resumed: Checkpoint | None) -> Parts:
        """Load what the run still needs, and refuse what cannot work or does not fit `resumed`."""
        return Parts({})

    def trainer_function(self) -> Callable[[Any, Self], None]:
        return pkgutil.resolve_name(self.function)

    def changed(self, /, **changes: Any) -> Self:
        """A checked copy. Changes of None are left out."""
        return validate(type(self), self.merged(dict(self), changes), "the options")

    @classmethod
    def merged(cls, options: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """`changes` may also name a rule (`players`, `rules.players`) or `opponents.hard`."""
        changes = {key: value for key, value in changes.items() if value is not None}
        options = options | {"rules": changes.pop("rules", options["rules"])}
        if "minutes" in changes or "steps" in changes:
            options |= {"minutes": None, "steps": None}
        rule_changes = {}
        for key, value in changes.items():
            table, dot, inner = key.partition(".")
            if key in RULE_KEYS or (table == "rules" and dot):
                rule_changes[inner or key] = value
            elif table not in cls.model_fields:
                raise InputError(unknown_key(key, [*cls.model_fields, *Rules.model_fields]))
            elif dot and isinstance(options.get(table), dict):
                options[table] = options[table] | {inner: value}
            else:
                options[key] = value
        return options | {"rules": Rules.load(options["rules"], **rule_changes)}

    def as_options(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True) | {"rules": self.rules.as_options()}

    def as_toml(self) -> str:
        import tomli_w

        return tomli_w.dumps(self.as_options())


def refuse_change(key: str, then: object, now: object) -> None:
    if then != now:
        raise InputError(
            f"the run was trained with {key} = {then}, but its config.toml now says {now}. "
            "That cannot change in mid-run: put it back, or start a new run"
        )
