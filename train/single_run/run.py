"""`Run`: what a trainer, ours or a user's, is given. docs/other-trainers.md shows its use."""

import math
import pkgutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.event import install_timer
from torch import nn

from ...agents.neural.checkpoint import Checkpoint, Counters
from ...agents.neural.torch.seeding import seed_everything, seeded
from ...agents.neural.torch.weights import as_state
from ...game import InputError
from ...game.plumbing.buffer_pool import keep_freed_memory
from ...game.plumbing.errors import brief, validate, whole_number
from ...game.plumbing.streams import Purpose, derive_seed
from ...game.plumbing.values import plain
from ...jobs.user_faults import AGENT_FAULTS, FaultError, MachineError, fault_of
from ..config import Config, LoadedAgents, Stored
from ..user_code.code_names import CodeName
from ..user_code.named_agents import agents_sources
from ..user_code.sources import CodeLocation, keep_sources
from ..user_code.user_modules import Source, UserModules, modules_for
from ..user_config import config_class_for
from .network import NetworkBuilder, is_finite
from .recorder import Recorder
from .status import DivergedError, OnStatus, Status
from .torch_state import (
    check_autograd,
    check_device,
    float32_by_default,
    keep_few_compiled_products,
    one_training_at_a_time,
    pack,
    restore,
    torch_threads,
)


class Run:
    """A trainer is a function of a run: it builds `run.network()` and loops over `run.updates`."""

    def __init__(
        self,
        config: Config,
        agents: LoadedAgents,
        resumed: Checkpoint | None,
        recorder: Recorder,
        code: "_RunCode",
    ) -> None:
        self._code = code
        self.config: Any = config
        self.rules, self.opponents = config.rules, agents.opponents
        self.folder: Path = recorder.folder
        self.counters = resumed.counters.model_copy() if resumed else Counters()
        self._start, self._resumed, self._recorder = agents.start, resumed, recorder
        self.has_updated = bool(self.counters.updates)
        self.builder: NetworkBuilder | None = None
        self._builders: dict[Any, NetworkBuilder] = {}  # by the module that each built
        self._steps, self._metrics = 0, {}  # of the update under way

    @property
    def progress(self) -> float:
        """The share of the budget that is spent, from 0 to 1."""
        return self.config.progress(self.counters)

    @property
    def seed(self) -> int:
        """The seed of this update. It follows its number, so a resumed run deals no game twice."""
        return derive_seed(self.config.seed, Purpose.TRAINING, self.counters.updates)

    @property
    def next_seed(self) -> int:
        """The seed of the update after this one, for a trainer that plays its games ahead."""
        return derive_seed(self.config.seed, Purpose.TRAINING, self.counters.updates + 1)

    def network(self, default: type[nn.Module] | None = None, /, **arguments: Any) -> Any:
        """Build the network to train, at the weights of the last checkpoint or of `start_from`.

        Args:
            default: The class to use if the config names no `network`. Without it, `MoveNet`.
            arguments: The keywords for that class, besides the rules.

        Returns:
            The module, on the config's device.
        """
        configured = self._code.names.get("network")
        if configured:
            arguments = {}
        code = configured or default
        found, name = self._code.modules.load(code) if code else (None, "")
        self.builder = NetworkBuilder(
            self.config, found, name, plain(arguments) | self.config.network_args
        )
        module = self.builder.build(self._start, is_resumed=bool(self._resumed))
        self._builders[module] = self.builder
        return module

    def updates(self, network: nn.Module | Callable[[], Stored], /, **state: Any) -> Iterator[int]:
        """Yield a seed for each update, until the budget is spent. Each update must call `log`.

        Args:
            network: What `network()` has returned. It is the run's agent.
            state: All else that one update hands to the next, such as an optimiser. It is saved
                between updates, and set in place before the first one of a resumed run.
        """
        self.builder = self._builder_of(network)
        if not (self.builder or self.config.function):
            raise InputError("build the network with run.network(), so that it can be loaded again")
        if self._resumed:
            for name, item in state.items():
                restore(name, item, self._resumed.training)
            if self.builder:
                self.builder.restore(self._resumed.network)
        start = self._checkpoint(network, state)
        if not self._resumed:
            self._code.keep(steps=0)
        self._recorder.begin(start, self._agent, not self._resumed)
        clock = time.monotonic()
        while self.progress < 1:
            steps_before = self.counters.steps
            seed_everything(self.seed, self.config.device)
            compiling: list[float] = []  # or loading compiled code, which is no training either
            with install_timer("numba:compiler_lock", compiling.append):
                yield self.seed
            now = time.monotonic()
            metrics = self._count_update(now - clock - sum(compiling))
            clock = now
            checkpoint = self._checkpoint(network, state)
            if self.counters.updates == 1:
                _check_that_it_loads(checkpoint)
            self.has_updated = True
            self._code.commit(steps_before)
            self._recorder.record(checkpoint, metrics)
        self._code.commit(self.counters.steps)  # a resume may only have said where the code is

    def _builder_of(self, network: Any) -> NetworkBuilder | None:
        """By its parameters, so that a wrapper such as `torch.compile` makes no difference."""
        if not isinstance(network, nn.Module):
            return None
        parameters = set(network.parameters())
        for module, builder in self._builders.items():
            if set(module.parameters()) == parameters:
                return builder
        return None

    def log(self, steps: int, metrics: Mapping[str, Any] | None = None) -> None:
        """Count the update's steps towards the budget, and give TensorBoard its numbers."""
        self._steps += whole_number("the steps in run.log(steps, metrics)", steps, 0, 2**62)
        for name, value in (metrics or {}).items():
            try:
                number = float(value.item() if hasattr(value, "item") else value)
            except (TypeError, ValueError, RuntimeError):
                raise InputError(f"the metric {name} is {brief(value)}, not one number") from None
            if not math.isfinite(number):
                raise self.diverged(f"{name} is {number}")
            self._metrics[name] = number

    def diverged(self, cause: str, advice: str = "a lower learning_rate may help") -> DivergedError:
        """To raise where training cannot go on. A sweep then goes on with its other runs."""
        return DivergedError(self.folder, self.counters.steps, cause, advice)

    def _count_update(self, seconds: float) -> dict[str, float]:
        steps, metrics, self._steps, self._metrics = self._steps, self._metrics, 0, {}
        if not steps:
            raise InputError("an update counted no steps: each must call run.log(steps, metrics)")
        self.counters.steps += steps
        self.counters.updates += 1
        self.counters.seconds += max(seconds, 0)
        speed = steps / max(seconds, 1e-9)
        return metrics | {"time/steps_per_second": speed, "time/seconds": self.counters.seconds}

    def _checkpoint(self, network: Any, state: dict[str, Any]) -> Checkpoint:
        """A copy, so that Ctrl-C can stop the next update anywhere."""
        stored = self.builder.store() if self.builder else network()
        if not is_finite(stored):
            raise self.diverged("the weights are no longer finite")
        tensors = {key: t for name, item in state.items() for key, t in pack(name, item).items()}
        # A checkpoint without any is an agent alone, and is not resumed.
        return Checkpoint(stored, self.counters.model_copy(), tensors or {"": np.zeros(0)})

    def _agent(self, stored: Stored) -> Any:
        return self.builder.agent_at(stored) if self.builder else stored


def _check_that_it_loads(checkpoint: Checkpoint) -> None:
    """Now, and not when the run is to be resumed."""
    as_state(checkpoint.training)
    as_state(checkpoint.network.tensors)


class _RunCode:
    """The user's code while a run trains, and the run's copy of it."""

    def __init__(self, folder: Path, location: CodeLocation, agents: Mapping[str, Source]) -> None:
        self._folder, self._location, self._agents = folder, location, agents
        self.names = location.names
        is_new = "trainer" in self.names and not location.modules
        self.modules = (
            modules_for(self.names["trainer"]) if is_new else UserModules(location.modules)
        )
        self.on_commit: Callable[[], None] | None = None
        self.callers_error: BaseException | None = None
        self._kept_count: int | None = None

    def commit(self, steps: int) -> None:
        """After each update. Until the first has succeeded, a resume has changed no file."""
        self.keep(steps)
        if on_commit := self.on_commit:
            self.on_commit = None
            on_commit()

    def keep(self, steps: int) -> None:
        """A function may import a module at any time."""
        sources = self.modules.sources() | dict(self._agents)
        if self._location.is_original and len(sources) != self._kept_count:
            keep_sources(self._folder, sources, self._location.files, steps)
            self._kept_count = len(sources)

    def call_back(self, on_status: OnStatus, status: Status) -> None:
        """What the caller imports or raises there is the caller's own."""
        try:
            with self.modules.callers_imports() if self.names else nullcontext():
                on_status(status)
        except BaseException as error:
            self.callers_error = error
            raise


def run_trainer(
    folder: Path,
    config: Config,
    agents: LoadedAgents,
    resumed: Checkpoint | None,
    location: CodeLocation,
    on_status: OnStatus | None,
    on_commit: Callable[[], None] | None = None,
) -> None:
    """Call the trainer, once, in a folder that the caller has locked.

    `on_commit` is called when the first update has succeeded.
    """
    check_device(config.device)
    check_autograd()
    keep_freed_memory()
    keep_few_compiled_products()
    sources = agents_sources(config, agents, location.files) if location.is_original else {}
    code = _RunCode(folder, location, sources)
    code.on_commit = on_commit
    on_status = on_status and partial(code.call_back, on_status)
    with (
        one_training_at_a_time(),
        code.modules if code.names else nullcontext(),
        torch_threads(config.threads),
        float32_by_default(),
        seeded(derive_seed(config.seed, Purpose.TRAINING, 0), config.device),
    ):
        if config.function:
            function = pkgutil.resolve_name(config.function)
        else:
            function, name = code.modules.load(code.names["trainer"])
            config = validate(config_class_for(function, name), dict(config), name)
        with closing(Recorder(folder, config, on_status)) as recorder:
            config = config.changed(**location.agents)
            run = Run(config, agents, resumed, recorder, code)
            with _short_user_errors(run, code):
                function(run, **{key: getattr(config, key) for key in config.own_keys})
                if not run.counters.updates:
                    raise InputError("it returned without an update: loop over run.updates")


@contextmanager
def _short_user_errors(run: Run, code: _RunCode) -> Iterator[None]:
    """For what is raised through a user's trainer, or in a first update with their network."""
    config: Config = run.config
    try:
        yield
    except (FaultError, MachineError):
        raise
    except DivergedError as error:
        if run.has_updated:  # then it is a result, which a sweep lists
            raise
        raise InputError(f"in the first update, {error.cause}") from None
    except AGENT_FAULTS as error:
        if error is code.callers_error:
            raise
        is_clear = isinstance(error, InputError)
        if config.function and (is_clear or run.has_updated or not config.code):
            raise
        names = " with ".join(CodeName.of(each).short for each in config.code.values())
        fault = fault_of(error)
        cause = f"{names} failed: {error if is_clear else fault.cause}"
        raise FaultError(fault._replace(cause=cause)) from error
