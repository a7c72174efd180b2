"""The keys that every trainer has, and those of a trainer that takes any torch module."""

import math
import re
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ..agents.agent_name import as_built_in
from ..agents.game_loop.players import Player
from ..agents.neural.checkpoint import Checkpoint, Counters, ModuleWeights
from ..agents.neural.networks import Network
from ..agents.neural.recipe import Recipe
from ..game import InputError, Rules
from ..game.plumbing.errors import unknown_key, validate
from ..game.plumbing.streams import MAX_SEED
from ..game.plumbing.values import int_if_whole, plain
from ..game.rules import RULE_KEYS
from .user_code.code_names import Code, CodeName

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Steps = Annotated[int, Field(ge=1, le=10**15)]
Stored = Network | ModuleWeights

_FINEST_SPACING = 2500  # steps between measurements


class LoadedAgents(NamedTuple):
    """The agents that a config names, loaded. They are sent to workers that lack the files."""

    opponents: dict[Player, float]  # with their shares
    start: Stored | None = None  # the weights that training goes on from


class Config(BaseModel):
    """A run's settings, as `load_config` makes them. docs/training-reference.md explains each."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)
    function: ClassVar[str] = ""  # of a built-in trainer; imported only to train, as it needs torch
    own_keys: ClassVar[tuple[str, ...]] = ()  # which the function takes as keywords

    trainer: Code
    rules: Rules
    minutes: Positive | None = None
    steps: Steps | None = None
    seed: int = Field(ge=0, le=MAX_SEED)
    threads: int = Field(ge=1, le=256)
    device: str
    save_seconds: Weight
    monitor_seconds: Positive
    monitor_steps: Steps | None = None
    monitor_games: int = Field(ge=0, le=10**7)

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_toml_would(cls, value: Any) -> Any:
        value = plain(value)
        return list(value) if isinstance(value, tuple) else int_if_whole(value)

    @field_validator("device")
    @classmethod
    def _one_name_for_the_cpu(cls, device: str) -> str:
        return re.sub(r"^cpu:\d+$", "cpu", device)

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if (self.minutes is None) == (self.steps is None):
            raise ValueError("give either minutes or steps")
        return self

    @property
    def code(self) -> dict[str, Code]:
        """The user's own, by the key that names it."""
        return {} if self.function else {"trainer": self.trainer}

    @property
    def possible_agents(self) -> dict[str, str]:
        """The values that may name an agent, by key: `start_from`, and a user's trainer's own."""
        ours = type(self).model_fields if self.function else NetworkConfig.model_fields
        texts = {key: value for key, value in self if isinstance(value, str)}
        return {key: text for key, text in texts.items() if key == "start_from" or key not in ours}

    def unused_keys(self) -> dict[str, str]:
        """The keys that have no effect beside the others' values, each with the reason."""
        if self.monitor_steps:
            return {"monitor_seconds": "monitor_steps is set too"}
        if self.steps:
            return {"monitor_seconds": "the budget is in steps, so set monitor_steps"}
        return {}

    def progress(self, spent: Counters) -> float:
        """The share of the budget that is spent."""
        if self.minutes:
            return min(1.0, spent.seconds / (60 * self.minutes))
        return min(1.0, spent.steps / (self.steps or 1))

    def last_monitor_step(self, steps: int) -> int:
        """The last step at which a measurement was due, which is the same for every seed.

        The spacing grows as the root of the budget. It doubles, so that budgets share their marks.
        """
        if self.steps is None:
            return steps - steps % (self.monitor_steps or 1)
        doublings = max(0, round(math.log2(8 * self.steps / _FINEST_SPACING) / 2))
        mark = steps - steps % (self.monitor_steps or _FINEST_SPACING << doublings)
        return max(mark, self.steps) if steps >= self.steps else mark

    @abstractmethod
    def load_agents(self, resumed: Checkpoint | None) -> LoadedAgents:
        """Load what the run still needs, and refuse what cannot work or does not fit `resumed`."""

    def changed(self, /, **changes: Any) -> Self:
        """A checked copy. Changes of None are left out."""
        return validate(type(self), self.merged(dict(self), changes), "the options")

    @classmethod
    def has_key(cls, key: str) -> bool:
        return key in cls.model_fields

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
            elif not cls.has_key(table):
                raise InputError(unknown_key(key, [*cls.model_fields, *Rules.model_fields]))
            elif dot and isinstance(options.get(table, {}), dict):
                options[table] = options.get(table, {}) | {inner: value}
            else:
                options[key] = value
        return options | {"rules": Rules.load(options["rules"], **rule_changes)}

    def as_options(self) -> dict[str, Any]:
        """As plain values, with the user's code by its name."""
        options = self.model_dump(exclude_none=True) | {"rules": self.rules.as_options()}
        return options | {key: str(CodeName.of(code)) for key, code in self.code.items()}


class NetworkConfig(Config):
    network: Code | None = None
    network_args: dict[str, Any] = Field(default_factory=dict)
    start_from: str | None = None

    @field_validator("start_from", mode="before")
    @classmethod
    def _refuse_objects(cls, value: Any) -> Any:
        if hasattr(value, "inputs") or hasattr(value, "act"):
            raise ValueError("it takes a path: write a network to a file with save_network")
        return value

    @property
    def code(self) -> dict[str, Code]:
        return super().code | ({"network": self.network} if self.network else {})

    @property
    def network_rules(self) -> Rules | None:
        """None for a network that plays any."""
        return self.rules

    def recipe(self, args: Mapping[str, Any]) -> Recipe:
        return Recipe.of(self.rules, args=args)

    def load_agents(self, resumed: Checkpoint | None) -> LoadedAgents:
        from .move_net import check_start, load_start

        if resumed:
            then, now = resumed.network.rules, self.network_rules
            refuse_change("rules", *(rules.name if rules else "random" for rules in (then, now)))
            return LoadedAgents({}, resumed.network)
        if not self.start_from:
            return LoadedAgents({})
        # Paths in a config are absolute, so a built-in's name is never one.
        start = load_start(as_built_in(self.start_from), self.network_rules)
        check_start(start, self.network_rules, self.start_from)
        return LoadedAgents({}, start)


def refuse_change(key: str, then: object, now: object) -> None:
    if then != now:
        raise InputError(
            f"the run was trained with {key} = {then}, but its config.toml now says {now}. "
            "That cannot change in mid-run: put it back, or start a new run"
        )
