"""The environments' compiled part."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..agents.candidates import NO_ACTION
from ..agents.game_loop.event_log import LENGTH, START
from ..agents.game_loop.kernels import HISTORY, NOBODY, Game, deal_one, fill_view, play_on, seat_one
from ..game.engine import win_fraction
from ..game.events import Events
from ..game.game import observe_seat
from ..game.plumbing.compiled import entry, inlined
from ..game.plumbing.streams import child_seed, seat_seed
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
from .opponents import agent_in, learners_seat

SERIES = struct(  # the games of one sub-environment
    seed=np.uint64,
    since_seeding=np.int64,  # the number of games dealt since it got that seed
    in_all=np.int64,  # and the number ever dealt
    lineup=np.int64,  # where the entries begin that its next game draws its opponents from
    seat=np.int64,  # the learner's, in the present game
)


@entry
def deal_next(
    rows: Integers,
    seeds: Seeds,
    deck: NDArray[np.int8],
    games: Structs,
    spans: Integers,
    all_series: Structs,
    shares: NDArray[np.float64],
    occupants: Structs,
    rules: Structs,
) -> None:
    """Deal the next game of each row's series. `seeds`, if there are any, replace its own."""
    for at in range(len(rows)):
        row = rows[at]
        seed, number = _next_of_series(all_series, row)
        seed = seeds[at] if len(seeds) else seed
        deal_one(games[row], spans[:, row], seed, number, rules[0], deck, np.int64(HISTORY))
        _seat_agents(games[row], all_series[row], shares, occupants)


@inlined
def _next_of_series(all_series: Structs, row: int) -> tuple[Any, int]:
    """The game's seed and its number."""
    series = all_series[row]
    seed = child_seed(series.seed, series.since_seeding)
    number = series.in_all * len(all_series)
    series.since_seeding += 1
    series.in_all += 1
    return seed, number + row


@inlined
def _seat_agents(game: Game, series: Any, shares: NDArray[np.float64], occupants: Structs) -> None:
    players = game.state.public.rules.players
    series.seat = learners_seat(game.seed, players)
    for seat in range(players):
        agent = agent_in(seat, players, game.seed, shares, series.lineup)
        seat_one(game.occupants[seat], occupants[agent], seat_seed(game.seed, seat))


@entry
def play_and_observe(
    row: int,
    action: int,
    games: Structs,
    legal: Integers,
    waiting_for: Integers,
    events: Events,
    spans: Integers,
    by_points: bool,
    observation: Floats,
    mask: NDArray[np.int8],
    beliefs: Structs,
) -> tuple[int, float, float]:
    """Play one game on, and write what the learner sees if it waits for them or is over.

    Returns whom it waits for, the learner's reward, and their share of the win.
    """
    game = games[row]
    waiting_for[row], legal[row] = play_on(game, action, events, spans[:, row], np.int64(HISTORY))
    seat = learners_seat(game.seed, game.state.public.rules.players)
    if waiting_for[row] < 0:
        observe_seat(observation, mask, game.state, seat, beliefs)
    reward = final_reward(game.state, seat, by_points)
    return waiting_for[row], reward, win_fraction(game.state.public, seat)


@entry
def fill_outcomes(
    rewards: NDArray[np.float64],
    wins: NDArray[np.float64],
    rows: Integers,
    games: Structs,
    all_series: Structs,
    by_points: bool,
) -> None:
    """The learner's reward and share of the win in each of `rows`."""
    for at in range(len(rows)):
        state, seat = games[rows[at]].state, all_series[rows[at]].seat
        rewards[at] = final_reward(state, seat, by_points)
        wins[at] = win_fraction(state.public, seat)


@entry
def play_and_deal(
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
    reads = np.int64(HISTORY)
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
            _seat_agents(game, all_series[row], shares, occupants)
            action = NO_ACTION
        fill_view(info[row], metadata[:, row], game, span, row, game.state.public.mover)
