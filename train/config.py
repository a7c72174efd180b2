"""Training configs. A file lists only what differs from its trainer's shipped config."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ..agents.players import BUILT_IN
from ..game import InputError, Rules
from ..game.errors import brief, validate
from ..game.files import CONFIGS, read_toml
from ..game.rules import PRESETS
from ..game.streams import MAX_SEED

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
_MOST_ROLLOUT_STEPS = 2**22


class Config(BaseModel):
    """The keys that both trainers have."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)

    trainer: Literal["selfplay", "sb3"]
    rules: Rules
    minutes: Positive | None = None
    steps: int | None = Field(None, ge=1, le=10**15)
    seed: int = Field(ge=0, le=MAX_SEED)
    threads: int = Field(ge=1, le=256)
    device: str
    save_seconds: Weight
    monitor_seconds: Positive
    monitor_games: int = Field(ge=0, le=10**7)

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

    @field_validator("steps", mode="before")
    @classmethod
    def _read_scientific(cls, steps: Any) -> Any:
        return int(steps) if isinstance(steps, float) and steps.is_integer() else steps  # 1e6

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if (self.minutes is None) == (self.steps is None):
            raise ValueError("give either minutes or steps")
        return self

    def entropy_weight(self, progress: float) -> float:
        return self.entropy_start + (self.entropy_end - self.entropy_start) * progress

    def changed(self, **changes: Any) -> Self:
        """A checked copy. Changes of None are left out."""
        return validate(type(self), _merge(dict(self), changes), "the options")

    def as_toml(self) -> str:
        import tomli_w

        options = self.model_dump(exclude_none=True) | {"rules": self.rules.as_options()}
        return tomli_w.dumps(options)


class SelfPlayConfig(Config):
    games_per_update: int = Field(ge=1, le=65_536)
    past_selves: Share
    past_selves_kept: int = Field(ge=1, le=64)
    past_self_every: int = Field(ge=1)
    start_from: str | None = None

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if self.past_selves + sum(self.opponents.values()) > 1 + 1e-9:
            raise ValueError("past_selves and opponents are shares of the games: at most 1 in all")
        return self


class Sb3Config(Config):
    n_envs: int = Field(ge=1, le=65_536)
    n_steps: int = Field(ge=2)

    @model_validator(mode="after")
    def _check_rollout(self) -> Self:
        if self.n_envs * self.n_steps > _MOST_ROLLOUT_STEPS:
            raise ValueError(f"n_envs × n_steps can be at most {_MOST_ROLLOUT_STEPS:,}")
        if self.n_envs * self.n_steps % self.minibatch_size == 1:
            raise ValueError("minibatch_size leaves a last minibatch of one step, which gives NaN")
        return self


_TRAINERS: dict[str, type[Config]] = {"selfplay": SelfPlayConfig, "sb3": Sb3Config}


def load_config(config: str | os.PathLike[str] = "selfplay", **changes: Any) -> Config:
    """A shipped config by name, or a TOML file, with `changes` on top."""
    shipped = {path.stem: path for path in sorted(CONFIGS.glob("*.toml"))}
    path = shipped.get(config.lower(), Path(config)) if isinstance(config, str) else Path(config)
    if not os.path.exists(path):  # noqa: PTH110 (Path's raises on over-long names)
        raise InputError(
            f"unknown config {brief(str(config))}, and no such file: "
            f"give {', '.join(shipped)} or a TOML file's path"
        )
    options = read_toml(path)
    if options and options.keys() <= {"base", *Rules.model_fields}:
        raise InputError(f"{path} holds rules, not a training config: give it as --rules {path}")
    trainer = options["trainer"] = str(options.get("trainer", "selfplay")).lower()
    if trainer not in _TRAINERS:
        raise InputError(f"{path}: trainer must be {' or '.join(_TRAINERS)}, not {brief(trainer)}")
    try:
        options = _merge(read_toml(shipped[trainer]), _with_absolute_paths(options, path.parent))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    loaded = validate(_TRAINERS[trainer], options, path)
    return loaded.changed(**_with_absolute_paths(changes, Path.cwd()))


def _merge(options: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    changes = {key: value for key, value in changes.items() if value is not None}
    if "minutes" in changes or "steps" in changes:
        options = options | {"minutes": None, "steps": None}
    options = options | changes
    rules = options["rules"]
    return options | {"rules": Rules(**rules) if isinstance(rules, dict) else Rules.load(rules)}


def _with_absolute_paths(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths in a file are relative to it, and a run must resume from any working folder."""

    def absolute(name: Any) -> Any:
        if not isinstance(name, str) or name.lower() in ("", *BUILT_IN, *PRESETS):
            return name
        file = name.rpartition(":")[0] if ".py:" in name else name
        return str(folder.absolute() / name) if os.path.exists(folder / file) else name  # noqa: PTH110

    options = {
        key: absolute(value) if key in ("rules", "start_from") else value
        for key, value in options.items()
    }
    if isinstance(options.get("opponents"), dict):
        options["opponents"] = {absolute(k): v for k, v in options["opponents"].items()}
    return options
