"""Imports a user's network or trainer where it is, and notes which of their modules that takes."""

import importlib
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

from ...agents.agent_name import AgentName
from ...agents.files.importing import import_file, was_named_by_file
from ...agents.neural.stored_code import NO_FILE
from ...game import InputError
from ...game.plumbing.errors import brief
from ...jobs.installed import editable_projects, is_installed, is_of_python
from ...jobs.user_faults import blamed

Code = str | Callable[..., Any]  # `file.py:Name`, `module:Name`, or the class or function itself


class CodeName(NamedTuple):
    where: Path | str  # a file, or a module's name
    member: str

    @classmethod
    def of(cls, code: Code) -> "CodeName":
        if isinstance(code, str):
            name = AgentName.of(code)
            if name.class_name and not (name.argument or name.prefixes):
                where = Path(name.subject) if name.kind == "file" else name.subject
                return cls(where, name.class_name)
        elif getattr(code, "__name__", "").isidentifier():
            is_importable = getattr(sys.modules.get(code.__module__), code.__name__, None) is code
            return cls(code.__module__ if is_importable else NO_FILE, code.__name__)
        given = brief(code) if isinstance(code, str) else f"a {type(code).__name__} object"
        raise InputError(
            "give your code as file.py:Name, module:Name or the class or function itself, "
            f"not {given}"
        )

    def __str__(self) -> str:
        return f"{self.where}:{self.member}"

    @property
    def short(self) -> str:
        """Without the file's folder."""
        return f"{self.where.name}:{self.member}" if isinstance(self.where, Path) else str(self)


def with_file(name: str, change: Callable[[str], str]) -> str:
    """With `change` applied to the path of a `file.py:Name`. Any other name stays."""
    parsed = AgentName.of(name)
    return str(parsed.with_paths(change)) if parsed.kind == "file" else name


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
        self._homes: set[Path] = set()  # the folders from which the named code was imported
        self._by_file: dict[Path, ModuleType] = {}
        self._between_blocks: dict[str, ModuleType] = {}
        self._sources: dict[str, Source] = {}
        self._count_at_last_look = 0

    def __enter__(self) -> Self:
        self._set_aside = {name: sys.modules.pop(name) for name in self._namesakes()}
        self._known = set(sys.modules)
        self._usual_path = sys.path[:]
        sys.modules.update(self._between_blocks)
        sys.path[:0] = map(str, dict.fromkeys([*self._roots, *self._homes]))
        sys.path.append(str(Path.cwd()))
        importlib.invalidate_caches()
        return self

    def _namesakes(self) -> list[str]:
        """The program's modules that stand in the way of the run's."""
        tops = {name.partition(".")[0] for name in self._between_blocks}
        for name, file in self._expected.items():
            module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            loaded = _file_of(sys.modules.get(module))
            if loaded and loaded != file and not (is_of_python(loaded) or is_installed(loaded)):
                tops.add(module.partition(".")[0])
        return [name for name in sys.modules if name.partition(".")[0] in tops]

    def __exit__(self, *_: object) -> None:
        new = sys.modules.keys() - self._known
        own = [name for name in new if self._is_own(name, _place_of(sys.modules[name]))]
        self._between_blocks = {name: sys.modules.pop(name) for name in own}
        sys.modules.update(self._set_aside)
        sys.path[:] = self._usual_path

    @contextmanager
    def callers_turn(self) -> Iterator[None]:
        """Within the `with` block of these modules: what this block imports is not the run's."""
        modules, path = set(sys.modules), sys.path[:]
        try:
            yield
        finally:
            self._known |= sys.modules.keys() - modules
            self._usual_path += [entry for entry in sys.path if entry not in path]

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

        if isinstance(where, Path):
            if not where.is_file():
                raise InputError(
                    f"{where}: no such file. If a run's file has moved, resume with "
                    "--set network=FILE.py:NAME or --set trainer=FILE.py:NAME"
                )
            where = where.resolve()
        # Seeded, so that what a module draws as it is imported is the same in every process.
        with (
            blamed(f"{where.name if isinstance(where, Path) else where} could not be read"),
            seeded(0),
        ):
            if isinstance(where, str):
                return importlib.import_module(where)
            if where not in self._by_file:
                loaded = sys.modules.get(where.stem)
                is_imported_already = where.stem not in self._known and _file_of(loaded) == where
                self._by_file[where] = (
                    loaded if loaded and is_imported_already else import_file(where)
                )
            return self._by_file[where]

    def _name_in_copy(self, module: ModuleType, member: str) -> str:
        """An installed module is not copied, and keeps its name."""
        file = _file_of(module)
        if not file or module.__name__.startswith("crazy_eights."):
            return f"{module.__name__}:{member}"
        if not was_named_by_file(module) and (is_installed(file) or is_of_python(file)):
            return f"{module.__name__}:{member}"
        in_copy = _path_in_copy(module.__name__, module, file)
        self._homes.add(root_of(file, in_copy))
        self._note(in_copy, file)
        self._count_at_last_look = 0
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
        if self._homes and len(sys.modules) != self._count_at_last_look:
            self._count_at_last_look = len(sys.modules)
            homes = tuple(map(str, self._homes))
            for name, module in list(sys.modules.items()):
                file = (
                    _file_of(module)
                    if name not in self._known or _is_under(module, homes)
                    else None
                )
                if file and file.suffix == ".py" and self._is_own(name, file):
                    in_copy = _path_in_copy(name, module, file)
                    if file.as_posix().endswith(in_copy):  # else it is a second name for a module
                        self._note(in_copy, file)
        return self._sources

    def _note(self, in_copy: str, file: Path) -> None:
        for name, source in self._sources.items():
            # Windows and macOS do not tell file names apart by their case.
            if name.lower() == in_copy.lower() and source.original != file:
                raise InputError(f"a run cannot keep both {source.original} and {file}: rename one")
        if in_copy not in self._sources:
            self._sources[in_copy] = Source(file, file.read_bytes())

    def _is_own(self, name: str, place: Path | None) -> bool:
        if not place or name.startswith(("crazy_eights", NO_FILE, "__mp_main__")):
            return False
        if is_installed(place) or is_of_python(place):
            return False
        # A project that is installed with pip's -e is the user's own if the named code is in it.
        projects = [folder for folder in editable_projects() if place.is_relative_to(folder)]
        return all(any(home.is_relative_to(folder) for home in self._homes) for folder in projects)

    def is_up_to_date(self) -> bool:
        files = ((file, content) for file, content in self._sources.values() if file)
        return all(file.is_file() and file.read_bytes() == content for file, content in files)


def root_of(file: Path, in_copy: str) -> Path:
    """The folder from which a module with this path in a run's copy is imported."""
    return file.parents[in_copy.count("/")]


def _file_of(module: object) -> Path | None:
    """Read from its dict, since asking a lazy module for an attribute would import it."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) and Path(file).is_absolute() else None


def _is_under(module: object, folders: tuple[str, ...]) -> bool:
    return str(getattr(module, "__dict__", {}).get("__file__")).startswith(folders)


def _place_of(module: object) -> Path | None:
    """Its file, or the folder of a package without an __init__.py."""
    spec = getattr(module, "__dict__", {}).get("__spec__")
    folders = getattr(spec, "submodule_search_locations", None) or []
    return _file_of(module) or next(map(Path, folders), None)


def _path_in_copy(name: str, module: ModuleType, file: Path) -> str:
    if was_named_by_file(module):
        return file.name
    packages = name.split(".") if file.name == "__init__.py" else name.split(".")[:-1]
    return "/".join([*packages, file.name])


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
