"""A match, cut into blocks of numbered deals that can be played anywhere and in any order.

A block gets fresh processes, and a batch a `reset`, so their borders can change what an agent does.
They follow from the deal's number and the kinds of agent alone. They start small and grow, so that
a short match has several, and a long one loses no speed.
"""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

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
        """From the opponent's side, between two players."""
        return Outcome(
            tallies=[self.tallies[0].mirrored()],
            lead=self.lead,
            seconds=self.seconds[::-1],
            decisions=self.decisions[::-1],
        )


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

    def is_batch_independent(self, side: int) -> bool:
        """Whether `agents[side]` and the opponent play a game alike in whatever batch it is."""
        table = self.agents[side], self.opponent
        return all(player.traits(self.rules).identity for player in table)

    def is_symmetric(self, side: int) -> bool:
        """Whether a seat's seed is the same whoever sits there, so that neither comes first.

        Between two users' agents, nothing says which one is the opponent.
        """
        has_built_in = self.agents[side].built_in or self.opponent.built_in
        return self.rules.players == 2 and not (has_built_in or self.is_batch_independent(side))

    @cached_property
    def mirrored(self) -> "Match":
        return replace(self, agents=(self.opponent,), opponent=self.agents[0])

    def is_serial(self, side: int) -> bool:
        """Whether that table plays one game after another, each as a batch of its own."""
        return self.agents[side].has_only_act or self.opponent.has_only_act

    def blocks(self, deals: range) -> Iterator[range]:
        first = _FIRST_BLOCK_GAMES // self.rules.players
        largest = max(self._deals_per_block(self.players), self._largest_users_batch)
        if all(map(self.is_batch_independent, range(len(self.agents)))):
            first = max(
                first, largest // 8
            )  # the quickest games take less time than a block's start
        return spans(deals, first, largest)

    def batches(self, side: int, deals: range) -> Iterator[range]:
        """Those of a user's `act_batch`, from each seat."""
        return spans(deals, _FIRST_BATCH, self._largest_batch(side))

    def in_whole_batches(self, deals: int) -> int:
        """At least so many deals, after which a match can go on without playing any again."""
        onwards = range(deals - 1, deals + LARGEST_BATCH)
        return next(spans(onwards, _FIRST_BATCH, self._largest_users_batch)).stop

    def _deals_per_block(self, players: tuple[Player, ...]) -> int:
        games = min(player.traits(self.rules).games_per_block for player in players)
        return max(1, games // self.rules.players)

    def _largest_batch(self, side: int) -> int:
        return min(LARGEST_BATCH, self._deals_per_block((self.agents[side], self.opponent)))

    @property
    def _largest_users_batch(self) -> int:
        sides = range(len(self.agents))
        batched = [
            side for side in sides if not (self.is_batch_independent(side) or self.is_serial(side))
        ]
        return max(map(self._largest_batch, batched), default=1)

    @cached_property
    def labels(self) -> list[str]:
        """What tells each of `players` from others, without the name of a file.

        An object outlives the match and may keep its memory by game, so it must not meet a number
        twice. Only names are sure to differ, so they serve at its table.
        """
        traits = [player.traits(self.rules) for player in self.players]
        pairs = list(zip(self.players, traits, strict=True))
        has_object = not all(player.has_own_process or own.identity for player, own in pairs)
        return [
            player.name
            if has_object or player.built_in
            else ascii((own.identity, own.weights, player.code))
            for player, own in pairs
        ]

    def game_numbers(self, side: int, deals: Integers, seat: Integers) -> Integers:
        """For `views.game`. They differ from other matches', and depend on no other entrant."""
        is_twin = int(self.labels[side] in self.labels[:side])
        table = self.labels[side], self.labels[-1], is_twin, self.repeat
        return game_numbers_of(table, deals * self.rules.players + seat)


def game_numbers_of(table: tuple[str, str, int, int], games: Integers) -> Integers:
    number = zlib.crc32(ascii(table).encode()) % 2**_MATCH_NUMBER_BITS
    return (number << _GAME_NUMBER_BITS) + games


def spans(deals: range, first: int, largest: int) -> Iterator[range]:
    """Cuts where it would if the deals had no ends. Sizes are powers of two, so that spans nest."""
    start = deals.start
    while start < deals.stop:
        at_most = min(largest, max(first, start // 2))
        size = 1 << (at_most.bit_length() - 1)
        stop = min(deals.stop, start - start % size + size)
        yield range(start, stop)
        start = stop


def seconds_per_move(outcomes: dict[Match, Outcome]) -> dict[str, float]:
    """From the matches with a user's agent. The others' results are the same in every run."""
    seconds, moves = Counter[Any](), Counter[str]()
    for match, outcome in outcomes.items():
        if not all(player.traits(match.rules).identity for player in match.players):
            for at, player in enumerate(match.players):
                seconds.update({player.name: outcome.seconds[at]})
                moves[player.name] += outcome.decisions[at]
    return {name: seconds[name] / count for name, count in moves.items() if count}
