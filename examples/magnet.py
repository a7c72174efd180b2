"""Magnetic mirror descent (Sokota et al. 2023), with a head that predicts the opponent's hand.

The magnet is the uniform policy, so its pull takes the place of PPO's entropy bonus:
crazy-eights train --set network=magnet.py:Magnet --set entropy_start=0 --set entropy_end=0
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import Linear, ReLU, Sequential
from torch.nn.functional import binary_cross_entropy_with_logits

from crazy_eights.game import Rules, Views, observation_size
from crazy_eights.train import Batch, MoveNet

PROXIMITY = 0.05  # the pull towards the last policy: the inverse of the step size


class Magnet(MoveNet):
    def __init__(self, rules: Rules, magnet: float = 0.025, belief: float = 0.1) -> None:
        super().__init__(rules)
        self.magnet, self.belief = magnet, belief
        width = self.hidden_sizes[-1] + observation_size(rules)
        self.hand_head = Sequential(Linear(width, 64), ReLU(), Linear(64, 52))

    def inputs(self, views: Views) -> tuple[np.ndarray, ...]:
        return *super().inputs(views), views.observation()

    def targets(self, views: Views, hands: np.ndarray) -> tuple[np.ndarray, ...]:
        return (hands[:, 1],)

    def forward(self, features: Tensor, mask: Tensor, observation: Tensor) -> tuple[Tensor, ...]:
        hidden = self.embed_candidates(features)
        decision = mask.nonzero()[:, 0]  # of each candidate
        total = hidden.new_zeros(len(mask), hidden.shape[1]).index_add(0, decision, hidden)
        pooled = total / mask.sum(dim=1, keepdim=True)
        hand = self.hand_head(torch.cat([pooled, observation], dim=1))
        return *self.score_candidates(hidden, mask), hand

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        log_probs, log_uniform = batch.log_probs, -batch.mask.sum(1, keepdim=True).log()
        kl_to_magnet = (log_probs.exp() * (log_probs - log_uniform)).sum(1).mean()
        log_ratio = log_probs.gather(1, batch.actions[:, None])[:, 0] - batch.old_log_prob
        kl_to_old = (log_ratio.exp() * (log_ratio - 1) + 1).mean()  # from the sampled actions
        hand = binary_cross_entropy_with_logits(batch.outputs[2], batch.targets[0].float())
        return {
            "magnet": self.magnet * (1 - 0.9 * batch.progress) * kl_to_magnet,
            "proximity": PROXIMITY * kl_to_old,
            "belief": self.belief * hand,
        }
