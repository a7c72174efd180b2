"""Crazy Eights as a Gymnasium environment: one learner against any agents."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ..agents.base import reset_agent
from ..agents.players import Seats
from ..game import Game, IllegalActionError, InputError, Rules, View, observation_size
from ..game.cards import ACTIONS
from ..game.game import check_action
from ..game.observation import Observer
from ..game.rules import RulesLike
from ..game.state import Floats
from ..game.streams import MAX_SEED, check_seed, seat_seeds
from .common import FORFEIT_REWARD, deck_option, log_forfeit, observation_box
from .opponents import LEARNER, MOST_DEALS_WITHOUT_CHOICE, OpponentMix, Opponents, no_choice_error
from .rendering import RENDER_FPS, RENDER_MODES, check_render_mode, render


class CrazyEightsEnv(gymnasium.Env[Floats, Any]):
    """Stops only at the learner's real choices. The learner's seat changes from game to game."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        rules: RulesLike = "classic",
        opponent: Opponents = "hard",
        render_mode: str | None = None,
    ) -> None:
        self.rules = Rules.load(rules)
        self.render_mode = check_render_mode(render_mode)
        self.observation_space = observation_box(self.rules)
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)
        self._mix = OpponentMix(opponent, self.rules)
        self._seats = Seats(self._mix.players)
        self._observer = Observer(observation_size(self.rules))
        self._mask = np.zeros(ACTIONS, np.int8)
        self._game: Game | None = None
        self.seat = 0

    @property
    def game(self) -> Game:
        """The game with all its cards, for records and debugging."""
        if self._game is None:
            raise InputError("call reset() first")
        return self._game

    def view(self) -> View:
        return self.game.view(self.seat)

    def action_masks(self) -> NDArray[np.bool_]:
        return self._mask.astype(bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=None if seed is None else check_seed(seed))
        for _ in range(MOST_DEALS_WITHOUT_CHOICE):
            self._deal(deck_option(options))
            self._play_on()
            if not self.game.over:
                return self._observe()
        raise no_choice_error(self.rules)

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        action = check_action(action)
        if not self._mask.any():
            raise IllegalActionError("no game is in progress: call reset()")
        if not self._mask[action]:
            log_forfeit("the learner", action)
            observation, info = self._observe()
            self._mask[:] = info["action_mask"][:] = 0
            return observation, FORFEIT_REWARD, True, False, info | {"illegal_action": True}
        self.game.step(action)
        self._play_on()
        observation, info = self._observe()
        return observation, self.game.rewards[self.seat], self.game.over, False, info

    def render(self) -> Any:
        return render(self.game, self.render_mode)

    def _deal(self, deck: Any) -> None:
        seeds = self.np_random.integers(MAX_SEED, size=1, dtype=np.uint64)
        self._game = Game(self.rules, int(seeds[0]), deck)
        seating = self._mix.seat(self._game.seed).tolist()
        self.seat = seating.index(LEARNER)
        self._names = [self._mix.players[index].name for index in seating]
        self._agents = self._seats.fill(seating)
        for agent, seed in zip(self._agents, seat_seeds(seeds, self.rules.players)[0], strict=True):
            reset_agent(agent, int(seed))

    def _play_on(self) -> None:
        game = self.game
        self._mask[:] = 0  # so that a game which an opponent breaks cannot be stepped
        while not game.over:
            if game.mover != self.seat:
                action = self._agents[game.mover].act(game.view())
            elif len(game.legal_actions) == 1:
                action = game.legal_actions[0]
            else:
                return
            try:
                game.step(action)
            except IllegalActionError as error:
                raise IllegalActionError(f"opponent {self._names[game.mover]}: {error}") from None

    def _observe(self) -> tuple[Floats, dict[str, Any]]:
        observation, self._mask = self._observer.observe(self.game.states, self.seat)
        if self.render_mode == "human":
            self.render()
        return observation, {"action_mask": self._mask.copy()}
