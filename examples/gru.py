"""A GRU over the history.

crazy-eights train --set network=gru.py:Gru --set lag=1 --out runs/gru
"""

import numpy as np
import torch
from torch import Tensor, nn

from crazy_eights.game import Rules, Views, observation_size


class Gru(nn.Module):
    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.seat, self.action = nn.Embedding(8, 24), nn.Embedding(59, 24)  # 0 is padding
        self.gru = nn.GRU(24, 32, batch_first=True)
        self.body = nn.Sequential(
            nn.Linear(observation_size(rules) + 32, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU()
        )
        self.logits, self.value = nn.Linear(128, 58), nn.Linear(128, 1)

    def inputs(self, views: Views) -> tuple[np.ndarray, np.ndarray]:
        return views.observation(), views.history(16)

    def forward(self, observation: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        _, memory = self.gru(self.seat(history[..., 0]) + self.action(history[..., 1]))
        hidden = self.body(torch.cat([observation, memory[0]], dim=1))
        return self.logits(hidden), self.value(hidden).squeeze(1)
