"""Imports a user's file in this process."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any


def import_file(path: Path, source: bytes | None = None, as_main: bool = False) -> ModuleType:
    """Run the file, or `source` in its place, as a new module that can import its neighbours.

    With `as_main`, pickles that were made by running the file as a script find their classes.
    """
    path = path.absolute()
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    name = path.stem
    loaded = sys.modules.get(path.stem)
    # A file called random.py must not replace what Python and the program run on.
    if name in sys.stdlib_module_names or (loaded and not was_named_by_file(loaded)):
        name = f"{name}_of_user"
    spec: Any = spec_from_file_location(name, path.with_suffix(".py"))
    module = sys.modules[name] = module_from_spec(spec)
    vars(module).update(__file__=str(path), __users_file__=True)
    if as_main:
        sys.modules["__main__"] = module
    source = path.read_bytes() if source is None else source
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def was_named_by_file(module: ModuleType) -> bool:
    return "__users_file__" in getattr(module, "__dict__", {})
