"""The two trainers on one core, beside what limits them. speed.py prints these rows."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from crazy_eights.agents import Champion, candidate_features
from crazy_eights.agents.agent_name import LATEST
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.envs import BatchEnv, make_vec_env
from crazy_eights.train import MoveNet, load_config, train
from crazy_eights.train.sb3 import build_model as build_sb3_model
from crazy_eights.train.single_run.status import Status

from timing import Work, rates


def training_rows() -> Iterator[tuple[str, str, str, float, float]]:
    torch.set_num_threads(1)
    yield from selfplay_rows()
    default, unchanged, in_torch = rates(*map(selfplay_steps, [None, Unchanged, InTorch]), rounds=3)
    yield "`train` with a subclass of `MoveNet`", "the default", "steps", unchanged, default
    yield "with one that overrides `forward`", "the default", "steps", in_torch, default
    config: Any = load_config("sb3")
    dummy = DummyVecEnv([lambda: gymnasium.make("crazy_eights/CrazyEights-v0")] * config.n_envs)
    ours = TimedSb3(config, make_vec_env(config.n_envs))
    yield (
        "`train sb3`",
        "the same on DummyVecEnv",
        "steps",
        *rates(ours, TimedSb3(config, dummy), rounds=3),
    )
    shares = (f"{part} {spent / ours.seconds:.0%}" for part, spent in ours.spent.items())
    print(f"(train sb3: {', '.join(shares)}; the rest is SB3's rollout loop)", file=sys.stderr)


class Unchanged(MoveNet):
    pass


class InTorch(MoveNet):
    def forward(self, *inputs: Any) -> Any:
        return super().forward(*inputs)


def selfplay_steps(network: Any) -> Work:
    config = load_config(network=network, steps=300_000, threads=1, monitor_games=0)

    def work() -> int:
        with tempfile.TemporaryDirectory() as scratch:
            return Checkpoint.load(train(config, Path(scratch, "run")) / LATEST).counters.steps

    return work


def selfplay_rows() -> Iterator[tuple[str, str, str, float, float]]:
    """A real training, which pauses after each update while torch alone takes its turn."""
    config: Any = load_config("selfplay", steps=600_000, threads=1, monitor_games=0)
    model, batches = MoveNet(config.rules), []
    env = BatchEnv(config.minibatch_size, seed=0)
    views = env.reset()
    for step in range(100):
        views = env.step(Champion().act_batch(views))[0]
        if step % 20 == 19:
            # The learner names a suit together with its wild card.
            deciding = views[~views.action_mask()[:, -1]]
            batches.append((torch.from_numpy(candidate_features(deciding)[0]), len(deciding)))

    speeds = rates(
        lambda: len(candidate_features(views)[1]), lambda: len(Champion().act_batch(views))
    )
    yield "`candidate_features`", "the whole `champion`", "decisions", *speeds

    def torch_alone(acting: bool) -> float:
        start = time.perf_counter()
        for features, _ in batches:
            if acting:
                with torch.no_grad():
                    model.layers[-1](model.embed_candidates(features))
            model.layers[-1](model.embed_candidates(features)).sum().backward()
        return sum(decisions for _, decisions in batches) / (time.perf_counter() - start)

    measured, steps, resumed_at = [], 0, time.perf_counter()

    def take_turns(status: Status) -> None:
        nonlocal steps, resumed_at
        ours = (status.steps - steps) / (time.perf_counter() - resumed_at)
        measured.append((ours, torch_alone(acting=False), torch_alone(acting=True)))
        steps, resumed_at = status.steps, time.perf_counter()

    with tempfile.TemporaryDirectory() as scratch:
        train(config, Path(scratch, "run"), on_status=take_turns)
    ours, learning, both = np.median(measured[1:], axis=0)
    yield "`train selfplay`", "torch's forward and backward pass alone", "samples", ours, learning
    yield "the same", "those, and the forward pass that acts", "samples", ours, both


class TimedSb3:
    """One rollout and update at each call, with a clock on the env and on the update."""

    def __init__(self, config: Any, env: VecEnv) -> None:
        self._model = build_sb3_model(config, env, 0)
        self._model.learn(1, reset_num_timesteps=False)  # compiles
        self.seconds = 0.0
        self.spent = {"env": 0.0, "update": 0.0}
        for owner, method, part in [
            (env, "step_wait", "env"),
            (env, "env_method", "env"),
            (self._model, "train", "update"),
        ]:
            setattr(owner, method, self._timed(getattr(owner, method), part))

    def _timed(self, function: Any, part: str) -> Any:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            self.spent[part] += time.perf_counter() - start
            return result

        return call

    def __call__(self) -> int:
        start, before = time.perf_counter(), self._model.num_timesteps
        self._model.learn(1, reset_num_timesteps=False)
        self.seconds += time.perf_counter() - start
        return self._model.num_timesteps - before
