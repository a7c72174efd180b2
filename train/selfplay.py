"""Self-play in which every seat learns, by proximal policy optimisation (Schulman et al. 2017).

Each update plays new games, then learns from their decisions. experience.py says how their
returns come about.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ..agents.neural.networks import Arrays
from .collector import Collector
from .experience import Experience
from .league import League
from .learner import Learner, Prediction, is_own_term
from .minibatches import Minibatch, minibatches
from .muon import Muon
from .selfplay_config import SelfPlayConfig
from .single_run.run import Run
from .single_run.torch_state import torch_threads

_WARM_UP_UPDATES = 3
_GRADIENT_NORM = "gradient_norm"


def train_selfplay(run: Run) -> None:
    config: SelfPlayConfig = run.config
    module = run.network()
    assert run.builder
    agent = run.builder.agent
    learner = Learner(agent, config)
    optimiser = Muon(module.parameters(), config.learning_rate)
    opponents = League(config, run.opponents, agent)
    collector = Collector(config, learner, opponents)
    with collector.threads:
        state = {
            "optimiser": optimiser,
            "past": opponents,
            "steps_a_game": collector.steps_a_game,
            "ahead": collector,
        }
        for seed in run.updates(module, **state):
            updates = run.counters.updates + 1
            warm_up = min(1, updates / _WARM_UP_UPDATES)
            learning_rate = config.learning_rate * warm_up * (1 - run.progress)
            optimiser.param_groups[0]["lr"] = learning_rate
            if not opponents.pool_size:  # so that the share of past selves holds from the start
                opponents.remember_learner()
            with torch_threads(collector.learning_threads):
                experience = collector.collect(seed)
                if not np.isfinite(experience.decisions["value"]).all():
                    raise run.diverged("the network's outputs are no longer finite")
                if updates > 1 and updates % config.past_self_every == 0:
                    opponents.remember_learner()
                collector.play_ahead(run.next_seed)
                targets = [learner.targets(hidden) for hidden in experience.hidden_cards]
                batches = _epochs(experience, targets, config, seed)
                by_step = learn(learner, optimiser, batches, config, run.progress)
            metrics = _means(by_step)
            if not all(map(torch.isfinite, metrics.values())):
                _name_the_divergence(run, by_step)
            pool = {"past_selves/pool_size": opponents.pool_size} if config.past_selves else {}
            run.log(len(experience.decisions), metrics | pool | {"learning_rate": learning_rate})


def _means(by_step: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    logged = defaultdict(list)
    for metrics in by_step:
        for name, value in metrics.items():
            logged[name].append(value)
    return {name: torch.stack(values).float().mean() for name, values in logged.items()}


def _name_the_divergence(run: Run, by_step: list[dict[str, Tensor]]) -> None:
    """One NaN spoils every later step, so the first step that has one shows its cause."""
    for metrics in by_step:
        broken = [name for name, value in metrics.items() if not value.isfinite()]
        own_terms = [name for name in metrics if is_own_term(name)]
        if not broken:
            continue
        if broken[0] == _GRADIENT_NORM and own_terms:
            cause = "the gradient is not finite, though every term of the loss is"
            raise run.diverged(cause, f"look for a root or a norm at 0 in {', '.join(own_terms)}")
        cause = f"{broken[0]} is {metrics[broken[0]].item()}"
        if broken[0] in own_terms:
            raise run.diverged(cause, "that term comes from your network's loss method")
        raise run.diverged(cause)


def _epochs(
    experience: Experience, targets: list[Arrays], config: SelfPlayConfig, seed: int
) -> Iterator[Minibatch]:
    rng = np.random.default_rng([seed, 1])
    for _ in range(config.epochs):
        yield from minibatches(experience, targets, config.minibatch_size, rng)


def learn(
    learner: Learner,
    optimiser: torch.optim.Optimizer,
    batches: Iterator[Minibatch],
    config: SelfPlayConfig,
    progress: float,
) -> list[dict[str, Tensor]]:
    """Take one update's gradient steps. Returns the metrics of each."""
    module = learner.module.train()
    by_step = []
    for samples in batches:
        now = learner.predict(samples)
        loss, metrics = ppo_loss(now, samples, config, progress)
        own_terms = learner.own_terms(samples, now, progress)
        module.zero_grad()
        learner.backward(sum(own_terms.values(), loss))
        norm = torch.nn.utils.clip_grad_norm_(module.parameters(), config.max_grad_norm)
        optimiser.step()
        metrics |= own_terms | {_GRADIENT_NORM: norm}
        by_step.append({name: value.detach() for name, value in metrics.items()})
    return by_step


def ppo_loss(
    now: Prediction, samples: Minibatch, config: SelfPlayConfig, progress: float
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss, and its metrics."""
    chosen, old_log_prob, advantages, returns = (
        torch.as_tensor(array, device=now.log_probs.device)
        for array in (samples.chosen, samples.log_prob, samples.advantages, samples.returns)
    )
    log_ratio = now.log_probs[chosen] - old_log_prob
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - config.clip_range, 1 + config.clip_range)
    policy_loss = -torch.min(ratio * advantages, clipped * advantages).mean()
    value_loss = (now.q_values[chosen] - returns).square().mean()
    entropy = -(now.log_probs.exp() * now.log_probs).sum() / len(chosen)
    entropy_bonus = config.entropy_weight(progress) * entropy
    return policy_loss + config.value_weight * value_loss - entropy_bonus, {
        "loss/policy": policy_loss,
        "loss/value": value_loss,
        "policy/entropy": entropy,
        "policy/approx_kl": (ratio - 1 - log_ratio).mean(),
        "policy/clip_fraction": (ratio != clipped).float().mean(),
    }
