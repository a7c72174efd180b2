"""RLlib's PPO with action masks, playing itself on the AEC env: make rllib [ARGS=STEPS]

`config.build_algo()` would start a Ray cluster even with no remote workers. So this drives RLlib's
env runner and learner itself, in one process. It fails if the result does not beat Easy.
"""

import os
import sys
from typing import Any

# Ray reads these on import: start no cluster, use the loopback address, and report nothing.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from torch import Tensor, nn

from crazy_eights.arena import evaluate
from crazy_eights.envs import crazy_eights_v0
from crazy_eights.game import Views

ENVS, STEPS_PER_UPDATE = 128, 2048


class RealChoices(crazy_eights_v0.raw_env):
    """Plays the forced moves itself. They are most moves, and RLlib's steps are dear."""

    def step(self, action: Any) -> None:
        super().step(action)
        while len(legal := self.game.legal_actions) == 1:
            super().step(legal[0])


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        inputs = self.observation_space["observation"].shape[0]
        self.body = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU())
        self.actor, self.critic = nn.Linear(64, 58), nn.Linear(64, 1)

    def logits(self, observation: Tensor, mask: Tensor) -> Tensor:
        return self.actor(self.body(observation)).masked_fill(mask == 0, -1e9)

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: self.logits(seen["observation"], seen["action_mask"])}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        return self.critic(self.body(batch[Columns.OBS]["observation"]))[:, 0]

    @torch.no_grad()
    def act_batch(self, views: Views) -> Tensor:
        logits = self.logits(torch.tensor(views.observation()), torch.tensor(views.action_mask()))
        return logits.argmax(dim=1)


def train(steps: int) -> MaskedModule:
    config = (
        PPOConfig()
        # RLlib's check of an env plays an action without the mask, which raw_env refuses.
        .environment(lambda _: PettingZooEnv(RealChoices()), disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=ENVS)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(gamma=1.0, lambda_=0.5, lr=2e-3, entropy_coeff=0.02, use_kl_loss=False)
        .debugging(seed=0)
    )
    runner = MultiAgentEnvRunner(config)
    learner = config.build_learner(spaces=runner.get_spaces())
    for _ in range(0, steps, STEPS_PER_UPDATE):
        runner.module.set_state(learner.module.get_state())
        games = runner.sample(num_timesteps=STEPS_PER_UPDATE)
        learner.update(
            episodes=games, num_epochs=2, minibatch_size=512, shuffle_batch_per_epoch=True
        )
    return learner.module["shared"]


if __name__ == "__main__":
    module = train(int(sys.argv[1]) if sys.argv[1:] else 300_000)
    results = evaluate(module, ["easy", "hard"], seed=1000, workers=1).results
    for result in results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
    if results[0].ci95[0] < 0.55:  # an untrained network wins about 50%
        sys.exit("RLlib did not learn: it should win over 55% against Easy")
