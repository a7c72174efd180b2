"""What each of a tournament's entrants prints, in a file of its own."""

import re
import threading
from collections.abc import Mapping
from pathlib import Path

from ...game.plumbing.files import with_filename
from ...jobs.processes.launcher import MAX_OUTPUT_BYTES

Output = dict[str, list[bytes]]  # by the player's name, a piece for each of its processes
_CUT = f"\n--- The rest is left out: a log holds {MAX_OUTPUT_BYTES:,} bytes.\n".encode()
_LONGEST_NAME = 60


class Logs:
    def __init__(self, out: Path, short_names: Mapping[str, str]) -> None:
        self._paths: dict[str, Path] = {}
        self._latest: dict[str, bytes] = {}
        self._lock = threading.Lock()
        taken = set()
        for name in sorted(short_names):
            stem = file_name = re.sub(r"\W+", "-", short_names[name])[-_LONGEST_NAME:].strip("-")
            while not file_name or file_name.casefold() in taken:
                file_name = f"{stem}-{len(taken)}" if file_name == stem else f"{file_name}-"
            taken.add(file_name.casefold())
            self._paths[name] = out / "logs" / f"{file_name}.log"

    def start_anew(self, name: str) -> None:
        """What it has printed in this run, as it was loaded, stays."""
        self._paths[name].unlink(missing_ok=True)
        if text := self._latest.get(name):
            self._append(self._paths[name], text)

    def add(self, output: Output, occasion: str) -> None:
        for name, pieces in output.items():
            if printed := b"".join(pieces):
                heading = f"--- {occasion}\n".encode(errors="replace")
                self._latest[name] = heading + printed.removesuffix(b"\n") + b"\n"
                self._append(self._paths[name], self._latest[name])

    def _append(self, path: Path, text: bytes) -> None:
        path.parent.mkdir(exist_ok=True)
        try:
            with self._lock, path.open("ab") as file:
                room = MAX_OUTPUT_BYTES - file.tell()
                if room >= 0:
                    file.write(text if len(text) <= room else text[:room] + _CUT)
        except OSError as error:
            raise with_filename(path, error) from None
