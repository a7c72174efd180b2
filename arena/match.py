"""A match, cut into chunks of numbered deals that can be played anywhere and in any order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..agents import Expert, Master
from ..agents.batch import can_batch, is_level
from ..agents.expert import WHOLE_WIN
from ..agents.players import Player
from ..game import InputError, Rules
from ..game.bits import count
from ..game.compiled import entry
from ..game.state import Integers, Records
from ..game.streams import Purpose, child_seeds, derive_seed, seat_seeds
from ..game.versions import versions
from .games import AgentError, play_games
from .tally import Habits, Moments, Sums, Tally

_BATCH_GAMES = 1024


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

    @property
    def compiled(self) -> bool:
        return all(can_batch(player.agent) for player in (*self.agents, self.opponent))

    def chunks(self, deals: range) -> Iterator[range]:
        agents = [player.agent for player in (*self.agents, self.opponent)]
        size = max(1, min(map(_games_per_chunk, agents)) // self.rules.players)
        return (deals[start : start + size] for start in range(0, len(deals), size))


def _games_per_chunk(agent: object) -> int:
    """Enough to outweigh the sending, and few enough to share out evenly and stop soon."""
    if isinstance(agent, Master):
        return 8
    if isinstance(agent, Expert) or not can_batch(agent):
        return 128
    return (32 if is_level(agent) else 2) * _BATCH_GAMES


def play_chunk(match: Match, deals: range, expected_versions: dict[str, str | int]) -> Outcome:
    if versions() != expected_versions:
        raise InputError(f"a worker has {versions()}, but the client has {expected_versions}")
    try:
        played = [_play_deals(match, agent, deals) for agent in match.agents]
    except AgentError as error:
        raise AgentError(f"{error} [run with seed {match.seed}]", error.record) from error
    lead = (played[0][0] - played[-1][0]).sum(axis=1)
    tallies = [Tally.of(wins, deals.start, *habits) for wins, habits in played]
    return Outcome(tallies=tallies, lead=Moments.of(lead))


def _play_deals(match: Match, agent: Player, deals: range) -> tuple[Integers, list[Habits]]:
    """The agent's wins as [deals, seats], and its and the opponent's habits."""
    seats = match.rules.players
    deal_numbers = np.arange(deals.start, deals.stop)
    seeds = child_seeds(derive_seed(match.seed, match.purpose), deal_numbers).repeat(seats)
    seating = np.tile(1 - np.eye(seats, dtype=np.int64), (len(deals), 1))
    agent_seeds = seat_seeds(seeds, seats, np.tile(np.arange(seats), len(deals)))
    players = [agent.another(), match.opponent.another()]
    wins, sums = np.empty(len(seeds), np.int64), np.zeros((2, len(Habits.model_fields)), np.int64)
    for first in range(0, len(seeds), _BATCH_GAMES):
        games = slice(first, first + _BATCH_GAMES)
        states = play_games(match.rules, players, seating[games], seeds[games], agent_seeds[games])
        _add_up(wins[games], sums, states, seating[games])
    habits = [Habits(**dict(zip(Habits.model_fields, row, strict=True))) for row in sums.tolist()]
    return wins.reshape(-1, seats), habits


@entry
def _add_up(wins: Integers, sums: Integers, states: Records, seating: Integers) -> None:
    """The agent's wins in each game, and the fields of Habits for it and for the opponent."""
    for game in range(len(states)):
        winners, habits = states[game].table.winners, states[game].habits
        actions = 0
        for seat in range(seating.shape[1]):
            actions += habits[seat].actions
        for seat in range(seating.shape[1]):
            side = seating[game, seat]
            if side == 0:
                wins[game] = (winners >> seat & 1) * (WHOLE_WIN // count(winners))
            sums[side, 0] += 1
            sums[side, 1] += actions
            sums[side, 2] += habits[seat].cards_drawn
            sums[side, 3] += habits[seat].eight_choices
            sums[side, 4] += habits[seat].eights_kept
