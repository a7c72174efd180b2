"""Finds the user's modules that an agent imports, whether as it loads or in a later call."""

import ast
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from ...jobs.installed import is_users_module

_MAIN_GUARD = "__name__ == '__main__'"  # an agent never runs what stands under it
_parsing = threading.Lock()  # Python 3.11's ast.parse can fail while another thread is in it


def imported_names(source: bytes, package: str = "") -> Iterator[str]:
    """What the source's import statements name. `from a import b` gives `a.b`."""
    with suppress(SyntaxError, ValueError, RecursionError):  # which loading the file reports
        with _parsing:
            nodes: list[ast.AST] = [ast.parse(source)]
        for node in nodes:
            is_guard = isinstance(node, ast.If) and ast.unparse(node.test) == _MAIN_GUARD
            nodes += getattr(node, "orelse", []) if is_guard else ast.iter_child_nodes(node)
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    yield from (f"{base}.{alias.name}" for alias in node.names)


def users_modules(names: Iterable[str]) -> dict[str, Path]:
    """The files of those modules that are the user's, and of all that they import in turn."""
    found, pending = {}, list(names)
    while pending:
        for name, file in _files_on_the_way_to(pending.pop()):
            if name not in found:
                found[name] = file
                package = name if file.stem == "__init__" else name.rpartition(".")[0]
                pending += imported_names(file.read_bytes(), package)
    return dict(sorted(found.items()))


def _files_on_the_way_to(name: str) -> Iterator[tuple[str, Path]]:
    """For `a.b`, the files of `a` and `a.b`, as far as they are the user's. None is run."""
    parts, folders = name.split("."), None
    for depth, part in enumerate(parts, start=1):
        so_far = ".".join(parts[:depth])
        if so_far in sys.modules:
            spec = getattr(sys.modules[so_far], "__dict__", {}).get("__spec__")
        else:
            spec = find_spec(part) if folders is None else PathFinder.find_spec(part, folders)
        if not spec:
            return
        if spec.origin:
            if not is_users_module(so_far, file := Path(spec.origin)) or not file.is_file():
                return
            yield so_far, file
        folders = list(spec.submodule_search_locations or ())
