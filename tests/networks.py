"""Torch modules as a user would write them."""

import torch
from torch import nn

from crazy_eights.game import observation_size


class Small(nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.last_action = nn.Embedding(59, 4)
        self.layers = nn.Sequential(
            nn.Linear(observation_size(rules) + 4, 4), nn.Dropout(0.1), nn.Linear(4, 59)
        )
        self.unused = nn.Linear(3, 3)

    def inputs(self, views):
        return views.observation(), views.history(1)[:, 0, 1]

    def forward(self, observation, action):
        outputs = self.layers(torch.cat([observation, self.last_action(action)], dim=1))
        return outputs[:, :58], outputs[:, 58]
