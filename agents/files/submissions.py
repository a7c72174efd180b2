"""An entrant's folder as it was handed in, and the private copies that its processes play from."""

import shutil
import stat
import tempfile
import threading
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ...game import InputError
from ...game.plumbing.files import digest_of
from ...jobs.shipped_folders import ShippedFolder, largest_part

MAX_FOLDER_BYTES = 2**30
_BLOCK_BYTES = 4096  # the least that a file or a folder takes on a disk


class Stamp(NamedTuple):
    """What shows that a file has been written to."""

    size: int
    changed_at: int
    mode: int


Stamps = dict[str, Stamp]  # by path within a folder


class UnusableFolder(InputError):
    """It is too large, or cannot be read."""


def stamps_of(root: Path, leaving_out: Container[Path] = ()) -> Stamps:
    """Of every file and folder under `root`, or of `root` itself if it is a file."""
    stamps, total = {}, 0
    for path in [root] if root.is_file() else _contents(root, leaving_out):
        stamp = stamps[path.relative_to(root).as_posix()] = _stamp(path)
        total += max(stamp.size, _BLOCK_BYTES)
        if total > MAX_FOLDER_BYTES:
            raise UnusableFolder(
                f"{root} holds more than the limit of {MAX_FOLDER_BYTES / 2**30:g} GiB. "
                + largest_part(root)
            )
    return stamps


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        return Stamp(0, 0, status.st_mode)
    return Stamp(status.st_size, status.st_mtime_ns, status.st_mode)


def _contents(root: Path, leaving_out: Container[Path]) -> Iterator[Path]:
    """Each folder comes before what it holds. A link counts as what it leads to."""
    folders = [root]
    for folder in folders:
        for path in sorted(folder.iterdir()):
            if path in leaving_out:
                continue
            if path.is_dir():
                folders.append(path)
                yield path
            elif path.is_file():
                yield path


class Submission:
    """Each process borrows a copy. Of that, only what it has written to is copied again."""

    def __init__(self, template: ShippedFolder, digests: dict[str, str]) -> None:
        self._template = template  # no process runs in it
        self.digests = digests  # of its files, by path
        self._free: list[Path] = []
        self._stamps: dict[Path, Stamps] = {}  # of each copy, as it was lent
        self._lock = threading.Lock()

    @classmethod
    def of(cls, folder: Path, scratch: Path, left_out: Container[Path] = ()) -> "Submission":
        """All its copies lie in `scratch`, which the caller removes."""
        template = Path(tempfile.mkdtemp(dir=scratch)) / folder.name
        try:
            stamps = stamps_of(folder, left_out)
            _copy_missing(folder, template, stamps)
        except PermissionError as error:
            raise UnusableFolder(f"{error.filename} cannot be read: {error.strerror}") from None
        digests = {
            name: digest_of(template / name) for name in stamps if (template / name).is_file()
        }
        return cls(ShippedFolder(template, folder, whole=True), digests)

    def __reduce__(self) -> tuple[Any, ...]:
        return Submission, (self._template, self.digests)

    def acquire_copy(self) -> Path:
        source = self._template.path
        with self._lock:
            copy = self._free.pop() if self._free else None
        if not (copy and self._remove_what_was_written(copy)):
            copy = Path(tempfile.mkdtemp(dir=source.parent)) / source.name
        _copy_missing(source, copy, stamps_of(source))
        self._stamps[copy] = stamps_of(copy)
        return copy

    def _remove_what_was_written(self, copy: Path) -> bool:
        """False if the copy is past mending, and has been removed whole."""
        try:
            _remove_changes(copy, copy, self._stamps[copy])
        except OSError:
            shutil.rmtree(copy.parent, ignore_errors=True)
            return False
        return True

    def release_copy(self, copy: Path) -> None:
        """Once its process has ended."""
        self._free.append(copy)


def _remove_changes(folder: Path, copy: Path, as_lent: Stamps) -> None:
    """A copy is lent without links, so any link is new, and what it leads to is left alone."""
    for path in list(folder.iterdir()):
        is_link = path.is_symlink()
        is_as_lent = not is_link and _stamp(path) == as_lent.get(path.relative_to(copy).as_posix())
        if is_link or not path.is_dir():
            if not is_as_lent:
                path.unlink()
        elif is_as_lent:
            _remove_changes(path, copy, as_lent)
        else:
            shutil.rmtree(path)


def _copy_missing(source: Path, copy: Path, names: Stamps) -> None:
    copy.mkdir(exist_ok=True)
    for name in names:
        if (source / name).is_dir():
            (copy / name).mkdir(exist_ok=True)
        elif not (copy / name).exists():
            shutil.copy2(source / name, copy / name)
