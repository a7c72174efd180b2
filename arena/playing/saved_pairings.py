"""Keeps pairings on disk, so that a tournament can go on, or take a late entrant."""

import json
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

import platformdirs

from ...agents.files.file_agent import Limits
from ...agents.running.players import Player
from ...game import InputError
from ...game.plumbing.errors import validate
from ...game.plumbing.files import read_json, write_atomically
from .entrants import Field
from .match import Match, Outcome
from .saving import MatchKeys

FINISHED, _UNFINISHED = "pairings.json", "unfinished"
_MAX_BYTES = 2**27


class _Saved(Outcome):
    limits: tuple[float, float] | None = None  # that the files' agents kept to


class SavedPairings:
    """Each is kept under a digest of all that is known to decide its numbers.

    A user's code can read anything, so its pairings are reused only with `resume`.
    """

    def __init__(
        self, out: Path | None, field: Field, seed: int, deals: int, limits: Limits, resume: bool
    ) -> None:
        self._out, self._limits, self._resume = out, limits, resume
        self._folder = (out or platformdirs.user_cache_path("crazy-eights")) / _UNFINISHED
        self._keys = MatchKeys(field, seed, out, with_folders=True)
        self._deals = deals
        self._stored: dict[str, Any] = {}  # the finished ones of an earlier run
        with suppress(InputError, FileNotFoundError, TypeError, ValueError):
            self._stored = dict(read_json(out / FINISHED, _MAX_BYTES)) if out else {}
        self._current: dict[Path, _Saved] = {}  # those that this run has found or saved

    def find(self, match: Match) -> Outcome | None:
        path = self._path(match)
        if not all(self._may_be_reused(match, player) for player in match.players):
            with suppress(OSError):
                path.unlink()  # so that a later resume cannot mix it with this run's
            return None
        try:
            fields = self._stored.get(path.stem) or read_json(path, _MAX_BYTES)
            saved = validate(_Saved, fields, path)
        except InputError:  # what is missing or damaged is played again
            return None
        limits = zip(saved.limits or (), astuple(self._limits), strict=False)
        if any(now < then for then, now in limits):
            return None
        self._current[path] = saved
        return Outcome.model_validate(saved.model_dump())

    def _may_be_reused(self, match: Match, player: Player) -> bool:
        if player.has_own_process:
            return self._resume
        return bool(player.traits(match.rules).identity)

    def save(self, match: Match, outcome: Outcome) -> None:
        has_files = any(player.has_own_process for player in match.players)
        limits = astuple(self._limits) if has_files else None
        path = self._path(match)
        self._current[path] = _Saved(**outcome.model_dump(), limits=limits)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, json.dumps(self._current[path].model_dump()).encode())
        except OSError:
            if self._out:  # the cache folder may be read-only
                raise

    def as_finished(self) -> str:
        """The text of FINISHED. It has the pairings of withdrawn entrants too."""
        return json.dumps({path.stem: saved.model_dump() for path, saved in self._current.items()})

    def clear(self) -> None:
        """The cache folder may hold another tournament's pairings too."""
        paths = self._folder.glob("[0-9a-f]" * 32 + ".json") if self._out else self._current
        with suppress(OSError):
            for path in paths:
                path.unlink(missing_ok=True)
            self._folder.rmdir()

    def _path(self, match: Match) -> Path:
        return self._folder / f"{self._keys.of(match, self._deals)}.json"
