"""TorchRL's PettingZoo wrapper, with one masked policy for all players."""

import torch
from tensordict import TensorDictBase
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical

from crazy_eights.envs import crazy_eights_v0
from crazy_eights.game import Rules, observation_size

env = PettingZooWrapper(crazy_eights_v0.env(), use_mask=True, categorical_actions=True, seed=0)
network = torch.nn.Linear(observation_size(Rules()), 58)


def policy(step: TensorDictBase) -> TensorDictBase:
    # In a turn-based env each player is a group. The wrapper ignores idle players' actions.
    for group in env.group_map:
        scores = network(step[group, "observation", "observation"])
        step[group, "action"] = MaskedCategorical(scores, mask=step[group, "action_mask"]).sample()
    return step


with torch.no_grad():
    game = env.rollout(10_000, policy)
rewards = {group: game["next", group, "reward"].sum().item() for group in env.group_map}
print(f"{len(game)} actions, rewards {rewards}")
