"""The keys of the self-play trainer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ..agents.neural.checkpoint import Checkpoint
from ..agents.neural.networks import FlatNetwork
from ..agents.neural.recipe import Recipe
from ..game import InputError, Rules
from .config import LoadedAgents, NetworkConfig, Share, refuse_change
from .ppo_config import MOST_UPDATE_STEPS, PpoConfig, Sizes


class SelfPlayConfig(PpoConfig, NetworkConfig):
    function = "crazy_eights.train.selfplay:train_selfplay"

    # None leaves them to the network's class, or to the network that it starts from.
    hidden_sizes: Sizes | None = None
    steps_per_update: int = Field(ge=1, le=MOST_UPDATE_STEPS)
    bfloat16: bool | None = None  # None: only for a module that plays as MoveNet does
    lag: Annotated[int, Field(ge=0, le=1)] | None = None  # None: 1 for those, and else 0
    random_rules: int = Field(ge=0, le=256)
    past_selves: Share
    past_selves_kept: int = Field(ge=1, le=64)
    past_self_every: int = Field(ge=1)

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        if self.past_selves + sum(self.opponents.values()) > 1 + 1e-9:
            raise ValueError("past_selves and opponents are shares of the games: at most 1 in all")
        if self.bfloat16 and self.device != "cpu":
            raise ValueError(f"bfloat16 = true is for the CPU: leave it out on {self.device}")
        return self

    @property
    def network_rules(self) -> Rules | None:
        return None if self.random_rules else self.rules

    def unused_keys(self) -> dict[str, str]:
        unused = super().unused_keys()
        if not self.past_selves:
            unused |= dict.fromkeys(["past_selves_kept", "past_self_every"], "past_selves is 0")
        return unused

    def recipe(self, args: Mapping[str, Any]) -> Recipe:
        recipe = Recipe.of(self.rules, bool(self.random_rules), args=args, reward=self.reward)
        return replace(recipe, hidden_sizes=self.hidden_sizes or recipe.hidden_sizes)

    def load_agents(self, resumed: Checkpoint | None) -> LoadedAgents:
        opponents = self._opponents()
        trained = (getattr(player.agent, "rules", None) for player in opponents)
        if self.random_rules and any(isinstance(rules, Rules) for rules in trained):
            raise InputError("with random_rules, every opponent must be able to play any rules")
        if resumed and isinstance(resumed.network, FlatNetwork):
            refuse_change("trainer", "sb3", "selfplay")
        if resumed:
            refuse_change("reward", resumed.network.reward, self.reward)
        start = super().load_agents(resumed).start
        if start and not resumed and self.hidden_sizes not in (None, start.hidden_sizes):
            raise InputError(
                f"hidden_sizes would be ignored: start_from takes the sizes of {self.start_from}, "
                f"which are {start.hidden_sizes}. Leave out one of the two"
            )
        return LoadedAgents(opponents, start)
