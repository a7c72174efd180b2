"""A match, cut into chunks of numbered deals that can be played anywhere and in any order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..agents.faults import AgentError
from ..agents.players import Player
from ..agents.runner import Runner
from ..game import InputError, Rules
from ..game.engine import share_of_win
from ..game.plumbing.compiled import entry
from ..game.plumbing.formats import versions
from ..game.plumbing.streams import Purpose, child_seeds, derive_seed, seat_seeds
from ..game.plumbing.structs import Integers, Structs
from .tally import Habits, Moments, Sums, Tally

_BATCH_GAMES = 1024
_GAME_NUMBER_BITS = 34  # room for a match's games
MATCH_NUMBERS = 2**28


class Outcome(Sums):
    tallies: list[Tally]  # one for each of the match's agents
    lead: Moments  # the first agent's wins minus the last one's


@dataclass(frozen=True)
class Match:
    """Each of `agents` plays the same deals, from every seat, against a table of `opponent`."""

    rules: Rules
    agents: tuple[Player, ...]
    opponent: Player
    seed: int
    purpose: Purpose = Purpose.EVALUATION
    number: int = 0  # below MATCH_NUMBERS; it keeps `views.game` apart from other matches'

    @property
    def on_threads(self) -> bool:
        return all(p.traits(self.rules).on_threads for p in (*self.agents, self.opponent))

    def chunks(self, deals: range) -> Iterator[range]:
        games = min(p.traits(self.rules).games_per_chunk for p in (*self.agents, self.opponent))
        size = max(1, games // self.rules.players)
        return (deals[start : start + size] for start in range(0, len(deals), size))


def play_chunk(match: Match, deals: range, expected_versions: dict[str, str | int]) -> Outcome:
    if versions() != expected_versions:
        raise InputError(f"a worker has {versions()}, but the client has {expected_versions}")
    try:
        played = [_play_deals(match, side, deals) for side in range(len(match.agents))]
    except AgentError as error:
        raise AgentError(f"{error} [run with seed {match.seed}]", error.record) from error
    lead = (played[0][0] - played[-1][0]).sum(axis=1)
    tallies = [Tally.of(wins, deals.start, *habits) for wins, habits in played]
    return Outcome(tallies=tallies, lead=Moments.of(lead))


def _play_deals(match: Match, side: int, deals: range) -> tuple[Integers, list[Habits]]:
    """The wins of `match.agents[side]` as [deals, seats], and its and the opponent's habits."""
    rules, seats = match.rules, match.rules.players
    agents = [player.seated(rules) for player in (match.agents[side], match.opponent)]
    # An agent with only `act` needs a copy for each game in play, and may be large.
    size = 1 if any(agent.every_turn for agent in agents) else min(len(deals), _BATCH_GAMES)
    runner, deal_numbers = Runner(rules, size, agents), np.arange(deals.start, deals.stop)
    seeds = child_seeds(derive_seed(match.seed, match.purpose), deal_numbers)
    first_number = (2 * match.number + side) << _GAME_NUMBER_BITS
    wins = np.empty((seats, len(deals)), np.int64)
    sums = np.zeros((2, len(Habits.model_fields)), np.int64)
    # One seat at a time, so that no batch shows an agent two hands of the same deal.
    for seat, one_table in enumerate(1 - np.eye(seats, dtype=np.int64)):
        seating, agent_seeds = np.tile(one_table, (len(deals), 1)), seat_seeds(seeds, seats, seat)
        numbers = first_number + deal_numbers * seats + seat
        for first in range(0, len(deals), size):
            part = slice(first, first + size)
            runner.play(seeds[part], seating[part], agent_seeds[part], numbers[part])
            _add_up(wins[seat, part], sums, runner.games, seat)
    habits = [Habits(**dict(zip(Habits.model_fields, row, strict=True))) for row in sums.tolist()]
    return wins.T, habits


@entry
def _add_up(wins: Integers, sums: Integers, games: Structs, agents_seat: int) -> None:
    """The agent's wins in each game, and the fields of Habits for it and for the opponent."""
    for row in range(len(wins)):
        table, habits = games[row].state.table, games[row].state.habits
        wins[row] = share_of_win(table, agents_seat)
        actions = 0
        for seat in range(table.rules.players):
            actions += habits[seat].actions
        for seat in range(table.rules.players):
            side = int(seat != agents_seat)
            sums[side, 0] += 1
            sums[side, 1] += actions
            sums[side, 2] += habits[seat].cards_drawn
            sums[side, 3] += habits[seat].wild_choices
            sums[side, 4] += habits[seat].wilds_kept
