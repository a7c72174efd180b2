"""The user's data folder: statistics, unfinished games and the records of finished ones."""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from ..game import InputError, Record
from ..game.plumbing.files import write_atomically
from ..game.plumbing.formats import NewerVersionError
from ..jobs.locks import try_lock
from ..jobs.safe_text import printable
from .statistics import Statistics
from .unfinished import SaveSlot, Unfinished

_LOCK_SECONDS = 10


class DataFolder:
    """Trouble with the files never stops a game: it is told through `take_notices`."""

    def __init__(self) -> None:
        chosen = os.environ.get("CRAZY_EIGHTS_HOME")
        usual = platformdirs.user_data_path("crazy-eights")
        self.folder = Path(chosen).absolute() if chosen else usual
        self._path = self.folder / "statistics.json"
        self._notices: dict[str, str] = {}  # by their beginning, so that each is told once
        self._told = 0

    def notice(self, what: str, detail: object) -> None:
        self._notices.setdefault(what, printable(f"{what}: {detail}"))

    def take_notices(self) -> list[str]:
        notices = list(self._notices.values())[self._told :]
        self._told = len(self._notices)
        return notices

    def read(self) -> Statistics:
        try:
            return self._read()
        except (InputError, OSError):  # the next update tells what is wrong
            return Statistics.empty()

    def update(self, change: Callable[[Statistics], object]) -> Statistics | None:
        """Read, change and write under a lock, so that two open games lose nothing."""
        with self._noticing("Statistics and preferences are not saved"):
            self.folder.mkdir(parents=True, exist_ok=True)
            if not (lock := try_lock(self.folder / "statistics.lock", _LOCK_SECONDS)):
                raise InputError("another game is writing them")
            try:
                saved = Statistics.empty()
                with self._set_aside_if_damaged(self._path):
                    saved = self._read()
                change(saved)
                write_atomically(self._path, saved.model_dump_json(indent=1).encode())
            finally:
                lock.release()
            return saved

    def save_record(self, record: Record) -> Path | None:
        path = self.folder / "records" / f"{_unique_stamp()}.json"
        with self._noticing("The game's record is not saved"):
            path.parent.mkdir(parents=True, exist_ok=True)
            record.save(path)
            return path

    def last_record(self) -> Path:
        if not (paths := _newest_first(self.folder / "records")):
            raise InputError(f"no finished game is in {self.folder}: play one, or name a record")
        return paths[0]

    def new_slot(self) -> SaveSlot:
        return SaveSlot(self.folder / "unfinished" / f"{_unique_stamp()}.json")

    def keep(self, slot: SaveSlot, unfinished: Unfinished) -> None:
        with self._noticing("The game cannot be kept for later"):
            slot.write(unfinished)

    def discard(self, slot: SaveSlot) -> None:
        with self._noticing("The unfinished game cannot be removed"):
            if slot.is_held or slot.path.exists():
                slot.clear()

    def last_unfinished(self) -> tuple[SaveSlot, Unfinished] | None:
        """The latest that is not open in another window."""
        for slot in map(SaveSlot, _newest_first(self.folder / "unfinished")):
            with self._noticing(f"{slot.path.name} cannot be continued"):
                if slot.is_free():
                    with self._set_aside_if_damaged(slot.path):
                        if (kept := slot.read()).moves or kept.target:
                            return slot, kept
        return None

    def _read(self) -> Statistics:
        return Statistics.load(self._path) if self._path.exists() else Statistics.empty()

    @contextmanager
    def _noticing(self, what: str) -> Iterator[None]:
        try:
            yield
        except NewerVersionError as error:
            self.notice(what, f"the file belongs to a newer release ({error})")
        except (InputError, OSError) as error:
            self.notice(what, error)

    @contextmanager
    def _set_aside_if_damaged(self, path: Path) -> Iterator[None]:
        try:
            yield
        except NewerVersionError:
            raise
        except InputError as error:
            aside = path.rename(self.folder / f"{path.stem}-damaged-{_unique_stamp()}.json")
            self.notice(f"A damaged file is set aside as {aside}", error)


def _newest_first(folder: Path) -> list[Path]:
    try:
        return sorted(folder.glob("*.json"), key=lambda path: -path.stat().st_mtime_ns)
    except OSError:
        return []


def _unique_stamp() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
