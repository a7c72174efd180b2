"""Deep Monte Carlo, as in DouZero (Zha et al., 2021): crazy-eights train --set trainer=dmc.py:train

One network plays every seat, epsilon-greedily, and the Q-value of each move that it made is
regressed on that seat's return. There is no bootstrapping, and no policy besides the Q-values.
"""

import numpy as np
import torch
from torch import Tensor

from crazy_eights.agents import Games
from crazy_eights.game import Game
from crazy_eights.train import MoveNet, Run


def train(
    run: Run,
    games: int = 512,
    minibatches: int = 8,
    epsilon: float = 0.1,
    learning_rate: float = 0.003,
) -> None:
    network = run.network()
    optimiser = torch.optim.Adam(network.parameters(), learning_rate)
    for seed in run.updates(network, optimiser=optimiser):
        deals = np.random.default_rng(seed).integers(2**63, size=games)
        batch = Games.of([Game(run.rules, deal) for deal in deals])
        turns = play(network.eval(), batch, epsilon, run.config.device)

        optimiser.param_groups[0]["lr"] = learning_rate * (1 - run.progress)
        losses = []
        for first in range(min(minibatches, len(turns))):
            # Every so many turns, so that a minibatch has both openings and endings.
            minibatch = map(torch.cat, zip(*turns[first::minibatches], strict=True))
            losses.append(regression_loss(network.train(), *minibatch))
            optimiser.zero_grad()
            losses[-1].backward()
            optimiser.step()
        steps = sum(len(actions) for actions, *_ in turns)
        run.log(steps, {"loss/value": torch.stack(losses).mean()})


@torch.no_grad()
def play(network: MoveNet, games: Games, epsilon: float, device: str) -> list[tuple[Tensor, ...]]:
    """Finish the games. Each turn has the actions, returns and inputs of those still going."""
    turns = []
    while not games.over.all():
        views = games.views()
        inputs = [torch.tensor(array, device=device) for array in network.inputs(views)]
        q_values = network(*inputs)[0].cpu()
        explores = torch.rand(len(views), 1) < epsilon
        scores = torch.where(explores, torch.rand_like(q_values), q_values)
        actions = scores.masked_fill(~torch.tensor(views.action_mask()), -torch.inf).argmax(dim=1)
        turns.append((np.flatnonzero(~games.over), views.seat, actions.to(device), inputs))
        games.step(actions)
    rewards = torch.tensor(games.rewards, dtype=torch.float32, device=device)
    return [(actions, rewards[rows, seats], *inputs) for rows, seats, actions, inputs in turns]


def regression_loss(network: MoveNet, actions: Tensor, returns: Tensor, *inputs: Tensor) -> Tensor:
    """An agent takes its highest logit and reports its value, so both learn the return."""
    logits, values = network(*inputs)[:2]
    values = values.reshape(len(actions), -1).expand_as(logits)
    chosen = torch.stack([each.gather(1, actions[:, None])[:, 0] for each in (logits, values)])
    return (chosen - returns).square().mean()
