"""The keys of the sb3 trainer."""

from typing import Any, Self

from pydantic import Field, model_validator

from ..agents.neural.checkpoint import Checkpoint
from ..game import InputError
from .config import LoadedAgents, refuse_change
from .ppo_config import MOST_UPDATE_STEPS, PpoConfig, Sizes


class Sb3Config(PpoConfig):
    function = "crazy_eights.train.sb3:train_sb3"

    hidden_sizes: Sizes
    n_envs: int = Field(ge=1, le=65_536)
    n_steps: int = Field(ge=2)

    @model_validator(mode="after")
    def _check_rollout(self) -> Self:
        if self.n_envs * self.n_steps > MOST_UPDATE_STEPS:
            raise ValueError(f"n_envs × n_steps can be at most {MOST_UPDATE_STEPS:,}")
        if self.n_envs * self.n_steps % self.minibatch_size == 1:
            raise ValueError("minibatch_size leaves a last minibatch of one step, which gives NaN")
        return self

    def load_agents(self, resumed: Checkpoint | None) -> LoadedAgents:
        if resumed:
            network: Any = resumed.network
            refuse_change("rules", getattr(network.rules, "name", None), self.rules.name)
            for key in ("hidden_sizes", "reward"):
                refuse_change(key, getattr(network, key), getattr(self, key))
        if not (opponents := self._opponents()):
            raise InputError("sb3 needs opponents, such as opponents = { hard = 1.0 }")
        return LoadedAgents(opponents)
