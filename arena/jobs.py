"""The work that is sent to a worker process, and who is to blame if that process ends."""

import os
import random
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..agents.faults import AgentError, Fault, FaultError, fault_of
from ..agents.loading import homes
from ..game import InputError, Record, Rules
from ..game.events import as_move
from ..game.plumbing.streams import Purpose, derive_seed
from .clock import Call, Clock
from .entrants import Entrant, Profile, unpacked
from .match import Match, Outcome, play_chunk
from .processes import ProcessEnded, WorkerProcess


class Job(ABC):
    """The entrants' agents are not part of a job, so that each is packed only once."""

    move_seconds: float

    @property
    @abstractmethod
    def entrants(self) -> Sequence[Entrant]: ...

    @abstractmethod
    def without_agents(self) -> "Job": ...

    @abstractmethod
    def work(self, clock: Clock, packed: Sequence[bytes]) -> Any:
        """In the worker."""

    def error_for(self, fault: Fault, call: Call) -> Exception:
        name = self.entrants[call.player].name
        return FaultError(fault._replace(cause=f"{name} could not be loaded: {fault.cause}"), name)

    def run_in(
        self, process: WorkerProcess, packed: Sequence[bytes], is_abandoned: Callable[[], bool]
    ) -> Any:
        """An end that no agent's call explains gets a second try."""
        fault = None
        for _ in range(2):
            try:
                return process.run(_work, self.without_agents(), packed, is_abandoned=is_abandoned)
            except ProcessEnded as ended:
                if ended.call:
                    raise self.error_for(ended.fault, ended.call) from None
                fault = ended.fault
        names = ", ".join(entrant.name for entrant in self.entrants)
        raise InputError(f"a worker process died twice while playing {names}: {fault}")


def _work(clock: Clock, job: Job, packed: Sequence[bytes]) -> Any:
    clock.start([entrant.limit(job.move_seconds) for entrant in job.entrants])
    return job.work(clock, packed)


@dataclass(frozen=True)
class Inspection(Job):
    """Load an agent, to learn about it. With `rules`, it has to accept them."""

    entrant: Entrant
    rules: Rules | None
    move_seconds: float

    @property
    def entrants(self) -> Sequence[Entrant]:
        return [self.entrant]

    def without_agents(self) -> Job:
        return replace(self, entrant=self.entrant.without_agent())

    def work(self, clock: Clock, packed: Sequence[bytes]) -> Profile:
        player = unpacked(clock, 0, self.entrant.name, packed[0])()
        with clock.before_game(0, None), clock.loading():
            return self.profile_of(player)

    def profile_of(self, player: Any) -> Profile:
        try:
            return Profile.of(player, self.rules)
        except InputError as error:
            raise FaultError(Fault(str(error)), player.name) from error
        except Exception as error:
            raise FaultError(fault_of(error), player.name) from error


@dataclass(frozen=True)
class Chunk(Job):
    """Play some deals of a match between entrants."""

    match: Match
    deals: range
    move_seconds: float

    @property
    def entrants(self) -> Sequence[Entrant]:
        return cast(Sequence[Entrant], self.match.players)

    def match_of(self, players: Sequence[Any]) -> Match:
        return replace(self.match, agents=tuple(players[:-1]), opponent=players[-1])

    def without_agents(self) -> Job:
        return replace(self, match=self.match_of([each.without_agent() for each in self.entrants]))

    def work(self, clock: Clock, packed: Sequence[bytes]) -> Outcome:
        folder, names = Path.cwd(), [entrant.name for entrant in self.entrants]
        builders = [unpacked(clock, at, names[at], packed[at]) for at in range(len(names))]
        # A file runs once in a worker, so what it does to the process must not reach the games.
        os.chdir(folder)
        self.seed_global_generators()
        may_stay = all(each.profile.is_file or not each.is_users for each in self.entrants)
        match = self.match_of([build(may_stay) for build in builders])
        try:
            outcome = play_chunk(match, self.deals, clock=clock)
        finally:
            homes.leave()
        return self.with_times(outcome, clock.seconds, clock.decisions)

    def with_times(self, outcome: Outcome, seconds: list[float], decisions: list[int]) -> Outcome:
        """Times differ from run to run, so a match without a user's agent has none."""
        if not any(entrant.is_users for entrant in self.entrants):
            return outcome
        return outcome.model_copy(update={"seconds": seconds, "decisions": decisions})

    def seed_global_generators(self) -> None:
        """So that an agent that just calls `random.choice` repeats too, whatever ran before."""
        seed = derive_seed(self.match.seed, Purpose.AGENT, self.deals.start) % 2**32
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)

    def error_for(self, fault: Fault, call: Call) -> Exception:
        if call.seat is None:
            return super().error_for(fault, call)
        game, names = self.match.game_with_number(call.game)
        for event in memoryview(call.history).cast("I"):
            game.step(as_move(event).action)
        return AgentError(fault, Record.from_game(game, names), call.seat)
