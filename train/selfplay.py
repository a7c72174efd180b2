"""Self-play PPO in which every seat learns.

One network scores each candidate move, and gives it a preference and a value. The policy is the
softmax of the preferences. Each update plays whole games, then learns once from their decisions.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from ..agents.champion import Champion, champion_network
from ..agents.checkpoint import Tensors
from ..agents.features import feature_count
from ..agents.networks import MOVE_OUTPUTS, PREFERENCE, VALUE, MoveNetwork
from ..agents.players import make_player
from ..game import InputError
from ..game.streams import child_seeds
from .config import SelfPlayConfig
from .experience import Experience, Minibatch, gather_in_parallel, minibatches
from .muon import Muon
from .rivals import Rivals
from .run import Run
from .torch_state import pack, restore

_WARM_UP_UPDATES = 3


def train_selfplay(run: Run, config: SelfPlayConfig) -> None:
    model = build_model(config, run.next_seed())
    optimiser = Muon(model.parameters(), config.learning_rate)
    rivals = Rivals(config)
    if run.resumed:
        restore(model, optimiser, run.resumed.training)
        rivals.restore(run.resumed.training)

    def snapshot() -> tuple[MoveNetwork, Tensors]:
        return as_agent(model, config), {**pack(model, optimiser), **rivals.pack()}

    with ThreadPoolExecutor(config.threads) as threads:

        def play(seed: int, games: int) -> Experience:
            players, seating = rivals.seat(games, np.random.default_rng(seed))
            seeds = child_seeds(seed, np.arange(games))
            agent = as_agent(model, config)
            return gather_in_parallel(threads, agent, config, players, seating, seeds)

        play(run.next_seed(), 1)  # compiles before the clock starts
        run.begin(snapshot)
        while run.going_on:
            experience = play(run.next_seed(), config.games_per_update)
            warm_up = min(1, (run.counters.updates + 1) / _WARM_UP_UPDATES)
            learning_rate = config.learning_rate * warm_up * (1 - run.progress)
            optimiser.param_groups[0]["lr"] = learning_rate
            metrics = learn(model, optimiser, experience, config, run)
            if (run.counters.updates + 1) % config.past_self_every == 0:
                rivals.remember(as_agent(model, config))
            run.after_update(len(experience.decisions), metrics | {"learning_rate": learning_rate})


def learn(
    model: nn.Sequential,
    optimiser: torch.optim.Optimizer,
    experience: Experience,
    config: SelfPlayConfig,
    run: Run,
) -> dict[str, float]:
    if not len(experience.decisions):
        raise InputError("no game of an update had a choice: raise games_per_update, or the hands")
    rng = np.random.default_rng([run.next_seed(), 1])
    entropy_weight = config.entropy_weight(run.progress)
    measures = []
    for _ in range(config.epochs):
        for batch in minibatches(experience, config.minibatch_size, rng):
            loss, measured = ppo_loss(model, batch, config, entropy_weight)
            model.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), config.max_grad_norm, foreach=True)
            optimiser.step()
            measures.append(measured)
    return dict(zip(METRICS, torch.stack(measures).mean(dim=0).tolist(), strict=True))


METRICS = (
    "loss/policy",
    "loss/value",
    "policy/entropy",
    "policy/approx_kl",
    "policy/clip_fraction",
)


def ppo_loss(
    model: nn.Sequential, batch: Minibatch, config: SelfPlayConfig, entropy_weight: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """The loss, and the values of METRICS."""
    features, decision_of_row, chosen_row, old_log_probability, advantage, target = (
        torch.as_tensor(array, device=config.device) for array in batch
    )
    outputs = model(features)
    log_probability = log_softmax_by_decision(outputs[:, PREFERENCE], decision_of_row, len(target))

    log_ratio = log_probability[chosen_row] - old_log_probability
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - config.clip_range, 1 + config.clip_range)
    policy_loss = -torch.min(ratio * advantage, clipped * advantage).mean()
    value_loss = (outputs[:, VALUE][chosen_row] - target).square().mean()
    entropy = -(log_probability.exp() * log_probability).sum() / len(target)
    loss = policy_loss + config.value_weight * value_loss - entropy_weight * entropy

    with torch.no_grad():
        approx_kl, clip_fraction = (ratio - 1 - log_ratio).mean(), (ratio != clipped).float().mean()
        return loss, torch.stack([policy_loss, value_loss, entropy, approx_kl, clip_fraction])


def log_softmax_by_decision(
    scores: torch.Tensor, decision_of_row: torch.Tensor, decisions: int
) -> torch.Tensor:
    zeros = scores.new_zeros(decisions)
    best = zeros.scatter_reduce(0, decision_of_row, scores.detach(), "amax", include_self=False)
    scores = scores - best.gather(0, decision_of_row)
    totals = zeros.scatter_add(0, decision_of_row, scores.exp())
    return scores - totals.log().gather(0, decision_of_row)


def build_model(config: SelfPlayConfig, seed: int) -> nn.Sequential:
    start = starting_network(config)
    hidden = [len(bias) for _, bias in start.layers[:-1]] if start else config.hidden_sizes
    model = nn.Sequential()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        for inputs, outputs in pairwise([feature_count(config.rules), *hidden]):
            model.extend([nn.Linear(inputs, outputs), nn.ReLU(inplace=True)])
        model.append(nn.Linear(hidden[-1], MOVE_OUTPUTS))
    layers = linear_layers(model)
    with torch.no_grad():
        layers[-1].weight *= 0.1  # the first policy is close to uniform
        for layer, (weight, bias) in zip(layers, start.layers if start else [], strict=False):
            layer.weight.copy_(torch.tensor(weight))
            layer.bias.copy_(torch.tensor(bias))
    return model.to(config.device)


def starting_network(config: SelfPlayConfig) -> MoveNetwork | None:
    if config.start_from is None:
        return None
    agent = make_player(config.start_from, config.rules).agent
    if isinstance(agent, Champion):
        return champion_network(config.rules)
    if not isinstance(agent, MoveNetwork):
        raise InputError(f"start_from needs champion or a self-play run, not {config.start_from}")
    return agent


def linear_layers(model: nn.Sequential) -> list[nn.Linear]:
    return [layer for layer in model if isinstance(layer, nn.Linear)]


def as_agent(model: nn.Sequential, config: SelfPlayConfig) -> MoveNetwork:
    """A frozen copy that plays in compiled code."""
    layers = [
        (layer.weight.numpy(force=True).copy(), layer.bias.numpy(force=True).copy())
        for layer in linear_layers(model)
    ]
    return MoveNetwork(layers, config.rules)
