"""`Games` and `play_out`, which take any agent or its name."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..game import Game, InputError, Rules
from ..game.events import Histories
from ..game.plumbing.errors import brief, whole_number
from ..game.plumbing.streams import check_seed, child_seeds, seat_seeds
from ..game.plumbing.structs import Structs
from .game_loop.game_batch import MAX_PLAY_OUTS, GameBatch
from .game_loop.kernels import GAME
from .game_loop.runner import Runner
from .names import make_player


class Games(GameBatch):
    """Many whole games under one rule set. You move for every seat."""

    def play_out(self, agents: Any = "hard", seed: int | None = None) -> NDArray[np.float64]:
        """[n, players]: the rewards when copies are finished by an agent, or by one a seat."""
        return _finish(self.rules, self._runner.games.copy(), self._runner.histories, agents, seed)


def play_out(
    game: Game, level: Any = "hard", count: int = 100, seed: int | None = None
) -> tuple[float, ...]:
    """Finish copies of a game. The hands and the stock stay, so only random choices differ.

    Args:
        game: It is left as it is.
        level: An agent for all seats, or a list with one for each.
        count: The number of copies.
        seed: Decides the agents' random choices.

    Returns:
        Each seat's mean reward.
    """
    if not isinstance(game, Game):
        raise InputError(f"play_out takes a Game, not a {type(game).__name__}")
    original = np.zeros(1, GAME)
    original["state"] = game.states
    rows = np.zeros(whole_number("count", count, 1, MAX_PLAY_OUTS), np.int64)
    histories = Histories.of([game._events]).take(rows)
    rewards = _finish(game.rules, original.take(rows), histories, level, seed)
    return tuple(rewards.mean(axis=0).tolist())


def _finish(
    rules: Rules, games: Structs, histories: Histories, agents: Any, seed: int | None
) -> NDArray[np.float64]:
    """Play these GAMEs to their end, in place, and return the rewards: [n, players]."""
    if not isinstance(agents, list | tuple | np.ndarray):
        agents = [agents]
    elif len(agents) != rules.players:
        raise InputError(f"give one agent, or a list of {rules.players}, not {brief(agents)}")
    seated = [make_player(agent, rules).seated(rules) for agent in agents]
    runner = Runner.at(rules, games, histories, seated)
    agent_by_seat = np.arange(rules.players) % len(seated)
    seeds = seat_seeds(child_seeds(check_seed(seed), runner.rows), rules.players)
    runner.seat(runner.rows, np.tile(agent_by_seat, (len(games), 1)), seeds)
    runner.advance(runner.rows)
    return runner.rewards(runner.rows)
