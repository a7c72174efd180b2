"""Masked PPO against Hard, in CleanRL's one-file style: python cleanrl_ppo.py [STEPS]"""

import sys

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import crazy_eights.envs  # noqa: F401 (registers the id)
from crazy_eights.arena import evaluate
from crazy_eights.game import Views

ENVS, ROLLOUT, MINIBATCH = 512, 16, 1024
LEARNING_RATE, LAMBDA, CLIP, ENTROPY = 3e-3, 0.5, 0.2, 0.05


class Agent(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU())
        self.actor, self.critic = nn.Linear(64, 58), nn.Linear(64, 1)

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Categorical, Tensor]:
        hidden = self.body(observation)
        logits = self.actor(hidden).masked_fill(~mask, -1e9)
        return Categorical(logits=logits, validate_args=False), self.critic(hidden)[:, 0]

    @torch.no_grad()
    def act_batch(self, views: Views) -> Tensor:
        policy, _ = self(torch.tensor(views.observation()), torch.tensor(views.action_mask()))
        return policy.logits.argmax(dim=1)


def as_tensors(observation: np.ndarray, info: dict) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(observation), torch.from_numpy(info["action_mask"]).bool()


def train(steps: int) -> Agent:
    # In the default mode, the step after a game's end is no move, and would have to be left out.
    envs = gymnasium.make_vec(
        "crazy_eights/CrazyEights-v0", ENVS, opponent="hard", autoreset_mode="SameStep"
    )
    agent = Agent(envs.single_observation_space.shape[0])
    optimizer = torch.optim.Adam(agent.parameters(), LEARNING_RATE)
    observation, mask = as_tensors(*envs.reset(seed=0))

    for step in range(0, steps, ENVS * ROLLOUT):
        remaining = 1 - step / steps
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * remaining

        moves = []
        values, advantages = torch.zeros(2, ROLLOUT + 1, ENVS)
        rewards, goes_on = torch.zeros(2, ROLLOUT, ENVS)
        with torch.no_grad():
            for t in range(ROLLOUT):
                policy, values[t] = agent(observation, mask)
                action = policy.sample()
                moves.append((observation, mask, action, policy.log_prob(action)))
                following, reward, terminated, _, info = envs.step(action.numpy())
                rewards[t], goes_on[t] = torch.tensor(reward), torch.tensor(~terminated)
                observation, mask = as_tensors(following, info)
            _, values[ROLLOUT] = agent(observation, mask)

        for t in reversed(range(ROLLOUT)):  # gamma is 1, since discounting rewards stalling
            ahead = values[t + 1] + LAMBDA * advantages[t + 1]
            advantages[t] = rewards[t] + goes_on[t] * ahead - values[t]
        returns, advantages = (values + advantages)[:-1].flatten(), advantages[:-1].flatten()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        observations, masks, actions, log_probs = map(torch.cat, zip(*moves, strict=True))

        # One pass, because new games cost less than a second one.
        for rows in torch.randperm(len(actions)).split(MINIBATCH):
            policy, value = agent(observations[rows], masks[rows])
            ratio = (policy.log_prob(actions[rows]) - log_probs[rows]).exp()
            clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
            gain = torch.min(ratio * advantages[rows], clipped * advantages[rows])
            loss = (value - returns[rows]) ** 2 - gain - ENTROPY * remaining * policy.entropy()
            optimizer.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
            optimizer.step()
    return agent


if __name__ == "__main__":
    torch.manual_seed(0)
    agent = train(int(sys.argv[1]) if sys.argv[1:] else 4_000_000)
    for result in evaluate(agent, ["easy", "hard"], seed=1000, workers=1).results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
