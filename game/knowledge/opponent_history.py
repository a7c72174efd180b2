"""How each seat has lately treated each suit. It proves nothing, but hints at their hands.

A choice sets a number, and later plays and draws shrink it.
"""

import threading
from typing import Any, TypeAlias

import numpy as np

from ..card_sets import is_wild
from ..cards import CARDS, MAX_PLAYERS, NAME_SUIT, NO_SUIT, SUITS
from ..events import (
    ACTION,
    AFTER_DRAW,
    DRAWN,
    HAND_SIZE,
    SEAT,
    SUIT_PLUS_ONE,
    Events,
    Histories,
    part_of,
)
from ..plumbing.compiled import entry, inlined
from ..plumbing.structs import Integers, Structs, copy_struct, new_structs, struct
from ..state import PublicState

OpponentHistory: TypeAlias = Any  # an OPPONENT_HISTORY

CHOICE_NAMES = ("followed", "switched_to", "switched_from", "named", "escaped_by_wild")
CHOICE_KINDS = len(CHOICE_NAMES)
_FOLLOWED, _SWITCHED_TO, _SWITCHED_FROM, _NAMED, _ESCAPED_BY_WILD = range(CHOICE_KINDS)

OPPONENT_HISTORY = struct(choices=(np.float32, (MAX_PLAYERS, SUITS, CHOICE_KINDS)))
_BLANK = np.zeros(1, OPPONENT_HISTORY)
# The game's number, how many of its events were read, and what they gave.
_KEPT = struct(game=np.int64, events=np.int64, past=OPPONENT_HISTORY)


@inlined
def note_event(past: OpponentHistory, public: PublicState, event: Any) -> None:
    """Take in one more event. Of `public`, only the rules are read."""
    choices = past.choices[part_of(event, SEAT)]
    action = part_of(event, ACTION)
    faced = part_of(event, SUIT_PLUS_ONE) - 1
    held = part_of(event, HAND_SIZE)
    # Earlier choices say nothing about a card that joins the hand.
    for size in range(held, held + part_of(event, DRAWN)):
        for suit in range(SUITS):
            for kind in range(CHOICE_KINDS):
                choices[suit, kind] *= size / (size + 1)
    if action >= NAME_SUIT:
        choices[action - NAME_SUIT, _NAMED] = 1
    if action >= CARDS or part_of(event, AFTER_DRAW) or faced == NO_SUIT:
        return
    if is_wild(public, action):
        choices[faced, _ESCAPED_BY_WILD] = 1
        return
    suit = action % SUITS
    for kind in range(CHOICE_KINDS):
        choices[suit, kind] *= 0.5
    if suit == faced:
        choices[suit, _FOLLOWED] += 0.5
    else:
        choices[suit, _SWITCHED_TO] = 1
        choices[faced, _SWITCHED_FROM] = 1


class HistoryCache:
    """Keeps what it has read of each of a runner's games, so that a long one is read once."""

    def __init__(self, size: int) -> None:
        self._kept = np.zeros(size, _KEPT)
        self._lock = threading.Lock()

    def read(self, info: Structs, rows: Integers, games: Integers, histories: Histories) -> Structs:
        """An OPPONENT_HISTORY for each INFO_STATE. `rows` are the runner's, `games` the numbers."""
        past = new_structs(len(info), OPPONENT_HISTORY)
        with self._lock:
            _read_games(past, self._kept, _BLANK, info, rows, games, *histories)
        return past


@entry
def _read_games(
    past: Structs,
    all_kept: Structs,
    blank: Structs,
    info: Structs,
    rows: Integers,
    games: Integers,
    events: Events,
    starts: Integers,
    lengths: Integers,
) -> None:
    for row in range(len(info)):
        kept = all_kept[rows[row]]
        if kept.game != games[row] or kept.events > lengths[row]:
            kept.game, kept.events = games[row], 0
            copy_struct(kept.past, blank[0])
        for at in range(starts[row] + kept.events, starts[row] + lengths[row]):
            note_event(kept.past, info[row].public, events[at])
        kept.events = lengths[row]
        copy_struct(past[row], kept.past)
