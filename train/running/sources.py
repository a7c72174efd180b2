"""A user's network or trainer: importing it, and the copy of its source that a run keeps."""

import ast
import importlib
import inspect
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from ...agents.faults import blamed
from ...agents.loading.importing import import_file
from ...agents.neural.checkpoint import LATEST, SOURCE
from ...agents.workers.folders import MAX_BYTES, Files
from ...game import InputError
from ...game.plumbing.errors import brief
from ...game.plumbing.files import check_file, write_atomically
from .notebooks import written_out

_NAME = re.compile(r"(?:(?P<file>.+\.py)|(?P<module>\w+(?:\.\w+)*)):(?P<member>\w+)", re.IGNORECASE)

Code = str | Callable[..., Any]  # `file.py:Name`, `module:Name`, or the class or function itself


def _parsed(code: Code) -> tuple[Path | None, str, str]:
    """Its file or its module, and its name there."""
    if getattr(code, "__name__", "").isidentifier() and not isinstance(code, str):
        is_loaded = hasattr(inspect.getmodule(code), "__users_file__")
        return Path(inspect.getfile(code)) if is_loaded else None, code.__module__, code.__name__
    if not (found := isinstance(code, str) and _NAME.fullmatch(code)):
        raise InputError(
            "give your code as file.py:Name, module:Name or the class or function itself, "
            f"not {brief(code) if isinstance(code, str) else f'a {type(code).__name__} object'}"
        )
    return Path(found["file"]) if found["file"] else None, found["module"], found["member"]


def _root_of(module: str) -> Path | None:
    """The folder from which it is imported; None if it is installed or in no file."""
    top = module.partition(".")[0]
    if top in ("__main__", "crazy_eights", *sys.stdlib_module_names):
        return None
    roots = (Path(entry).absolute() for entry in ("", *sys.path))
    root = next((root for root in roots if PathFinder.find_spec(top, [str(root)])), None)
    return None if not root or {"site-packages", "dist-packages"} & {*root.parts} else root


def name_in_copy(code: Code) -> str:
    """Its name within a run's source folder. An installed module is not copied, and keeps its."""
    file, module, member = _parsed(code)
    if file:
        return f"{file.name}:{member}"
    if module == "__main__":
        return f"{member}.py:{member}"
    return f"{module.replace('.', '_')}.py:{member}" if _root_of(module) else f"{module}:{member}"


def is_missing(code: Code | None) -> bool:
    return bool(code and (file := _parsed(code)[0]) and not file.exists())


def located(name: str, folder: Path) -> str:
    """A name from `name_in_copy`, for the copy in `folder`."""
    return (folder / name).as_posix() if _parsed(name)[0] else name


def files_of(*codes: Code) -> Files:
    """What a run's source folder holds."""
    files: Files = {}
    for name, content in (item for code in codes for item in _files_of(code).items()):
        if files.setdefault(name, content) != content:
            raise InputError(f"the trainer and the network each have a {name}: rename one")
    return files


def _files_of(code: Code) -> Files:
    """Its file, with the modules that it imports and the files that it names from its folder."""
    file, module, member = _parsed(code)
    files, main = {}, name_in_copy(code).rpartition(":")[0]
    if file:
        check_file(file, MAX_BYTES)
        _add(files, file.parent, main, file.read_bytes())
    elif module == "__main__":
        _add(files, Path.cwd(), main, written_out(member).encode())
    elif root := _root_of(module):
        link = f"from {module} import {member}\n".encode()  # for a module in a package
        _add(files, root, main, (root / main).read_bytes() if (root / main).is_file() else link)
    return files


def _add(files: Files, root: Path, name: str, content: bytes) -> None:
    files[name] = content
    if not name.lower().endswith(".py"):
        return
    with blamed(f"{name} could not be read"):
        words = sorted(set(_paths_named(ast.parse(content, root / name))))
    for folder in Path(name).parents:
        for path in _matches(root / folder, words):
            if (inner := path.relative_to(root).as_posix()) in files:
                continue
            if path.stat().st_size + sum(map(len, files.values())) > MAX_BYTES:
                raise InputError(
                    f"{name} names {path}, which would take the run's copy of the source past "
                    f"{MAX_BYTES // 2**20} MiB: read that file by its absolute path"
                )
            _add(files, root, inner, path.read_bytes())


def _paths_named(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.alias(name=str(name)) | ast.ImportFrom(module=str(name)):
                yield from (part + end for part in name.split(".") for end in ("", ".py"))
            case ast.Constant(value=str(text)):
                path = Path(text)  # but not a hidden one, such as .env, as the run may be shared
                if path.parts and not path.anchor and all(part[0] != "." for part in path.parts):
                    yield text


def _matches(folder: Path, words: list[str]) -> Iterator[Path]:
    """The files under `folder` whose whole path is made of these words."""
    for word in words:
        if os.path.isfile(folder / word):  # noqa: PTH113 (Path's raises on over-long names)
            yield folder / word
        elif os.path.isdir(folder / word) and not any(folder.glob(f"{word}-*.dist-info")):  # noqa: PTH112
            yield from _matches(folder / word, [*words, "__init__.py"])


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Its modules are forgotten after the block, since another run's may have the same names."""
    folder, known = folder.absolute(), set(sys.modules)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        new = sys.modules.keys() - known
        for name in [name for name in new if _place_of(sys.modules[name]).is_relative_to(folder)]:
            del sys.modules[name]


def _place_of(module: Any) -> Path:
    about = getattr(module, "__dict__", {})
    return Path(about.get("__file__") or next(iter(about.get("__path__") or []), ""))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """For trying a copy. An error names the user's files without it."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            yield Path(scratch)
        except InputError as error:
            text = str(error).replace(f"{Path(scratch, SOURCE)}{os.sep}", "")
            if "FileNotFoundError" in text or "ModuleNotFoundError" in text:
                text += "; a run has a copy of what your code imports or names from its own folder"
            raise InputError(text) from error


def write_files(folder: Path, files: Files) -> None:
    """A checkpoint comes last, so that a run which has it has all the rest."""
    for name in sorted(files, key=lambda name: name == LATEST):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, files[name])


def load(code: Code, copy: Path) -> Any:
    """The class or function. A name leads to the copy, within `importing_from` that."""
    if not isinstance(code, str):
        return code
    file, name, member = _parsed(located(name_in_copy(code), copy))
    with blamed(f"{file.name if file else name} could not be read"):
        module = import_file(file) if file else importlib.import_module(name)
    if not callable(found := getattr(module, member, None)):
        raise InputError(f"{file or name} has no class or function {member}")
    return found
