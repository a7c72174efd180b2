"""A match, cut into chunks of numbered deals that can be played anywhere and in any order."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...agents.faults import AgentError
from ...agents.names import AgentLike, make_player
from ...agents.protocols import Reads
from ...agents.running.players import Player
from ...agents.running.runner import Runner
from ...agents.running.serial_runner import SerialRunner
from ...game import Game, InputError, Record, Rules, Views
from ...game.engine import share_of_win
from ...game.plumbing.compiled import entry
from ...game.plumbing.streams import Purpose, child_seeds, derive_seed, seat_seeds
from ...game.plumbing.structs import Integers, Structs
from ...game.rules import RulesLike
from ..statistics.tally import Habits, Moments, Sums, Tally

_BATCH_GAMES = 1024
_CHUNKS_TO_SHARE_OUT, _FEWEST_GAMES = 8, 256  # a short match is cut up too, but not into crumbs
_GAME_NUMBER_BITS, _MATCH_NUMBER_BITS = 34, 28


class Outcome(Sums):
    tallies: list[Tally]  # one for each of the match's agents
    lead: Moments  # the first agent's wins minus the last one's
    # For each of the match's players: the CPU time of its calls, and their number of moves.
    seconds: list[float]
    decisions: list[int]


@dataclass(frozen=True, eq=False)
class Match:
    """Each of `agents` plays the same deals, from every seat, against a table of `opponent`."""

    rules: Rules
    agents: tuple[Player, ...]
    opponent: Player
    seed: int
    purpose: Purpose = Purpose.EVALUATION
    repeat: int = 0  # how many earlier matches of an evaluation have the same names

    @property
    def players(self) -> tuple[Player, ...]:
        return (*self.agents, self.opponent)

    @property
    def on_threads(self) -> bool:
        return all(player.on_threads(self.rules) for player in self.players)

    def chunks(self, deals: range) -> Iterator[range]:
        """They can change what an agent does, so they must not depend on the workers."""
        most = min(player.traits(self.rules).games_per_chunk for player in self.players)
        games = max(_FEWEST_GAMES, len(deals) * self.rules.players / _CHUNKS_TO_SHARE_OUT)
        size = math.ceil(min(most, games) / self.rules.players)
        return (deals[start : start + size] for start in range(0, len(deals), size))

    def game_numbers(self, side: int, deals: Integers, seat: Integers) -> Integers:
        """For `views.game`. They differ from other matches', and depend on no other entrant."""
        names = ascii((self.agents[side].name, self.opponent.name, side, self.repeat))
        number = zlib.crc32(names.encode()) % 2**_MATCH_NUMBER_BITS
        return (number << _GAME_NUMBER_BITS) + deals * self.rules.players + seat


def seconds_per_move(outcomes: dict[Match, Outcome]) -> dict[str, float]:
    """From the matches with a user's agent. The others' results are the same in every run."""
    seconds, moves = Counter[Any](), Counter[str]()
    for match, outcome in outcomes.items():
        if not all(player.traits(match.rules).identity for player in match.players):
            for at, player in enumerate(match.players):
                seconds.update({player.name: outcome.seconds[at]})
                moves[player.name] += outcome.decisions[at]
    return {name: seconds[name] / count for name, count in moves.items() if count}


class _Side:
    """A player for one chunk, with the time that it takes."""

    def __init__(self, player: Player, rules: Rules, cleanup: ExitStack) -> None:
        self.player, self.seconds, self.decisions = player, 0.0, 0
        self._playing = cleanup.enter_context(player.for_a_chunk())
        seated = self._playing.seated(rules)
        self._act_batch = seated.act_batch
        begin = None if player.has_only_act else seated.begin
        self.seated = seated._replace(act_batch=self._timed, begin=begin)

    def _timed(self, views: Views) -> Any:
        started = self._playing.cpu_seconds()
        actions = self._act_batch(views)
        self.seconds += self._playing.cpu_seconds() - started
        self.decisions += len(views)
        return actions


@contextmanager
def _runner_for(
    rules: Rules, size: int, sides: Sequence[_Side], seating: Sequence[int]
) -> Iterator[Runner]:
    """Where an agent has only `act`, each of its seats in `seating` gets a fresh one."""
    seated = [side.seated for side in sides]
    if not any(side.player.has_only_act for side in sides):
        yield Runner(rules, size, seated)
        return
    with ExitStack() as cleanup:
        takers = {
            seat: cleanup.enter_context(closing(sides[side].player.turn_taker(rules)))
            for seat, side in enumerate(seating)
            if sides[side].player.has_only_act
        }
        runner = SerialRunner(rules, size, seated, takers)
        yield runner
        for seat, taker in takers.items():
            sides[seating[seat]].seconds += taker.cpu_seconds
            sides[seating[seat]].decisions += runner.turns_taken[seat]


def play_chunk(match: Match, deals: range) -> Outcome:
    all_wins, tallies = [], []
    seconds = [0.0] * len(match.players)
    decisions = [0] * len(match.players)
    for index, agent in enumerate(match.agents):
        with ExitStack() as cleanup:
            sides = [_Side(player, match.rules, cleanup) for player in (agent, match.opponent)]
            try:
                wins, habits = _play_deals(match, index, sides, deals)
            except AgentError as error:
                raise _completed(error, sides, match.seed) from error.__cause__
        all_wins.append(wins)
        tallies.append(Tally.of(wins, deals.start, *habits))
        for at, side in zip((index, -1), sides, strict=True):
            seconds[at] += side.seconds
            decisions[at] += side.decisions
    lead = Moments.of((all_wins[0] - all_wins[-1]).sum(axis=1))
    return Outcome(tallies=tallies, lead=lead, seconds=seconds, decisions=decisions)


def _play_deals(
    match: Match, index: int, sides: list[_Side], deals: range
) -> tuple[Integers, list[Habits]]:
    """The wins of `match.agents[index]` as [deals, seats], and its and the opponent's habits."""
    seats, count = match.rules.players, len(deals)
    # A row for each game: all the deals from the first seat, then from the second, and so on.
    seat = np.arange(seats).repeat(count)
    deal = np.tile(np.arange(deals.start, deals.stop), seats)
    seeds = child_seeds(derive_seed(match.seed, match.purpose), deal)
    seating = (np.arange(seats) != seat[:, None]).astype(np.int64)
    agent_seeds = seat_seeds(seeds, seats, seat)
    numbers = match.game_numbers(index, deal, seat)
    # No batch of a user's act_batch, and no object with act, may meet two hands of the same deal.
    stretch = len(seat) if all(side.seated.traits.identity for side in sides) else count
    size = min(stretch, _BATCH_GAMES)
    wins = np.empty(len(seat), np.int64)
    sums = np.zeros((2, len(Habits.model_fields)), np.int64)
    for start in range(0, len(seat), stretch):
        with _runner_for(match.rules, size, sides, seating[start].tolist()) as runner:
            for first in range(start, start + stretch, size):
                rows = slice(first, min(first + size, start + stretch))
                runner.play(seeds[rows], seating[rows], agent_seeds[rows], numbers[rows])
                _add_up(wins[rows], sums, runner.games, seat[rows])
    habits = [Habits(**dict(zip(Habits.model_fields, row, strict=True))) for row in sums.tolist()]
    return wins.reshape(seats, count).T, habits


def _completed(error: AgentError, sides: list[_Side], seed: int) -> AgentError:
    """With the run's seed, and for a fault without a line, that of the method that acts."""
    player = next(side.player for side in sides if side.player.name == error.agent)
    fault = error.fault._replace(place=error.fault.place or player.place)
    return AgentError(fault, error.record, error.seat, seed)


def play_game(
    agents: Sequence[AgentLike], rules: RulesLike = "classic", seed: int | None = None
) -> Record:
    """Play one game, with an agent for each seat, and return its record."""
    dealt = Game(rules, seed)
    rules = dealt.rules
    seeds = np.array([dealt.seed], np.uint64)
    if isinstance(agents, str) or len(agents) != rules.players:
        raise InputError(f"{rules.name} needs a list of {rules.players} agents, one for each seat")
    players = [make_player(agent, rules) for agent in agents]
    seating = range(rules.players)
    number = (seeds >> np.uint64(2)).astype(np.int64)
    with ExitStack() as cleanup:
        sides = [_Side(player, rules, cleanup) for player in players]
        # The record is made from the history, which the levels alone would not have kept.
        for side in sides:
            traits = side.seated.traits._replace(reads=Reads.HISTORY)
            side.seated = side.seated._replace(traits=traits)
        with _runner_for(rules, 1, sides, seating) as runner:
            runner.play(seeds, np.array([seating]), seat_seeds(seeds, rules.players), number)
    return Record.from_game(runner.game(0), [player.name for player in players])


@entry
def _add_up(wins: Integers, sums: Integers, games: Structs, agents_seats: Integers) -> None:
    """The agent's wins in each game, and the fields of Habits for it and for the opponent."""
    for row in range(len(wins)):
        public, occupants = games[row].state.public, games[row].occupants
        wins[row] = share_of_win(public, agents_seats[row])
        for seat in range(public.rules.players):
            side = int(seat != agents_seats[row])
            sums[side, 0] += 1
            sums[side, 1] += games[row].actions
            sums[side, 2] += occupants[seat].cards_drawn
            sums[side, 3] += occupants[seat].wild_choices
            sums[side, 4] += occupants[seat].wilds_kept
