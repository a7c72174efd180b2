"""The keys that both PPO trainers have."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ..agents.agent_name import as_built_in
from ..agents.game_loop.players import Player
from ..agents.names import make_player
from ..agents.neural.recipe import Reward
from ..game.plumbing.values import int_if_whole
from .config import Config, Positive, Share, Weight

MOST_UPDATE_STEPS = 2**22
_Size = Annotated[int, Field(ge=1, le=1024), BeforeValidator(int_if_whole)]
Sizes = Annotated[list[_Size], Field(min_length=1, max_length=8)]


class PpoConfig(Config):
    opponents: dict[str, Share]
    reward: Reward = "win"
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
