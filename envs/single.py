"""Crazy Eights as a Gymnasium environment: one learner against any agents."""

from typing import Any

import gymnasium
import numpy as np

from ..game import Game, InputError, Rules, View
from ..game.game import check_action
from ..game.plumbing.streams import MAX_SEED, check_seed
from ..game.plumbing.structs import Flags, Floats
from ..game.rules import RulesLike
from .common import Reward, action_space, deck_option, observation_box
from .opponents import DEFAULT_OPPONENT, Opponents
from .rendering import RENDER_FPS, RENDER_MODES, check_render_mode, render
from .sub_envs import SubEnvs, single_learner_envs


class CrazyEightsEnv(gymnasium.Env[Floats, Any]):
    """Stops only at the learner's real choices. The learner's seat changes from game to game."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        rules: RulesLike = "classic",
        opponent: Opponents = DEFAULT_OPPONENT,
        render_mode: str | None = None,
        reward: Reward = "win",
        **rule_changes: Any,
    ) -> None:
        rules = Rules.load(rules, **rule_changes)
        self._bind(single_learner_envs(1, rules, opponent, reward), 0, render_mode)

    @classmethod
    def at(cls, envs: SubEnvs, row: int, render_mode: str | None) -> "CrazyEightsEnv":
        """One game of a vector env."""
        env = object.__new__(cls)
        env._bind(envs, row, render_mode)
        return env

    def _bind(self, envs: SubEnvs, row: int, render_mode: str | None) -> None:
        self.rules = envs.rules
        self.render_mode = check_render_mode(render_mode)
        self.observation_space = observation_box(self.rules, envs.reward)
        self.action_space = action_space(self.rules, envs.reward)
        self._envs = envs
        self._row = row
        self._rows = np.array([row])

    @property
    def game(self) -> Game:
        """A copy of the game with all its cards, for records and debugging."""
        if not self._envs.runner.was_dealt(self._row):
            raise InputError("call reset() first")
        return self._envs.runner.game(self._row)

    @property
    def seat(self) -> int:
        return int(self._envs.seats[self._row])

    def view(self) -> View:
        return self.game.view(self.seat)

    def action_masks(self) -> Flags:
        return self._envs.masks(self._rows)[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        deck = deck_option(options, self.rules)
        super().reset(seed=None if seed is None else check_seed(seed))
        self._envs.deal(self._rows, deck, self._draw_seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        outcome = self._envs.play_or_forfeit(self._rows, np.array([check_action(action)]))
        observation, info = self._observe()
        if outcome.forfeits[0]:
            info["illegal_action"] = True
        return observation, float(outcome.rewards[0]), bool(outcome.done[0]), False, info

    def render(self) -> Any:
        return render(self.game, self.render_mode)

    def _draw_seed(self) -> int:
        return int(self.np_random.integers(MAX_SEED, dtype=np.uint64))

    def _observe(self) -> tuple[Floats, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation = self._envs.views(self._rows).observation()[0]
        return observation, {"action_mask": self.action_masks().view(np.int8)}


class SingleEnvs(dict[int, CrazyEightsEnv]):
    """A vector env's games as single envs, each made when it is first asked for."""

    def __init__(self, envs: SubEnvs, render_mode: str | None) -> None:
        self._envs = envs
        self._render_mode = check_render_mode(render_mode)

    def __missing__(self, index: int) -> CrazyEightsEnv:
        row = range(len(self._envs.rows))[index]
        return self.setdefault(row, CrazyEightsEnv.at(self._envs, row, self._render_mode))
