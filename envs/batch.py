"""Many games at once, as `Views` in and actions out. It needs no RL library."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..agents.protocols import as_actions
from ..game import Game, Rules, Views
from ..game.plumbing.errors import whole_number
from ..game.plumbing.parallel import MAX_THREADS
from ..game.plumbing.structs import Flags, Integers
from ..game.rules import RulesLike
from ..jobs.cores import all_cores
from .common import Reward
from .opponents import Opponents
from .settings import EnvSettings
from .sub_envs import SubEnvs


class BatchEnv(EnvSettings):
    """Many games at once, for a training loop of your own. Each waits at a real choice.

    Args:
        n_envs: The number of games.
        rules: A preset's name, a TOML file, a mapping or a `Rules`.
        opponent: An agent, a list of them, or a mapping to weights. With None you play every seat.
        seed: Decides the deals.
        reward: "win" or "points".
        threads: How many share a large batch; by default, one for each core. They change no game.
        rule_changes: Single rules, such as `players=3`.
    """

    def __init__(
        self,
        n_envs: int,
        rules: RulesLike = "classic",
        opponent: Opponents | None = None,
        seed: int | None = None,
        reward: Reward = "win",
        threads: int | None = None,
        **rule_changes: Any,
    ) -> None:
        rules = Rules.load(rules, **rule_changes)
        threads = (
            all_cores() if threads is None else whole_number("threads", threads, 1, MAX_THREADS)
        )
        self._envs = SubEnvs(n_envs, rules, opponent, reward, threads, may_play_all_seats=True)
        self._rows = self._envs.rows
        self._envs.reseed(self._envs.seeds_from(seed))
        self.num_envs = len(self._envs.rows)

    def __len__(self) -> int:
        return self.num_envs

    def reset(self, seed: int | None = None) -> Views:
        """Deal new games: the next ones, or with `seed` those that a new env would start with."""
        envs = self._envs
        if seed is not None:
            envs.reseed(envs.seeds_from(seed))
        envs.deal(envs.rows)
        return envs.runner.views(envs.rows)

    def step(self, actions: Any) -> tuple[Views, NDArray[np.float32], Flags]:
        """Make an action in each game. An illegal one raises, and changes no game.

        Returns:
            The `Views` of the next choices; the rewards, [n, players]; and [n]: which games ended,
            and were dealt anew.
        """
        envs, rows = self._envs, self._envs.rows
        actions = as_actions(actions, len(rows))
        envs.check_in_play(slice(None))
        envs.runner.check_legal(rows, actions)
        return envs.play_and_deal(actions)

    def hands(self) -> Flags:
        """[n, players, 52]: the true hands by seat, for training targets. No agent gets them."""
        self._envs.check_in_play(slice(None))
        return self._envs.runner.hands(self._envs.rows)

    @property
    def opponents(self) -> Integers:
        """[n, players]: each seat's index into its game's `opponent`, and -1 for yours."""
        self._envs.check_in_play(slice(None))
        places = np.array([entry.place for entry in self._envs.entries], np.int64)
        return places[self._envs.runner.seating(slice(None))]

    def game(self, index: int) -> Game:
        """A copy of one game with all its cards, for records and debugging."""
        index = whole_number("index", index, 0, self.num_envs - 1)
        self._envs.check_in_play(index)
        return self._envs.runner.game(index)
