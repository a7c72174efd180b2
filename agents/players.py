"""A player is an agent with a name, ready to be seated at one table or at many."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from ..game import IllegalActionError, Rules, View, Views
from ..game.cards import MAX_PLAYERS, as_set
from ..game.game import check_action, refusal
from ..game.views import Origin
from .faults import blamed
from .loading.file_agent import FileAgent
from .memory import CopyForEachSeat, needs_reset, reset_for_batch
from .protocols import Traits, as_actions, has_method, reset_agent, traits_of
from .runner import Seated


@dataclass(frozen=True, eq=False)
class Player:
    name: str
    agent: Any
    built_in: bool = False  # then the name says all about it

    @property
    def in_batches(self) -> bool:
        return has_method(self.agent, "act_batch")

    def traits(self, rules: Rules) -> Traits:
        """Refuses rules that the agent was not made for."""
        return traits_of(self.agent, rules)

    def fresh_agent(self) -> Any:
        """The same agent, sharing no memory with this one."""
        with blamed(f"{self.name} cannot be copied, so name it as file.py:Class instead"):
            return copy.deepcopy(self.agent)

    def seated(
        self, rules: Rules, lend: bool = False, make_copy: Callable[[], Any] | None = None
    ) -> Seated:
        """An agent with `act_batch` plays live. One with only `act` is copied for each seat.

        With `lend`, the object itself stands in for the first copy.
        """
        traits, agent = self.traits(rules), self.agent
        if isinstance(agent, FileAgent):
            every_turn = "act_batch" not in agent.profile.methods
            return Seated(self.name, traits, agent.act_batch, every_turn, agent.begin)
        if not self.in_batches:
            copies = CopyForEachSeat(make_copy or (_Loan(self) if lend else self.fresh_agent))
            return Seated(self.name, traits, copies.act_batch, True, copies.seat)
        begin = partial(reset_for_batch, agent) if needs_reset(agent) else None
        return Seated(self.name, traits, agent.act_batch, False, begin)


class _Loan:
    """Hands out the agent itself, then copies. One with a `reset` is lent to one env at a time."""

    _holders: ClassVar["WeakValueDictionary[int, _Loan]"] = WeakValueDictionary()

    def __init__(self, player: Player) -> None:
        self._player, self._is_lent = player, False

    def __call__(self) -> Any:
        agent, was_lent, self._is_lent = self._player.agent, self._is_lent, True
        in_use = hasattr(agent, "reset") and self._holders.setdefault(id(agent), self) is not self
        return self._player.fresh_agent() if was_lent or in_use else agent


class OneSeat:
    """A player in one seat of one `Game`, whichever of the two methods it has."""

    def __init__(self, player: Player, seed: int) -> None:
        self._by_view = has_method(player.agent, "act")
        self._agent = player.fresh_agent() if self._by_view else player.agent
        self._seed, self._origin = seed, Origin(MAX_PLAYERS)

    def reset(self) -> None:
        reset_agent(self._agent, self._seed)

    def act(self, view: View) -> int:
        """A legal action. Whatever the agent raises passes through."""
        if self._by_view:
            action = self._agent.act(view)
        elif len(view.legal_actions) == 1:
            action = view.legal_actions[0]
        else:
            views = Views.of([view], self._seed, self._origin)
            action = as_actions(self._agent.act_batch(views), 1)[0]
        if (action := check_action(action)) not in view.legal_actions:
            raise IllegalActionError(refusal(view.seat, action, as_set(view.legal_actions)))
        return action
