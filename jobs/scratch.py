"""Temporary folders that even a kill does not leave behind for good."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock

from .locks import try_lock

_PREFIX = "crazy-eights-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A lock beside it shows that it is in use. Each call removes those that no longer are."""
    root = Path(tempfile.gettempdir()).resolve()
    for abandoned in root.glob(f"{_PREFIX}{'?' * 16}"):
        with suppress(OSError):  # it is another user's
            if lock := try_lock(abandoned.with_suffix(".lock")):
                _remove(abandoned, lock)
    folder = root / f"{_PREFIX}{secrets.token_hex(8)}"
    lock = try_lock(folder.with_suffix(".lock"))
    assert lock
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        _remove(folder, lock)


def _remove(folder: Path, lock: BaseFileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with suppress(OSError):
        folder.with_suffix(".lock").unlink()
