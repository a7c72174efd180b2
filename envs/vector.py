"""Many games as one Stable-Baselines3 VecEnv, stepped in compiled code."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ..agents.batch import Batch, can_batch, step_rows
from ..game import IllegalActionError, InputError, Rules, observation_size
from ..game.cards import ACTIONS
from ..game.errors import brief
from ..game.game import rewards
from ..game.observation import Observer
from ..game.state import Floats, Integers
from ..game.streams import Purpose, check_seed, child_seeds, derive_seed, seat_seeds
from .common import FORFEIT_REWARD, log_forfeit, observation_box
from .opponents import MOST_DEALS_WITHOUT_CHOICE, OpponentMix, Opponents, no_choice_error
from .single import CrazyEightsEnv

_BLOCK = 1024  # games that are stepped and observed together, while they are in the CPU's cache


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
        observations, step_rewards, dones, infos = super().step_wait()
        for row in np.flatnonzero(dones):
            infos[row]["action_mask"] = self.reset_infos[row]["action_mask"]
        return observations, step_rewards, dones, infos


class CrazyEightsVecEnv(VecEnv):
    """Each env's games depend on the seed and its index alone, whatever the number of envs."""

    def __init__(self, n_envs: int, rules: Rules, mix: OpponentMix) -> None:
        self.rules = rules
        self.render_mode = None
        super().__init__(n_envs, observation_box(rules), gymnasium.spaces.Discrete(ACTIONS))
        self._mix = mix
        self._batch = Batch(rules, n_envs, [player.agent for player in mix.players])
        self._observer = Observer(observation_size(rules))
        self._rows = np.arange(n_envs)
        self._seats = np.zeros(n_envs, np.int64)
        self._masks: NDArray[np.int8] | None = None
        self._actions: Integers | None = None

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        seed = check_seed(seed)
        self._env_seeds = _env_seeds(seed, self.num_envs)
        self._games_dealt = np.zeros(self.num_envs, np.uint64)
        return self._env_seeds.tolist()

    def reset(self) -> Floats:
        self._deal(self._rows)
        observations, masks = self._observer.observe_rows(self._states, self._rows, self._seats)
        self._masks, self._actions = masks.copy(), None
        self.reset_infos = [{"action_mask": mask} for mask in masks]
        return observations

    def action_masks(self) -> NDArray[np.bool_]:
        """[n_envs, 58], for the latest observations."""
        return self._latest_masks().astype(bool)

    def step_async(self, actions: Any) -> None:
        self._actions = _check_actions(actions, self.num_envs)

    def step_wait(self) -> VecEnvStepReturn:
        actions, self._actions = self._actions, None
        if actions is None:
            raise InputError("call step_async() before step_wait()")
        legal = self._latest_masks()[self._rows, actions] == 1
        # Fresh arrays, since SB3 stores an observation only after the next step.
        observations, masks = self._observer.empty_arrays(self.num_envs)
        step_rewards, dones = np.zeros(self.num_envs, np.float32), np.zeros(self.num_envs, bool)
        infos: list[dict[str, Any]] = [{"action_mask": mask} for mask in masks]
        for first in range(0, self.num_envs, _BLOCK):
            block = slice(first, first + _BLOCK)
            rows = self._rows[block]
            moving = rows[legal[block]]
            step_rows(self._states, moving, actions[moving])
            won = self._batch.play_on(moving)
            winners = self._states["table"]["winners"][won]
            by_seat = rewards(winners, self.rules.players)
            step_rewards[won] = by_seat[np.arange(len(won)), self._seats[won]]
            forfeits = rows[~legal[block]]
            for row in forfeits.tolist():
                log_forfeit(f"the learner in env {row}", int(actions[row]))
                step_rewards[row] = FORFEIT_REWARD
                infos[row]["illegal_action"] = True

            ended = np.concatenate([won, forfeits])
            dones[ended] = True
            last_seen, _ = self._observer.observe_rows(self._states, ended, self._seats[ended])
            for row, observation in zip(ended.tolist(), last_seen, strict=True):
                infos[row]["terminal_observation"] = observation
                infos[row]["TimeLimit.truncated"] = False
            self._deal(ended)
            self._observer.fill(
                observations[block], masks[block], self._states, rows, self._seats[block]
            )
        self._masks = masks.copy()
        return observations, step_rewards, dones, infos

    @property
    def _states(self) -> Any:
        return self._batch.states

    def _latest_masks(self) -> NDArray[np.int8]:
        if self._masks is None:
            raise InputError("call reset() first")
        return self._masks

    def _deal(self, rows: Integers) -> None:
        """Deal in `rows` until the learner has a choice in each."""
        for _ in range(MOST_DEALS_WITHOUT_CHOICE):
            if not len(rows):
                return
            seeds = child_seeds(self._env_seeds[rows], self._games_dealt[rows])
            self._games_dealt[rows] += np.uint64(1)
            self._seats[rows], seating = self._mix.seat(seeds)
            self._batch.deal(rows, seating, seeds, seat_seeds(seeds, self.rules.players))
            rows = self._batch.play_on(rows)
        self._masks = None
        raise no_choice_error(self.rules)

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
