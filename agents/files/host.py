"""A user's agent, inside the process that is its own. `FileAgent` calls it from outside."""

import errno
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba.core import event

from ...game import InputError, Rules, Views
from ...game.game import check_action
from ...game.plumbing.files import digest_of
from ...game.views import RunnerContext
from ...jobs.processes.child import Child, import_libraries
from ...jobs.processes.clock import Clock
from ...jobs.user_faults import (
    Fault,
    FaultError,
    FaultInRow,
    MachineError,
    SourceLocation,
    fault_of,
)
from ..estimates import Estimates, as_estimates
from ..faults import acting_place
from ..game_loop.seat_copies import copy_of, seated
from ..game_loop.turns import AgentInSeat
from ..global_generators import seed_global_generators
from ..memory import seat_seeds_of
from ..protocols import Traits, as_actions, has_method, reset_agent, traits_of
from ..wrappers import own_rules
from .imports import imported_names, users_modules
from .user_classes import UserClass

# These take seconds to import and bear forking, so a process that needs one starts with it.
SLOW_LIBRARIES = ("torch", "stable_baselines3", "sb3_contrib", "sklearn", "pandas")
LOADING_SECONDS = 20  # for importing a file or building its class, on top of the limit for a move
_COMPILING_SECONDS = 120
_MACHINE_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.ENFILE, errno.ENOMEM)
# What any machine gives a process. An agent that is refused less is not to blame.
_FAIR_DESCRIPTORS, _FAIR_BYTES = 200, 2**28
_IN_BATCHES = Traits(games_per_block=2**14)  # enough to outweigh the start of a process


class UsersModule(NamedTuple):
    file: Path  # relative if it is in the agent's folder, and else absolute
    digest: str
    is_loaded: bool  # with the agent. A later call may import the others


class AgentInfo(NamedTuple):
    """What loading an agent has shown."""

    class_name: str
    methods: tuple[str, ...]
    rules: Rules | None  # those that it was trained for
    reward: str  # what the value of its policy counts
    place: SourceLocation | None  # of the method that acts, for a fault that has no line
    libraries: tuple[str, ...]  # the slow ones that it imported
    modules: dict[str, UsersModule]  # by name, without the agent's own file

    @property
    def checked_modules(self) -> dict[str, UsersModule]:
        """Without late imports from its own folder, which is checked as a whole."""
        modules = self.modules.items()
        return {name: each for name, each in modules if each.is_loaded or each.file.is_absolute()}


def slow_libraries_in(source: bytes) -> set[str]:
    return {name.partition(".")[0] for name in imported_names(source)} & set(SLOW_LIBRARIES)


def load(child: Child, user_class: UserClass, move_seconds: float, is_copy: bool) -> AgentInfo:
    # A fork has them already. A spawned process must not be charged for them either.
    import_libraries(sorted(slow_libraries_in(user_class.source)))
    os.chdir(user_class.folder)
    sys.path.insert(0, str(user_class.folder))
    sys.argv = [user_class.module]
    sys.dont_write_bytecode = True  # so that a folder changes only if the agent writes to it
    event.register("numba:compiler_lock", _Compilations(child.clock))
    seed_global_generators(0)  # so that every process builds the same agent
    timed = partial(_timed, child.clock, move_seconds, is_copy)
    child.held = host = timed(Host, user_class, child.clock, timed)
    seed_global_generators(int.from_bytes(os.urandom(4)))
    return host.info


def take_turns(child: Child, seed: int | None, turns: bytes, events: bytes) -> tuple[int, float]:
    """As a TurnTaker, and the CPU seconds so far. Most calls are these, so it is kept short."""
    host: Host = child.held
    action = host.timed(host.in_seat.take_turns, seed, turns, events)
    return action, child.clock.seconds


def answer(
    child: Child, method: str, argument: Any, contexts: set[int] | None
) -> tuple[Any, float]:
    """The value, and the CPU seconds so far. `contexts` are those that the caller holds."""
    host: Host = child.held
    if contexts is not None:
        host.contexts = {
            number: host.contexts[number] for number in contexts & host.contexts.keys()
        }
    if isinstance(argument, Views):
        context = host.contexts.setdefault(argument._context.number, argument._context)
        argument = argument.with_context(context)
    value = host.timed(getattr(host, method), argument)
    return value, child.clock.seconds


class Host:
    """Its methods return plain data, since the caller cannot unpickle a user's classes."""

    def __init__(self, user_class: UserClass, clock: Clock, timed: Callable[..., Any]) -> None:
        self._user_class = user_class
        self._clock = clock
        self.timed = timed
        # By number, since memory is tied to one context, and each pickle makes another.
        self.contexts: dict[int, RunnerContext] = {}
        known = set(sys.modules)
        with clock.untimed(LOADING_SECONDS):
            self._module = user_class.import_module()
            self._agent = agent = user_class.build(self._module)
            modules = self._users_modules(set(sys.modules) - known)
        self._seated = seated(user_class.name, agent, Traits(), self._new_copy, clock.lap)
        self.info = AgentInfo(
            getattr(user_class.class_in(self._module), "__name__", user_class.class_name),
            tuple(m for m in ("act", "act_batch", "estimates", "policy") if has_method(agent, m)),
            own_rules(agent),
            "points" if str(getattr(agent, "reward", "")) == "points" else "win",
            acting_place(agent),
            tuple(name for name in SLOW_LIBRARIES if name in sys.modules.keys() - modules),
            modules,
        )

    def _users_modules(self, loaded: set[str]) -> dict[str, UsersModule]:
        found, modules = self._user_class, {}
        files = users_modules([*loaded, *imported_names(found.source)])
        if not found.home and getattr(self._module, "__file__", None):  # it counts though installed
            files[found.module] = Path(str(self._module.__file__))
        for name, file in files.items():
            if file != found.folder / found.module:  # which is known by its source
                is_inside = file.is_relative_to(found.folder)
                path = file.relative_to(found.folder) if is_inside else file
                modules[name] = UsersModule(path, digest_of(file), name in loaded)
        return modules

    def _new_copy(self) -> Any:
        with self._clock.untimed(LOADING_SECONDS):
            return copy_of(self._agent, self._user_class.name)

    def traits_for(self, rules: Rules) -> Traits:
        with self._clock.untimed(LOADING_SECONDS):
            weights = traits_of(self._agent, rules).weights
        traits = Traits() if self._seated.every_turn else _IN_BATCHES
        return traits._replace(weights=weights)

    def take_a_seat(self, rules: Rules) -> None:
        self.in_seat = AgentInSeat(self._agent, rules, self._clock.lap)

    def reset(self, seed: int) -> None:
        seed_global_generators(seed % 2**32)
        reset_agent(self._agent, seed)

    def begin(self, views: Views) -> None:
        seed_global_generators(int(seat_seeds_of(views)[0]))
        if self._seated.begin:
            self._seated.begin(views)

    def act(self, view: Any) -> int:
        return check_action(self._agent.act(view))

    def act_batch(self, views: Views) -> bytes:
        """As bytes, since pickling an array takes longer than a small batch."""
        return as_actions(self._seated.act_batch(views), len(views)).tobytes()

    def estimates(self, view: Any) -> Estimates:
        return as_estimates(self._agent.estimates(view))

    def policy(self, views: Views) -> tuple[Any, Any]:
        probabilities, value = self._agent.policy(views)
        return np.asarray(probabilities), np.asarray(value)


def _timed(
    clock: Clock, limit: float, is_copy: bool, function: Callable[..., Any], *arguments: Any
) -> Any:
    """Whatever goes wrong becomes a FaultInRow, unless the machine is to blame."""
    clock.start(limit)
    try:
        value = function(*arguments)
        clock.check()
        return value
    except BaseException as error:
        original = error
        while isinstance(original, FaultError) and original.__cause__:
            original = original.__cause__
        is_ours = type(error) is InputError and not fault_of(error).place
        cause, place = Fault(str(error)) if is_ours else fault_of(error)
        if _is_the_machines_fault(original):
            raise MachineError(f"this machine has run short: {Fault(cause, place)}") from None
        raise FaultInRow(Fault(cause + _hint(original, is_copy), place), clock.row) from None
    finally:
        clock.stop()


def _is_the_machines_fault(error: BaseException) -> bool:
    if isinstance(error, MemoryError):
        return not _can_allocate(_FAIR_BYTES)
    if isinstance(error, OSError) and error.errno == errno.EMFILE:
        return sys.platform != "win32" and os.sysconf("SC_OPEN_MAX") < _FAIR_DESCRIPTORS
    return isinstance(error, OSError) and error.errno in _MACHINE_IS_FULL


def _can_allocate(size: int) -> bool:
    try:
        np.empty(size, np.uint8)
    except MemoryError:
        return False
    return True


def _hint(error: BaseException, is_copy: bool) -> str:
    only_inside = "; a folder plays from a private copy, so all that it {} must be inside it"
    if is_copy and isinstance(error, ModuleNotFoundError):
        return only_inside.format("imports") + ", or installed"
    if is_copy and isinstance(error, FileNotFoundError) and ".." in Path(str(error.filename)).parts:
        return only_inside.format("reads")
    if isinstance(error, FileNotFoundError) and not Path(str(error.filename)).is_absolute():
        return f"; a relative path starts in the agent's folder, {Path.cwd()}"
    if isinstance(error, AttributeError) and _is_missing_from_main(error):
        return "; a pickle made by a script needs that script's classes: import them in this file"
    if isinstance(error, ImportError) and "attempted relative import" in str(error):
        return (
            "; the file runs as a script, so import its neighbours without a dot: "
            "write `import utils`, not `from . import utils`"
        )
    return ""


def _is_missing_from_main(error: AttributeError) -> bool:
    """Before Python 3.14, pickle put an error of its own in place of the module's."""
    return error.obj is sys.modules["__main__"] or "Can't get attribute" in str(error)


class _Compilations(event.Listener):
    """An agent that is the first to need some compiled code must not pay for compiling it."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._open = clock, []

    def on_start(self, event: event.Event) -> None:
        self._open.append(self._clock.untimed(_COMPILING_SECONDS))
        self._open[-1].__enter__()

    def on_end(self, event: event.Event) -> None:
        self._open.pop().__exit__(None, None, None)
