"""How functions are compiled, and where the machine code is kept.

Compiled code checks nothing and allocates nothing: its Python callers do both. Every private name
of Numba's that the package uses is in this file.
"""

import gc
import hashlib
import os
import shutil
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import numba
import numpy as np
import platformdirs
from numba.core import caching, cgutils, codegen, compiler, config, event

__all__ = ["cgutils", "entry", "inlined", "is_compiling", "kernel", "on_compilation"]

Function = TypeVar("Function", bound=Callable[..., Any])

_settings: Any = config
_njit: Any = numba.njit
# No reference counting (_nrt), since nothing is allocated. The one liberty with floats is FMA.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}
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
    compiled = _compile(function, nogil=True)
    if folder := _cache_folder(_keys[function.__module__]):
        # Numba reads its cache folder once, here.
        users_folder, _settings.CACHE_DIR = _settings.CACHE_DIR, str(folder)
        try:
            compiled._cache = _OptionalCache(function)
        finally:
            _settings.CACHE_DIR = users_folder
    return compiled


def _compile(function: Callable[..., Any], **options: bool) -> Any:
    if function.__module__ not in _keys:
        _keys[function.__module__] = _key_of(vars(sys.modules[function.__module__]))
    return _njit(**options, **_OPTIONS, pipeline_class=_Compiler)(function)


class _Compiler(compiler.Compiler):
    """Shortens the first wait by a quarter, for code that runs as fast.

    Numba would optimise every kernel as a module, twice, and make machine code of it, and then do
    the same again within each of its callers. Here that happens once, within the entry.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        state: Any = self.state
        kind = _KernelCode if state.flags.no_cpython_wrapper else _EntryCode
        state.library = kind(state.targetctx.codegen(), "crazy_eights")
        state.library.enable_object_caching()

    def compile_extra(self, func: Any) -> Any:
        """Numba makes millions of objects, which the collector would scan again and again."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if was_collecting:
                gc.enable()


class _EntryCode(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _KernelCode(_EntryCode):
    codegen: Any = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _key_of(names: dict[str, Any]) -> str:
    """A digest of a module's source, and of the kernels and constants that it has imported.

    Numba notices edits to an entry's own file, but not to what it takes from others.
    """
    digest = hashlib.sha256(f"{numba.__version__} {_settings.BOUNDSCHECK}".encode())
    digest.update(Path(__file__).read_bytes() + Path(names["__file__"]).read_bytes())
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


class _OptionalCache(caching.FunctionCache):
    """A full or failing disk costs a compilation, and nothing else."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def is_compiling() -> bool:
    """On any thread."""
    stacks = map(traceback.walk_stack, sys._current_frames().values())
    modules = {frame.f_globals.get("__name__") for stack in stacks for frame, _ in stack}
    return "numba.core.compiler" in modules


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
