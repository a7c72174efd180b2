"""A match, cut into blocks of numbered deals that can be played anywhere and in any order.

A block gets fresh processes, and a batch a `reset`, so their borders can change what an agent does.
They follow from the deal's number and the kinds of agent alone. They start small and grow, so that
a short match has several, and a long one loses no speed.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from ...agents.game_loop.players import Player
from ...game import Rules
from ...game.plumbing.streams import Purpose
from ...game.plumbing.structs import Integers
from ..statistics.tally import Moments, Sums, Tally

LARGEST_BATCH = 1024  # no batch has more games, or reaches across a multiple of so many deals
_FIRST_BATCH = 32
_FIRST_BLOCK_GAMES = 256  # enough to outweigh the start of a process
_GAME_NUMBER_BITS, _MATCH_NUMBER_BITS = 34, 28


class Outcome(Sums):
    tallies: list[Tally]  # one for each of the match's agents
    lead: Moments  # the first agent's wins minus the last one's
    # For each of the match's players: the CPU time of its calls, and their number of moves.
    seconds: list[float]
    decisions: list[int]

    def mirrored(self) -> "Outcome":
        """The same outcome from the opponent's side, between two players."""
        return Outcome(
            tallies=[self.tallies[0].mirrored()],
            lead=self.lead,
            seconds=self.seconds[::-1],
            decisions=self.decisions[::-1],
        )


class Batching(Enum):
    """How the games of a table are put into batches."""

    SERIAL = auto()  # an agent has only `act`, so each game is a batch of its own
    FREE = auto()  # both agents are ours, and play a game alike in whatever batch it is
    FIXED = auto()  # a user's `act_batch` may not, so the batches follow from the deals' numbers


class TableKind(NamedTuple):
    """How one of a match's agents and the opponent play each other.

    At a symmetric table, a seat's seed is the same whoever sits there, so that neither comes first.
    A table is symmetric if it has two seats, a user's agent and no built-in one, since nothing then
    says which is the opponent.
    """

    batching: Batching
    is_symmetric: bool
    largest_fixed_batch: int  # in deals; 1 with any other batching


@dataclass(frozen=True, eq=False)
class Match:
    """Each of `agents` plays the same deals, from every seat, against a table of `opponent`."""

    rules: Rules
    agents: tuple[Player, ...]
    opponent: Player
    seed: int
    purpose: Purpose = Purpose.EVALUATION
    repeat: int = 0  # how many earlier matches of an evaluation have the same `labels`

    @property
    def players(self) -> tuple[Player, ...]:
        return (*self.agents, self.opponent)

    @property
    def on_threads(self) -> bool:
        return all(player.on_threads(self.rules) for player in self.players)

    @cached_property
    def mirrored(self) -> "Match":
        return replace(self, agents=(self.opponent,), opponent=self.agents[0])

    @cached_property
    def kinds(self) -> list[TableKind]:
        """The kind of each of `agents`' table."""
        return [self._kind_of((agent, self.opponent)) for agent in self.agents]

    def _kind_of(self, table: tuple[Player, Player]) -> TableKind:
        is_ours = _are_ours(table, self.rules)
        has_built_in = any(player.built_in for player in table)
        is_symmetric = self.rules.players == 2 and not (has_built_in or is_ours)
        if any(player.has_only_act for player in table):
            return TableKind(Batching.SERIAL, is_symmetric, 1)
        if is_ours:
            return TableKind(Batching.FREE, is_symmetric, 1)
        largest = min(LARGEST_BATCH, self._deals_per_block(table))
        return TableKind(Batching.FIXED, is_symmetric, largest)

    def blocks(self, deals: range) -> Iterator[range]:
        """Cut the deals into blocks, each of which holds whole batches."""
        first = _FIRST_BLOCK_GAMES // self.rules.players
        largest = max(self._deals_per_block(self.players), self._largest_fixed_batch)
        # The quickest games take less time than a block's start.
        if _are_ours(self.players, self.rules):
            first = max(first, largest // 8)
        return spans(deals, first, largest)

    def fixed_batches(self, side: int, deals: range) -> Iterator[range]:
        """Cut the deals into the batches that a user's `act_batch` gets from each seat."""
        return spans(deals, _FIRST_BATCH, self.kinds[side].largest_fixed_batch)

    def in_whole_batches(self, deals: int) -> int:
        """Round a number of deals up to where a match can go on without playing any again."""
        onwards = range(deals - 1, deals + LARGEST_BATCH)
        return next(spans(onwards, _FIRST_BATCH, self._largest_fixed_batch)).stop

    def _deals_per_block(self, players: tuple[Player, ...]) -> int:
        games = min(player.traits(self.rules).games_per_block for player in players)
        return max(1, games // self.rules.players)

    @property
    def _largest_fixed_batch(self) -> int:
        return max(kind.largest_fixed_batch for kind in self.kinds)

    @cached_property
    def labels(self) -> list[str]:
        """What tells each of `players` from others, without the name of a file.

        An object outlives the match and may keep its memory by game, so it must not meet a number
        twice. Only names are sure to differ, so they serve at its table.
        """
        if any(is_users_object(player, self.rules) for player in self.players):
            return [player.name for player in self.players]
        traits = [player.traits(self.rules) for player in self.players]
        return [
            player.name if player.built_in else ascii((own.identity, own.weights, player.code))
            for player, own in zip(self.players, traits, strict=True)
        ]

    def game_numbers(self, side: int, deals: Integers, seat: Integers) -> Integers:
        """Number the games for `views.game`.

        The numbers differ from other matches', and depend on no other entrant.
        """
        is_twin = int(self.labels[side] in self.labels[:side])
        table = self.labels[side], self.labels[-1], is_twin, self.repeat
        return game_numbers_of(table, deals * self.rules.players + seat)


def _are_ours(players: tuple[Player, ...], rules: Rules) -> bool:
    """Whether they run no code of a user's, and so are known to play a game alike every time."""
    return all(player.traits(rules).identity for player in players)


def is_users_object(player: Player, rules: Rules) -> bool:
    """Whether it is a user's agent that lives in this process, and not in one of its own."""
    return not (player.has_own_process or player.traits(rules).identity)


def game_numbers_of(table: tuple[str, str, int, int], games: Integers) -> Integers:
    number = zlib.crc32(ascii(table).encode()) % 2**_MATCH_NUMBER_BITS
    return (number << _GAME_NUMBER_BITS) + games


def spans(deals: range, first: int, largest: int) -> Iterator[range]:
    """Cut the deals into ranges whose sizes grow from `first` to `largest`.

    It cuts where it would if the deals had no ends. Sizes are powers of two, so that spans nest.
    """
    start = deals.start
    while start < deals.stop:
        at_most = min(largest, max(first, start // 2))
        size = 1 << (at_most.bit_length() - 1)
        stop = min(deals.stop, start - start % size + size)
        yield range(start, stop)
        start = stop


def seconds_per_move(outcomes: dict[Match, Outcome]) -> dict[str, float]:
    """Each player's mean CPU time for a move, in the matches with a user's agent.

    The others are left out, so that their results are the same in every run.
    """
    seconds, moves = defaultdict[str, float](float), Counter[str]()
    for match, outcome in outcomes.items():
        if not _are_ours(match.players, match.rules):
            for at, player in enumerate(match.players):
                seconds[player.name] += outcome.seconds[at]
                moves[player.name] += outcome.decisions[at]
    return {name: seconds[name] / count for name, count in moves.items() if count}
