"""A file of entries that is only ever appended to, each on a line with its checksum and its key.

A kill, a full disk or a damaged byte spoils one line, and every other one is still read. In a
database, damage to one page of its index can cost all entries.
"""

import binascii
import errno
import os
import threading
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from ...game.plumbing.files import with_filename


class Store:
    """Threads may share it. Other processes are kept out by the lock of its folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = None  # it is made with the first entry
        self._one_at_a_time = threading.Lock()
        self._lines: dict[str, list[tuple[int, int]]] = defaultdict(list)  # starts and lengths
        if path.exists():
            with path.open("rb") as lines:
                start = 0
                for line in lines:
                    if entry := _parsed(line):
                        self._lines[entry[0]].append((start, len(line)))
                    start += len(line)
            self._file = path.open("a+b", buffering=0)

    @property
    def keys(self) -> Collection[str]:
        return self._lines.keys()

    def add(self, key: str, value: bytes) -> None:
        """Once it returns, the entry outlasts a kill. A key is ASCII without spaces."""
        checked = b"%s %s" % (key.encode(), binascii.b2a_base64(value, newline=False))
        # The line break comes first, so that it also ends a line that was cut short.
        line = b"\n%08x %s" % (binascii.crc32(checked), checked)
        with self._one_at_a_time:
            if not self._file:
                self.path.parent.mkdir(exist_ok=True)
                self._file = self.path.open("a+b", buffering=0)
            try:
                if self._file.write(line) != len(line):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            except OSError as error:
                raise with_filename(self.path, error) from None
            self._lines[key].append((self._file.tell() - len(line), len(line)))

    def values(self, key: str) -> list[bytes]:
        """All that were added under the key and are sound, the newest last."""
        lines = []
        with self._one_at_a_time:
            for start, length in self._lines.get(key, []):
                assert self._file
                self._file.seek(start)
                lines.append(self._file.read(length))
        return [binascii.a2b_base64(entry[1]) for entry in map(_parsed, lines) if entry]

    def close(self) -> None:
        if self._file:
            with self._file:
                os.fsync(self._file.fileno())


def _parsed(line: bytes) -> tuple[str, bytes] | None:
    checksum, _, checked = line.strip(b"\r\n").partition(b" ")
    if checksum != b"%08x" % binascii.crc32(checked) or not checked:
        return None
    key, _, value = checked.partition(b" ")
    return key.decode(), value
