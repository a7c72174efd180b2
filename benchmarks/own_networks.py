"""Networks as users bring them: the manual's MLP, and a MoveNet that plays through torch."""

from torch import Tensor, nn

from crazy_eights.game import Rules, Views, observation_size
from crazy_eights.train import MoveNet


class Mlp(nn.Module):
    def __init__(self, rules: Rules, width: int = 128) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(observation_size(rules), width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.logits, self.value = nn.Linear(width, 58), nn.Linear(width, 1)

    def inputs(self, views: Views) -> tuple:
        return (views.observation(),)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(observation)
        return self.logits(hidden), self.value(hidden).squeeze(1)


class OwnForward(MoveNet):
    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        return super().forward(features, mask)
