"""A user's file with what lies beside it, in a form that can travel to another machine."""

import hashlib
import os
import re
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ...game.plumbing.files import check_file
from ..faults import RECEIVED_FILES

MAX_SOURCE_BYTES = 16 * 1024 * 1024
MAX_TRAVELLING_BYTES = 64 * 1024 * 1024
MAX_TRAVELLING_FILES = 2000
_files_travel = ContextVar("files_travel", default=True)
_folders_here: dict[str, tuple[Path, Path | None]] = {}  # by the parcel's digest


@contextmanager
def on_this_machine() -> Iterator[None]:
    """What is pickled within the block leaves its neighbouring files on the disk."""
    token = _files_travel.set(False)
    try:
        yield
    finally:
        _files_travel.reset(token)


class Parcel(NamedTuple):
    files: dict[str, bytes]  # by their path within the folder
    attachment: bytes | None
    is_whole: bool
    digest: str


@dataclass
class AgentFile:
    path: Path  # absolute, on the machine where it was named
    source: bytes
    digest: str  # of the source, and of the neighbouring modules that it names
    attachment: Path | None = None  # a file elsewhere that travels too
    _parcel: Parcel | None = field(default=None, repr=False, compare=False)
    _was_sent: bool = field(default=False, compare=False)

    @classmethod
    def read(cls, path: Path, attachment: Path | None = None) -> "AgentFile":
        check_file(path, MAX_SOURCE_BYTES)
        path = path.resolve()
        source = path.read_bytes()
        modules = _named_modules(source, _files_under(path.parent))
        return cls(path, source, _digest_of([source, *modules.values()]), attachment)

    def __getstate__(self) -> dict[str, Any]:
        if self._was_sent:
            return vars(self)
        if not _files_travel.get():
            return vars(self) | {"_parcel": None}
        self._parcel = self._parcel or self._pack()
        return vars(self) | {"_was_sent": True}

    def here(self) -> tuple[Path, Path | None]:
        """The paths of the file and of its attachment on this machine."""
        if not (self._was_sent and (parcel := self._parcel)):
            return self.path, self.attachment
        if parcel.digest not in _folders_here:
            _folders_here[parcel.digest] = self._unpack(parcel)
        return _folders_here[parcel.digest]

    @property
    def left_files_behind(self) -> bool:
        return bool(self._parcel and not self._parcel.is_whole and self.here()[0] != self.path)

    def _pack(self) -> Parcel:
        """The whole folder if it fits. Else the modules and files that the code names."""
        folder, room = self.path.parent, MAX_TRAVELLING_BYTES
        attachment = self.attachment and _read(self.attachment, room)
        room -= len(attachment or b"")
        sizes = _files_under(folder)
        is_whole = len(sizes) < MAX_TRAVELLING_FILES and sum(sizes.values()) <= room
        wanted = list(sizes)
        if not is_whole:
            modules = _named_modules(self.source, sizes)
            code = b"\n".join([self.source, *modules.values()])
            named = [path for path in sizes if os.fsencode(path.name) in code]
            wanted = list(dict.fromkeys([*modules, *named]))
        files = {self.path.name: self.source}
        for path in wanted:
            if path != self.path and (content := _read(path, room)) is not None:
                files[path.relative_to(folder).as_posix()] = content
                room -= len(content)
        names = map(os.fsencode, [self.path, self.attachment or "", *files])
        digest = _digest_of([*names, *files.values(), attachment or b""])
        return Parcel(
            files, attachment, is_whole and bool(attachment or not self.attachment), digest
        )

    def _unpack(self, parcel: Parcel) -> tuple[Path, Path | None]:
        """On a shared disk the originals are used, so that nothing around them is missing."""

        def received(contents: dict[Path, bytes], main: Path) -> Path:
            if all(_read(path, len(content)) == content for path, content in contents.items()):
                return main
            root = Path(_scratch().name, RECEIVED_FILES, parcel.digest)
            for path, content in contents.items():
                copy = root / path.relative_to(path.anchor)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
            return root / main.relative_to(main.anchor)

        files = {self.path.parent / name: content for name, content in parcel.files.items()}
        attachment = self.attachment
        if attachment and parcel.attachment is not None:
            attachment = received({attachment: parcel.attachment}, attachment)
        return received(files, self.path), attachment


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="crazy-eights-")


def _files_under(folder: Path) -> dict[Path, int]:
    """Their sizes, the nearest first. Without hidden files, caches and virtual environments."""

    def entries() -> Iterator[os.DirEntry[str]]:
        folders = deque([folder])
        while folders:
            with suppress(OSError):
                for entry in sorted(os.scandir(folders.popleft()), key=lambda entry: entry.name):
                    if entry.name.startswith((".", "__pycache__")):
                        continue
                    if entry.is_dir() and not Path(entry, "pyvenv.cfg").exists():
                        folders.append(Path(entry))
                    yield entry

    sizes = {}
    for entry in islice(entries(), 2 * MAX_TRAVELLING_FILES):  # folders count too
        with suppress(OSError):
            if entry.is_file() and len(sizes) < MAX_TRAVELLING_FILES:
                sizes[Path(entry)] = entry.stat().st_size
    return sizes


def _named_modules(source: bytes, files: dict[Path, int]) -> dict[Path, bytes]:
    """The modules whose name occurs in `source` or in one of them, however it is imported."""
    by_name: dict[bytes, list[Path]] = {}
    for path in files:
        if path.suffix == ".py":
            name = path.parent.name if path.stem == "__init__" else path.stem
            by_name.setdefault(os.fsencode(name), []).append(path)
    found, unread = {}, [source]
    while unread:
        for word in sorted(by_name.keys() & re.findall(rb"[\w\x80-\xff]+", unread.pop())):
            for path in by_name.pop(word):
                found[path] = _read(path, MAX_SOURCE_BYTES) or b""
                unread.append(found[path])
    return found


def _read(path: Path, max_bytes: int) -> bytes | None:
    with suppress(OSError):
        return path.read_bytes() if path.stat().st_size <= max_bytes else None


def _digest_of(parts: list[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(p).digest() for p in parts)).hexdigest()[:16]
