"""The trainers' configs. A trainer is one of these classes, and the function that it names."""

import pkgutil
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ..agents.loading.user_classes import UserClass
from ..agents.names import as_built_in, make_player
from ..agents.neural.champion import Champion, champion_network
from ..agents.neural.checkpoint import Checkpoint, ModuleWeights
from ..agents.neural.networks import FlatNetwork, MoveNetwork
from ..agents.players import Player
from ..game import InputError, Rules
from ..game.plumbing.errors import brief, unknown_key, validate
from ..game.plumbing.streams import MAX_SEED
from ..game.rules import RULE_KEYS

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
_MOST_UPDATE_STEPS = 2**22
_STEPS_A_GAME = 20  # about that of the first release's presets, whose updates counted games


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


def _refuse_change(key: str, then: object, now: object) -> None:
    if then != now:
        raise InputError(
            f"the run was trained with {key} = {then}, but its config.toml now says {now}. "
            "That cannot change in mid-run: put it back, or start a new run"
        )


class PpoConfig(Config):
    opponents: dict[str, Share]
    hidden_sizes: list[Annotated[int, Field(ge=1, le=1024)]] = Field(min_length=1, max_length=8)
    minibatch_size: int = Field(ge=2, le=2**20)
    epochs: int = Field(ge=1, le=100)
    learning_rate: Positive
    gae_lambda: Share
    clip_range: Positive
    entropy_start: Weight
    entropy_end: Weight
    value_weight: Weight
    max_grad_norm: Positive

    def entropy_weight(self, progress: float) -> float:
        return self.entropy_start + (self.entropy_end - self.entropy_start) * progress

    def _opponents(self) -> dict[Player, float]:
        # Paths in a config are absolute, so a built-in's name is never one.
        shares = {as_built_in(name): share for name, share in self.opponents.items() if share}
        return {make_player(name, self.rules): share for name, share in shares.items()}

    def _check_layers(self, network: MoveNetwork | FlatNetwork) -> None:
        trained = [len(bias) for _, bias in network.layers[:-1]]
        _refuse_change("hidden_sizes", trained, self.hidden_sizes)


class SelfPlayConfig(PpoConfig):
    function = "crazy_eights.train.selfplay:train_selfplay"

    network: str | None = None
    steps_per_update: int = Field(ge=1, le=_MOST_UPDATE_STEPS)
    random_rules: int = Field(ge=0, le=256)
    past_selves: Share
    past_selves_kept: int = Field(ge=1, le=64)
    past_self_every: int = Field(ge=1)
    start_from: str | None = None

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        if self.past_selves + sum(self.opponents.values()) > 1 + 1e-9:
            raise ValueError("past_selves and opponents are shares of the games: at most 1 in all")
        if self.network and self.random_rules:
            raise ValueError(
                "random_rules needs our own network, as yours is built for one rule set"
            )
        return self

    @classmethod
    def merged(cls, options: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        changes = dict(changes)
        if type(games := changes.pop("games_per_update", None)) is int:
            changes.setdefault("steps_per_update", _STEPS_A_GAME * games)
        elif games is not None:
            raise InputError(f"games_per_update is a whole number, not {brief(games)}")
        return super().merged(options, changes)

    @property
    def network_rules(self) -> Rules | None:
        return None if self.random_rules else self.rules

    def load_parts(self, resumed: Checkpoint | None) -> Parts:
        from .policies import check_module

        opponents = self._opponents()
        trained = (getattr(player.agent, "rules", None) for player in opponents)
        if self.random_rules and any(isinstance(rules, Rules) for rules in trained):
            raise InputError("with random_rules, every opponent must be able to play any rules")
        start = self._resumed_network(resumed) if resumed else self._starting_network()
        if not self.network:
            return Parts(opponents, start)
        if not (network_class := UserClass.named(self.network)) or network_class.argument:
            raise InputError(f"network is file.py:Class or module:Class, not {brief(self.network)}")
        parts = Parts(opponents, start, network_class)
        check_module(self, parts)
        return parts

    def _resumed_network(self, resumed: Checkpoint) -> Any:
        network = resumed.network
        _refuse_change(
            "trainer", "sb3" if isinstance(network, FlatNetwork) else "selfplay", "selfplay"
        )
        then = network.class_name if isinstance(network, ModuleWeights) else ""
        _refuse_change(
            "network", *(n.rpartition(":")[2] or "ours" for n in (then, self.network or ""))
        )
        _refuse_change(
            "rules", *(r.name if r else "random" for r in (network.rules, self.network_rules))
        )
        if isinstance(network, MoveNetwork) and not self.start_from:
            self._check_layers(network)
        return network

    def _starting_network(self) -> MoveNetwork | ModuleWeights | None:
        if self.start_from is None:
            return None
        name = as_built_in(self.start_from)
        if self.network and name == self.start_from and "@" not in name:
            name = f"{self.network}@{name}"
        agent = make_player(name, self.rules).agent
        start = champion_network(self.network_rules) if isinstance(agent, Champion) else agent
        start = getattr(start, "weights", start)
        if not isinstance(start, ModuleWeights if self.network else MoveNetwork):
            allowed = "a run of that network" if self.network else "champion or a self-play run"
            raise InputError(f"start_from needs {allowed}, not {self.start_from}")
        if self.random_rules and start.rules:
            raise InputError(
                f"with random_rules, start_from must play any rules: {self.start_from}"
            )
        return start


class Sb3Config(PpoConfig):
    function = "crazy_eights.train.sb3:train_sb3"

    n_envs: int = Field(ge=1, le=65_536)
    n_steps: int = Field(ge=2)

    @model_validator(mode="after")
    def _check_rollout(self) -> Self:
        if self.n_envs * self.n_steps > _MOST_UPDATE_STEPS:
            raise ValueError(f"n_envs × n_steps can be at most {_MOST_UPDATE_STEPS:,}")
        if self.n_envs * self.n_steps % self.minibatch_size == 1:
            raise ValueError("minibatch_size leaves a last minibatch of one step, which gives NaN")
        return self

    def load_parts(self, resumed: Checkpoint | None) -> Parts:
        if resumed:
            network: Any = resumed.network
            _refuse_change(
                "trainer", "sb3" if isinstance(network, FlatNetwork) else "selfplay", "sb3"
            )
            _refuse_change("rules", getattr(network.rules, "name", None), self.rules.name)
            self._check_layers(network)
        if not (opponents := self._opponents()):
            raise InputError("sb3 needs opponents, such as opponents = { hard = 1.0 }")
        return Parts(opponents)


# Each has its defaults in configs/NAME.toml.
TRAINERS: dict[str, type[Config]] = {"selfplay": SelfPlayConfig, "sb3": Sb3Config}
