"""Torch modules as a user would write them."""

from copy import deepcopy
from types import SimpleNamespace

import torch
from torch import nn

from crazy_eights.agents import feature_names, move_features
from crazy_eights.game import observation_size
from crazy_eights.train import MoveNet, load_config, train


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


class Mlp(nn.Module):
    """The manual's."""

    def __init__(self, rules):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(observation_size(rules), 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()
        )
        self.logits, self.value = nn.Linear(128, 58), nn.Linear(128, 1)

    def inputs(self, views):
        return (views.observation(),)

    def forward(self, observation):
        hidden = self.body(observation)
        return self.logits(hidden), self.value(hidden).squeeze(1)


class OnFeatures(nn.Module):
    """As release 0.2.0's manual has it."""

    def __init__(self, rules):
        super().__init__()
        self.score = nn.Sequential(
            nn.Linear(len(feature_names(rules)), 64), nn.ReLU(), nn.Linear(64, 2)
        )

    def inputs(self, views):
        return move_features(views)

    def forward(self, features, actions):
        used = actions >= 0
        scores = features.new_full((*used.shape, 2), -1e9)
        scores[used] = self.score(features[used])
        logits = scores.new_full((len(used), 58), -1e9)
        logits = logits.scatter_reduce(1, actions.clamp(min=0), scores[..., 0], "amax")
        return logits, scores[..., 1].amax(dim=1)


class Unchanged(MoveNet):
    pass


class InTorch(MoveNet):
    def forward(self, features, mask):
        return super().forward(features, mask)


class Spy(MoveNet):
    """Its loss pulls the logits together, and keeps each batch and its weights for `batches_of`."""

    def __init__(self, rules, pull=0.0):
        super().__init__(rules)
        self.pull = pull

    def loss(self, batch):
        _batches.append(SimpleNamespace(**batch._asdict(), weights=deepcopy(self.state_dict())))
        return {"pull": self.pull * batch.outputs[0][batch.mask].square().mean()}


_batches = []


def batches_of(network, out=None, **options):
    """What a training gives to `Spy.loss`."""
    train(load_config(network=network, **options), out, lambda at: at.steps or _batches.clear())
    assert _batches
    return _batches.copy()
