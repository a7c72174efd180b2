"""How functions are compiled, and where the machine code is kept.

Compiled code checks nothing and allocates nothing: its Python callers do both.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core import config, event

Function = TypeVar("Function", bound=Callable[..., Any])

_settings: Any = config
_njit: Any = numba.njit
_KERNEL_FOLDERS = ("game", "agents", "envs")
_KERNEL_CONSTANTS = ("cards", "state", "minds", "common")
# No reference counting (_nrt), since nothing is allocated. The one liberty with floats is FMA.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return _njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A kernel on the hottest path, merged into its callers."""
    return _njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    folder = _cache_folder()
    # Numba reads its cache folder once, on decoration.
    users_folder, _settings.CACHE_DIR = _settings.CACHE_DIR, str(folder)
    try:
        return _njit(nogil=True, cache=folder is not None, **_OPTIONS)(function)
    finally:
        _settings.CACHE_DIR = users_folder


@cache
def _cache_folder() -> Path | None:
    """A folder named after the kernels' sources, or None where nothing is writable.

    Numba notices edits to an entry's own file, but not to the kernels that it calls.
    """
    digest = hashlib.sha256(f"{numba.__version__} {_settings.BOUNDSCHECK}".encode())
    package = Path(__file__).parent.parent
    for path in sorted(path for part in _KERNEL_FOLDERS for path in (package / part).glob("*.py")):
        source = path.read_bytes()
        if path.stem in _KERNEL_CONSTANTS or b"compiled import" in source:
            digest.update(source)
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("crazy-eights")
    folder = Path(root, digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


class _FirstCompilation(event.Listener):
    def __init__(self, announce: Callable[[], object]) -> None:
        self._pending = [announce]

    def on_start(self, event: event.Event) -> None:
        if self._pending:
            self._pending.pop()()

    def on_end(self, event: event.Event) -> None:
        pass


@contextmanager
def on_compilation(announce: Callable[[], object]) -> Iterator[None]:
    """Call `announce` once, if something within the block is not in the cache."""
    with event.install_listener("numba:compile", _FirstCompilation(announce)):
        yield
