"""Plays a chunk in the caller's process, for an object that has to stay there.

A user's class in the same match is still timed: it lives in a worker, and a stand-in forwards each
call to it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

from ..agents.faults import AGENT_FAULTS, FaultError, fault_of
from ..agents.players import Player
from ..agents.protocols import Traits, as_actions
from ..game import Rules, Views
from ..game.game import check_action
from ..game.views import Origin
from .clock import Clock
from .entrants import unpacked
from .jobs import Chunk
from .match import Outcome, play_chunk
from .processes import ProcessEnded, WorkerProcess

# In the worker, for the chunk in hand.
_players: dict[int, Player] = {}
_agents: list[Any] = []
_origins: dict[int, Origin] = {}  # an agent's memory is tied to one, and each pickle makes another


def play_with_stand_ins(chunk: Chunk, process: WorkerProcess) -> Outcome:
    entrants = chunk.entrants
    players = [entrant.as_player() for entrant in entrants]
    packed = {at: e.packed_for_this_machine for at, e in enumerate(entrants) if e.user_class}
    try:
        process.run(_load, chunk.without_agents(), packed)
    except ProcessEnded as ended:
        name = entrants[ended.call.player if ended.call else min(packed)].name
        raise FaultError(ended.fault, name) from None
    for index in packed:
        profile = entrants[index].profile
        build = partial(_stand_in, process, index, profile.methods)
        players[index] = _RemotePlayer(
            entrants[index].name, build(), build=build, stated=profile.traits
        )
    return chunk.with_times(play_chunk(chunk.match_of(players), chunk.deals), *process.run(_times))


@dataclass(frozen=True, eq=False, kw_only=True)
class _RemotePlayer(Player):
    build: Callable[[], Any]
    stated: Traits

    def traits(self, rules: Rules) -> Traits:
        return self.stated

    def fresh_agent(self) -> Any:
        return self.build()


def _stand_in(process: WorkerProcess, index: int, methods: tuple[str, ...]) -> Any:
    def run(*request: Any) -> Any:
        try:
            return process.run(*request)
        except ProcessEnded as ended:
            raise FaultError(ended.fault) from None

    def forward(method: str, argument: Any) -> Any:
        copy[:] = copy or [run(_build, index)]
        origin = id(argument._origin) if isinstance(argument, Views) else 0
        return run(_call, index, copy[0], method, argument, origin)

    copy: list[int] = []
    return SimpleNamespace(**{method: partial(forward, method) for method in methods})


def _load(clock: Clock, chunk: Chunk, packed: dict[int, bytes]) -> None:
    clock.start([entrant.limit(chunk.move_seconds) for entrant in chunk.entrants])
    for held in (_players, _agents, _origins):
        held.clear()
    builders = {at: unpacked(clock, at, chunk.entrants[at].name, packed[at]) for at in packed}
    chunk.seed_global_generators()
    _players.update({index: build() for index, build in builders.items()})


def _build(clock: Clock, index: int) -> int:
    with clock.before_game(index, None):
        _agents.append(_players[index].fresh_agent())
    return len(_agents) - 1


def _call(clock: Clock, index: int, copy: int, method: str, argument: Any, origin: int) -> Any:
    call = getattr(_agents[copy], method)
    try:
        if method == "act":
            return check_action(clock.act(index, call)(argument))
        if method == "act_batch":
            vars(argument)["_origin"] = _origins.setdefault(origin, argument._origin)
            return as_actions(clock.in_batches(index, call)(argument), len(argument))
        with clock.before_game(index, None):
            call(argument)
    except AGENT_FAULTS as error:
        raise FaultError(fault_of(error)) from error


def _times(clock: Clock) -> tuple[list[float], list[int]]:
    return clock.seconds, clock.decisions
