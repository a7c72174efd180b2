"""A player is an agent with a name, ready to be seated at one table or at many."""

import copy
from dataclasses import dataclass
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from ..game import Rules
from .faults import blamed
from .loading.file_agent import FileAgent
from .memory import MakeCopy, seated
from .protocols import Traits, traits_of
from .runner import Seated


@dataclass(frozen=True, eq=False)
class Player:
    name: str
    agent: Any
    built_in: bool = False  # then the name says all about it

    def traits(self, rules: Rules) -> Traits:
        """Refuses rules that the agent was not made for."""
        return traits_of(self.agent, rules)

    def fresh_agent(self) -> Any:
        """The same agent, sharing no memory with this one."""
        with blamed(f"{self.name} cannot be copied, so name it as file.py:Class instead"):
            return copy.deepcopy(self.agent)

    def seated(self, rules: Rules, lend: bool = False, make_copy: MakeCopy | None = None) -> Seated:
        """With `lend`, an object that has only `act` stands in for its own first copy."""
        traits, agent = self.traits(rules), self.agent
        if isinstance(agent, FileAgent):
            every_turn = "act_batch" not in agent.profile.methods
            return Seated(self.name, traits, agent.act_batch, every_turn, agent.begin)
        make_copy = make_copy or (_Loan(self) if lend else self.fresh_agent)
        return seated(self.name, agent, traits, make_copy)


class _Loan:
    """Hands out the agent itself, then copies. One with a `reset` is lent to one env at a time."""

    _holders: ClassVar["WeakValueDictionary[int, _Loan]"] = WeakValueDictionary()

    def __init__(self, player: Player) -> None:
        self._player, self._is_lent = player, False

    def __call__(self) -> Any:
        agent, was_lent, self._is_lent = self._player.agent, self._is_lent, True
        in_use = hasattr(agent, "reset") and self._holders.setdefault(id(agent), self) is not self
        return self._player.fresh_agent() if was_lent or in_use else agent
