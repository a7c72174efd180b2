"""Keeps finished pairings on disk, so that an interrupted tournament goes on where it stopped."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ..agents.loading.agent_files import AgentFile
from ..game import InputError, Rules
from ..game.plumbing.errors import validate
from ..game.plumbing.files import read_json, write_atomically
from .entrants import Entrant
from .match import Outcome
from .results import TOURNAMENT_FORMAT, provenance

_MAX_BYTES = 64 * 1024


class SavedPairings:
    """A file is named after all that is known to decide its numbers.

    What a user's code loads is not known, so its pairings are reused only with `resume`.
    """

    def __init__(
        self, folder: Path, rules: Rules, seed: int, deals: int, resume: bool, optional: bool
    ) -> None:
        self._folder, self._resume = folder, resume
        self._settings = [provenance(rules, seed), deals, TOURNAMENT_FORMAT.version]
        self._tolerated = (OSError,) if optional else ()
        self._fingerprint = cache(_fingerprint)
        self._used: set[Path] = set()

    def find(self, pair: Iterable[Entrant]) -> Outcome | None:
        path = self._path(pair)
        with suppress(InputError, OSError):  # what is missing or damaged is played again
            if self._resume or not any(entrant.is_users for entrant in pair):
                return validate(Outcome, read_json(path, _MAX_BYTES), path)
            path.unlink()  # so that a later resume cannot mix it with this run's
        return None

    def save(self, pair: Iterable[Entrant], outcome: Outcome) -> None:
        with suppress(*self._tolerated):
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path(pair), outcome.model_dump_json().encode())

    def clear(self) -> None:
        with suppress(OSError):  # the folder may be read-only, or hold another tournament's
            for path in self._used:
                path.unlink(missing_ok=True)
            self._folder.rmdir()

    def _path(self, pair: Iterable[Entrant]) -> Path:
        key = json.dumps([self._settings, *map(self._fingerprint, pair)])
        path = self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
        self._used.add(path)
        return path


def _fingerprint(entrant: Entrant) -> list[Any]:
    traits, user_class = entrant.profile.traits, entrant.user_class
    known = [entrant.name, traits.identity, traits.weights]
    if not user_class:
        return known
    if not isinstance(file := user_class.where, AgentFile):
        return [*known, user_class.working_folder]
    attached = None
    with suppress(OSError):
        attached = file.attachment and file.attachment.stat()
    return [*known, str(file.path), file.digest, attached and (attached.st_size, attached.st_mtime)]
