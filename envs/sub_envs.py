"""The sub-environments behind every batched env, each an endless series of games."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..agents.game_loop.kernels import CALLER, NOBODY
from ..agents.game_loop.runner import NO_NUMBERS, Runner
from ..agents.protocols import as_actions
from ..game import PASS, IllegalActionError, InputError, Rules, Views, observation_size
from ..game.cards import ACTIONS
from ..game.knowledge.observation import scratch
from ..game.plumbing.errors import brief, whole_number
from ..game.plumbing.parallel import parallel_for
from ..game.plumbing.streams import Purpose, child_seeds, derive_seed
from ..game.plumbing.structs import Flags, Floats, Integers, Seeds
from ..game.state import INFO_STATE
from ..game.views import METADATA_ROWS, masks_of
from . import kernels
from .common import Forfeits, Reward, pays_points
from .opponents import LEARNER, SELF_PLAY, Entry, Opponents, read_lineup

MAX_ENVS = 2**20
_MOST_DEALS_WITHOUT_CHOICE = 1000
_OWN_SEEDS = np.zeros(0, np.uint64)
_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.int8)


class Outcome(NamedTuple):
    """What came of the learner's action in each of some sub-environments."""

    rewards: NDArray[np.float64]
    wins: NDArray[np.float64]  # the learner's share of each
    done: Flags
    forfeits: Flags


class SubEnvs:
    """Several series of games, played side by side by one runner.

    Each one's games depend on its seed alone, and stop only where the learner has a choice.
    """

    def __init__(
        self,
        size: int,
        rules: Rules,
        opponent: Opponents | None,
        reward: Reward,
        threads: int = 1,
        may_play_all_seats: bool = False,
    ) -> None:
        size = whole_number("n_envs", size, 1, MAX_ENVS)
        self.rules = rules
        self.by_points = pays_points(reward)
        self.reward: Reward = reward
        self.runner = Runner(rules, size, [None], threads)
        self.rows = self.runner.rows
        self.in_play = np.zeros(size, bool)
        self._series = np.zeros(size, kernels.SERIES)
        self._forfeits = Forfeits(rules, self.by_points)
        self._observation_size = observation_size(rules)
        self._may_play_all_seats = may_play_all_seats
        self.entries = [SELF_PLAY]  # the runner's agents, lineup after lineup
        self.set_opponent(opponent, self.rows)
        self.reseed(self.seeds_from(None))

    @property
    def seats(self) -> Integers:
        """The learner's seat in each game, where there is an opponent."""
        return self._series["seat"]

    def opponent_of(self, row: int) -> Opponents | None:
        return self.entries[self._series["lineup"][row]].given

    def set_opponent(self, opponent: Opponents | None, rows: Integers) -> None:
        """Change the opponent of the games that are dealt in `rows` from now on."""
        if opponent is None and not self._may_play_all_seats:
            raise InputError("this env needs an opponent; to play every seat, use BatchEnv")
        lineup = [] if opponent is None else read_lineup(opponent, self.rules)
        self._series["lineup"][rows] = len(self.entries) if lineup else LEARNER
        self._keep_needed([*self.entries, *lineup])

    def _keep_needed(self, entries: list[Entry]) -> None:
        """Seat those that a game has or may get, and let go of the rest."""
        lineups = self._series["lineup"]
        is_needed = np.zeros(len(entries), bool)
        for first in (LEARNER, *np.unique(lineups)):
            is_needed[first : first + entries[first].lineup_size] = True
        wanted = is_needed.sum()
        seating = self.runner.games["occupants"]["agent"]
        is_needed[seating] = True
        new_index = is_needed.cumsum() - 1
        lineups[:], seating[:] = new_index[lineups], new_index[seating]
        self.entries = [entries[at] for at in np.flatnonzero(is_needed)]
        self._some_are_leaving = len(self.entries) > wanted
        self._shares = np.array([entry.share for entry in self.entries])
        self.runner.set_agents([entry.seated for entry in self.entries])

    def seeds_from(self, seed: int | None) -> Seeds:
        return child_seeds(derive_seed(seed, Purpose.ENVIRONMENT), self.rows)

    def reseed(self, seeds: Seeds, rows: Any = slice(None)) -> None:
        self._series["seed"][rows], self._series["since_seeding"][rows] = seeds, 0

    def deal(
        self,
        rows: Integers,
        deck: tuple[int, ...] | None = None,
        draw_seed: Callable[[], int] | None = None,
    ) -> None:
        """Begin the next game that has a choice. For one row, `draw_seed` replaces its seeds."""
        if not len(rows):
            return
        runner, waiting = self.runner, rows
        order = runner.use_deck(rows, deck)
        self.in_play[rows] = False  # so that a game which an opponent breaks cannot be stepped
        for _ in range(_MOST_DEALS_WITHOUT_CHOICE):
            kernels.deal_next(
                waiting,
                np.array([draw_seed()], np.uint64) if draw_seed else _OWN_SEEDS,
                order,
                runner.games,
                runner.log.spans,
                self._series,
                self._shares,
                runner.occupants,
                runner.packed_rules,
            )
            runner.announce(waiting)
            runner.advance(waiting)
            if not len(waiting := waiting[runner.are_over(waiting)]):
                self.in_play[rows] = True
                if self._some_are_leaving:
                    self._keep_needed(self.entries)
                return
        raise InputError(
            f"under {self.rules.name} the learner had no choice "
            f"in {_MOST_DEALS_WITHOUT_CHOICE:,} deals"
        )

    def checked(self, actions: Any) -> Integers:
        """`actions` as an array, if there is one for each game. They need not be legal."""
        array = as_actions(actions, len(self.rows))
        if array.view(np.uint64).max() >= ACTIONS:
            raise IllegalActionError(f"actions run from 0 to {ACTIONS - 1}, not {brief(actions)}")
        return array

    def check_in_play(self, rows: Any) -> None:
        if not self.in_play[rows].all():
            raise IllegalActionError("no game is in progress: call reset()")

    def play(self, rows: Integers, actions: Integers) -> Flags:
        """Make legal actions, and say which games are then over."""
        self.in_play[rows] = False
        self.runner.advance(rows, actions)
        done = self.runner.are_over(rows)
        self.in_play[rows] = ~done
        return done

    def play_and_deal(self, actions: Integers) -> tuple[Views, Floats, Flags]:
        """Make a legal action in every one, and go on to the next game where one ends.

        One compiled call does it all while a game is in the CPU's cache. Only if an opponent has
        to be asked is there another.
        """
        runner, size = self.runner, len(self.rows)
        info = runner.context.memory.empty("info", (size,), INFO_STATE)
        metadata = np.empty((METADATA_ROWS, size), np.int64)
        rewards = np.zeros((size, self.rules.players), np.float32)
        done = np.zeros(size, bool)
        self.in_play[:] = False
        while True:
            dealt = np.zeros(size, bool)
            parallel_for(
                kernels.play_and_deal,
                size,
                runner.context.threads,
                actions,
                runner.games,
                runner.legal,
                runner.waiting_for,
                runner.log.events,
                runner.log.spans,
                self._series,
                self._shares,
                runner.occupants,
                runner.packed_rules,
                self.by_points,
                info,
                metadata,
                rewards,
                done,
                dealt,
            )
            runner.announce(dealt)
            if not runner.ask_agents():
                break
            actions = NO_NUMBERS
        self.in_play[:] = True
        if self._some_are_leaving:
            self._keep_needed(self.entries)
        views = Views._from_parts(self.rules, runner.context, info, metadata, runner.log.events)
        return views, rewards, done

    def play_one(self, row: int, action: int) -> tuple[Floats, Any, float, float, bool]:
        """Make a legal action, or NO_ACTION, in one game. Against a level, it is one compiled call.

        Returns the learner's observation, mask, reward and share of the win, and if it has ended.
        """
        runner = self.runner
        observation = np.empty(self._observation_size, _FLOAT)
        mask = np.empty(ACTIONS, _BYTE)
        while True:
            waiting_for, reward, win = kernels.play_and_observe(
                row,
                action,
                runner.games,
                runner.legal,
                runner.waiting_for,
                runner.log.events,
                runner.log.spans,
                self.by_points,
                observation,
                mask,
                scratch.beliefs,
            )
            self.in_play[row] = waiting_for == CALLER
            if waiting_for in (CALLER, NOBODY):
                return observation, mask, reward, win, waiting_for == NOBODY
            action = runner.answer_in(row, waiting_for)

    def play_or_forfeit(self, rows: Integers, actions: Integers) -> Outcome:
        """Make an action in each of `rows`.

        An illegal one ends its game as a loss, and leaves its cards as they were.
        """
        self.check_in_play(rows)
        forfeits = self.runner.legal.take(rows) >> actions & 1 == 0
        if forfeits.any():
            first, done = forfeits.argmax(), forfeits.copy()
            who = f"the learner in env {rows[first]}" if len(self.rows) > 1 else "the learner"
            self._forfeits.log(who, int(actions[first]), int(forfeits.sum()))
            self.in_play[rows[forfeits]] = False
            done[~forfeits] = self.play(rows[~forfeits], actions[~forfeits])
        else:
            done = self.play(rows, actions)
        rewards, wins = np.empty(len(rows)), np.empty(len(rows))
        kernels.fill_outcomes(rewards, wins, rows, self.runner.games, self._series, self.by_points)
        rewards[forfeits] = self._forfeits.reward
        return Outcome(rewards, wins, done, forfeits)

    def views(self, rows: Integers) -> Views:
        """What the learner sees, where there is an opponent."""
        return self.runner.views(rows, self.seats[rows])

    def masks(self, rows: Integers) -> Flags:
        """[rows, 58]: the learner's legal actions.

        Vector envs ask a policy to act on a finished game too, so there it may pass.
        """
        return masks_of(np.where(self.in_play.take(rows), self.runner.legal.take(rows), 1 << PASS))
