"""An agent as the arena knows it. A user's named class is loaded only in worker processes."""

import inspect
import math
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import cloudpickle

from ..agents.faults import Fault, FaultError, Place, blamed, fault_of, own_place
from ..agents.loading.agent_files import AgentFile, on_this_machine
from ..agents.loading.homes import home_of
from ..agents.loading.user_classes import UserClass
from ..agents.names import AgentLike, make_player, user_class_named
from ..agents.players import Player, built_from
from ..agents.protocols import Traits, has_method, reset_agent
from ..game import InputError, Rules
from .clock import Untimed


class Profile(NamedTuple):
    """What loading an agent has shown."""

    own_rules: Rules | None = None
    traits: Traits = Traits()
    methods: tuple[str, ...] = ()
    is_file: bool = False
    place: Place | None = None  # of the method that acts, for a fault that has no line

    @classmethod
    def of(cls, player: Player, rules: Rules | None) -> "Profile":
        agent = player.agent
        methods = [name for name in ("act_batch", "act") if has_method(agent, name)]
        code = getattr(inspect.unwrap(getattr(agent, methods[0])), "__code__", None)
        own_rules = getattr(agent, "rules", None)
        return cls(
            own_rules if isinstance(own_rules, Rules) else None,
            Traits() if rules is None else player.traits(rules),
            (*methods, *(name for name in ["reset"] if hasattr(agent, name))),
            isinstance(player.user_class and player.user_class.where, AgentFile),
            code and own_place([(code.co_filename, code.co_firstlineno)]),
        )


@dataclass(frozen=True, eq=False)
class Entrant(Player):
    """`agent` is None for a user's class, and in what is sent to a worker."""

    profile: Profile = field(default_factory=Profile)

    @classmethod
    def named(cls, name: AgentLike | Player) -> "Entrant":
        if user_class := user_class_named(name):
            return cls(user_class.name, None, user_class)
        player = make_player(name, None)
        agent = None if player.user_class else player.agent
        return cls(player.name, agent, player.user_class, player.built_in)

    @property
    def is_users(self) -> bool:
        """Whether it runs code of a user's, which is timed and is not known to be unchanged."""
        return self.profile.traits.identity is None

    def traits(self, rules: Rules) -> Traits:
        return self.profile.traits

    def as_player(self) -> Player:
        return Player(self.name, self.agent, None, self.built_in)

    def limit(self, move_seconds: float) -> float:
        return move_seconds if self.is_users else math.inf

    def without_agent(self) -> "Entrant":
        return replace(self, agent=None, user_class=None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Entrant, (self.name, self.agent, self.user_class, self.built_in, self.profile)

    @cached_property
    def packed_for_this_machine(self) -> bytes:
        with on_this_machine():
            return self.packed()

    def packed(self) -> bytes:
        with blamed(f"{self.name} cannot be sent to a worker, so use workers=1 or name its file"):
            return cloudpickle.dumps(self.user_class or self.as_player())


@dataclass(frozen=True, eq=False)
class _InWorker(Player):
    clock: Untimed = field(default_factory=Untimed)
    may_stay: bool = False  # no agent in the match needs the process's own modules back

    def fresh_agent(self) -> Any:
        with self.clock.loading():
            agent = super().fresh_agent()
        file = self.user_class and self.user_class.where
        if not self.may_stay or self.in_batches or not isinstance(file, AgentFile):
            return agent
        return SimpleNamespace(
            act=home_of(file).staying(agent.act), reset=partial(reset_agent, agent)
        )


def unpacked(clock: Untimed, index: int, name: str, packed: bytes) -> Callable[..., Player]:
    """Runs the agent's imports, and returns what builds it. Both are timed as loading."""

    def timed(step: Callable[[], Any]) -> Any:
        try:
            with clock.before_game(index, None), clock.loading():
                return step()
        except InputError as error:
            fault = error.fault if isinstance(error, FaultError) else Fault(str(error))
            raise FaultError(fault, name) from error
        except Exception as error:
            cause, place = fault_of(error)
            raise FaultError(Fault(f"{name} could not be loaded: {cause}", place), name) from error

    source = timed(lambda: pickle.loads(packed))
    if isinstance(source, UserClass):
        timed(source.load)

    def build(may_stay: bool = False) -> Player:
        player = (
            timed(lambda: built_from(name, source)) if isinstance(source, UserClass) else source
        )
        return _InWorker(name, player.agent, player.user_class, player.built_in, clock, may_stay)

    return build
