"""A player is an agent with a name, ready to be seated at one table or at many."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import thread_time
from typing import Any, ClassVar

from ...game import Rules
from ...jobs.user_faults import SourceLocation
from ..faults import acting_place
from ..protocols import Traits, has_method, traits_of
from .runner import Seated
from .seat_copies import copy_of, seated
from .turns import AgentInSeat, TurnTaker


@dataclass
class ProcessReport:
    """What a player's processes add to it as they end."""

    output: list[bytes] | None = None  # with None, they print to standard error instead
    descendants_seconds: float = 0.0  # the CPU time of the processes that they started


@dataclass(frozen=True, eq=False)
class Player:
    """One whose agent is an object in this process. `FilePlayer` is the other kind."""

    name: str
    agent: Any
    built_in: bool = False  # then the name says all about it
    has_own_process: ClassVar[bool] = False

    def traits(self, rules: Rules) -> Traits:
        """Refuses rules that the agent was not made for."""
        return traits_of(self.agent, rules)

    def on_threads(self, rules: Rules) -> bool:
        """Whether several threads can play blocks of a match with it."""
        return self.traits(rules).on_threads

    @property
    def has_only_act(self) -> bool:
        return not has_method(self.agent, "act_batch")

    @property
    def title(self) -> str:
        """What a table shows of it."""
        return self.name

    @property
    def code(self) -> tuple[Any, ...]:
        """What tells a user's file from another, whatever the two are called."""
        return ()

    @property
    def place(self) -> SourceLocation | None:
        """Of the method that acts, for a fault that has no line of its own."""
        return acting_place(self.agent)

    def fresh_agent(self) -> Any:
        """The same agent, sharing no memory with this one."""
        return copy_of(self.agent, self.name)

    def seated(self, rules: Rules) -> Seated:
        """For many games at once."""
        return seated(self.name, self.agent, self.traits(rules), self.fresh_agent)

    def turn_taker(self, rules: Rules) -> TurnTaker:
        """A fresh agent for one seat, where it `has_only_act`. The caller closes it."""
        return AgentInSeat(self.fresh_agent(), rules)

    @contextmanager
    def for_a_block(self, report: ProcessReport) -> Iterator["Player"]:
        """What plays one block of a match through `act_batch`: an object does so itself."""
        yield self

    def cpu_seconds(self) -> float:
        """A clock that runs while its `act_batch` does."""
        return thread_time()
