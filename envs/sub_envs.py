"""The sub-environments behind every batched env, each an endless series of games."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..agents.candidates import NO_ACTION
from ..agents.game_loop.event_log import LENGTH, START
from ..agents.game_loop.kernels import NOBODY, deal_one, fill_view, play_on, seat_one
from ..agents.game_loop.runner import NO_NUMBERS, Runner
from ..agents.protocols import Reads, as_actions
from ..game import PASS, IllegalActionError, InputError, Rules, Views
from ..game.cards import ACTIONS
from ..game.events import Events
from ..game.plumbing.compiled import entry, inlined
from ..game.plumbing.errors import brief, whole_number
from ..game.plumbing.parallel import parallel_for
from ..game.plumbing.streams import Purpose, child_seed, child_seeds, derive_seed, seat_seed
from ..game.plumbing.structs import (
    ROWS_AHEAD,
    Flags,
    Floats,
    Integers,
    Seeds,
    Structs,
    prefetch,
    struct,
)
from ..game.referee import NO_DECK, final_reward
from ..game.state import INFO_STATE
from ..game.views import METADATA_ROWS, masks_of
from .common import Forfeits, Reward, pays_points
from .opponents import Opponents, agent_in, learners_seat, read_opponents

MAX_ENVS = 2**20
_MOST_DEALS_WITHOUT_CHOICE = 1000
_HISTORY = int(Reads.HISTORY)
# Its seed, and the numbers of games dealt since it got that and ever.
_SERIES = struct(seed=np.uint64, since_seeding=np.int64, in_all=np.int64)


class Outcome(NamedTuple):
    """Of a learner's action in each of some sub-environments."""

    rewards: NDArray[np.float64]
    done: Flags
    forfeits: Flags


class SubEnvs:
    """Each one's games depend on its seed alone, and stop only where the learner has a choice."""

    def __init__(
        self,
        size: int,
        rules: Rules,
        opponent: Opponents | None,
        reward: Reward,
        threads: int = 1,
    ) -> None:
        size = whole_number("n_envs", size, 1, MAX_ENVS)
        self.rules = rules
        self.by_points = pays_points(reward)
        self.reward: Reward = reward
        players, self._shares = [], np.zeros(0)
        if opponent is not None:
            players, self._shares = read_opponents(opponent, rules)
        self.runner = Runner(rules, size, [None, *(p.seated(rules) for p in players)], threads)
        self.rows = self.runner.rows
        self.seats = np.zeros(size, np.int64)  # the learner's, where there is an opponent
        self.in_play = np.zeros(size, bool)
        self._series = np.zeros(size, _SERIES)
        self._forfeits = Forfeits(rules, self.by_points)
        self.reseed(self.seeds_from(None))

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
        """Begin the next game that has a choice. `draw_seed` replaces their own seeds."""
        if not len(rows):
            return
        waiting, players = rows, self.rules.players
        self.in_play[rows] = False  # so that a game which an opponent breaks cannot be stepped
        for _ in range(_MOST_DEALS_WITHOUT_CHOICE):
            count = len(waiting)
            seeds = np.empty(count, np.uint64)
            seat_seeds = np.empty((count, players), np.uint64)
            numbers = np.empty(count, np.int64)
            seating = np.empty((count, players), np.int64)
            if draw_seed:
                seeds[:] = draw_seed()
            _next_games(
                seeds,
                seating,
                seat_seeds,
                numbers,
                self.seats,
                self._series,
                waiting,
                self._shares,
                not draw_seed,
            )
            self.runner.deal(waiting, seeds, seating, seat_seeds, numbers, deck)
            self.runner.advance(waiting)
            if not len(waiting := waiting[self.runner.are_over(waiting)]):
                self.in_play[rows] = True
                return
        raise InputError(
            f"under {self.rules.name} the learner had no choice "
            f"in {_MOST_DEALS_WITHOUT_CHOICE:,} deals"
        )

    def checked(self, actions: Any) -> Integers:
        """An action for each one, whether or not it is legal."""
        array = as_actions(actions, len(self.rows))
        if array.view(np.uint64).max() >= ACTIONS:
            raise IllegalActionError(f"actions run from 0 to {ACTIONS - 1}, not {brief(actions)}")
        return array

    def are_illegal(self, rows: Integers, actions: Integers) -> Flags:
        self.check_in_play(rows)
        return self.runner.legal.take(rows) >> actions & 1 == 0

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
                _play_and_deal,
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
        views = Views._from_parts(self.rules, runner.context, info, metadata, runner.log.events)
        return views, rewards, done

    def play_or_forfeit(self, rows: Integers, actions: Integers) -> Outcome:
        """An illegal action ends its game as a loss, and leaves its cards as they were."""
        forfeits = self.are_illegal(rows, actions)
        if forfeits.any():
            first, done = forfeits.argmax(), forfeits.copy()
            who = f"the learner in env {rows[first]}" if len(self.rows) > 1 else "the learner"
            self._forfeits.log(who, int(actions[first]), int(forfeits.sum()))
            self.in_play[rows[forfeits]] = False
            done[~forfeits] = self.play(rows[~forfeits], actions[~forfeits])
        else:
            done = self.play(rows, actions)
        rewards, ended = np.zeros(len(rows)), rows[done]
        if len(ended):  # most steps of a single env end no game
            by_seat = self.runner.rewards(ended, self.by_points)
            rewards[done] = by_seat[np.arange(len(ended)), self.seats[ended]]
            rewards[forfeits] = self._forfeits.reward
        return Outcome(rewards, done, forfeits)

    def views(self, rows: Integers) -> Views:
        if len(self._shares):
            return self.runner.views(rows, self.seats.take(rows))
        return self.runner.views(rows)

    def masks(self, rows: Integers) -> Flags:
        """Vector envs ask a policy to act on a finished game too, so there it may pass."""
        return masks_of(np.where(self.in_play.take(rows), self.runner.legal.take(rows), 1 << PASS))


def single_learner_envs(size: int, rules: Rules, opponent: Opponents, reward: Reward) -> SubEnvs:
    if opponent is None:
        raise InputError("this env needs an opponent; to play every seat, use BatchEnv")
    return SubEnvs(size, rules, opponent, reward)


@entry
def _next_games(
    seeds: Seeds,
    seating: Integers,
    seat_seeds: Seeds,
    numbers: Integers,
    learner_seats: Integers,
    all_series: Structs,
    rows: Integers,
    shares: NDArray[np.float64],
    with_own_seeds: bool,
) -> None:
    for at in range(len(rows)):
        seed, numbers[at] = _next_of_series(all_series, rows[at])
        seeds[at] = seed if with_own_seeds else seeds[at]
        learner_seats[rows[at]] = learners_seat(seeds[at], seating.shape[1])
        for seat in range(seating.shape[1]):
            seating[at, seat] = agent_in(seat, seating.shape[1], seeds[at], shares)
            seat_seeds[at, seat] = seat_seed(seeds[at], seat)


@inlined
def _next_of_series(all_series: Structs, row: int) -> tuple[Any, int]:
    """The game's seed and its number."""
    series = all_series[row]
    seed = child_seed(series.seed, series.since_seeding)
    number = series.in_all * len(all_series)
    series.since_seeding += 1
    series.in_all += 1
    return seed, number + row


@entry
def _play_and_deal(
    first: int,
    end: int,
    actions: Integers,
    games: Structs,
    legal: Integers,
    waiting_for: Integers,
    events: Events,
    spans: Integers,
    all_series: Structs,
    shares: NDArray[np.float64],
    occupants: Structs,
    rules: Structs,
    by_points: bool,
    info: Structs,
    metadata: Integers,
    rewards: Floats,
    done: Flags,
    dealt: Flags,
) -> None:
    players = rewards.shape[1]
    reads = np.int64(_HISTORY)
    for row in range(first, end):
        ahead = min(row + ROWS_AHEAD, end - 1)
        prefetch(games, ahead)
        prefetch(info, ahead)
        prefetch(events, spans[START, ahead] + spans[LENGTH, ahead])
        game = games[row]
        span = spans[:, row]
        action = actions[row] if len(actions) else NO_ACTION
        while True:
            waiting_for[row], legal[row] = play_on(game, action, events, span, reads)
            if waiting_for[row] != NOBODY:
                break
            if not done[row]:  # else it is a game in which the learner had no choice
                for seat in range(players):
                    rewards[row, seat] = final_reward(game.state, seat, by_points)
            done[row] = dealt[row] = True
            seed, number = _next_of_series(all_series, row)
            deal_one(game, span, seed, number, rules[0], NO_DECK, reads)
            for seat in range(players):
                agent = agent_in(seat, players, seed, shares)
                seat_one(game.occupants[seat], occupants[agent], seat_seed(seed, seat))
            action = NO_ACTION
        fill_view(info[row], metadata[:, row], game, span, row, game.state.public.mover)
