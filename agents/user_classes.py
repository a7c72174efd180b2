"""Users' own agents, named as `file.py:Class` or `module:Class`."""

import hashlib
import importlib
import os
import sys
import types
from dataclasses import dataclass
from pathlib import Path

from ..game import InputError
from ..game.files import check_file
from .base import Agent

MAX_SOURCE_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True)
class UserClass:
    """A way to build the agent. A file's text is in it, so it works on another machine too."""

    name: str
    where: str  # a module's name, or a file's absolute path
    class_name: str
    source: bytes | None
    folder: str  # searched for imports, as it would be for a script

    @classmethod
    def named(cls, name: str) -> "UserClass":
        where, _, class_name = name.rpartition(":")
        if not where.lower().endswith(".py"):
            return cls(name, where, class_name, None, str(Path.cwd()))
        path = Path(os.path.expanduser(where))  # noqa: PTH111 (Path's raises for unknown users)
        check_file(path, MAX_SOURCE_BYTES)
        path = path.resolve()
        return cls(name, str(path), class_name, path.read_bytes(), str(path.parent))

    def build(self) -> Agent:
        try:
            module = self.module()
            agent_class = getattr(module, self.class_name, None)
            agent = agent_class() if callable(agent_class) else None
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"{self.name} could not be built: {cause}") from error
        if not isinstance(agent, Agent):
            valid = [
                name
                for name, value in vars(module).items()
                if isinstance(value, type) and hasattr(value, "act")
            ]
            raise InputError(
                f"{self.name} is not a class with an act(view) method; "
                f"those that are: {', '.join(valid) or 'none'}"
            )
        return agent

    def module(self) -> types.ModuleType:
        if self.folder not in sys.path:
            sys.path.append(self.folder)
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
