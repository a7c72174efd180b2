"""sb3-contrib's MaskablePPO, with its stock MlpPolicy, on the batched environment."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from ..agents.neural.networks import FlatNetwork
from ..agents.neural.torch.sb3_zip import actor_and_critic
from ..envs import make_vec_env
from .muon import Muon
from .sb3_config import Sb3Config
from .single_run.run import Run

# Our names for SB3's metrics, and their signs.
_METRICS = {
    "loss/policy": ("train/policy_gradient_loss", 1),
    "loss/value": ("train/value_loss", 1),
    "policy/entropy": ("train/entropy_loss", -1),
    "policy/approx_kl": ("train/approx_kl", 1),
    "policy/clip_fraction": ("train/clip_fraction", 1),
    "learning_rate": ("train/learning_rate", 1),
}


def train_sb3(run: Run) -> None:
    config: Sb3Config = run.config
    env = make_vec_env(config.n_envs, run.rules, run.opponents, reward=config.reward)
    model = build_model(config, env, run.seed)
    model.lr_schedule = lambda _: config.learning_rate * (1 - run.progress)
    policy = model.policy
    steps = config.n_envs * config.n_steps

    def network() -> FlatNetwork:
        actor, critic = actor_and_critic(policy.state_dict())
        return FlatNetwork(actor, run.rules, reward=config.reward, critic=critic)

    def check_step(rollout: dict[str, Any], _: object) -> bool:
        masks, actions = rollout["action_masks"], rollout["actions"]
        if not masks[np.arange(len(masks)), actions].all():
            raise run.diverged("the policy's scores have outgrown its action mask")
        return True

    for _ in run.updates(network, model=policy, optimiser=policy.optimizer):
        model.ent_coef = config.entropy_weight(run.progress)
        try:
            model.learn(steps, check_step, log_interval=2, reset_num_timesteps=False)
        except ValueError as error:
            # Torch's distributions notice NaN scores before any loss is reported.
            if "satisfy the constraint" not in str(error):
                raise
            raise run.diverged("the policy's scores are no longer finite") from None
        logged = model.logger.name_to_value
        run.log(steps, {ours: sign * logged[name] for ours, (name, sign) in _METRICS.items()})


def build_model(config: Sb3Config, env: VecEnv, seed: int) -> MaskablePPO:
    model = MaskablePPO(
        "MlpPolicy",
        env,
        learning_rate=config.learning_rate,
        n_steps=config.n_steps,
        batch_size=config.minibatch_size,
        n_epochs=config.epochs,
        gamma=1.0,  # discounting would reward stalling when behind
        gae_lambda=config.gae_lambda,
        clip_range=config.clip_range,
        ent_coef=config.entropy_start,
        vf_coef=config.value_weight,
        max_grad_norm=config.max_grad_norm,
        policy_kwargs={
            "net_arch": config.hidden_sizes,
            "activation_fn": torch.nn.ReLU,
            "optimizer_class": Muon,
        },
        seed=seed % 2**32,
        device=config.device,
    )
    env.seed(seed)  # all 64 bits, which no user's small seed will meet
    model.set_logger(Logger(None, []))
    return model
