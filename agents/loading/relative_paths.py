"""While an agent's code runs, a relative path means its neighbour, if it has one of that name.

Changing the working folder would do so for all threads and all paths, also for those that the
agent or the program means from where the command was typed.
"""

import builtins
import io
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

_stat = os.stat
_looked_in: tuple[Path, int] | None = None  # the folder, and the thread that it holds for


def _beside_first(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    folder, thread = _looked_in or (None, None)
    is_path = args and isinstance(args[0], str | os.PathLike) and kwargs.get("dir_fd") is None
    if folder and is_path and thread == threading.get_ident():
        with suppress(OSError, TypeError, ValueError):
            if args[0] and not Path(args[0]).is_absolute():
                _stat(folder / args[0])
                args = (str(folder / args[0]), *args[1:])
    return function(*args, **kwargs)


_FUNCTIONS = [
    (vars(module), usual, {name: partial(_beside_first, call) for name, call in usual.items()})
    for module, names in (
        (builtins, ["open"]),
        (io, ["open"]),
        (os, ["open", "stat", "lstat", "listdir", "scandir"]),
    )
    for usual in [{name: getattr(module, name) for name in names}]
]


def look_first_in(folder: Path) -> None:
    global _looked_in
    _looked_in = folder, threading.get_ident()
    for namespace, _, redirected in _FUNCTIONS:
        namespace.update(redirected)


def look_as_usual() -> None:
    global _looked_in
    _looked_in = None
    for namespace, usual, _ in _FUNCTIONS:
        namespace.update(usual)
