"""Users' own classes, named as `file.py`, `file.py:Class` or `module:Class`, then any `@PATH`."""

import importlib
import inspect
import os
import re
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ...game import InputError
from ..faults import FaultError, blamed
from ..neural.checkpoint import ModuleWeights, load_network
from ..protocols import is_agent
from .agent_files import MAX_TRAVELLING_BYTES, AgentFile
from .homes import home_of

_CLASS, _ARGUMENT = r":(?P<class_name>[^\W\d]\w*)", r"(?:@(?P<argument>.+))?"
_FORMS = (
    re.compile(
        rf"(?P<file>(?:(?!:\w+@).)+?\.py)(?:{_CLASS})?{_ARGUMENT}", re.DOTALL | re.IGNORECASE
    ),
    re.compile(rf"(?P<module>.+?){_CLASS}{_ARGUMENT}", re.DOTALL),
)


@dataclass(frozen=True, eq=False)
class UserClass:
    """A way to build the agent. Pickled, it carries a file and its neighbours with it."""

    name: str
    where: AgentFile | str  # or a module's name
    class_name: str  # empty for a file's only agent
    working_folder: str  # where it was named, and where a module is looked for
    argument: str | None = None  # what follows the @
    weights: ModuleWeights | None = None  # what that holds, if it is a torch module's checkpoint

    @classmethod
    def named(cls, name: str) -> "UserClass | None":
        """None for a name of another form. It runs none of the user's code."""
        if not (found := _FORMS[0].fullmatch(name) or _FORMS[1].fullmatch(name)):
            return None
        parts, weights, attachment = found.groupdict(), None, None
        if argument := parts["argument"] and os.path.expanduser(parts["argument"]):  # noqa: PTH111
            with suppress(InputError, OSError):  # then it is for the constructor
                weights = load_network(Path(argument))
            weights = weights if isinstance(weights, ModuleWeights) else None
            attachment = Path(argument).absolute() if os.path.isfile(argument) else None  # noqa: PTH113
        where = parts.get("module") or AgentFile.read(
            Path(os.path.expanduser(parts["file"])),  # noqa: PTH111 (Path's raises for unknown users)
            attachment,
        )
        return cls(name, where, parts["class_name"] or "", str(Path.cwd()), argument, weights)

    def with_class_name(self) -> "UserClass":
        return replace(self, class_name=self.class_name or self._only_agent(self.module()))

    def load(self) -> Any:
        """The class itself."""
        module = self.module()
        found = getattr(module, self.class_name or self._only_agent(module), None)
        if not callable(found):
            raise self._no_agent(module)
        return self._adopted(found)

    def build(self) -> Any:
        agent_class = self.load()
        is_network = is_torch_module(agent_class)
        if is_network and self.weights:
            from .torch_modules import ModuleAgent

            return ModuleAgent.at_weights(agent_class, self.weights, self.name)
        if is_network and not _acts(agent_class):
            if self.argument:
                load_network(Path(self.argument))  # says why it holds no weights
                raise InputError(f"{self.argument} is an agent by itself: leave out the class")
            raise InputError(
                f"{self.name} is a network: name its weights too, as in {self.name}@runs/mine"
            )
        build = partial(
            agent_class, *([self._argument_here(self.argument)] if self.argument else [])
        )
        with self._blamed("could not be built"):
            agent = build() if isinstance(self.where, str) else home_of(self.where).run(build)
        if not is_agent(agent):
            raise self._no_agent(self.module())
        self._adopted(type(agent))  # a function may have built it
        return agent

    def module(self) -> types.ModuleType:
        with self._blamed("could not be read"):
            if isinstance(self.where, AgentFile):
                return home_of(self.where).module()
            if self.working_folder not in sys.path:
                sys.path.insert(0, self.working_folder)
            return importlib.import_module(self.where)

    def _adopted(self, found: Any) -> Any:
        if isinstance(self.where, AgentFile) and isinstance(found, type):
            home_of(self.where).adopt(found)
        return found

    def _argument_here(self, typed: str) -> str:
        """As it was typed, unless that would now lead to another file."""
        if isinstance(self.where, str) or not (attachment := self.where.here()[1]):
            return typed
        beside = self.where.here()[0].parent / typed
        is_clear = (
            Path(typed).absolute() == attachment == (beside if beside.exists() else attachment)
        )
        return typed if is_clear else str(attachment)

    @contextmanager
    def _blamed(self, what: str) -> Iterator[None]:
        try:
            with blamed(f"{self.name} {what}"):
                yield
        except FaultError as error:
            if isinstance(self.where, str) or not self.where.left_files_behind:
                raise
            limit = MAX_TRAVELLING_BYTES // 2**20
            hint = f"; not all of its folder was sent to the worker, as the limit is {limit} MiB"
            raise FaultError(error.fault._replace(cause=error.fault.cause + hint)) from error

    def _agents_in(self, module: types.ModuleType) -> dict[str, type]:
        classes = {name: v for name, v in vars(module).items() if isinstance(v, type)}
        return {name: v for name, v in classes.items() if _acts(v) or hasattr(v, "inputs")}

    def _only_agent(self, module: types.ModuleType) -> str:
        """The file's own classes come before imported ones, and agents before networks."""
        candidates = {
            found: name
            for name, found in self._agents_in(module).items()
            if not (inspect.isabstract(found) or vars(found).get("_is_protocol"))
            and not (name.startswith("_") or found.__module__.startswith("crazy_eights."))
        }

        def rank(found: type) -> tuple[bool, bool]:
            fits = is_torch_module(found) if self.weights else _acts(found)
            return found.__module__ == module.__name__, fits

        best = max(map(rank, candidates), default=None)
        names = [name for found, name in candidates.items() if rank(found) == best]
        if not names:
            raise InputError(f"{self.name} defines no class with act(view) or act_batch(views)")
        if len(names) > 1:
            example = re.sub(r"(?i)\.py(?=@|$)", rf"\g<0>:{names[-1]}", self.name, count=1)
            raise InputError(
                f"{self.name} defines several agents ({', '.join(names)}): "
                f"name the class too, as in {example}"
            )
        return names[0]

    def _no_agent(self, module: types.ModuleType) -> InputError:
        return InputError(
            f"{self.name} is not a class with act(view) or act_batch(views), nor a network; "
            f"those that are: {', '.join(self._agents_in(module)) or 'none'}"
        )


def _acts(agent_class: Any) -> bool:
    return hasattr(agent_class, "act") or hasattr(agent_class, "act_batch")


def is_torch_module(found: Any) -> bool:
    torch = sys.modules.get("torch")  # a file that defines one has imported it
    return bool(torch) and isinstance(found, type) and issubclass(found, torch.nn.Module)
