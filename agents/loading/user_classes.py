"""Users' own classes, named as `file.py:Class` or `module:Class`, with or without `@PATH`."""

import hashlib
import importlib
import os
import re
import sys
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...game import InputError
from ...game.plumbing.files import check_file
from ..faults import blamed
from ..neural.checkpoint import ModuleWeights, load_network
from ..protocols import is_agent

MAX_SOURCE_BYTES = 16 * 1024 * 1024
_NAME = re.compile(r"(?P<where>.+?):(?P<class_name>[^\W\d]\w*)(?:@(?P<argument>.+))?", re.DOTALL)


@dataclass(frozen=True)
class UserClass:
    """A way to build the agent. A file's text is in it, so it works on another machine too."""

    name: str
    where: str  # a module's name, or a file's absolute path
    class_name: str
    source: bytes | None
    folder: str  # searched for imports, as it would be for a script
    argument: str | None = None  # what follows the @
    weights: ModuleWeights | None = None  # what it holds, if the class is a torch module

    @classmethod
    def named(cls, name: str) -> "UserClass | None":
        """None for a name of another form."""
        if name.lower().endswith(".py") and os.path.isfile(name):  # noqa: PTH113
            raise InputError(f"{name}: name the class too, as in {name}:MyAgent")
        if not (parts := _NAME.fullmatch(name)):
            return None
        where, class_name, argument = parts.groups()
        source, folder = None, Path.cwd()
        if where.lower().endswith(".py"):
            path = Path(os.path.expanduser(where))  # noqa: PTH111 (Path's raises for unknown users)
            check_file(path, MAX_SOURCE_BYTES)
            path = path.resolve()
            where, source, folder = str(path), path.read_bytes(), path.parent
        argument = argument and os.path.expanduser(argument)  # noqa: PTH111
        found = cls(name, where, class_name, source, str(folder), argument)
        if argument and is_torch_module(found.load()):
            weights = load_network(Path(argument))
            if not isinstance(weights, ModuleWeights):
                raise InputError(f"{argument} is an agent by itself: leave out the class")
            return cls(name, where, class_name, source, str(folder), argument, weights)
        return found

    def load(self) -> Any:
        """The class itself."""
        with blamed(f"{self.name} could not be read"):
            module = self.module()
        if not callable(found := getattr(module, self.class_name, None)):
            raise self._no_agent(module)
        return found

    def build(self) -> Any:
        agent_class = self.load()
        if self.weights:
            from .torch_modules import ModuleAgent

            return ModuleAgent.at_weights(agent_class, self.weights, self.name)
        if is_torch_module(agent_class) and not _acts(agent_class):
            raise InputError(
                f"{self.name} is a network: name its weights too, as in {self.name}@runs/mine"
            )
        with blamed(f"{self.name} could not be built"):
            agent = agent_class(*([self.argument] if self.argument else []))
        if not is_agent(agent):
            raise self._no_agent(self.module())
        return agent

    def _no_agent(self, module: types.ModuleType) -> InputError:
        classes = {name: v for name, v in vars(module).items() if isinstance(v, type)}
        valid = [name for name, v in classes.items() if _acts(v) or hasattr(v, "inputs")]
        return InputError(
            f"{self.name} is not a class with act(view) or act_batch(views), nor a network; "
            f"those that are: {', '.join(valid) or 'none'}"
        )

    def module(self) -> types.ModuleType:
        if self.folder not in sys.path:
            sys.path.insert(0, self.folder)
        if self.source is None:
            return importlib.import_module(self.where)
        name = "_agent_" + hashlib.sha256(os.fsencode(self.where) + self.source).hexdigest()[:16]
        if name not in sys.modules:
            module = sys.modules[name] = types.ModuleType(name)
            module.__file__ = self.where
            try:
                exec(compile(self.source, self.where, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _acts(agent_class: Any) -> bool:
    return hasattr(agent_class, "act") or hasattr(agent_class, "act_batch")


def is_torch_module(found: Any) -> bool:
    torch = sys.modules.get("torch")  # a file that defines one has imported it
    return bool(torch) and isinstance(found, type) and issubclass(found, torch.nn.Module)
