"""Users' own agents, named as `file.py:Class` or `module:Class`."""

import ast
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
from .faults import blamed

MAX_SOURCE_BYTES = 16 * 1024 * 1024
_sibling_folders: dict[str, Path] = {}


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
        _claim_siblings(path, path.parent, set())
        return cls(name, str(path), class_name, path.read_bytes(), str(path.parent))

    def build(self) -> Agent:
        with blamed(f"{self.name} could not be built"):
            module = self.module()
            agent_class = getattr(module, self.class_name, None)
            agent = agent_class() if callable(agent_class) else None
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


def _claim_siblings(file: Path, folder: Path, seen: set[str]) -> None:
    """Python has one module for each name, so two agents' `policy.py` would silently be one."""
    with blamed(f"{file} could not be read"):
        nodes = list(ast.walk(ast.parse(file.read_bytes(), str(file))))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    for name in sorted({name.partition(".")[0] for name in names} - seen):
        seen.add(name)
        sources = [*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")]
        if sources and _sibling_folders.setdefault(name, folder) != folder:
            raise InputError(
                f"the agents in {_sibling_folders[name]} and {folder} each import their own "
                f"module {name}, and Python would give both the same one: rename one of the two"
            )
        for source in sources:
            _claim_siblings(source, folder, seen)
