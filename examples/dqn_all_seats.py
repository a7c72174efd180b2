"""One DQN learns from every seat of a BatchEnv: python dqn_all_seats.py [STEPS]

A seat's transition runs from one of its choices to its next one, or to the end of the game. So
each move waits, because what it leads to, a loss above all, comes on another player's turn.
"""

import copy
import sys

import torch
from torch import Tensor, nn

from crazy_eights.arena import evaluate
from crazy_eights.envs import BatchEnv
from crazy_eights.game import Views, observation_size

ENVS, CAPACITY, MINIBATCH = 256, 50_000, 512
LEARNING_RATE, EXPLORATION, TARGET_PACE = 1e-3, 0.2, 0.02


class QNetwork(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU())
        # Duelling heads: one move changes the chances far less than the deal does.
        self.value, self.advantage = nn.Linear(64, 1), nn.Linear(64, 58)

    def forward(self, observation: Tensor, mask: Tensor) -> Tensor:
        hidden = self.body(observation)
        advantage = self.advantage(hidden)
        mean = (advantage * mask).sum(1, keepdim=True) / mask.sum(1, keepdim=True)
        return (self.value(hidden) + advantage - mean).masked_fill(~mask, -1e9)

    @torch.no_grad()
    def act_batch(self, views: Views) -> Tensor:
        return self(*as_tensors(views)).argmax(dim=1)


class Replay:
    """The latest transitions, as one tensor for each of their parts."""

    def __init__(self) -> None:
        self.parts: list[Tensor] = []
        self.added = 0

    def add(self, *parts: Tensor) -> None:
        self.parts = self.parts or [new.new_empty(CAPACITY, *new.shape[1:]) for new in parts]
        rows = (self.added + torch.arange(len(parts[0]))) % CAPACITY
        for kept, new in zip(self.parts, parts, strict=True):
            kept[rows] = new
        self.added += len(rows)

    def sample(self) -> list[Tensor]:
        rows = torch.randint(min(self.added, CAPACITY), (MINIBATCH,))
        return [kept.index_select(0, rows) for kept in self.parts]


def as_tensors(views: Views) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(views.observation()), torch.from_numpy(views.action_mask())


def train(steps: int) -> QNetwork:
    env, replay = BatchEnv(ENVS, seed=0), Replay()
    size, places = observation_size(env.rules), (ENVS, env.rules.players)
    network = QNetwork(size)
    target = copy.deepcopy(network).requires_grad_(False)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)

    # Each seat's latest observation, mask and action, and whether they still wait for a sequel.
    latest = torch.zeros(*places, size), torch.zeros(*places, 58).bool(), torch.zeros(places).long()
    waits = torch.zeros(places).bool()

    views = env.reset()
    for step in range(0, steps, ENVS):
        remaining = 1 - step / steps
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * remaining
        observation, mask = as_tensors(views)
        with torch.no_grad():
            explores = torch.rand(ENVS, 1) < EXPLORATION
            noise = torch.rand(ENVS, 58).masked_fill(~mask, -1)
            action = torch.where(explores, noise, network(observation, mask)).argmax(dim=1)

        movers = torch.arange(ENVS), torch.from_numpy(views.seat)
        again = waits[movers]
        moves, zero = [part[movers][again] for part in latest], torch.zeros(ENVS)[again]
        replay.add(*moves, zero, zero.bool(), observation[again], mask[again])
        for part, new in zip((*latest, waits), (observation, mask, action, True), strict=True):
            part[movers] = new

        views, rewards, done = env.step(action)
        ended = waits & torch.from_numpy(done)[:, None]  # every seat, not only the mover
        moves = [part[ended] for part in latest]
        replay.add(*moves, torch.from_numpy(rewards)[ended], ended[ended], *moves[:2])
        waits &= ~ended

        if replay.added >= MINIBATCH:
            learn(network, target, optimizer, replay)
    return network


def learn(network: QNetwork, target: QNetwork, optimizer: torch.optim.Adam, replay: Replay) -> None:
    observation, mask, action, reward, is_last, *following = replay.sample()
    # Gamma is 1, since discounting rewards stalling.
    goal = torch.where(is_last, reward, target(*following).amax(dim=1))
    value = network(observation, mask).gather(1, action[:, None])[:, 0]
    optimizer.zero_grad()
    nn.functional.mse_loss(value, goal).backward()
    optimizer.step()
    for slow, fast in zip(target.parameters(), network.parameters(), strict=True):
        slow.lerp_(fast.detach(), TARGET_PACE)


if __name__ == "__main__":
    torch.manual_seed(0)
    network = train(int(sys.argv[1]) if sys.argv[1:] else 2_000_000)
    for result in evaluate(network, ["easy", "hard"], seed=1000, workers=1).results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
