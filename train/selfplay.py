"""Self-play PPO in which every seat learns, for our network and for yours.

Each update plays new games, then learns from their decisions. policies.py says what a network
has to do, and experience.py how the targets come about.
"""

import numpy as np
import torch
from torch import Tensor

from ..agents.loading.torch_modules import as_tensor
from ..agents.neural.networks import PREFERENCE, VALUE
from ..game.plumbing.threads import Threads
from .collector import Collector
from .experience import Experience, Minibatch, minibatches
from .muon import Muon
from .policies import Policy, build_policy
from .rivals import Rivals
from .running.run import Run
from .selfplay_config import SelfPlayConfig

METRICS = (
    "loss/policy",
    "loss/value",
    "policy/entropy",
    "policy/approx_kl",
    "policy/clip_fraction",
)
_WARM_UP_UPDATES = 3


def train_selfplay(run: Run) -> None:
    config: SelfPlayConfig = run.config
    module = run.network()
    policy = build_policy(config, run.blueprint, module)
    optimiser = Muon(module.parameters(), config.learning_rate)
    rivals = Rivals(config, run.opponents, policy)
    with Threads(config.threads) as threads:
        collector = Collector(config, policy, rivals, threads)
        state = {"optimiser": optimiser, "past": rivals, "steps_a_game": collector.steps_a_game}
        for seed in run.updates(module, **state):
            updates = run.counters.updates + 1
            warm_up = min(1, updates / _WARM_UP_UPDATES)
            learning_rate = config.learning_rate * warm_up * (1 - run.progress)
            optimiser.param_groups[0]["lr"] = learning_rate
            experience = collector.collect(seed)
            if not np.isfinite(experience.decisions["value"]).all():
                raise run.diverged("the network's outputs are no longer finite")
            metrics = learn(policy, optimiser, experience, config, run)
            if updates % config.past_self_every == 0:
                rivals.remember(policy.weights())
            run.log(len(experience.decisions), metrics | {"learning_rate": learning_rate})


def learn(
    policy: Policy,
    optimiser: torch.optim.Optimizer,
    experience: Experience,
    config: SelfPlayConfig,
    run: Run,
) -> dict[str, float]:
    rng = np.random.default_rng([run.seed, 1])
    entropy_weight, model, measures = config.entropy_weight(run.progress), policy.model.train(), []
    for _ in range(config.epochs):
        for batch in minibatches(
            experience, policy.inputs_by_candidate, config.minibatch_size, rng
        ):
            outputs = policy.outputs([as_tensor(array, config.device) for array in batch.inputs])
            loss, measured = ppo_loss(outputs, batch, config, entropy_weight)
            model.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), config.max_grad_norm)
            optimiser.step()
            measures.append(measured)
    return dict(zip(METRICS, torch.stack(measures).mean(dim=0).tolist(), strict=True))


def ppo_loss(
    outputs: Tensor, batch: Minibatch, config: SelfPlayConfig, entropy_weight: float
) -> tuple[Tensor, Tensor]:
    """The loss for the candidates' `outputs`, and the values of METRICS."""
    decision_of_row, chosen_row, old_log_probability, advantage, target = (
        torch.as_tensor(array, device=outputs.device) for array in batch[1:]
    )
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


def log_softmax_by_decision(scores: Tensor, decision_of_row: Tensor, decisions: int) -> Tensor:
    zeros = scores.new_zeros(decisions)
    best = zeros.scatter_reduce(0, decision_of_row, scores.detach(), "amax", include_self=False)
    scores = scores - best.gather(0, decision_of_row)
    totals = zeros.scatter_add(0, decision_of_row, scores.exp())
    return scores - totals.log().gather(0, decision_of_row)
