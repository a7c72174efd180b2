"""An agent with only `act`, in one seat, playing one game after another.

Its turns come as bytes, so that they are the same for an object and across a pipe. A forced turn
needs no answer to go on, so it waits, and comes with the seat's next choice.
"""

import struct as packing
from collections.abc import Callable
from time import thread_time
from typing import Any, Protocol

import numpy as np

from ...game import IllegalActionError, Rules, View
from ...game.game import check_action, refusal
from ...game.plumbing.structs import struct
from ...game.state import INFO_STATE
from ...jobs.user_faults import AGENT_FAULTS, FaultInRow, fault_of
from ..candidates import NO_ACTION
from ..global_generators import seed_global_generators
from ..protocols import reset_agent

TURN = struct(
    seat=np.int64,
    legal=np.int64,  # its actions
    moves=np.int64,  # how many were made before it
    info=INFO_STATE,
)
_BEFORE_INFO = packing.Struct("3q")
_EVENT_BYTES = 4


class TurnTaker(Protocol):
    is_elsewhere: bool  # in another process

    @property
    def cpu_seconds(self) -> float:
        """That its calls have taken."""
        ...

    def take_turns(self, seed: int | None, turns: bytes, events: bytes) -> int:
        """The action for the last of the TURNs. `events` are those since the last call.

        With `seed`, a new game begins. A fault's row counts the calls before it, `reset` too.
        """
        ...

    def close(self) -> None: ...


class AgentInSeat:
    """The TurnTaker that holds the agent itself."""

    is_elsewhere = False

    def __init__(
        self, agent: Any, rules: Rules, after_each_call: Callable[[], None] | None = None
    ) -> None:
        self._agent, self._rules, self._after_each_call = agent, rules, after_each_call
        self._events = b""
        self._calls = 0  # that have returned, in the present `take_turns`
        self.cpu_seconds = 0.0

    def take_turns(self, seed: int | None, turns: bytes, events: bytes) -> int:
        self._calls = 0
        action = NO_ACTION
        started = thread_time()
        try:
            if seed is not None:
                self._events = b""
                seed_global_generators(seed)
                reset_agent(self._agent, seed)
                self._count_call()
            self._events += events
            for start in range(0, len(turns), TURN.itemsize):
                action = self._act(turns, start)
                self._count_call()
        except AGENT_FAULTS as error:
            raise FaultInRow(fault_of(error), self._calls) from error
        self.cpu_seconds += thread_time() - started
        return action

    def _act(self, turns: bytes, start: int) -> int:
        seat, legal, moves = _BEFORE_INFO.unpack_from(turns, start)
        info = turns[start + _BEFORE_INFO.size : start + TURN.itemsize]
        history = self._events[: moves * _EVENT_BYTES]
        view = View._from_parts(self._rules, seat, legal, info, history)
        action = self._agent.act(view)
        if type(action) is not int or action not in view.legal_actions:
            action = check_action(action)
            if action not in view.legal_actions:
                raise IllegalActionError(refusal(seat, action, legal))
        return action

    def _count_call(self) -> None:
        if self._after_each_call:
            self._after_each_call()
        self._calls += 1

    def close(self) -> None:
        pass
