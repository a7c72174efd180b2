"""Keeps pairings on disk, so that a tournament can go on, or take a late entrant."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import platformdirs

from ...agents.loading.file_agent import FileAgent
from ...agents.players import Player
from ...agents.workers.folders import MAX_FILES, files_under
from ...game import InputError
from ...game.plumbing.errors import validate
from ...game.plumbing.files import read_json, write_atomically
from ..reports.results import provenance
from .entrants import Field
from .match import Match, Outcome

FINISHED, _UNFINISHED = "pairings.json", "unfinished"
_MAX_BYTES = 2**27
_LARGEST_READ_BYTES = 2**20  # a larger file is known by its size and its time


class SavedPairings:
    """Each is kept under a digest of all that is known to decide its numbers.

    A user's code can read anything, so its pairings are reused only with `resume`.
    """

    def __init__(self, out: Path | None, field: Field, seed: int, deals: int, resume: bool) -> None:
        self._out, self._field, self._resume = out and out.resolve(), field, resume
        self._folder = (out or platformdirs.user_cache_path("crazy-eights")) / _UNFINISHED
        self._settings = [provenance(field.rules, seed), deals]
        self._stamps = {player: set(self._files_of(player)) for player in field.players}
        self._digests = {player: self._digest_of(player) for player in field.players}
        self._used, self._finished = set[Path](), {}
        with suppress(InputError, OSError, TypeError, ValueError):
            self._finished = dict(read_json(out / FINISHED, _MAX_BYTES)) if out else {}

    def find(self, match: Match) -> Outcome | None:
        path = self._path(match)
        is_known = (
            player.traits(match.rules).identity
            or (self._resume and isinstance(player.agent, FileAgent))
            for player in match.players
        )
        with suppress(InputError, OSError):  # what is missing or damaged is played again
            if all(is_known):
                return validate(
                    Outcome, self._finished.get(path.stem) or read_json(path, _MAX_BYTES), path
                )
            path.unlink()  # so that a later resume cannot mix it with this run's
        return None

    def save(self, match: Match, outcome: Outcome) -> None:
        with suppress(*(() if self._out else (OSError,))):
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path(match), outcome.model_dump_json().encode())

    def as_finished(self, outcomes: dict[Match, Outcome]) -> str:
        """The text of FINISHED. A file that an agent has added, such as a cache, is no change."""
        for player, before in self._stamps.items():
            if before < (now := set(self._files_of(player))):
                self._stamps[player] = now
                self._digests[player] = self._digest_of(player)
        return json.dumps({self._path(m).stem: found.model_dump() for m, found in outcomes.items()})

    def clear(self) -> None:
        """The cache folder may be read-only, or hold another tournament's pairings too."""
        with suppress(OSError):
            for path in self._folder.glob("[0-9a-f]" * 32 + ".json") if self._out else self._used:
                path.unlink(missing_ok=True)
            self._folder.rmdir()

    def _path(self, match: Match) -> Path:
        key = json.dumps([self._settings, *(self._digests[player] for player in match.players)])
        self._used.add(path := self._folder / f"{_digest(key.encode())}.json")
        return path

    def _digest_of(self, player: Player) -> str:
        traits, agent = player.traits(self._field.rules), player.agent
        code = [agent.user_class.source, agent.profile.code] if isinstance(agent, FileAgent) else []
        known = player.name, traits.identity, traits.weights, code, sorted(self._stamps[player])
        return _digest(ascii(known).encode())

    def _files_of(self, player: Player) -> Iterator[str]:
        """A stamp for each file that it may load: not the results, nor other entrants' own."""
        if not isinstance(player.agent, FileAgent):
            return
        found, others = player.agent.user_class, {self._out}
        for other in self._field.players:
            if isinstance(other.agent, FileAgent):
                theirs = other.agent.user_class
                others |= {theirs.folder, theirs.folder / theirs.module}
        for root in (found.folder, *([found.attachment.path] if found.attachment else [])):
            for file in islice(files_under(root, others), MAX_FILES):
                with suppress(OSError):
                    size, changed = file.stat().st_size, file.stat().st_mtime
                    content = _digest(file.read_bytes()) if size <= _LARGEST_READ_BYTES else changed
                    yield f"{file.relative_to(root)} {size} {content}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
