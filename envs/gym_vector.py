"""Many games as one Gymnasium VectorEnv: what `gymnasium.make_vec` gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..game import InputError, Rules
from ..game.plumbing.errors import brief
from ..game.plumbing.streams import Purpose, check_seed, derive_seed
from ..game.plumbing.structs import Flags, Floats, Integers
from ..game.rules import RulesLike
from .by_index import SingleEnvs
from .common import Reward, action_space, deck_option, observation_box
from .opponents import DEFAULT_OPPONENT, Opponents
from .settings import EnvSettings
from .single import CrazyEightsEnv
from .sub_envs import SubEnvs

Info = dict[str, Any]


class CrazyEightsVectorEnv(EnvSettings, VectorEnv[Floats, Any, Any]):
    """Many games as a Gymnasium vector env. `gymnasium.make_vec` makes one.

    It takes the arguments of the single env, and `info["action_mask"]` is [num_envs, 58].
    """

    metadata = CrazyEightsEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int,
        rules: RulesLike = "classic",
        opponent: Opponents = DEFAULT_OPPONENT,
        render_mode: str | None = None,
        reward: Reward = "win",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **rule_changes: Any,
    ) -> None:
        modes = [mode.value for mode in AutoresetMode]
        if autoreset_mode not in (*AutoresetMode, *modes):
            raise InputError(f"autoreset_mode is {', '.join(modes)}, not {brief(autoreset_mode)}")
        self.metadata = self.metadata | {"autoreset_mode": AutoresetMode(autoreset_mode)}
        self.render_mode = render_mode
        self._envs = SubEnvs(num_envs, Rules.load(rules, **rule_changes), opponent, reward)
        self._rows = self._envs.rows
        self._singles = SingleEnvs(self._envs, render_mode)
        self.num_envs = len(self._envs.rows)
        self._to_reset = np.zeros(self.num_envs, bool)
        self.single_observation_space = observation_box(self.rules, reward)
        self.single_action_space = action_space(self.rules, reward)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        return self.metadata["autoreset_mode"]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Floats, Info]:
        envs, rows = self._envs, self._envs.rows
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            chosen = np.asarray(options.pop("reset_mask"))
            if chosen.shape != rows.shape or chosen.dtype != bool:
                raise InputError(f"reset_mask must be {len(rows)} bools, not {brief(chosen)}")
            if not envs.runner.was_dealt(~chosen):
                raise InputError("call reset() without a reset_mask first")
            rows = rows[chosen]
        deck = deck_option(options, self.rules)
        if isinstance(seed, Sequence | np.ndarray):
            self._seed_each(seed, rows)
        elif seed is not None:
            super().reset(seed=check_seed(seed))
            envs.reseed(envs.seeds_from(seed)[rows], rows)
        envs.deal(rows, deck)
        self._to_reset[rows] = False
        return self._observe({})

    def _seed_each(self, seeds: Any, rows: Integers) -> None:
        if len(seeds) != self.num_envs:
            raise InputError(f"give one seed, or a list of {self.num_envs}, not {brief(seeds)}")
        seeded = [row for row in rows.tolist() if seeds[row] is not None]
        derived = [derive_seed(seeds[row], Purpose.ENVIRONMENT) for row in seeded]
        self._envs.reseed(np.array(derived, np.uint64), seeded)

    def step(self, actions: Any) -> tuple[Floats, Any, Flags, Flags, Info]:
        envs, rows, resting = self._envs, self._envs.rows, self._to_reset
        actions = envs.checked(actions)
        moving = rows[~resting]
        rewards, wins = np.zeros((2, len(rows)))
        (done, forfeits) = np.zeros((2, len(rows)), bool)
        outcome = envs.play_or_forfeit(moving, actions[moving])
        rewards[moving], wins[moving], done[moving], forfeits[moving] = outcome
        info = {"illegal_action": forfeits, "_illegal_action": forfeits} if forfeits.any() else {}
        if done.any():
            info |= {"is_success": wins, "_is_success": done.copy()}
        if self.autoreset_mode == AutoresetMode.NEXT_STEP:
            envs.deal(rows[resting])
            self._to_reset = done.copy()
        elif self.autoreset_mode == AutoresetMode.SAME_STEP and done.any():
            info = self._final(done, info)
            envs.deal(rows[done])
        observations, info = self._observe(info)
        return observations, rewards, done, np.zeros(len(rows), bool), info

    def _final(self, done: Flags, info: Info) -> Info:
        ended = self._envs.rows[done]
        observations = np.full(self.num_envs, None)
        for row, last in zip(ended, self._envs.views(ended).observation(), strict=True):
            observations[row] = last
        masks = self.action_masks().view(np.int8) * done[:, None]
        info = info | {"action_mask": masks, "_action_mask": done.copy()}
        flags = {"_final_obs": done.copy(), "_final_info": done.copy()}
        return {"final_obs": observations, "final_info": info, **flags}

    def _observe(self, info: Info) -> tuple[Floats, Info]:
        if self.render_mode == "human":
            self.render()
        masks = self.action_masks().view(np.int8)
        everywhere = np.ones(self.num_envs, bool)
        observations = self._envs.views(self._envs.rows).observation()
        return observations, info | {"action_mask": masks, "_action_mask": everywhere}

    def action_masks(self) -> Flags:
        """[num_envs, 58], for the latest observations. No row is empty."""
        return self._envs.masks(self._envs.rows)

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    # These three are those of Gymnasium's own vector envs.

    def call(self, name: str, *arguments: Any, **options: Any) -> tuple[Any, ...]:
        if name == "action_masks":
            return tuple(self.action_masks())
        if name != "opponent" and callable(getattr(self._singles[0], name)):
            return tuple(self._singles.call(name, range(self.num_envs), *arguments, **options))
        return tuple(getattr(self._singles[row], name) for row in range(self.num_envs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """One value for all games, or a list with one for each."""
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise InputError(
                f"set_attr takes a list as one value for each of the {self.num_envs} games, but "
                f"this one has {len(each)}. To draw opponents from a list, call set_opponent"
            )
        rows_by_value: dict[int, list[int]] = {}
        for row, value in enumerate(each):
            rows_by_value.setdefault(id(value), []).append(row)
        for rows in rows_by_value.values():
            self._singles.set_attr(name, each[rows[0]], rows)
