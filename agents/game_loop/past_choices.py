"""Earlier decisions in whole games, as their players saw them.

The public states and the clues come from replaying the history. The hands come from undoing it:
a played card returns, and for a draw one of the cards that may have been drawn leaves.
"""

from typing import Any

import numpy as np

from ...game import Views
from ...game.cards import ALL_CARDS, CARDS, MAX_PLAYERS
from ...game.engine import legal_actions, turn_starter
from ...game.events import ACTION, DRAWN, SEAT, Events, part_of
from ...game.knowledge.clues import begin_clues
from ...game.plumbing.bits import count, widened
from ...game.plumbing.compiled import entry, kernel
from ...game.plumbing.streams import Stream, random_member
from ...game.plumbing.structs import Integers, Structs, copy_struct
from ...game.referee import fill_info_state, step
from ...game.state import INFO_STATE, STATE, Clues, InfoState, PublicState, State
from ...game.views import (
    EVENT_COUNT,
    FIRST_EVENT,
    GAME_NUMBER,
    LEGAL,
    METADATA_ROWS,
    SEAT_INDEX,
    SEAT_SEED,
    VIEWER,
)
from .runner import Runner


def past_choices(runner: Runner, left_out: Integers, most: int) -> tuple[Views, Integers, Integers]:
    """The views, the actions and the rows. `Games.past_choices` explains the arguments."""
    room = len(left_out) * most
    histories = runner.histories
    info = np.empty(room, INFO_STATE)
    metadata = np.empty((METADATA_ROWS, room), np.int64)
    actions = np.empty(room, np.int64)
    scratch = np.zeros(1, STATE)
    replay = np.empty(histories.lengths.max(initial=0) + 1, INFO_STATE)
    found = _find_all(
        info, metadata, actions, runner.games, left_out, most, *histories, replay, scratch
    )
    metadata = metadata[:, :found].copy()
    past = Views._from_parts(runner.rules, runner.context, info[:found], metadata, histories.events)
    return past, actions[:found], past.game


@entry
def _find_all(
    info: Structs,
    metadata: Integers,
    actions: Integers,
    games: Structs,
    left_out: Integers,
    most: int,
    events: Events,
    starts: Integers,
    lengths: Integers,
    replay: Structs,
    scratch: Structs,
) -> int:
    found, replayed, undone = 0, -1, scratch[0]
    for row in range(len(games)):
        state = games[row].state
        history = events[starts[row] : starts[row] + lengths[row]]
        if state.public.arranged:
            continue
        known = events[starts[replayed] : starts[replayed] + lengths[replayed]]
        if replayed < 0 or not _is_same_game(state.public, history, replay[0].public, known):
            _replay_in_public(replay, undone, state.public, history)
            replayed = row
        for seat in range(MAX_PLAYERS):
            undone.hands[seat] = state.hands[seat]
        undone.stream.position = ~state.stream.position
        at, wanted = len(history), most
        while at and wanted:
            at -= 1
            seat = part_of(history[at], SEAT)
            action = part_of(history[at], ACTION)
            if seat == left_out[row]:
                continue
            hand = undone.hands[seat] | ((1 << action) & ALL_CARDS)
            drawn = part_of(history[at], DRAWN)
            if drawn:
                hand = _without_newest(hand, drawn, replay[at + 1].clues, seat, undone.stream)
            undone.hands[seat] = hand
            legal = legal_actions(replay[at].public, hand)
            if not _may_be_a_choice(replay[at], action):
                continue
            wanted -= 1
            if count(legal) > 1:
                copy_struct(info[found], replay[at])
                info[found].hand, info[found].legal, actions[found] = hand, legal, action
                metadata[VIEWER, found] = seat
                metadata[LEGAL, found] = legal
                metadata[GAME_NUMBER, found] = row
                metadata[SEAT_INDEX, found] = row * state.public.rules.players + seat
                metadata[SEAT_SEED, found] = games[row].occupants[seat].seed
                metadata[FIRST_EVENT, found], metadata[EVENT_COUNT, found] = starts[row], at
                found += 1
    return found


@kernel
def _is_same_game(
    public: PublicState, history: Events, other: PublicState, others_history: Events
) -> bool:
    is_same = public.starter == other.starter and public.returned_wilds == other.returned_wilds
    if not is_same or len(history) != len(others_history):
        return False
    differences = 0
    for at in range(len(history)):
        differences |= history[at] ^ others_history[at]
    return not differences


@kernel
def _replay_in_public(replay: Structs, state: State, now: PublicState, history: Events) -> None:
    """Fill `replay` with what is public before each move, and after the last.

    Public states and clues depend on no hidden card, so the engine can replay them with none.
    """
    copy_struct(state.public, now)
    turn_starter(state.public, widened(now.starter))
    begin_clues(state.clues, state.public)
    for at in range(len(history)):
        fill_info_state(replay[at], state, state.public.mover)
        step(state, part_of(history[at], ACTION))
    fill_info_state(replay[len(history)], state, state.public.mover)


@kernel
def _without_newest(hand: int, drawn: int, clues: Clues, seat: int, stream: Stream) -> Any:
    """Deal the hand into its slots, oldest and so narrowest first, but for the newest `drawn`."""
    older = 0
    for slot in range(clues.slots - drawn):
        if clues.holder[slot] == seat:
            older |= 1 << random_member(stream, hand & ~older & clues.may_be[slot])
    return older


@kernel
def _may_be_a_choice(info: InfoState, action: int) -> bool:
    """Whether the mover may have had another action than this one.

    It goes by public knowledge alone, so that all deals of one history count the same moves.
    """
    public, clues = info.public, info.clues
    playable = slots = 0
    for slot in range(clues.slots):
        cards = clues.may_be[slot] & public.playable if clues.holder[slot] == info.seat else 0
        playable = playable | cards
        slots = slots + (cards != 0)
    legal = legal_actions(public, playable)
    return legal >> action & 1 == 1 and min(slots, count(playable)) + count(legal >> CARDS) > 1
