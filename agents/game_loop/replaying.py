"""Recorded games, played again in compiled code to find their decisions and the views of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game import Rules, Views
from ...game.events import Events
from ...game.plumbing.bits import has_several, widened
from ...game.plumbing.compiled import entry, inlined
from ...game.plumbing.structs import Integers, Structs, struct
from ...game.referee import final_reward, movers_actions, start, step
from ...game.state import INFO_STATE, pack_rules
from ...game.views import METADATA_ROWS, RunnerContext
from .event_log import LENGTH, START
from .kernels import GAME, Game, fill_view

NO_CHOICE = -1
RECORDED = struct(
    seed=np.uint64,
    number=np.int64,  # among the records
    deck=np.int64,  # this and the next two are places in the actions. The deck may be empty
    first_move=np.int64,
    end=np.int64,
)
_GAMES_A_CALL = 2**16


class Endings(NamedTuple):
    first_illegal: int | None  # the first game that breaks the rules; then the rest mean nothing
    is_over: NDArray[np.bool_]  # [games]
    rewards: NDArray[np.float64]  # [games, players, 2]: for the win, and in points
    choosers: NDArray[np.int8]  # for each of the actions: the seat that chose it, or NO_CHOICE


class RecordedGames(NamedTuple):
    rules: Rules
    games: Structs  # RECORDED
    actions: NDArray[np.int8]  # each game's deck and then its moves

    def played(self) -> Endings:
        count = len(self.games)
        is_over = np.zeros(count, bool)
        rewards = np.zeros((count, self.rules.players, 2))
        choosers = np.full(len(self.actions), NO_CHOICE, np.int8)
        table, rules = np.zeros(1, GAME), pack_rules(self.rules)
        for first in range(0, count, _GAMES_A_CALL):
            part = slice(first, first + _GAMES_A_CALL)
            arrays = is_over[part], rewards[part], choosers, self.games[part], self.actions
            if (illegal := _play(*arrays, table, rules)) >= 0:
                return Endings(first + illegal, is_over, rewards, choosers)
        return Endings(None, is_over, rewards, choosers)

    def views(self, games: Integers, places: Integers) -> Views:
        """What the movers saw before the actions at `places`, which are in these games."""
        distinct = self.games.take(np.unique(games))
        events = np.zeros((distinct["end"] - distinct["first_move"]).sum(), np.uint32)
        info = np.empty(len(places), INFO_STATE)
        metadata = np.empty((METADATA_ROWS, len(places)), np.int64)
        order = places.argsort()  # so that each game is played once
        scratch = np.zeros(1, GAME), np.zeros(3, np.int64), pack_rules(self.rules)
        _fill_views(
            info, metadata, events, order, games, places, self.games, self.actions, *scratch
        )
        context = RunnerContext(len(places) * self.rules.players)
        return Views._from_parts(self.rules, context, info, metadata, events)


@inlined
def _deal(game: Game, recorded: Any, actions: NDArray[np.int8], rules: Structs) -> None:
    start(game.state, rules[0], recorded.seed, actions[recorded.deck : recorded.first_move], True)
    game.number = recorded.number
    for seat in range(rules[0].players):  # never from the deal's seed, which gives every card away
        game.occupants[seat].seed = recorded.number * rules[0].players + seat


@entry
def _play(
    is_over: NDArray[np.bool_],
    rewards: NDArray[np.float64],
    choosers: NDArray[np.int8],
    games: Structs,
    actions: NDArray[np.int8],
    table: Structs,
    rules: Structs,
) -> int:
    """Returns the first game that breaks the rules, or -1."""
    state = table[0].state
    for row in range(len(games)):
        _deal(table[0], games[row], actions, rules)
        for place in range(games[row].first_move, games[row].end):
            legal, action = movers_actions(state), widened(actions[place])
            if not legal >> action & 1:
                return row
            choosers[place] = state.public.mover if has_several(legal) else NO_CHOICE
            step(state, action)
        is_over[row] = state.public.winners != 0
        for seat in range(rewards.shape[1]):
            for by_points in range(2):
                rewards[row, seat, by_points] = final_reward(state, seat, by_points == 1)
    return -1


@entry
def _fill_views(
    info: Structs,
    metadata: Integers,
    events: Events,
    order: Integers,
    game_of: Integers,
    places: Integers,
    games: Structs,
    actions: NDArray[np.int8],
    table: Structs,
    span: Integers,
    rules: Structs,
) -> None:
    game, dealt = table[0], -1
    for row in order:
        recorded = games[game_of[row]]
        if game_of[row] != dealt:
            dealt = game_of[row]
            span[START], span[LENGTH] = span[START] + span[LENGTH], 0
            _deal(game, recorded, actions, rules)
        for place in range(recorded.first_move + span[LENGTH], places[row]):
            events[span[START] + span[LENGTH]] = step(game.state, widened(actions[place]))
            span[LENGTH] += 1
        fill_view(info[row], metadata[:, row], game, span, row, game.state.public.mover)
