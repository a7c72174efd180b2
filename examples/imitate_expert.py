"""A network learns to predict Expert's moves: python imitate_expert.py [DECISIONS]"""

import sys

import torch
from torch import Tensor, nn

from crazy_eights.agents import make_agent
from crazy_eights.arena import evaluate
from crazy_eights.envs import BatchEnv
from crazy_eights.game import Rules, Views, observation_size

ENVS, EPOCHS, MINIBATCH, LEARNING_RATE = 250, 4, 500, 3e-3
SIZE = observation_size(Rules())


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(SIZE, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 58)
        )

    def forward(self, observation: Tensor, mask: Tensor) -> Tensor:
        return self.layers(observation.float()).masked_fill(~mask, -1e9)

    @torch.no_grad()
    def act_batch(self, views: Views) -> Tensor:
        return self(*as_tensors(views)).argmax(dim=1)


def as_tensors(views: Views) -> tuple[Tensor, Tensor]:
    """On torch's default device, as the network is: see `torch.set_default_device`."""
    return torch.as_tensor(views.observation()), torch.as_tensor(views.action_mask())


def watch_expert(decisions: int) -> tuple[Tensor, Tensor, Tensor]:
    """Observations, masks and actions, with Expert in every seat."""
    env, expert = BatchEnv(ENVS, seed=0), make_agent("expert", seed=0)
    steps = decisions // ENVS
    observations = torch.empty(steps, ENVS, SIZE, dtype=torch.half)  # 422 MB for a million
    masks = torch.empty(steps, ENVS, 58, dtype=torch.bool)
    actions = torch.empty(steps, ENVS, dtype=torch.long)
    views = env.reset()
    for step in range(steps):
        observations[step], masks[step] = as_tensors(views)
        chosen = expert.act_batch(views)
        actions[step] = torch.as_tensor(chosen)
        views, _, _ = env.step(chosen)
    return observations.flatten(0, 1), masks.flatten(0, 1), actions.flatten()


def train(observations: Tensor, masks: Tensor, actions: Tensor) -> Student:
    student = Student()
    optimizer = torch.optim.AdamW(student.parameters(), LEARNING_RATE, weight_decay=0.1)
    order = torch.cat([torch.randperm(len(actions)) for _ in range(EPOCHS)])
    for at in range(0, len(order), MINIBATCH):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - at / len(order))
        rows = order[at : at + MINIBATCH]
        loss = nn.functional.cross_entropy(student(observations[rows], masks[rows]), actions[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return student


if __name__ == "__main__":
    torch.manual_seed(0)
    student = train(*watch_expert(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
    for result in evaluate(student, ["easy", "hard"], seed=1000, workers=1).results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
