"""The keys of the self-play trainer."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from ..agents.neural.checkpoint import Checkpoint
from ..agents.neural.networks import FlatNetwork
from ..agents.neural.recipe import Recipe
from ..game import InputError, Rules
from .config import NetworkConfig, Parts, Share, refuse_change
from .ppo_config import MOST_UPDATE_STEPS, PpoConfig

_TRIAL_STEPS = 256


class SelfPlayConfig(PpoConfig, NetworkConfig):
    function = "crazy_eights.train.selfplay:train_selfplay"

    steps_per_update: int = Field(ge=1, le=MOST_UPDATE_STEPS)
    random_rules: int = Field(ge=0, le=256)
    past_selves: Share
    past_selves_kept: int = Field(ge=1, le=64)
    past_self_every: int = Field(ge=1)

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        if self.past_selves + sum(self.opponents.values()) > 1 + 1e-9:
            raise ValueError("past_selves and opponents are shares of the games: at most 1 in all")
        return self

    @property
    def network_rules(self) -> Rules | None:
        return None if self.random_rules else self.rules

    def recipe(self, args: Mapping[str, Any]) -> Recipe:
        sizes, any_rules = self.hidden_sizes, bool(self.random_rules)
        return Recipe.of(self.rules, any_rules, hidden_sizes=sizes, args=args, reward=self.reward)

    def for_trial(self) -> Self:
        steps, rule_sets = min(self.steps_per_update, _TRIAL_STEPS), min(self.random_rules, 4)
        return self.changed(steps_per_update=steps, random_rules=rule_sets)

    def load_parts(self, resumed: Checkpoint | None) -> Parts:
        opponents = self._opponents()
        trained = (getattr(player.agent, "rules", None) for player in opponents)
        if self.random_rules and any(isinstance(rules, Rules) for rules in trained):
            raise InputError("with random_rules, every opponent must be able to play any rules")
        if resumed and isinstance(resumed.network, FlatNetwork):
            refuse_change("trainer", "sb3", "selfplay")
        if resumed:
            refuse_change("reward", resumed.network.reward, self.reward)
        return super().load_parts(resumed)._replace(opponents=opponents)
