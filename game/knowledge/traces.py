"""How each seat has lately treated each suit. It proves nothing, but hints at their hands.

A trace is a number that a choice sets, and that later plays and draws shrink.
"""

import threading
from typing import Any, TypeAlias

import numpy as np

from ..card_sets import is_wild
from ..cards import CARDS, MAX_PLAYERS, NAME_SUIT, NO_SUIT, SUITS
from ..events import ACTION, AFTER_DRAW, DRAWN, HAND_SIZE, SEAT, SUIT_PLUS_ONE, Events, part_of
from ..plumbing.compiled import entry, inlined
from ..plumbing.structs import Integers, Structs, copy_struct, struct
from ..state import Table

Traces: TypeAlias = Any

CHOICE_NAMES = ("followed", "switched_to", "switched_from", "named", "escaped_by_wild")
CHOICE_KINDS = len(CHOICE_NAMES)
_FOLLOWED, _SWITCHED_TO, _SWITCHED_FROM, _NAMED, _ESCAPED_BY_WILD = range(CHOICE_KINDS)

TRACES = struct(choices=(np.float32, (MAX_PLAYERS, SUITS, CHOICE_KINDS)))
_BLANK = np.zeros(1, TRACES)
_KEPT = struct(game=np.int64, events=np.int64, traces=TRACES)


@inlined
def trace_event(traces: Traces, table: Table, event: Any) -> None:
    """Take in one more event. Of `table`, only the rules are read."""
    choices, action = traces.choices[part_of(event, SEAT)], part_of(event, ACTION)
    faced, held = part_of(event, SUIT_PLUS_ONE) - 1, part_of(event, HAND_SIZE)
    # Earlier choices say nothing about a card that joins the hand.
    for size in range(held, held + part_of(event, DRAWN)):
        for suit in range(SUITS):
            for kind in range(CHOICE_KINDS):
                choices[suit, kind] *= size / (size + 1)
    if action >= NAME_SUIT:
        choices[action - NAME_SUIT, _NAMED] = 1
    if action >= CARDS or part_of(event, AFTER_DRAW) or faced == NO_SUIT:
        return
    if is_wild(table, action):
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


class Tracer:
    """Keeps each table's traces up to the last event asked for, so a long game is read once."""

    def __init__(self, tables: int) -> None:
        self._kept, self._lock = np.zeros(tables, _KEPT), threading.Lock()

    def traces(
        self,
        seen: Structs,
        tables: Integers,
        games: Integers,
        events: Events,
        starts: Integers,
        lengths: Integers,
    ) -> Structs:
        """A TRACES for each SEEN, from its whole history."""
        traces = np.empty(len(seen), TRACES)
        with self._lock:
            _trace_games(traces, self._kept, _BLANK, seen, tables, games, events, starts, lengths)
        return traces


@entry
def _trace_games(
    traces: Structs,
    all_kept: Structs,
    blank: Structs,
    seen: Structs,
    tables: Integers,
    games: Integers,
    events: Events,
    starts: Integers,
    lengths: Integers,
) -> None:
    for row in range(len(seen)):
        kept = all_kept[tables[row]]
        if kept.game != games[row] or kept.events > lengths[row]:
            kept.game, kept.events = games[row], 0
            copy_struct(kept.traces, blank[0])
        for at in range(starts[row] + kept.events, starts[row] + lengths[row]):
            trace_event(kept.traces, seen[row].table, events[at])
        kept.events = lengths[row]
        copy_struct(traces[row], kept.traces)
