"""A match, cut into chunks of numbered deals that can be played anywhere and in any order."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...agents.running.players import Player
from ...game import Rules
from ...game.plumbing.streams import Purpose
from ...game.plumbing.structs import Integers
from ..statistics.tally import Moments, Sums, Tally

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
