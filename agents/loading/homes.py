"""Gives each user's file its own neighbouring modules and files, within one process.

Python has one module for each name. So while a file's code runs, its own modules are put into
`sys.modules` and its folder on `sys.path`, and afterwards they are taken out again. That holds for
every way of importing, unpickling included.
"""

import hashlib
import inspect
import os
import sys
import threading
import types
from collections.abc import Callable
from contextlib import chdir
from functools import wraps
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from . import relative_paths
from .agent_files import AgentFile

Value = TypeVar("Value")

_METHODS = ("__init__", "reset", "act", "act_batch", "estimates")
_NETWORK_METHODS = ("inputs", "forward")
# A neighbour named random.py must not replace what Python and this package run on.
_RESERVED = {"crazy_eights", "__main__"} | {
    name
    for name, module in list(sys.modules.items())
    if "." not in name
    and (name in sys.stdlib_module_names or "site-packages" in str(getattr(module, "__spec__", "")))
}

_homes: dict[tuple[Path, str], "Home"] = {}
_entered: list["Home"] = []  # the last one is in force
_switching = threading.RLock()


def home_of(file: AgentFile) -> "Home":
    """The same for the same code, so that a file runs once however many agents it gives."""
    key = file.here()[0], file.digest
    with _switching:
        if _NotesOwnModules not in sys.meta_path:
            sys.meta_path.insert(0, _NotesOwnModules)
        if key not in _homes:
            _homes[key] = Home(file)
        return _homes[key]


def leave() -> None:
    """End the stay of a home that `staying` has left in force."""
    while _entered:
        _entered[-1].__exit__()


class Home:
    """Within `with home:`, imports and relative paths find what lies beside the file."""

    def __init__(self, file: AgentFile) -> None:
        self._file, self._path = file, file.here()[0]
        self._folder = self._path.parent
        self._module: types.ModuleType | None = None
        self._modules: dict[str, Any] = {}  # None for one that is being imported
        self._hidden: dict[str, Any] = {}
        beside = list(self._folder.glob("[!.]*"))
        importable = (p for p in beside if p.suffix == ".py" or os.path.isfile(p / "__init__.py"))  # noqa: PTH113
        self._names = {path.stem for path in (*importable, self._path)} - _RESERVED
        self._data = [p.name for p in beside if p.suffix != ".py" and p.name != "__pycache__"]
        self._search_path: list[str] = []
        self._programs_path: list[str] = []
        self._programs_path_seen: list[str] | None = None
        self._programs_folders: set[Path] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return home_of, (self._file,)

    def module(self) -> types.ModuleType:
        if self._module is None:
            self._module = self.run(self._execute)
        return self._module

    def run(self, step: Callable[[], Value]) -> Value:
        """For loading and building, which can be tried again."""
        with self:
            try:
                return step()
            except Exception as error:
                if not any(name in str(error) for name in self._data):
                    raise
            # Native code, such as that of safetensors, opens files without asking Python.
            with chdir(self._folder):
                return step()

    def adopt(self, agent_class: type) -> None:
        """Make the methods of the file's class run at home, whoever calls them."""
        methods = _METHODS + _NETWORK_METHODS * hasattr(agent_class, "inputs")
        for owner in agent_class.__mro__:
            if self.holds(owner):
                for name in methods:
                    method = vars(owner).get(name)
                    if inspect.isfunction(method) and not hasattr(method, "runs_at_home"):
                        setattr(owner, name, self._at_home(method))

    def holds(self, found: type) -> bool:
        return found.__module__ in self._modules or found.__module__ == self._module_name

    def _at_home(self, method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def at_home(*args: Any, **kwargs: Any) -> Any:
            if _entered and _entered[-1] is self:
                return method(*args, **kwargs)
            with self:
                return method(*args, **kwargs)

        vars(at_home)["runs_at_home"] = True
        return at_home

    @property
    def _module_name(self) -> str:
        key = os.fsencode(self._path) + self._file.digest.encode()
        return "_agent_" + hashlib.sha256(key).hexdigest()[:16]

    def _execute(self) -> types.ModuleType:
        module = sys.modules[self._module_name] = types.ModuleType(self._module_name)
        module.__file__ = str(self._path)
        # Its neighbours, and pickles of its classes, know it by the file's name.
        if (stem := self._path.stem) in self._names:
            if stem in sys.modules and stem not in self._modules:
                self._hidden[stem] = sys.modules[stem]
            self._modules[stem] = sys.modules[stem] = module
        exec(compile(self._file.source, self._path, "exec", dont_inherit=True), vars(module))
        cloudpickle.register_pickle_by_value(module)  # no other process can import that name
        return module

    def staying(self, method: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """For a process that only plays: the home stays in force until `leave`, or the next one's.

        That saves most of the switching, which costs as much as a simple move.
        """

        def stay(argument: Any) -> Any:
            if not _entered or _entered[-1] is not self:
                if _entered:
                    _entered.pop()._move_out()
                self._move_in()
                _entered.append(self)
            return method(argument)

        return stay

    def __enter__(self) -> None:
        with _switching:
            if not _entered:
                self._move_in()
            elif _entered[-1] is not self:
                _entered[-1]._move_out()
                self._move_in()
            _entered.append(self)

    def __exit__(self, *_: object) -> None:
        with _switching:
            in_force = _entered[-1]
            if in_force is self:
                _entered.pop()
            else:  # another thread has entered since
                _entered.remove(self)
            if not _entered:
                in_force._move_out()
            elif _entered[-1] is not in_force:
                in_force._move_out()
                _entered[-1]._move_in()

    def _move_in(self) -> None:
        if sys.path != self._programs_path_seen:
            self._follow_programs_path()
        self._programs_path, sys.path = sys.path, self._search_path
        for name in sys.modules.keys() & self._names:
            self._hide(name)
        sys.modules.update(self._modules)
        if self._data:
            relative_paths.look_first_in(self._folder)

    def _move_out(self) -> None:
        if self._data:
            relative_paths.look_as_usual()
        self._search_path, sys.path = sys.path, self._programs_path
        for name in tuple(self._modules):
            if module := sys.modules.pop(name, None):
                self._modules[name] = module
            else:  # its import failed
                del self._modules[name]
        if self._hidden:
            sys.modules.update(self._hidden)
            self._hidden = {}

    def _follow_programs_path(self) -> None:
        """Keep what the agent's own code has added to the path."""
        earlier = self._programs_path_seen or []
        added = [entry for entry in self._search_path if entry not in earlier]
        self._search_path = list(dict.fromkeys([str(self._folder), *added, *sys.path]))
        self._programs_path_seen = list(sys.path)
        self._programs_folders = {Path(entry).resolve() for entry in sys.path}

    def _hide(self, name: str) -> None:
        module = sys.modules[name]
        file = getattr(module, "__file__", None) or ""
        beside = f"{self._folder}{os.sep}{name}"
        if name not in self._modules and file.startswith((beside + ".", beside + os.sep)):
            return  # the program has imported this very file, so the two share it
        is_package = hasattr(module, "__path__")
        parts = [part for part in sys.modules if part.startswith(f"{name}.")] if is_package else []
        self._hidden |= {part: sys.modules.pop(part) for part in (name, *parts)}

    def note_import(self, name: str) -> None:
        package = name.partition(".")[0]
        if package in self._modules or (package == name and self._provides(name)):
            self._modules[name] = None
            self._names.add(package)

    def _provides(self, name: str) -> bool:
        if name in _RESERVED or not (spec := PathFinder.find_spec(name)):
            return False
        path = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
        # What the program would import from the same place, the two share.
        is_shared = path.parent.resolve() in self._programs_folders and name not in self._hidden
        return not is_shared and path.parent.resolve().is_relative_to(self._folder)


class _NotesOwnModules:
    """A finder that leaves the finding to the others."""

    @staticmethod
    def find_spec(fullname: str, path: Any = None, target: Any = None) -> None:
        if _entered:
            _entered[-1].note_import(fullname)
