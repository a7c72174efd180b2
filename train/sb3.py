"""sb3-contrib's MaskablePPO, with its stock MlpPolicy, on the batched environment."""

import sys

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from ..agents.loading.sb3_zip import policy_layers
from ..agents.loading.torch_weights import load_weights, weights_of
from ..agents.neural.checkpoint import prefixed, under
from ..agents.neural.networks import FlatNetwork
from ..envs import make_vec_env
from .muon import Muon
from .running.run import Run, Snapshot
from .running.torch_state import pack_optimiser, restore_optimiser
from .sb3_config import Sb3Config

# Our names for SB3's metrics, and their signs.
_METRICS = {
    "loss/policy": ("train/policy_gradient_loss", 1),
    "loss/value": ("train/value_loss", 1),
    "policy/entropy": ("train/entropy_loss", -1),
    "policy/approx_kl": ("train/approx_kl", 1),
    "policy/clip_fraction": ("train/clip_fraction", 1),
    "learning_rate": ("train/learning_rate", 1),
}


def train_sb3(run: Run, config: Sb3Config) -> None:
    env = make_vec_env(config.n_envs, config.rules, run.parts.opponents)
    model = build_model(config, env, run.next_seed())
    model.lr_schedule = lambda _: config.learning_rate * (1 - run.progress)
    policy = model.policy
    if run.resumed:
        weights = under("model.", run.resumed.training)
        load_weights(policy, weights, "the run's checkpoint does not fit its config.toml")
        restore_optimiser(policy.optimizer, run.resumed.training)

    def snapshot() -> Snapshot:
        network = FlatNetwork(policy_layers(policy.state_dict()), config.rules)
        training = prefixed("model.", weights_of(policy)) | pack_optimiser(policy.optimizer)
        return Snapshot(network, training, lambda: network)

    run.begin(snapshot)
    try:
        model.learn(sys.maxsize, _Bookkeeping(run, config, model), log_interval=sys.maxsize)
    except ValueError as error:
        # Torch's distributions notice NaN scores before any loss is reported.
        if "satisfy the constraint" not in str(error):
            raise
        raise run.diverged("the policy's scores are no longer finite") from None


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


class _Bookkeeping(BaseCallback):
    """A rollout's start is the first moment after an update at which SB3 calls back."""

    def __init__(self, run: Run, config: Sb3Config, model: MaskablePPO) -> None:
        super().__init__()
        self._run, self._config, self._ppo = run, config, model
        self._steps_reported = 0

    def _on_rollout_start(self) -> None:
        if steps := self._ppo.num_timesteps - self._steps_reported:
            self._steps_reported += steps
            logged = self.logger.name_to_value
            metrics = {ours: sign * float(logged[name]) for ours, (name, sign) in _METRICS.items()}
            self._run.after_update(steps, metrics)
        self._ppo.ent_coef = self._config.entropy_weight(self._run.progress)

    def _on_step(self) -> bool:
        masks, actions = self.locals["action_masks"], self.locals["actions"]
        if not masks[np.arange(len(masks)), actions].all():
            raise self._run.diverged("the policy's scores have outgrown its action mask")
        return self._run.progress < 1
