"""Seats an agent for many games at once. One with only `act` is copied for each seat."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from ...game import InputError, Views
from ...game.game import check_action
from ...game.plumbing.structs import Integers
from ...game.views import GAME_NUMBER, SEAT_INDEX, SEAT_SEED, VIEWER
from ...jobs.user_faults import AGENT_FAULTS, FaultInRow, fault_of
from ..memory import SeatMemory, seat_seeds_of
from ..protocols import Traits, has_method, reset_agent
from .runner import Seated

_WHOSE_VIEW = itemgetter(VIEWER, SEAT_INDEX, GAME_NUMBER, SEAT_SEED)
MakeCopy = Callable[[], Any]
AfterEach = Callable[[], None] | None  # is called after each call of the agent


def copy_of(agent: Any, name: str) -> Any:
    """The one way in which an agent is copied."""
    try:
        return copy.deepcopy(agent)
    except AGENT_FAULTS as error:
        raise InputError(
            f"{name} cannot be copied ({fault_of(error).cause}), and each seat needs a copy of an "
            "agent with only act. Give it act_batch(views), which is never copied"
        ) from error


def seated(
    name: str, agent: Any, traits: Traits, make_copy: MakeCopy, after_each: AfterEach = None
) -> Seated:
    """For many games at once: an agent with `act_batch` plays live, and any other is copied."""
    if not has_method(agent, "act_batch"):
        copies = _CopyForEachSeat(make_copy, after_each)
        return Seated(name, traits, copies.act_batch, True, copies.seat)
    # Ours take each seat's seed from the views.
    needs_reset = hasattr(agent, "reset") and not has_method(agent, "traits_for")
    begin = partial(_reset_for_batch, agent) if needs_reset else None
    return Seated(name, traits, agent.act_batch, False, begin)


def _reset_for_batch(agent: Any, views: Views) -> None:
    agent.reset(int(seat_seeds_of(views)[0]))


class _CopiesAtTable:
    def __init__(self) -> None:
        self.game, self.made, self.by_seat = -1, [], {}


class _CopyForEachSeat:
    """Gives `act_batch` to an agent with `act`, so that no copy remembers two hands or games."""

    def __init__(self, make_copy: MakeCopy, after_each: AfterEach) -> None:
        self._make_copy, self._after_each = make_copy, after_each
        self._tables = SeatMemory(object)

    def seat(self, views: Views) -> None:
        """Make or reset the copy for each view, whose game was just dealt."""
        self._collect(0 for _ in self._copies(views))

    def act_batch(self, views: Views) -> Integers:
        pairs = zip(self._copies(views), views, strict=True)
        actions = self._collect(check_action(agent.act(view)) for agent, view in pairs)
        return np.array(actions, np.int64)

    def _collect(self, answers: Iterator[int]) -> list[int]:
        collected: list[int] = []
        try:
            for answer in answers:
                if self._after_each:
                    self._after_each()
                collected.append(answer)
        except AGENT_FAULTS as error:
            raise FaultInRow(fault_of(error), len(collected)) from error
        return collected

    def _copies(self, views: Views) -> Iterator[Any]:
        """The copy for each view. It is made once, and reset for each new game."""
        tables = self._tables.items_for(views)
        for seat, place, game, seed in map(_WHOSE_VIEW, views._metadata.T.tolist()):
            if not (table := tables[place - seat]):
                table = tables[place - seat] = _CopiesAtTable()
            if table.game != game:
                table.game, table.by_seat = game, {}
            if seat not in table.by_seat:
                if len(table.made) == len(table.by_seat):
                    table.made.append(self._make_copy())
                table.by_seat[seat] = table.made[len(table.by_seat)]
                reset_agent(table.by_seat[seat], seed)
            yield table.by_seat[seat]
