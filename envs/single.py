"""Crazy Eights as a Gymnasium environment: one learner against any agents."""

from typing import Any

import gymnasium
import numpy as np

from ..agents.candidates import NO_ACTION
from ..game import PASS, Game, InputError, Rules, View
from ..game.game import check_action
from ..game.plumbing.streams import MAX_SEED, check_seed
from ..game.plumbing.structs import Flags, Floats
from ..game.rules import RulesLike
from .common import Reward, action_space, deck_option, observation_box
from .opponents import DEFAULT_OPPONENT, Opponents
from .rendering import RENDER_FPS, RENDER_MODES, check_render_mode, render
from .settings import EnvSettings
from .sub_envs import SubEnvs


class CrazyEightsEnv(EnvSettings, gymnasium.Env[Floats, Any]):
    """You play one seat against `opponent`, and are asked only where you have a choice.

    Your seat changes from game to game. `info["action_mask"]` marks the legal actions. When a game
    ends, `info["is_success"]` is your share of the win.

    Args:
        rules: A preset's name, a TOML file, a mapping or a `Rules`.
        opponent: An agent, a list of equally likely ones, or a mapping from agents to weights.
        render_mode: "ansi", "human", "rgb_array" or None.
        reward: "win" or "points".
        rule_changes: Single rules, such as `players=3`.
    """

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
        self._bind(SubEnvs(1, rules, opponent, reward), 0, render_mode)

    @classmethod
    def at(cls, envs: SubEnvs, row: int, render_mode: str | None) -> "CrazyEightsEnv":
        """One game of a vector env."""
        env = object.__new__(cls)
        env._bind(envs, row, render_mode)
        return env

    def _bind(self, envs: SubEnvs, row: int, render_mode: str | None) -> None:
        self._envs = envs
        self._row = row
        self._rows = np.array([row])
        self.render_mode = check_render_mode(render_mode)
        self.observation_space = observation_box(self.rules, envs.reward)
        self.action_space = action_space(self.rules, envs.reward)

    @property
    def game(self) -> Game:
        """A copy of the game with all its cards, for records and debugging."""
        self._check_dealt()
        return self._envs.runner.game(self._row)

    @property
    def seat(self) -> int:
        """Yours, in the present game."""
        return self._envs.seats.item(self._row)

    def view(self) -> View:
        """What you can see of the game, as an agent's `act` gets it."""
        self._check_dealt()
        return self._envs.runner.view(self._row, self.seat)

    def _check_dealt(self) -> None:
        if not (self._envs.in_play[self._row] or self._envs.runner.was_dealt(self._row)):
            raise InputError("call reset() first")

    def action_masks(self) -> Flags:
        """58 bools, which are True for the legal actions."""
        return self._envs.masks(self._rows)[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Deal a game, and return the observation and the info of your first choice.

        `options={"deck": cards}` gives the pack in dealing order.
        """
        deck = deck_option(options, self.rules)
        super().reset(seed=None if seed is None else check_seed(seed))
        self._envs.deal(self._rows, deck, self._draw_seed)
        observation, _, _, _, info = self._play(NO_ACTION)
        return observation, info

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Make your move, and play on to your next choice. An illegal action loses the game.

        Returns:
            The observation, the reward, `terminated`, `truncated` (never true) and the info.
        """
        envs, action = self._envs, check_action(action)
        if envs.in_play[self._row] and envs.runner.legal.item(self._row) >> action & 1:
            return self._play(action)
        reward = envs.play_or_forfeit(self._rows, np.array([action])).rewards.item()
        info = {"action_mask": self.action_masks().view(np.int8), "is_success": 0.0}
        return self.view().observation(), reward, True, False, info | {"illegal_action": True}

    def _play(self, action: int) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        observation, mask, reward, win, done = self._envs.play_one(self._row, action)
        info = {"action_mask": mask}
        if done:
            mask[PASS] = 1  # as in `action_masks`
            info["is_success"] = win
        if self.render_mode == "human":
            self.render()
        return observation, reward, done, False, info

    def render(self) -> Any:
        return render(self.game, self.render_mode)

    def _draw_seed(self) -> Any:
        return self.np_random.integers(MAX_SEED, dtype=np.uint64)
