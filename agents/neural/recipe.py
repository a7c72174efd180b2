"""All that it takes, besides its class, to build a torch module again as it was trained."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from ...game import Rules
from .features.columns import Blocks, blocks_for

Reward = Literal["win", "points"]

_in_force: ContextVar["Recipe | None"] = ContextVar("recipe", default=None)


@dataclass(frozen=True)
class Recipe:
    rules: Rules  # the constructor's first argument
    features: Blocks  # its move features, under whatever rules it plays
    any_rules: bool = False  # it was trained on random rules
    hidden_sizes: list[int] = field(default_factory=lambda: [128, 64])  # of a MoveNet
    args: dict[str, Any] = field(default_factory=dict)  # the constructor's keywords
    reward: Reward = "win"  # what its value predicts

    @classmethod
    def of(cls, rules: Rules, any_rules: bool = False, **rest: Any) -> "Recipe":
        return cls(rules, blocks_for(None if any_rules else rules), any_rules, **rest)

    @classmethod
    def current(cls, rules: Rules) -> "Recipe":
        """That of the module whose code is running, or else the usual one for these rules."""
        return _in_force.get() or cls.of(rules)

    @property
    def trained_for(self) -> Rules | None:
        return None if self.any_rules else self.rules

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """A module's code passes on only its rules, so its features and sizes come this way."""
        token = _in_force.set(self)
        try:
            yield
        finally:
            _in_force.reset(token)
