"""Many games as one Stable-Baselines3 VecEnv: what `make_vec_env` gives."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ..game import InputError, Rules
from ..game.plumbing.errors import brief
from ..game.plumbing.streams import check_seed
from ..game.plumbing.structs import Flags, Floats, Integers
from ..game.rules import RulesLike
from .by_index import SHARED, SingleEnvs
from .common import Reward, action_space, deck_option, observation_box
from .opponents import Opponents
from .settings import EnvSettings
from .single import CrazyEightsEnv
from .sub_envs import SubEnvs


class CrazyEightsVecEnv(EnvSettings, VecEnv):
    """Many games as a `VecEnv` of Stable-Baselines3. `make_vec_env` makes one.

    Each env's games depend on the seed and its index alone, whatever the number of envs.
    """

    def __init__(
        self,
        n_envs: int,
        rules: RulesLike,
        opponent: Opponents,
        seed: int | None,
        reward: Reward = "win",
        render_mode: str | None = None,
        **rule_changes: Any,
    ) -> None:
        self.render_mode = render_mode
        self._envs = SubEnvs(n_envs, Rules.load(rules, **rule_changes), opponent, reward)
        self._rows = self._envs.rows
        self._singles = SingleEnvs(self._envs, render_mode)
        self._actions: Integers | None = None
        size = len(self._envs.rows)
        self._lengths = np.zeros(size, np.int64)
        super().__init__(
            size, observation_box(self.rules, reward), action_space(self.rules, reward)
        )
        self.metadata = dict(CrazyEightsEnv.metadata)
        self.seed(seed)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """As in SB3, it takes effect at the next reset."""
        self._seeds = self._envs.seeds_from(check_seed(seed)).tolist()
        return self._seeds

    def reset(self) -> Floats:
        envs, self._actions = self._envs, None
        if len(self._options) != self.num_envs:
            raise InputError(f"set_options takes a dict, or a list of {self.num_envs}")
        rows_by_deck: dict[Any, list[int]] = {}
        for row, options in enumerate(self._options):
            rows_by_deck.setdefault(deck_option(options or None, self.rules), []).append(row)
        if self._seeds[0] is not None:
            envs.reseed(np.array(self._seeds, np.uint64))
        self._lengths[:] = 0
        self._reset_seeds()
        self._reset_options()
        for deck, rows in rows_by_deck.items():
            envs.deal(np.array(rows), deck)
        self.reset_infos = [{"action_mask": mask} for mask in self.action_masks().view(np.int8)]
        return self._observe()

    def action_masks(self) -> Flags:
        """[n_envs, 58], for the latest observations."""
        if not self._envs.in_play.any():
            raise InputError("call reset() first")
        return self._envs.masks(self._envs.rows)

    def step_async(self, actions: Any) -> None:
        self._actions = self._envs.checked(actions)

    def step_wait(self) -> VecEnvStepReturn:
        envs, actions, self._actions = self._envs, self._actions, None
        if actions is None:
            raise InputError("call step_async() before step_wait()")
        rewards, wins, done, forfeits = envs.play_or_forfeit(envs.rows, actions)
        ended = envs.rows[done]
        last_observations = envs.views(ended).observation()
        envs.deal(ended)
        masks = self.action_masks().view(np.int8)
        infos: Any = [{"action_mask": mask, "TimeLimit.truncated": False} for mask in masks]
        self._lengths += 1
        for row, observation in zip(ended.tolist(), last_observations, strict=True):
            # As from SB3's Monitor. A game's one reward comes at its end.
            episode = {"r": float(rewards[row]), "l": int(self._lengths[row])}
            infos[row]["episode"], self._lengths[row] = episode, 0
            infos[row]["is_success"] = float(wins[row])
            infos[row]["terminal_observation"] = observation
            self.reset_infos[row] = {"action_mask": infos[row]["action_mask"]}
        for row in forfeits.nonzero()[0].tolist():
            infos[row]["illegal_action"] = True
        return self._observe(), rewards.astype(np.float32), done, infos

    def _observe(self) -> Floats:
        if self.render_mode == "human":
            self.env_method("render")
        return self._envs.views(self._envs.rows).observation()

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **options: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[list(self._get_indices(indices))])
        return self._singles.call(method_name, self._get_indices(indices), *method_args, **options)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name in SHARED:
            return [getattr(self, attr_name) for _ in self._get_indices(indices)]
        return [getattr(self._singles[index], attr_name) for index in self._get_indices(indices)]

    def has_attr(self, attr_name: str) -> bool:
        return hasattr(CrazyEightsEnv, attr_name) or super().has_attr(attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._singles.set_attr(attr_name, value, self._get_indices(indices))

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """It does a Monitor's work, so SB3 may trust the episodes in its infos."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        if self.render_mode == "rgb_array":
            return self.env_method("render")
        warnings.warn(f"images need rgb_array, not {brief(self.render_mode)}", stacklevel=2)
        return [None] * self.num_envs

    def close(self) -> None:
        pass
