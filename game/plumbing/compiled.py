"""How functions are compiled, and where the machine code is kept.

- Compiled code checks nothing and allocates nothing: its Python callers do both, and rules reach it
  only through `pack_rules`. NUMBA_BOUNDSCHECK=1 turns index checks on.
- It cannot be interrupted, so keep a call under a second.
- Import other files' kernels and constants by name, above the file's first kernel: see `_key_of`.
- Mixing signed and unsigned 64-bit integers gives floats. Card sets are signed, and seeds unsigned.
- Share a kernel among threads with `parallel_for`. Numba's own pool can reset torch's thread count.
"""

import hashlib
import inspect
import os
import pickle
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event

from . import structs

Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba
if _numba.config.DISABLE_JIT:  # kernels use machine instructions that have no Python form
    raise ImportError(
        "crazy-eights cannot run with NUMBA_DISABLE_JIT set: unset it. "
        "To debug a function of your own, call its .py_func",
        name="crazy_eights",
    )
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}  # the one liberty with floats is FMA
_KEY_DIGITS = 16
_PRUNED_AFTER_SECONDS = 30 * 24 * 3600
_keys: dict[str, str] = {}  # by module


def kernel(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return _compile(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """A kernel on the hottest path, merged into its callers."""
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    lending = _on_borrowed_arrays(function)
    compiled = uncached = _compile(lending, nogil=True)
    if folder := _cache_folder(_keys[function.__module__]):
        # Numba reads its cache folder once, here.
        users_folder = _numba.config.CACHE_DIR
        _numba.config.CACHE_DIR = str(folder)
        try:
            compiled = _compile(lending, nogil=True, cache=True)
        finally:
            _numba.config.CACHE_DIR = users_folder

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        try:
            try:
                return compiled(*arguments)
            except (EOFError, pickle.UnpicklingError):  # a file in the cache is damaged
                compiled.recompile()  # which also empties its part of the cache
                return compiled(*arguments)
        except OSError:  # a full or failing disk costs a compilation, and nothing else
            compiled = uncached
            return compiled(*arguments)

    return cast(Function, call)


def _on_borrowed_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same, without counting references, over which threads would contend.

    It is written out, since Numba merges no call with `*arguments`, and caches no closure.
    """
    name = function.__name__
    parameters = inspect.signature(function).parameters
    arguments = ", ".join(f"borrowed({parameter})" for parameter in parameters)
    source = f"def {name}({', '.join(parameters)}): return body({arguments})"
    body = _compile(function, inline="always")
    names = {"__name__": function.__module__, "body": body, "borrowed": structs.borrowed}
    exec(compile(source, inspect.getfile(function), "exec"), names)
    return cast(Callable[..., Any], names[name])


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    if function.__module__ not in _keys:
        _keys[function.__module__] = _key_of(vars(sys.modules[function.__module__]))
    return _numba.njit(**options, **_OPTIONS, no_cfunc_wrapper=True)(function)


def _key_of(names: dict[str, Any]) -> str:
    """A digest of a module's source, and of the kernels and constants that it has imported.

    Numba notices edits to an entry's own file, but not to what it takes from others.
    """
    digest = hashlib.sha256(f"{numba.__version__} {_numba.config.BOUNDSCHECK}".encode())
    for file in (__file__, structs.__file__, names["__file__"]):
        digest.update(Path(file).read_bytes())
    for value in names.values():
        if isinstance(value, int | float | tuple | np.generic | np.dtype):
            digest.update(repr(value).encode())
        elif callable(value):
            digest.update(_keys.get(getattr(value, "__module__", ""), "").encode())
    return digest.hexdigest()[:_KEY_DIGITS]


@cache
def _cache_folder(key: str) -> Path | None:
    """None where nothing is writable."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("crazy-eights"))
    folder = root / key
    try:
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            _prune(root)
        os.utime(folder)  # so that it counts as in use
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def _prune(root: Path) -> None:
    for folder in root.glob("[0-9a-f]" * _KEY_DIGITS):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _PRUNED_AFTER_SECONDS:
                shutil.rmtree(folder)


class _Compilations(event.Listener):
    def __init__(self, announce: Callable[[], object] | None = None) -> None:
        self._announce = announce
        self.under_way = 0

    def on_start(self, event: event.Event) -> None:
        self.under_way += 1
        if announce := self._announce:
            self._announce = None
            announce()

    def on_end(self, event: event.Event) -> None:
        self.under_way -= 1


_all_compilations = _Compilations()
event.register("numba:compile", _all_compilations)


def is_compiling() -> bool:
    """On any thread."""
    return _all_compilations.under_way > 0


@contextmanager
def on_compilation(announce: Callable[[], object]) -> Iterator[None]:
    """Call `announce` once, if something within the block is not in the cache."""
    with event.install_listener("numba:compile", _Compilations(announce)):
        yield
