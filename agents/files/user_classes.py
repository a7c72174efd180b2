"""Users' own classes, named as `file.py`, `folder` or `module`, then any `:Class` and `@PATH`."""

import importlib
import inspect
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from ...game import InputError, Rules
from ...game.plumbing.files import check_file
from ...jobs.shipped_folders import ShippedFolder
from ...jobs.user_faults import as_user_error
from ..agent_name import AGENT_FILE, LATEST, AgentName, exists, typed_path
from ..neural.checkpoint import ModuleWeights, load_network
from ..neural.stored_code import NO_FILE
from ..protocols import is_agent
from ..wrappers import transferred, wrapped
from .importing import import_file, was_named_by_file

USUAL_CLASS = "Agent"
MAX_SOURCE_BYTES = 16 * 1024 * 1024
MAIN_GUARD = (
    "Each of an agent's processes imports its file, so put any training under "
    '`if __name__ == "__main__":`'
)


@dataclass(frozen=True, eq=False)
class UserClass:
    """All that it takes to build the agent in another process, or on another machine."""

    name: str
    class_name: str  # empty for a file's only agent
    module: str  # a module's name, or a file's within `home`
    named_in: Path  # the caller's working folder
    home: ShippedFolder | None = None  # a file's folder
    is_folder: bool = False  # it was named by that folder, and not by the file
    source: bytes = b""  # the file as it was when it was named
    argument: str | None = None  # what follows the @
    attachment: ShippedFolder | None = None  # the file or folder that it names
    weights: ModuleWeights | None = None  # or the torch module's weights that it holds
    why_no_weights: str = ""
    prefixes: tuple[str, ...] = ()  # such as sampled:
    transfer_to: Rules | None = None  # other rules than a network's own

    @classmethod
    def named(cls, name: AgentName) -> "UserClass":
        """It runs none of the user's code."""
        found = cls(str(name), name.class_name, name.subject, Path.cwd(), prefixes=name.prefixes)
        if name.kind != "module":
            is_folder = name.kind == "folder"
            file = typed_path(name.subject) / AGENT_FILE if is_folder else typed_path(name.subject)
            check_file(file, MAX_SOURCE_BYTES)
            file, main = file.resolve(), sys.modules["__main__"]
            is_itself = was_named_by_file(main) and Path(main.__file__ or "").resolve() == file
            if is_itself and is_folder and not name.class_name:
                raise InputError(
                    f"an agent cannot load its own folder: name a file, as in {LATEST}"
                )
            found = replace(
                found,
                module=file.name,
                home=ShippedFolder(file.parent),
                is_folder=is_folder,
                source=file.read_bytes(),
            )
        return found._with_argument(name.argument) if name.argument else found

    def _with_argument(self, argument: str) -> "UserClass":
        path = typed_path(argument)
        try:
            if isinstance(weights := load_network(path), ModuleWeights):
                return replace(self, argument=str(path.absolute()), weights=weights)
            why = f"{argument} is an agent by itself: leave out the class"
        except (InputError, OSError) as error:  # then it is for the constructor
            why = str(error)
        attachment = ShippedFolder(path.absolute()) if exists(path) else None
        return replace(self, argument=argument, attachment=attachment, why_no_weights=why)

    @property
    def folder(self) -> Path:
        """Where it runs. A cluster's worker may lack the folder in which a module was named."""
        if self.home:
            return self.home.path
        return self.named_in if self.named_in.is_dir() else Path.cwd()

    def import_module(self) -> ModuleType:
        with as_user_error(f"{self.name} could not be read"):
            if self.home:
                return import_file(self.folder / self.module, self.source, as_main=True)
            return importlib.import_module(self.module)

    def class_in(self, module: ModuleType) -> Any:
        found = getattr(module, self.class_name or self._only_agent(module), None)
        if not callable(found):
            raise self._no_agent(module)
        return found

    def build(self, module: ModuleType) -> Any:
        agent = self._instance(self.class_in(module))
        agent = transferred(agent, self.transfer_to) if self.transfer_to else agent
        agent = wrapped(agent, self.name, self.prefixes)
        if not is_agent(agent):
            raise self._no_agent(module)
        return agent

    def _instance(self, agent_class: Any) -> Any:
        if is_torch_module(agent_class) and self.weights:
            from ..neural.torch.modules import ModuleAgent

            return ModuleAgent.at_weights(agent_class, self.weights, self.name)
        if is_torch_module(agent_class) and not _acts(agent_class):
            raise InputError(
                self.why_no_weights
                or f"{self.name} is a network: name its weights too, as in {self.name}@runs/mine"
            )
        argument = str(self.attachment.path) if self.attachment else self.argument
        with as_user_error(f"{self.name} could not be built"):
            return agent_class(argument) if argument else agent_class()

    def _only_agent(self, module: ModuleType) -> str:
        """Agent comes first; then the file's own classes; and agents before networks."""
        candidates = {
            name: found
            for name, found in _agents_in(module).items()
            if not (inspect.isabstract(found) or vars(found).get("_is_protocol"))
            and not (name.startswith("_") or found.__module__.startswith("crazy_eights."))
        }

        def rank(name: str) -> tuple[bool, ...]:
            found = candidates[name]
            fits = is_torch_module(found) if self.weights else _acts(found)
            is_own = found.__module__ == module.__name__
            is_base = found in (base for c in candidates.values() for base in c.__mro__[1:])
            is_usual = name == USUAL_CLASS and fits and (is_own or not is_base)
            return is_usual, is_own, fits

        best = max(map(rank, candidates), default=None)
        # A class with two names counts once.
        by_class = {candidates[name]: name for name in candidates if rank(name) == best}
        names = list(by_class.values())
        if not names:
            raise InputError(
                f"{self.name} defines no class with act(view) or act_batch(views). If it is a "
                f"script that trains a model, name the file that it saves. {MAIN_GUARD}"
            )
        if len(names) > 1:
            example = re.sub(r"(?=@|$)", f":{names[-1]}", self.name, count=1)
            raise InputError(
                f"{self.name} defines several agents ({', '.join(names)}): "
                f"name the class too, as in {example}, or call one of them {USUAL_CLASS}"
            )
        return names[0]

    def _no_agent(self, module: ModuleType) -> InputError:
        if self.module == NO_FILE and not hasattr(module, self.class_name):
            return InputError(
                f"{self.class_name} is not defined here, and a class of a notebook or a script has "
                f"no stored source. Put it in a file, and name that in place of {NO_FILE}"
            )
        return InputError(
            f"{self.name} is not a class with act(view) or act_batch(views), nor a network; "
            f"those that are: {', '.join(_agents_in(module)) or 'none'}"
        )


def _agents_in(module: ModuleType) -> dict[str, type]:
    classes = {name: v for name, v in vars(module).items() if isinstance(v, type)}
    return {name: v for name, v in classes.items() if _acts(v) or hasattr(v, "inputs")}


def _acts(agent_class: Any) -> bool:
    return hasattr(agent_class, "act") or hasattr(agent_class, "act_batch")


def is_torch_module(found: Any) -> bool:
    torch = sys.modules.get("torch")  # a file that defines one has imported it
    return bool(torch) and isinstance(found, type) and issubclass(found, torch.nn.Module)
