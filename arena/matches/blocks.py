"""Plays one block of a match, or one game."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import numpy as np

from ...agents.faults import AgentError
from ...agents.game_loop.players import Player, ProcessReport
from ...agents.game_loop.runner import Runner
from ...agents.game_loop.serial_runner import SerialRunner
from ...agents.global_generators import global_generators_restored, seed_global_generators
from ...agents.memory import seat_seeds_of
from ...agents.names import AgentLike, make_player
from ...agents.protocols import Reads
from ...game import Game, InputError, Record, Rules, Views
from ...game.plumbing.compiled import entry
from ...game.plumbing.streams import child_seeds, derive_seed, seat_seeds
from ...game.plumbing.structs import Integers, Structs
from ...game.rules import RulesLike
from ...jobs.processes.launcher import AT_NO_KNOWN_LINE
from ..reports.logs import Output
from ..statistics.tally import Moments, PlayCounts, Tally
from .game_table import GameTable
from .match import LARGEST_BATCH, Batching, Match, Outcome, spans

OnBatch = Callable[[int, bytes], object]  # gets one of a finished batch's deals, and its bytes


class _Side:
    """A player for one block, with the time that it takes."""

    def __init__(
        self,
        player: Player,
        rules: Rules,
        cleanup: ExitStack,
        is_recorded: bool,
        output: list[bytes] | None = None,
    ) -> None:
        self.report = ProcessReport(output)
        self.player, self.seconds, self.decisions = player, 0.0, 0
        self.playing = cleanup.enter_context(player.for_a_block(self.report))
        self._plain = seated = self.playing.seated(rules)
        begin = seated.begin
        if not (seated.traits.identity or player.has_own_process):  # a user's object
            cleanup.enter_context(global_generators_restored())
            begin = self._seed_and_begin
        # A record is made from the history, which the levels alone would not have kept.
        traits = seated.traits._replace(reads=Reads.HISTORY) if is_recorded else seated.traits
        begin = None if player.has_only_act else begin
        self.seated = seated._replace(traits=traits, act_batch=self._timed, begin=begin)

    def _seed_and_begin(self, views: Views) -> None:
        seed_global_generators(int(seat_seeds_of(views)[0]))
        if self._plain.begin:
            self._plain.begin(views)

    def _timed(self, views: Views) -> Any:
        started = self.playing.cpu_seconds()
        actions = self._plain.act_batch(views)
        self.seconds += self.playing.cpu_seconds() - started
        self.decisions += len(views)
        return actions


@contextmanager
def _serial_runner(
    rules: Rules,
    size: int,
    sides: Sequence[_Side],
    seating: Sequence[int],
    after_each_game: Callable[[Runner, int], None] | None = None,
) -> Iterator[Runner]:
    """Give a runner that plays one game after another, and then add up the sides' times.

    An agent with only `act` is made anew for each of its seats in `seating`.
    """
    with ExitStack() as cleanup:
        takers = {
            seat: cleanup.enter_context(closing(sides[side].playing.turn_taker(rules)))
            for seat, side in enumerate(seating)
            if sides[side].player.has_only_act
        }
        runner = SerialRunner(rules, size, [side.seated for side in sides], takers, after_each_game)
        yield runner
        for seat, taker in takers.items():
            sides[seating[seat]].seconds += taker.cpu_seconds
            sides[seating[seat]].decisions += runner.turns_taken[seat]


def play_block(
    match: Match,
    deals: range,
    table: GameTable | None = None,
    on_batch: OnBatch | None = None,
    output: Output | None = None,
) -> Outcome:
    """Play these deals of the match from every seat, and return their sums.

    The whole batches that `table` holds are not played again, and count for no time or habit.
    What the players' processes print is added to `output`, if that is given.
    """
    table = table or GameTable(match, deals)
    output = output or {}
    all_habits = []
    seconds = [0.0] * len(match.players)
    decisions = [0] * len(match.players)
    for index, agent in enumerate(match.agents):
        with ExitStack() as cleanup:
            sides = [
                _Side(player, match.rules, cleanup, table.has_moves, output.get(player.name))
                for player in (agent, match.opponent)
            ]
            try:
                all_habits.append(_Games(match, index, sides, table, on_batch).play())
            except AgentError as error:
                raise _completed(error, sides, match.seed) from error.__cause__
        for at, side in zip((index, -1), sides, strict=True):
            seconds[at] += side.seconds + side.report.descendants_seconds
            decisions[at] += side.decisions
    wins = table.games["wins"].reshape(table.shape).astype(np.int64)
    tallies = [Tally.of(wins[at].T, deals.start, *habits) for at, habits in enumerate(all_habits)]
    lead = Moments.of((wins[0] - wins[-1]).sum(axis=0))
    return Outcome(tallies=tallies, lead=lead, seconds=seconds, decisions=decisions)


class _Games:
    """The games of `match.agents[index]` in one block."""

    def __init__(
        self,
        match: Match,
        index: int,
        sides: list[_Side],
        table: GameTable,
        on_batch: OnBatch | None,
    ) -> None:
        self._match, self._index, self._sides = match, index, sides
        self._kind, self._table, self._on_batch = match.kinds[index], table, on_batch
        seats = match.rules.players
        # Each of these has an item for each row of the table.
        _, self._seat, place = np.indices(table.shape).reshape(3, -1)
        self._deal = table.deals.start + place
        self._seeds = child_seeds(derive_seed(match.seed, match.purpose), self._deal)
        self._seating = (np.arange(seats) != self._seat[:, None]).astype(np.int64)
        rounds = 0 if self._kind.is_symmetric else self._seat
        self._seat_seeds = seat_seeds(self._seeds, seats, rounds)
        self._numbers = match.game_numbers(index, self._deal, self._seat)
        self._habits = np.zeros((2, len(PlayCounts.model_fields)), np.int64)

    def play(self) -> list[PlayCounts]:
        """Play the games into the table. Return the agent's habits, and the opponent's."""
        if self._kind.batching is Batching.SERIAL:
            for seat in range(self._match.rules.players):
                self._play_in_turn(self._table.rows(self._index, seat, self._table.deals))
        else:
            self._play_in_batches()
        names = PlayCounts.model_fields
        return [PlayCounts(**dict(zip(names, row, strict=True))) for row in self._habits.tolist()]

    def _play_in_turn(self, rows: Integers) -> None:
        rows = rows[~self._table.are_played(rows)]
        if not len(rows):
            return

        def keep(runner: Runner, at: int) -> None:
            self._keep(rows[at : at + 1], runner, at)

        seating = self._seating[rows[0]].tolist()
        after_each_game = keep if self._on_batch else None
        rules = self._match.rules
        with _serial_runner(rules, len(rows), self._sides, seating, after_each_game) as runner:
            self._play(rows, runner)
        if not after_each_game:
            self._keep(rows, runner)

    def _play_in_batches(self) -> None:
        runner = None
        for rows in self._batches():
            if self._table.are_played(rows).all():
                continue
            if not (runner and len(runner.rows) == len(rows)):  # only a full runner calls `reset`
                runner = Runner(self._match.rules, len(rows), [side.seated for side in self._sides])
            self._play(rows, runner)
            self._keep(rows, runner)

    def _batches(self) -> Iterator[Integers]:
        match, index, table = self._match, self._index, self._table
        seats = range(match.rules.players)
        if self._kind.batching is Batching.FREE:
            for deals in spans(table.deals, LARGEST_BATCH, LARGEST_BATCH):
                rows = np.concatenate([table.rows(index, seat, deals) for seat in seats])
                yield from np.split(rows, range(LARGEST_BATCH, len(rows), LARGEST_BATCH))
        else:  # no batch of a user's agent may hold two hands of the same deal
            for deals in match.fixed_batches(index, table.deals):
                yield from (table.rows(index, seat, deals) for seat in seats)

    def _play(self, rows: Integers, runner: Runner) -> None:
        by_seat = self._seating.take(rows, axis=0), self._seat_seeds.take(rows, axis=0)
        runner.play(self._seeds[rows], *by_seat, self._numbers[rows])
        _add_play_counts(self._habits, runner.games, self._seat[rows])

    def _keep(self, rows: Integers, runner: Runner, first: int = 0) -> None:
        self._table.note(rows, runner, first)
        if self._on_batch:
            self._on_batch(self._deal.item(rows.item(0)), self._table.as_batch(rows))


def _completed(error: AgentError, sides: list[_Side], seed: int) -> AgentError:
    """Add the run's seed to the error. A fault without a line gets that of the acting method."""
    player = next(side.player for side in sides if side.player.name == error.agent)
    fault = error.fault
    if not (fault.place or AT_NO_KNOWN_LINE in fault.cause):
        fault = fault._replace(place=player.place)
    return AgentError(fault, error.record, error.seat, seed)


def play_game(
    agents: Sequence[AgentLike], rules: RulesLike = "classic", seed: int | None = None
) -> Record:
    """Play one game between agents.

    Args:
        agents: A name or an object for each seat.
        rules: A preset's name, a rules file or a `Rules`.
        seed: Decides the deal, and the agents' random choices.

    Returns:
        The game's `Record`.
    """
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
        with _serial_runner(rules, 1, sides, seating) as runner:
            runner.play(seeds, np.array([seating]), seat_seeds(seeds, rules.players), number)
    return Record.from_game(runner.game(0), [player.name for player in players])


@entry
def _add_play_counts(sums: Integers, games: Structs, agents_seats: Integers) -> None:
    """Add the games to the fields of PlayCounts, for the agent and for the opponent."""
    for at in range(len(games)):
        public, occupants = games[at].state.public, games[at].occupants
        for seat in range(public.rules.players):
            side = int(seat != agents_seats[at])
            sums[side, 0] += 1
            sums[side, 1] += games[at].actions
            sums[side, 2] += occupants[seat].cards_drawn
            sums[side, 3] += occupants[seat].wild_choices
            sums[side, 4] += occupants[seat].wilds_kept
