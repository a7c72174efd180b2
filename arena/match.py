"""A match, cut into chunks of numbered deals that can be played anywhere and in any order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..agents.players import Player
from ..agents.protocols import reset_agent
from ..agents.runner import Runner
from ..game import Game, InputError, Rules
from ..game.engine import share_of_win
from ..game.plumbing.compiled import entry
from ..game.plumbing.formats import versions
from ..game.plumbing.streams import Purpose, child_seeds, derive_seed, seat_seeds
from ..game.plumbing.structs import Integers, Seeds, Structs
from ..game.state import STATE
from .clock import Untimed
from .games import Chair, play_to_end
from .tally import Habits, Moments, Sums, Tally

_BATCH_GAMES = 1024
_GAME_NUMBER_BITS = 34  # room for a match's games
MATCH_NUMBERS = 2**28
_UNTIMED = Untimed()


class Outcome(Sums):
    tallies: list[Tally]  # one for each of the match's agents
    lead: Moments  # the first agent's wins minus the last one's
    # For each of the match's players, where they were timed.
    seconds: list[float]
    decisions: list[int]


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
    def players(self) -> tuple[Player, ...]:
        return (*self.agents, self.opponent)

    @property
    def on_threads(self) -> bool:
        return all(player.traits(self.rules).on_threads for player in self.players)

    def chunks(self, deals: range) -> Iterator[range]:
        games = min(player.traits(self.rules).games_per_chunk for player in self.players)
        size = max(1, games // self.rules.players)
        return (deals[start : start + size] for start in range(0, len(deals), size))

    def seeds_of(self, deals: Integers) -> Seeds:
        return child_seeds(derive_seed(self.seed, self.purpose), deals)

    def game_numbers(self, side: int, deals: Integers, seat: int) -> Integers:
        return ((2 * self.number + side) << _GAME_NUMBER_BITS) + deals * self.rules.players + seat

    def game_with_number(self, number: int) -> tuple[Game, list[str]]:
        """The game as it was dealt, and who has each seat."""
        sides, within = divmod(number, 1 << _GAME_NUMBER_BITS)
        deal, seat = divmod(within, self.rules.players)
        names = [self.opponent.name] * self.rules.players
        names[seat] = self.agents[sides % 2].name
        return Game(self.rules, int(self.seeds_of(np.array([deal]))[0])), names


def check_versions(expected: dict[str, str | int]) -> None:
    if versions() != expected:
        raise InputError(f"a worker has {versions()}, but the client has {expected}")


def play_chunk(
    match: Match,
    deals: range,
    expected_versions: dict[str, str | int] | None = None,
    clock: Untimed = _UNTIMED,
) -> Outcome:
    check_versions(expected_versions or versions())
    played = [_play_deals(match, side, deals, clock) for side in range(len(match.agents))]
    lead = (played[0][0] - played[-1][0]).sum(axis=1)
    tallies = [Tally.of(wins, deals.start, *habits) for wins, habits in played]
    untimed: Any = [0] * len(match.players)
    return Outcome(tallies=tallies, lead=Moments.of(lead), seconds=untimed, decisions=untimed)


def _play_deals(
    match: Match, side: int, deals: range, clock: Untimed
) -> tuple[Integers, list[Habits]]:
    """The wins of `match.agents[side]` as [deals, seats], and its and the opponent's habits."""
    seats, deal_numbers = match.rules.players, np.arange(deals.start, deals.stop)
    players = {side: match.agents[side], len(match.agents): match.opponent}
    if _is_quicker_by_view(list(players.values()), match.rules):
        table = _ByView(match.rules, players, clock)
    else:
        table = _ByRunner(match.rules, players, clock, len(deals))
    seeds = match.seeds_of(deal_numbers)
    wins = np.empty((seats, len(deals)), np.int64)
    sums = np.zeros((2, len(Habits.model_fields)), np.int64)
    # One seat at a time, so that no batch shows an agent two hands of the same deal.
    for seat in range(seats):
        agent_seeds = seat_seeds(seeds, seats, seat)
        numbers = match.game_numbers(side, deal_numbers, seat)
        for first in range(0, len(deals), table.size):
            part = slice(first, first + table.size)
            states = table.play(seat, seeds[part], agent_seeds[part], numbers[part])
            _add_up(wins[seat, part], sums, states, seat)
    habits = [Habits(**dict(zip(Habits.model_fields, row, strict=True))) for row in sums.tolist()]
    return wins.T, habits


def _is_quicker_by_view(players: list[Player], rules: Rules) -> bool:
    """An agent with only `act` plays one game at a time, and a batch of one costs twice a View.

    Only this package's agents are known to play alike through either method.
    """
    by_view = [not player.in_batches for player in players]
    either_way = [player.traits(rules).identity is not None for player in players]
    return any(by_view) and all(map(max, by_view, either_way))


class _ByRunner:
    """Games side by side. `players` are the agent and the opponent, by their index in the match."""

    def __init__(
        self, rules: Rules, players: dict[int, Player], clock: Untimed, deals: int
    ) -> None:
        agents = []
        for index, player in players.items():
            seated = player.seated(rules)
            begin = seated.begin and clock.in_batches(index, seated.begin, counted=False)
            act_batch = clock.in_batches(index, seated.act_batch)
            agents.append(seated._replace(act_batch=act_batch, begin=begin))
        # An agent with only `act` needs a copy for each game in play, and may be large.
        self.size = 1 if any(agent.every_turn for agent in agents) else min(deals, _BATCH_GAMES)
        self._runner = Runner(rules, self.size, agents)

    def play(self, seat: int, seeds: Seeds, agent_seeds: Seeds, numbers: Integers) -> Structs:
        seating = np.ones(agent_seeds.shape, np.int64)
        seating[:, seat] = 0
        self._runner.play(seeds, seating, agent_seeds, numbers)
        return self._runner.games["state"]


class _ByView:
    """One game after another, with a copy of the agent and one of the opponent for each seat."""

    size = _BATCH_GAMES

    def __init__(self, rules: Rules, players: dict[int, Player], clock: Untimed) -> None:
        self._rules, self._clock = rules, clock
        self._agent_seeds: list[int] = []
        agent, opponent = players.items()
        self._chairs = [self._chair(*each) for each in [agent] + [opponent] * (rules.players - 1)]

    def _chair(self, index: int, player: Player) -> Chair:
        agent: Any = None

        def begin(_: Game, seat: int) -> None:
            nonlocal agent
            with self._clock.before_game(index, seat):
                agent = player.fresh_agent() if agent is None else agent
                reset_agent(agent, self._agent_seeds[seat])

        act = self._clock.act(index, lambda view: agent.act(view))
        return Chair(player.name, begin, act, not player.in_batches)

    def play(self, seat: int, seeds: Seeds, agent_seeds: Seeds, numbers: Integers) -> Structs:
        agent, *opponents = self._chairs
        chairs, states = [*opponents[:seat], agent, *opponents[seat:]], bytearray()
        for row, seed in enumerate(seeds.tolist()):
            game, self._agent_seeds = Game(self._rules, seed), agent_seeds[row].tolist()
            self._clock.note_game(int(numbers[row]))
            play_to_end(game, chairs)
            states += game.states.tobytes()
        return np.frombuffer(states, STATE)


@entry
def _add_up(wins: Integers, sums: Integers, states: Structs, agents_seat: int) -> None:
    """The agent's wins in each game, and the fields of Habits for it and for the opponent."""
    for row in range(len(wins)):
        table, habits = states[row].table, states[row].habits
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
