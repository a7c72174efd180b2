"""Many games as one Stable-Baselines3 VecEnv, stepped in compiled code."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ..agents.batch import can_batch
from ..game import IllegalActionError, InputError, Rules
from ..game.cards import ACTIONS
from ..game.errors import brief
from ..game.state import Floats, Integers
from ..game.streams import Purpose, check_seed, child_seeds, derive_seed
from .common import log_forfeit, observation_box
from .learner_games import NEW_GAME, LearnerGames, Step
from .opponents import OpponentMix, Opponents
from .recycling import InfoPool
from .single import CrazyEightsEnv


def build_vec_env(n_envs: int, rules: Rules, opponent: Opponents, seed: int | None) -> VecEnv:
    mix = OpponentMix(opponent, rules)
    if all(can_batch(player.agent) for player in mix.players[1:]):
        env = CrazyEightsVecEnv(n_envs, rules, mix)
    else:
        env = _PythonVecEnv([lambda: CrazyEightsEnv(rules, mix.another())] * n_envs)
    env.seed(seed)
    return env


def _env_seeds(seed: int | None, n_envs: int) -> NDArray[np.uint64]:
    return child_seeds(derive_seed(seed, Purpose.ENVIRONMENT), np.arange(n_envs))


def _check_actions(actions: Any, n_envs: int) -> Integers:
    try:
        array = np.asarray(actions)
    except ValueError:
        array = np.empty(0)
    if array.shape != (n_envs,) or array.dtype.kind not in "iu":
        raise IllegalActionError(f"step needs {n_envs} whole numbers, not {brief(actions)}")
    if array.min() < 0 or array.max() >= ACTIONS:
        raise IllegalActionError(f"actions run from 0 to {ACTIONS - 1}, not {brief(actions)}")
    return array.astype(np.int64)


class _PythonVecEnv(DummyVecEnv):
    """For opponents written in Python. It is seeded and masked like the compiled one."""

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        self._seeds = _env_seeds(seed, self.num_envs).tolist()
        return self._seeds

    def action_masks(self) -> NDArray[np.bool_]:
        return np.stack(self.env_method("action_masks"))

    def step_async(self, actions: Any) -> None:
        super().step_async(_check_actions(actions, self.num_envs))

    def step_wait(self) -> VecEnvStepReturn:
        if getattr(self, "actions", None) is None:
            raise InputError("call step_async() before step_wait()")
        observations, step_rewards, dones, infos = super().step_wait()
        del self.actions
        for row in np.flatnonzero(dones):
            infos[row]["action_mask"] = self.reset_infos[row]["action_mask"]
        return observations, step_rewards, dones, infos


class CrazyEightsVecEnv(VecEnv):
    """Each env's games depend on the seed and its index alone, whatever the number of envs."""

    def __init__(self, n_envs: int, rules: Rules, mix: OpponentMix) -> None:
        self.rules = rules
        self.render_mode = None
        super().__init__(n_envs, observation_box(rules), gymnasium.spaces.Discrete(ACTIONS))
        self._games = LearnerGames(n_envs, rules, mix)
        self._infos = InfoPool(n_envs)
        self._masks: NDArray[np.int8] | None = None
        self._actions: Integers | None = None

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        seeds = _env_seeds(check_seed(seed), self.num_envs)
        self._games.reseed(seeds)
        return seeds.tolist()

    def reset(self) -> Floats:
        self._actions = None
        step = self._advance(np.full(self.num_envs, NEW_GAME))
        self.reset_infos = [{"action_mask": mask} for mask in step.masks]
        return step.observations

    def action_masks(self) -> NDArray[np.bool_]:
        """[n_envs, 58], for the latest observations."""
        if self._masks is None:
            raise InputError("call reset() first")
        return self._masks.view(bool).copy()

    def step_async(self, actions: Any) -> None:
        self._actions = _check_actions(actions, self.num_envs)

    def step_wait(self) -> VecEnvStepReturn:
        actions, self._actions = self._actions, None
        if self._masks is None or actions is None:
            raise InputError("call reset() first, and step_async() before step_wait()")
        step = self._advance(actions)
        infos = self._infos.with_masks(step.masks)
        for row, observation in zip(*self._games.last_observations(), strict=True):
            info = infos[row]
            info["terminal_observation"], info["TimeLimit.truncated"] = observation, False
        for row in np.flatnonzero(step.forfeits).tolist():
            log_forfeit(f"the learner in env {row}", int(actions[row]))
            infos[row]["illegal_action"] = True
        return step.observations, step.rewards, step.dones, infos

    def _advance(self, actions: Integers) -> Step:
        self._masks = None  # if this is interrupted, only a reset can follow
        step = self._games.advance(actions)
        self._masks = step.masks.copy()
        return step

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **_: Any
    ) -> Any:
        if method_name != "action_masks":
            raise AttributeError(f"the batched env has no method {method_name!r} for single games")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError("the batched env has no attributes for single games")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass
