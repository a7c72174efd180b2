"""Crazy Eights as a PettingZoo AEC environment. docs/environments.md describes it."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from ..game import Game, IllegalActionError, InputError, Rules, View, observation_size
from ..game.cards import ACTIONS
from ..game.game import check_action
from ..game.plumbing.errors import brief
from ..game.plumbing.formats import ENVIRONMENT
from ..game.plumbing.streams import MAX_SEED, check_seed
from ..game.plumbing.structs import Floats
from ..game.rules import RulesLike
from .common import Forfeits, Reward, action_space, deck_option, observation_box, pays_points
from .rendering import RENDER_FPS, RENDER_MODES, check_render_mode, render

__all__ = ["env", "raw_env"]

Observation = dict[str, Any]


def env(
    rules: RulesLike = "classic", render_mode: str | None = None, **options: Any
) -> "ForfeitWrapper":
    """Make the PettingZoo environment, in which you play every seat.

    An illegal action loses the game. In `raw_env` it raises instead.

    Args:
        rules: A preset's name, a rules file or a `Rules`.
        render_mode: "human", "ansi" or "rgb_array".
        options: `reward="points"`, or changes to the rules such as `players=4`.
    """
    return ForfeitWrapper(raw_env(rules, render_mode, **options))


class raw_env(AECEnv[str, Observation, Any]):
    """The environment in which an illegal action raises, and leaves the game as it was."""

    metadata = {  # noqa: RUF012 (PettingZoo declares it as an instance attribute)
        "name": ENVIRONMENT,
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: RulesLike = "classic",
        render_mode: str | None = None,
        reward: Reward = "win",
        **rule_changes: Any,
    ) -> None:
        self._rules = Rules.load(rules, **rule_changes)
        self._by_points = pays_points(reward)
        self._forfeits = Forfeits(self.rules, self._by_points)
        self.render_mode = check_render_mode(render_mode)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {
            agent: action_space(self.rules, reward) for agent in self.possible_agents
        }
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_box(self.rules, reward),
                action_mask=spaces.Box(0, 1, (ACTIONS,), np.int8),
            )
            for agent in self.possible_agents
        }
        size = observation_size(self.rules)
        self.state_space = spaces.Box(0, 1, (size * self.rules.players,), np.float32)
        self._later_seeds = np.random.default_rng()
        self._game: Game | None = None
        self._finished = False

    @property
    def rules(self) -> Rules:
        """The `Rules` of all its games."""
        return self._rules

    @property
    def game(self) -> Game:
        """The game with all its cards, for records and debugging. Agents get `view`."""
        if self._game is None:
            raise InputError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal a new game. `options={"deck": cards}` gives the pack in dealing order."""
        if seed is None:
            next_seed = self._later_seeds.integers(MAX_SEED, dtype=np.uint64)
            self._game = Game(self.rules, int(next_seed), deck_option(options, self.rules))
        else:
            self._game = Game(self.rules, seed, deck_option(options, self.rules))
            self._later_seeds = np.random.default_rng(self._game.seed)
        self._finished = False
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.agents[self._game.mover]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Make the action of `agent_selection`. An agent whose game is over steps with None."""
        game = self._game or self.game
        agent = self.agent_selection
        # A wrapper may end a player's game too, as a limit on moves does.
        if self._finished or self.truncations.get(agent, True) or self.terminations[agent]:
            if action is not None or not self.agents:
                raise IllegalActionError("the game is over: step(None) once a player, then reset()")
            return self._retire(agent)
        game.step(action)
        self.agent_selection = self.possible_agents[game.mover]
        if game.over:
            self._finish(game.point_rewards if self._by_points else game.rewards)
        if self.render_mode == "human":
            self.render()

    def _retire(self, agent: str) -> None:
        """The last step of a player whose game has ended. Other such players come next."""
        self.agents.remove(agent)
        for by_agent in (self.terminations, self.truncations, self._cumulative_rewards, self.infos):
            del by_agent[agent]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        ended = (one for one in self.agents if self.terminations[one] or self.truncations[one])
        self.agent_selection = next(ended, self.possible_agents[self.game.mover])

    def forfeit(self, action: int) -> None:
        """End the game as a loss for the mover, who tried the illegal `action`."""
        offender = self.agent_selection
        self._forfeits.log(offender, action)
        price = self._forfeits.reward
        share = -price / (self.rules.players - 1)
        self._finish([price if agent == offender else share for agent in self.possible_agents])
        self.infos[offender] = {"illegal_action": True}

    def _finish(self, rewards: Any) -> None:
        self._finished = True
        self.rewards = {agent: rewards[self._seats[agent]] for agent in self.agents}
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, True)

    def observe(self, agent: str) -> Observation:
        observation, mask = (self._game or self.game).observe(self._seat(agent))
        if self._finished:
            mask[:] = 0
        return {"observation": observation, "action_mask": mask}

    def view(self, agent: str) -> View:
        """The `View` of what this agent knows, which an agent's `act` takes."""
        return self.game.view(self._seat(agent))

    def state(self) -> Floats:
        """Every seat's observation, from seat 0 up. Together they show all hands."""
        return np.concatenate([self.observe(agent)["observation"] for agent in self._seats])

    def render(self) -> Any:
        return render(self.game, self.render_mode)

    def close(self) -> None:
        pass

    def _seat(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            valid = ", ".join(self._seats)
            raise InputError(f"unknown player {brief(agent)}: give one of {valid}") from None


class ForfeitWrapper(OrderEnforcingWrapper[str, Observation, Any]):
    """Turns a masked action into a zero-sum loss. What is not an action at all still raises."""

    env: Any

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        check_seed(seed)  # first, since the base class would count a refused reset as one
        deck_option(options, self.env.rules)
        super().reset(seed, options)

    def step(self, action: Any) -> None:
        try:
            super().step(action)
        except IllegalActionError:
            agent = self.env.agent_selection
            if self.env.terminations[agent] or self.env.truncations[agent]:
                raise
            self.env.forfeit(check_action(action))

    @property
    def rules(self) -> Rules:
        """The `Rules` of all its games."""
        return self.env.rules

    # These three are used at every step. The base class forwards them slowly.

    def last(self, observe: bool = True) -> Any:
        return self.env.last(observe)

    @property
    def agents(self) -> list[str]:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.env.agents

    @property
    def agent_selection(self) -> str:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.env.agent_selection

    def __str__(self) -> str:
        return str(self.env)
