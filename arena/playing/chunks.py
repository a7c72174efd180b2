"""Plays one chunk of a match, or one game."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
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
from ...game.plumbing.streams import child_seeds, derive_seed, seat_seeds
from ...game.plumbing.structs import Integers, Structs
from ...game.rules import RulesLike
from ..statistics.tally import Habits, Moments, Tally
from .journal import Page
from .match import Match, Outcome

_BATCH_GAMES = 1024


class _Side:
    """A player for one chunk, with the time that it takes."""

    def __init__(self, player: Player, rules: Rules, cleanup: ExitStack, is_recorded: bool) -> None:
        self.player, self.seconds, self.decisions = player, 0.0, 0
        self._playing = cleanup.enter_context(player.for_a_chunk())
        seated = self._playing.seated(rules)
        self._act_batch = seated.act_batch
        begin = None if player.has_only_act else seated.begin
        # A record is made from the history, which the levels alone would not have kept.
        traits = seated.traits._replace(reads=Reads.HISTORY) if is_recorded else seated.traits
        self.seated = seated._replace(traits=traits, act_batch=self._timed, begin=begin)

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


def play_chunk(match: Match, deals: range, page: Page | None = None) -> Outcome:
    """With `page`, the games that it has are not played again, and it gets the others."""
    is_recorded = bool(page and page.has_moves)
    all_wins, tallies = [], []
    seconds = [0.0] * len(match.players)
    decisions = [0] * len(match.players)
    for index, agent in enumerate(match.agents):
        with ExitStack() as cleanup:
            players = agent, match.opponent
            sides = [_Side(player, match.rules, cleanup, is_recorded) for player in players]
            try:
                wins, habits = _play_deals(match, index, sides, deals, page)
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
    match: Match, index: int, sides: list[_Side], deals: range, page: Page | None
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
    are_ours = all(side.seated.traits.identity for side in sides)
    stretch = len(seat) if are_ours and not page else count
    size = min(stretch, _BATCH_GAMES)
    if page:
        is_serial = any(side.player.has_only_act for side in sides)
        size = 1 if is_serial else min(size, page.most_unsaved_games)
    wins = np.empty(len(seat), np.int64)
    sums = np.zeros((2, len(Habits.model_fields)), np.int64)
    for start in range(0, len(seat), stretch):
        to_play = start + (page.missing(index, seat[start]) if page else np.arange(stretch))
        with _runner_for(match.rules, size, sides, seating[start].tolist()) as runner:
            for first in range(0, len(to_play), size):
                rows = to_play[first : first + size]
                runner.play(
                    seeds[rows],
                    seating.take(rows, axis=0),
                    agent_seeds.take(rows, axis=0),
                    numbers[rows],
                )
                _add_up(wins, sums, runner.games, rows, seat)
                if page:
                    page.note(index, seat[start], rows - start, runner)
    if page:
        wins = page.games["wins"][index].astype(np.int64)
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
        sides = [_Side(player, rules, cleanup, is_recorded=True) for player in players]
        with _runner_for(rules, 1, sides, seating) as runner:
            runner.play(seeds, np.array([seating]), seat_seeds(seeds, rules.players), number)
    return Record.from_game(runner.game(0), [player.name for player in players])


@entry
def _add_up(
    wins: Integers, sums: Integers, games: Structs, rows: Integers, agents_seats: Integers
) -> None:
    """The agent's wins in these rows' games, and the fields of Habits for it and the opponent."""
    for at in range(len(rows)):
        public, occupants = games[at].state.public, games[at].occupants
        agents_seat = int(agents_seats[rows[at]])
        wins[rows[at]] = share_of_win(public, agents_seat)
        for seat in range(public.rules.players):
            side = int(seat != agents_seat)
            sums[side, 0] += 1
            sums[side, 1] += games[at].actions
            sums[side, 2] += occupants[seat].cards_drawn
            sums[side, 3] += occupants[seat].wild_choices
            sums[side, 4] += occupants[seat].wilds_kept
