"""Finds out whether an SB3 model was given our observations, or what a wrapper made of them."""

import copy
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnvWrapper

from ....game import ACTIONS, InputError, Rules, Views
from ....game.knowledge.observation import could_be_observations
from ....jobs.user_faults import AGENT_FAULTS
from ...global_generators import global_generators_restored
from .sb3_zip import TRAINED_ON

# These leave observations and actions alone, and many of them hold files, which cannot be copied.
_HARMLESS = {
    *("Monitor", "VecMonitor", "VecCheckNan", "VecVideoRecorder", "RecordVideo"),
    *("RecordEpisodeStatistics", "TimeLimit", "OrderEnforcing", "PassiveEnvChecker"),
    *("TransformReward", "NormalizeReward", "ClipReward"),
}
_TRIAL_STEPS = 40
_USE_A_CLASS = (
    "Write a class whose act_batch(views) prepares views.observation() as in training, and calls "
    "predict with action_masks=views.action_mask()"
)


def rules_of(model: Any, name: str) -> Rules:
    """Those of its env, or else of the env that it was saved from. Refuses any other input."""
    env, spaces = model.get_env(), (model.observation_space, model.action_space)
    label = next(filter(None, (getattr(space, TRAINED_ON, None) for space in spaces)), {})
    can_ask = env and not getattr(env.unwrapped, "closed", False) and env.has_attr("rules")
    rules = env.get_attr("rules", 0)[0] if can_ask else label.get("rules")
    if not rules:
        raise InputError(f"{name} was not made for a Crazy Eights env. {_USE_A_CLASS}")
    rules = Rules.load(rules)
    if cause := next(_differences(model, rules), None):
        raise InputError(f"{name} cannot play as it was trained: {cause}. {_USE_A_CLASS}")
    return rules


def _differences(model: Any, rules: Rules) -> Iterator[str]:
    env, normaliser = model.get_env(), model.get_vec_normalize_env()
    wrappers = []
    while isinstance(env, VecEnvWrapper):
        wrappers += [] if env is normaliser else [env]
        env = env.venv
    for inner in env.envs[:1] if isinstance(env, DummyVecEnv) else []:
        while isinstance(inner, gymnasium.Wrapper):
            wrappers.append(inner)
            inner = inner.env
    for wrapper in wrappers:
        if type(wrapper).__name__ not in _HARMLESS and (effect := _effect_of(wrapper, rules)):
            yield f"its env's wrapper {type(wrapper).__name__} {effect}"
    if isinstance(env, SubprocVecEnv) and not env.closed:
        for name in re.findall(r"<(\w+)", env.env_method("__str__", indices=0)[0]):
            if name not in (*_HARMLESS, "ActionMasker", "CrazyEightsEnv", "crazy_eights"):
                yield f"{name} may change what it sees, which cannot be tried in a SubprocVecEnv"
    shape = model.observation_space.shape
    if not shape or len(shape) > 1 or model.action_space != gymnasium.spaces.Discrete(ACTIONS):
        yield "its observations or its actions are not those of our env"
    if normaliser or not shape:
        return
    # A loaded model still has the last observations that it got. Loading it with an env clears
    # those, but not the raw ones, which it keeps only under VecNormalize.
    last, raw = (getattr(model, name, None) for name in ("_last_obs", "_last_original_obs"))
    if last is None and raw is not None:
        yield "it was trained under VecNormalize, so load it with env=VecNormalize.load(FILE, env)"
    if last is not None and not could_be_observations(last.ravel(), shape[0]):
        yield "a wrapper changed its observations. If that was VecNormalize, load it with that env"


def _effect_of(wrapper: Any, rules: Rules) -> str | None:
    """Plays a few games through a copy of the wrapper, and compares them with the true views."""
    try:
        with global_generators_restored():
            env = _around_new_games(wrapper, rules)
            observations = env.reset()
            for _ in range(_TRIAL_STEPS):
                views = Views.of(env.env_method("view"))
                masks = get_action_masks(env)
                if not np.array_equal(observations, views.observation()):
                    return "changes what it sees"
                if not np.array_equal(masks, views.action_mask()):
                    return "changes its actions"
                observations = env.step(masks.argmax(axis=1))[0]
    except AGENT_FAULTS as error:
        return f"may change what it sees, and a copy of it could not be tried ({error!r})"
    return None


def _around_new_games(wrapper: Any, rules: Rules) -> Any:
    make = partial(gymnasium.make, "crazy_eights/CrazyEights-v0", rules=rules)
    twin, fields = object.__new__(type(wrapper)), vars(wrapper)
    if isinstance(wrapper, VecEnvWrapper):
        replaced = {id(wrapper.venv): DummyVecEnv([make] * wrapper.num_envs)}
        kept = {id(wrapper.class_attributes): wrapper.class_attributes}
        vars(twin).update(copy.deepcopy(fields, replaced | kept))
        return twin
    vars(twin).update(copy.deepcopy(fields, {id(wrapper.env): make()}))
    return DummyVecEnv([lambda: twin])
