"""Stands for an agent that was named by its file, and passes each call to that agent's process."""

import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from ...game import InputError, Rules, Views
from ...game.plumbing.errors import brief
from ...game.views import RunnerContext
from ...jobs.processes.clock import IN_ONE_CALL
from ...jobs.processes.process import Process, ProcessEnded
from ...jobs.shipped_folders import ShippedFolder
from ...jobs.user_faults import Fault, FaultError, FaultInRow, MachineError
from ..game_loop.players import ProcessReport
from ..protocols import Traits
from . import host
from .submissions import Submission
from .user_classes import MAIN_GUARD, UserClass


@dataclass(frozen=True)
class Limits:
    move_seconds: float = math.inf  # of CPU time, for one call
    memory_gb: float = math.inf

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, bool) or not (isinstance(value, Real) and float(value) > 0):
                raise InputError(f"{name} must be a number above 0, not {brief(value)}")
            object.__setattr__(self, name, float(value))

    def as_json(self) -> dict[str, float | None]:
        return {name: value if value < math.inf else None for name, value in vars(self).items()}


class AgentFile(NamedTuple):
    """All that it takes to start the agent's process, and what an earlier process has shown."""

    user_class: UserClass
    limits: Limits = Limits()
    submission: Submission | None = None  # then each process runs in a private copy of the folder
    info: host.AgentInfo | None = None
    traits: Mapping[Rules, Traits] = {}


def _if_it_has(method: str) -> Any:
    def bound(self: "FileAgent") -> Callable[[Any], Any]:
        if method not in self.info.methods:
            raise AttributeError(method)
        return partial(self._ask, method)

    return property(bound)


class FileAgent:
    """The connection to the process, which the first call starts. A copy gets a fresh one."""

    act, estimates, policy = map(_if_it_has, ("act", "estimates", "policy"))

    def __init__(self, file: AgentFile) -> None:
        self.file, self.name, self.weights = file, file.user_class.name, file.user_class.weights
        self._folder = file.user_class.folder  # of the present process
        self.cpu_seconds = 0.0  # that its calls have taken
        self.report = ProcessReport()
        self._descendants_loading = math.inf  # their CPU seconds until it was loaded
        self._process: Process | None = None
        self._contexts = WeakSet[RunnerContext]()
        self._turn = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return FileAgent, (self.file,)

    def __deepcopy__(self, memo: Any) -> "FileAgent":
        return FileAgent(self.file)

    def __getattr__(self, name: str) -> Any:
        if name in ("rules", "reward"):
            return getattr(self.info, name)
        raise AttributeError(
            f"{self.name} runs in a process of its own, which passes on no {name}. "
            "To have the object itself, import its class"
        )

    def transferred(self, rules: Rules) -> "FileAgent":
        moved = replace(self.file.user_class, transfer_to=rules)
        return FileAgent(self.file._replace(user_class=moved, info=None, traits={}))

    @property
    def info(self) -> host.AgentInfo:
        return self.file.info or self._load()

    def traits_for(self, rules: Rules) -> Traits:
        if rules not in self.file.traits:
            traits = {**self.file.traits, rules: self._ask("traits_for", rules)}
            self.file = self.file._replace(traits=traits)
        return self.file.traits[rules]

    def reset(self, seed: int) -> None:
        self._ask("reset", seed)

    def begin(self, views: Views) -> None:
        """For its seats in games that were just dealt."""
        self._ask("begin", views)

    def act_batch(self, views: Views) -> Any:
        return np.frombuffer(bytearray(self._ask("act_batch", views)), np.int64)

    def take_a_seat(self, rules: Rules) -> None:
        """After this, it is a TurnTaker."""
        self._ask("take_a_seat", rules)

    def take_turns(self, seed: int | None, turns: bytes, events: bytes) -> int:
        action, self.cpu_seconds = self._call(host.take_turns, seed, turns, events)
        return action

    def close(self) -> None:
        if self._process:
            self._process.close()
            if ended := self._process.exit_report:
                seconds = ended.descendants_seconds - self._descendants_loading
                self.report.descendants_seconds += max(0.0, seconds)
                if self.report.output is not None:
                    self.report.output.append(ended.output)
            self._process = None
            if self.file.submission:
                self.file.submission.release_copy(self._folder)

    def _load(self) -> host.AgentInfo:
        self.close()
        found, limits, submission, earlier, _ = self.file
        if submission:
            try:
                self._folder = submission.acquire_copy()
            except OSError as error:
                raise MachineError(
                    f"the folder of {self.name} cannot be copied: {error}"
                ) from error
            found = replace(found, home=ShippedFolder(self._folder))
        libraries = {host.__name__, "crazy_eights.arena"}  # most agents' files import evaluate
        libraries |= host.slow_libraries_in(found.source)
        libraries |= {"torch"} if found.weights else set()
        libraries |= set(earlier.libraries if earlier else ())
        self._process = Process(
            tuple(sorted(libraries)),
            limits.memory_gb * 1e9,
            keeps_output=self.report.output is not None,
        )
        try:
            info = self._call(host.load, found, limits.move_seconds, bool(submission))
            self._descendants_loading = self._process.descendants_seconds()
            if earlier and _digests(info) != _digests(earlier):
                raise FaultError(Fault(f"a module that {self.name} imports has changed meanwhile"))
        except FaultError as error:
            self.close()
            if not isinstance(error, ProcessEnded):
                raise
            cause, place = error.fault
            cause += f". {MAIN_GUARD}" if cause.endswith(IN_ONE_CALL) else ""
            raise FaultError(Fault(f"{self.name} could not be loaded: {cause}", place)) from None
        place = self._as_sent(Fault("", info.place)).place
        info = earlier or info._replace(place=place)
        self.file = self.file._replace(info=info)
        return info

    def _ask(self, method: str, argument: Any) -> Any:
        with self._turn:
            if not (self._process and self._process.is_usable):
                self._load()
            held = None
            if isinstance(argument, Views) and argument._context not in self._contexts:
                self._contexts.add(argument._context)
                held = {context.number for context in self._contexts}
            value, self.cpu_seconds = self._call(host.answer, method, argument, held)
            return value

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        process: Any = self._process
        try:
            return process.call(function, *arguments)
        except FaultInRow as error:
            raise type(error)(self._as_sent(error.fault), error.row) from None
        except MachineError as error:
            cause = self._as_sent(Fault(str(error))).cause
            raise MachineError(f"{cause}, while {self.name} was running") from None
        except KeyboardInterrupt as stop:
            if process.interrupted_call:
                stop.add_note(f"{self.name} {self._as_sent(process.interrupted_call)}")
            raise

    def _as_sent(self, fault: Fault) -> Fault:
        """With the user's own paths in place of those of a copy."""
        (cause, place), home = fault, self.file.user_class.home
        if not home:
            return fault
        copy = str(self._folder)
        original = str(home.original or home.path)
        place = place and (place[0].replace(copy, original), place[1])
        return Fault(cause.replace(copy, original), place)


def _digests(info: host.AgentInfo) -> dict[str, str]:
    """By the modules' names, since their paths differ on a cluster's workers."""
    return {name: module.digest for name, module in info.checked_modules.items()}
