"""The runner's compiled part."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...game.cards import ACTIONS, CARDS, DRAW, MAX_PLAYERS
from ...game.engine import legal_actions, mover_of
from ...game.events import Events
from ...game.plumbing.bits import has_several, lowest, widened, write_set
from ...game.plumbing.compiled import entry, inlined
from ...game.plumbing.streams import STREAM
from ...game.plumbing.structs import (
    Flags,
    Integers,
    Seeds,
    Structs,
    copy_struct,
    struct,
    view_as_struct,
)
from ...game.referee import (
    NO_DECK,
    fill_info_state,
    final_reward,
    inlined_step,
    movers_actions,
    start,
)
from ...game.state import INFO_STATE, STATE, InfoState
from ...game.views import (
    EVENT_COUNT,
    FIRST_EVENT,
    GAME_NUMBER,
    LEGAL,
    SEAT_INDEX,
    SEAT_SEED,
    VIEWER,
)
from ..candidates import NO_ACTION
from ..levels.heuristics import AGENT_STREAM, heuristic_action, worth_choosing
from ..protocols import NOT_FUSED, Reads
from .event_log import END, LENGTH, START

Game: TypeAlias = Any  # a GAME

# Whom a game waits for, if not for the agent with that index.
NOBODY, CALLER = -1, -2
MORE_ROOM = 2**15  # in the event log

NOTHING, CLUES, HISTORY = map(int, Reads)  # as plain numbers, for compiled code

OCCUPANT = struct(  # of a seat
    stream=STREAM,  # a fused level's
    seed=np.uint32,  # for `reset` and `Views.random`
    agent=np.int16,  # an index into the runner's agents
    level=np.int8,  # the one that compiled code plays for it, or NOT_FUSED
    is_caller=np.bool_,  # the runner stops at its choices
    every_turn=np.bool_,  # it is asked at forced moves too
    cards_drawn=np.uint16,  # this and the rest are for reports
    wild_choices=np.uint16,  # plays where both a wild card and another fitted
    wilds_kept=np.uint16,  # those of them on which it played the other
)
GAME = struct(
    seed=np.uint64,  # of the deal
    number=np.int64,  # for `Views.game`
    actions=np.int64,  # how many were made
    state=STATE,
    occupants=(OCCUPANT, MAX_PLAYERS),
)


@entry
def deal(
    games: Structs,
    rows: Integers,
    seeds: Seeds,
    numbers: Integers,
    rules: Structs,
    spans: Integers,
    reads: int,
) -> None:
    for at in range(len(rows)):
        game, span = games[rows[at]], spans[:, rows[at]]
        deal_one(game, span, seeds[at], numbers[at], rules[0], NO_DECK, reads)


@inlined
def deal_one(
    game: Game, span: Integers, seed: Any, number: int, rules: Any, deck: Any, reads: Any
) -> None:
    span[START] = span[START] + span[LENGTH]
    span[LENGTH] = 0
    game.seed, game.number, game.actions = seed, number, 0
    start(game.state, rules, seed, deck, reads >= CLUES)


@entry
def resume_games(games: Structs, legal: Integers, waiting_for: Integers) -> None:
    for row in range(len(games)):
        games[row].number = row
        legal[row] = movers_actions(games[row].state)
        waiting_for[row] = CALLER if legal[row] else NOBODY


@entry
def seat(
    games: Structs, rows: Integers, occupants: Structs, seating: Integers, seeds: Seeds
) -> None:
    for at in range(len(rows)):
        for place in range(seating.shape[1]):
            seat_one(
                games[rows[at]].occupants[place], occupants[seating[at, place]], seeds[at, place]
            )


@inlined
def seat_one(occupant: Any, like: Any, seed: Any) -> None:
    copy_struct(occupant, like)
    occupant.seed = seed
    occupant.stream.position = seed ^ AGENT_STREAM


@entry
def first_illegal(legal: Integers, rows: Integers, actions: Integers) -> int:
    """The place of the first illegal action in `actions`, or -1."""
    for at in range(len(actions)):
        if not (0 <= actions[at] < ACTIONS and legal[rows[at]] >> actions[at] & 1):
            return at
    return -1


@entry
def advance(
    first: int,
    end: int,
    games: Structs,
    rows: Integers,
    actions: Integers,
    legal: Integers,
    waiting_for: Integers,
    events: Events,
    spans: Integers,
    reads: int,
) -> None:
    """Make the legal `actions`, if there are any, and play on until somebody has to be asked."""
    for at in range(first, end):
        row = rows[at]
        action = actions[at] if len(actions) else NO_ACTION
        game, span = games[row], spans[:, row]
        # With a constant here, Easy to Hard get code of their own, without clues and events.
        if reads == NOTHING:
            result = play_on(game, action, events, span, np.int64(NOTHING))
        else:
            result = play_on(game, action, events, span, reads)
        waiting_for[row], legal[row] = result


@entry
def fill_queue(queue: Integers, waiting_for: Integers, last_asked: int) -> tuple[int, int]:
    """The next agent to ask, and the number of its rows.

    Agents are asked in turn, so that each gets as many games at a time as it can. Games that need
    room come before all, or the room that earlier games left would decide who is asked together.
    """
    first = following = MORE_ROOM + 1
    needs_room = False
    for who in waiting_for:
        needs_room |= who == MORE_ROOM
        first = min(first, who if who >= 0 else MORE_ROOM + 1)
        following = min(following, who if who > last_asked else MORE_ROOM + 1)
    next_agent = following if following <= MORE_ROOM else first
    asked = MORE_ROOM if needs_room else next_agent
    queued = 0
    if asked <= MORE_ROOM:
        for row in range(len(waiting_for)):
            queue[queued] = row
            queued += waiting_for[row] == asked
    return asked, queued


@inlined
def play_on(game: Game, action: int, events: Events, span: Integers, reads: Any) -> tuple[int, int]:
    """Make the action, if any, and play on until somebody has to be asked.

    Returns whom the game then waits for, and their legal actions.
    """
    state, public = game.state, game.state.public
    at, end = span[START] + span[LENGTH], span[END]
    if action != NO_ACTION:
        _count_choice(game, action)
    while True:
        if action != NO_ACTION:
            seat = mover_of(public)
            held = public.hand_sizes[seat]
            event = inlined_step(state, action, reads >= CLUES)
            game.actions += 1
            if action == DRAW:
                game.occupants[seat].cards_drawn += public.hand_sizes[seat] - held
            if reads >= HISTORY:
                events[np.uint64(at)], at = event, at + 1
        if public.winners or (reads >= HISTORY and at == end):
            waiting_for = NOBODY if public.winners else MORE_ROOM
            legal = 0
            break
        occupant = game.occupants[mover_of(public)]
        hand = state.hands[mover_of(public)]
        legal = legal_actions(public, hand)
        if not has_several(legal) and not occupant.every_turn:
            action = lowest(legal)
        elif occupant.level != NOT_FUSED:
            action = heuristic_action(
                occupant.level, public, hand, worth_choosing(legal), occupant.stream
            )
            _count_choice(game, action)
        else:
            waiting_for = CALLER if occupant.is_caller else widened(occupant.agent)
            break
    span[LENGTH] = at - span[START]
    return waiting_for, legal


@inlined
def _count_choice(game: Game, action: int) -> None:
    public = game.state.public
    occupant = game.occupants[mover_of(public)]
    wild = public.rules.wild
    playable = game.state.hands[mover_of(public)] & public.playable
    could_keep_wild = (action < CARDS) & (playable & wild != 0) & (playable & ~wild != 0)
    occupant.wild_choices += could_keep_wild
    occupant.wilds_kept += could_keep_wild & (wild >> action & 1 == 0)


@entry
def fill_views(
    first: int,
    end: int,
    info: Structs,
    metadata: Integers,
    games: Structs,
    rows: Integers,
    seats: Integers,
    spans: Integers,
) -> None:
    """Fill a stretch of the parts of a Views. Without `seats`, it is the movers'."""
    for at in range(first, end):
        game = games[rows[at]]
        viewer = seats[at] if len(seats) else game.state.public.mover
        fill_view(info[at], metadata[:, at], game, spans[:, rows[at]], rows[at], viewer)


@inlined
def fill_view(
    info: InfoState, metadata: Integers, game: Game, span: Integers, row: int, seat: int
) -> None:
    fill_info_state(info, game.state, seat)
    metadata[FIRST_EVENT], metadata[EVENT_COUNT] = span[START], span[LENGTH]
    metadata[VIEWER], metadata[LEGAL] = seat, info.legal
    metadata[GAME_NUMBER], metadata[SEAT_SEED] = game.number, game.occupants[seat].seed
    metadata[SEAT_INDEX] = row * game.state.public.rules.players + seat


@entry
def see(
    memory: bytearray, games: Structs, spans: Integers, row: int, seat: int
) -> tuple[int, int, int]:
    """Write one INFO_STATE. Returns its legal actions, and where its events begin and end."""
    info = view_as_struct(memory, INFO_STATE)
    fill_info_state(info, games[row].state, seat)
    return info.legal, spans[START, row], spans[START, row] + spans[LENGTH, row]


@entry
def fill_rewards(
    by_seat: NDArray[np.float64], games: Structs, rows: Integers, by_points: bool
) -> None:
    for at in range(len(rows)):
        for place in range(by_seat.shape[1]):
            by_seat[at, place] = final_reward(games[rows[at]].state, place, by_points)


@entry
def fill_hands(hands: Flags, games: Structs, rows: Integers) -> None:
    for at in range(len(rows)):
        for seat in range(hands.shape[1]):
            write_set(hands[at, seat], 0, games[rows[at]].state.hands[seat], CARDS)
