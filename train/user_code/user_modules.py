"""Imports a user's network or trainer where it is, and notes which of their modules that takes."""

import importlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

from ...agents.files.importing import import_file, was_named_by_file
from ...agents.neural.stored_code import NO_FILE
from ...game import InputError
from ...jobs.installed import is_library, is_users_module
from ...jobs.user_faults import as_user_error
from .code_names import Code, CodeName
from .module_files import (
    file_of,
    is_under,
    module_name_of,
    path_in_copy,
    place_of,
    root_of,
    top_package,
)


class Source(NamedTuple):
    original: Path | None  # None for a link
    content: bytes


class UserModules:
    """Those of one run.

    They are in `sys.modules` only within the `with` block, since another run's may have the same
    names, and the files may be edited in between.
    """

    def __init__(self, expected: Mapping[str, Path] | None = None) -> None:
        """`expected` has the files of a stored run's modules, by their paths in its copy."""
        self._expected = dict(expected or {})
        self._roots = [root_of(file, name) for name, file in self._expected.items()]
        self._import_roots: set[Path] = set()  # the folders from which the named code was imported
        self._by_file: dict[Path, ModuleType] = {}
        self._own_modules: dict[str, ModuleType] = {}
        self._sources: dict[str, Source] = {}
        self._count_last_seen = 0

    def __enter__(self) -> Self:
        self._displaced = {name: sys.modules.pop(name) for name in self._name_clashes()}
        self._callers_modules = set(sys.modules)
        self._callers_path = sys.path[:]
        sys.modules.update(self._own_modules)
        sys.path[:0] = map(str, dict.fromkeys([*self._roots, *self._import_roots]))
        sys.path.append(str(Path.cwd()))
        importlib.invalidate_caches()
        return self

    def _name_clashes(self) -> list[str]:
        """The program's modules that stand in the way of the run's."""
        taken = set(map(top_package, self._own_modules))
        for in_copy, expected in self._expected.items():
            name = module_name_of(in_copy)
            loaded = file_of(sys.modules.get(name))
            if loaded and loaded != expected and not is_library(loaded):
                taken.add(top_package(name))
        return [name for name in sys.modules if top_package(name) in taken]

    def __exit__(self, *_: object) -> None:
        new = sys.modules.keys() - self._callers_modules
        own = [name for name in new if is_users_module(name, place_of(sys.modules[name]))]
        self._own_modules = {name: sys.modules.pop(name) for name in own}
        sys.modules.update(self._displaced)
        sys.path[:] = self._callers_path

    @contextmanager
    def callers_imports(self) -> Iterator[None]:
        """Within the `with` block of these modules: what this block imports is not the run's."""
        modules, path = set(sys.modules), sys.path[:]
        try:
            yield
        finally:
            self._callers_modules |= sys.modules.keys() - modules
            self._callers_path += [entry for entry in sys.path if entry not in path]

    def load(self, code: Code) -> tuple[Any, str]:
        """The class or function, and its name within a run's copy of the source."""
        where, member = name = CodeName.of(code)
        if where == NO_FILE:
            found = getattr(sys.modules[NO_FILE], member, None) if isinstance(code, str) else code
            if not found:
                raise InputError(
                    f"{member} was defined in a notebook or a script, so it has no stored source. "
                    "Define it again, or pass it to resume. If it is in a file now, add "
                    f"--set network=FILE.py:{member} or --set trainer=FILE.py:{member}"
                )
            return found, str(name)
        module = self._import(where)
        if not callable(found := getattr(module, member, None)):
            raise InputError(f"{where} has no class or function {member}")
        return found, self._name_in_copy(module, member)

    def _import(self, where: Path | str) -> ModuleType:
        from ...agents.neural.torch.seeding import seeded

        if isinstance(where, Path) and not where.is_file():
            raise InputError(
                f"{where}: no such file. If a run's file has moved, resume with "
                "--set network=FILE.py:NAME or --set trainer=FILE.py:NAME"
            )
        shown = where.name if isinstance(where, Path) else where
        # Seeded, so that what a module draws as it is imported is the same in every process.
        with as_user_error(f"{shown} could not be read"), seeded(0):
            if isinstance(where, str):
                return importlib.import_module(where)
            return self._import_once(where.resolve())

    def _import_once(self, file: Path) -> ModuleType:
        """Another of the run's files may have imported it by its name."""
        if file not in self._by_file:
            namesake = sys.modules.get(file.stem)
            is_of_this_run = file.stem not in self._callers_modules and file_of(namesake) == file
            self._by_file[file] = namesake if namesake and is_of_this_run else import_file(file)
        return self._by_file[file]

    def _name_in_copy(self, module: ModuleType, member: str) -> str:
        """An installed module is not copied, and keeps its name."""
        file = file_of(module)
        if not file or module.__name__.startswith("crazy_eights."):
            return f"{module.__name__}:{member}"
        if not was_named_by_file(module) and is_library(file):
            return f"{module.__name__}:{member}"
        in_copy = path_in_copy(module.__name__, file, module)
        self._import_roots.add(root_of(file, in_copy))
        self._note(in_copy, file)
        self._count_last_seen = 0
        if "/" in in_copy:  # an agent is named by a file at the top, which leads into the package
            in_copy = f"{module.__name__.replace('.', '_')}_{member}.py"
            link = f"from {module.__name__} import {member}\n"
            self._sources[in_copy] = Source(None, link.encode())
        return f"{in_copy}:{member}"

    def sources(self) -> dict[str, Source]:
        """Each module's text as it was first seen, by its path in a run's copy.

        They are the user's own that the run has imported, and those that the program had imported
        from the named code's folder before, since Python does not import a module twice.
        """
        has_new_modules = len(sys.modules) != self._count_last_seen
        if self._import_roots and has_new_modules:
            self._count_last_seen = len(sys.modules)
            homes = tuple(map(str, self._import_roots))
            for name, module in list(sys.modules.items()):
                is_new = name not in self._callers_modules
                if is_new or is_under(module, homes):
                    self._note_if_own(name, module)
        return self._sources

    def _note_if_own(self, name: str, module: ModuleType) -> None:
        file = file_of(module)
        if not (file and file.suffix == ".py" and is_users_module(name, file)):
            return
        in_copy = path_in_copy(name, file, module)
        is_alias = not file.as_posix().endswith(in_copy)
        if not is_alias:
            self._note(in_copy, file)

    def _note(self, in_copy: str, file: Path) -> None:
        for name, source in self._sources.items():
            # Windows and macOS do not tell file names apart by their case.
            if name.lower() == in_copy.lower() and source.original != file:
                raise InputError(f"a run cannot keep both {source.original} and {file}: rename one")
        if in_copy not in self._sources:
            self._sources[in_copy] = Source(file, file.read_bytes())

    def is_up_to_date(self) -> bool:
        files = ((file, content) for file, content in self._sources.values() if file)
        return all(file.is_file() and file.read_bytes() == content for file, content in files)


# Checking a config imports its trainer. The run then goes on with those modules, so that the
# user's file runs once.
_checked: dict[str, UserModules] = {}


def modules_for(trainer: Code, keep: bool = False) -> UserModules:
    """With `keep`, the next call gets the same ones, unless a file has been edited by then."""
    key = f"{Path.cwd()} {CodeName.of(trainer)}"
    modules = _checked.pop(key, None)
    if not (modules and modules.is_up_to_date()):
        modules = UserModules()
    if keep:
        _checked[key] = modules
    return modules
