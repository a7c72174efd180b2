"""What an evaluation and a tournament share in saving: a match is known by all that decides it."""

import hashlib
import json
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ...agents.files.hand_ins import FolderTooLarge, stamps_of
from ...game import InputError
from ...game.plumbing.locks import try_lock
from ..reports.results import provenance
from .entrants import Field
from .match import Match

# Raise this to the new release's number when it changes what a match of built-in agents gives.
_SAME_NUMBERS_SINCE = "0.3.0"


class MatchKeys:
    """Saved results serve again only under the same key."""

    def __init__(self, field: Field, seed: int, out: Path | None, with_folders: bool) -> None:
        """`with_folders`: all in a file's folder counts too, but for `out` and other players."""
        self.settings = provenance(field.rules, seed)
        self.settings["versions"]["crazy-eights"] = _SAME_NUMBERS_SINCE
        others = {path for player in field.players for path in player.paths}
        if out:
            others.add(out.resolve())

        @cache
        def state_of(path: Path) -> str:
            if path in others and not with_folders:
                return ""
            try:
                return _digest(ascii(stamps_of(path, others)))
            except (FolderTooLarge, OSError):
                return secrets.token_hex()  # it may have changed

        self.identities = {}
        for player in field.players:
            traits = player.traits(field.rules)
            # The last list is empty so that the keys in release 0.3's files still match.
            known = player.name, traits.identity, traits.weights, player.code_identity(state_of), []
            self.identities[player] = _digest(ascii(known))

    def of(self, match: Match, detail: int) -> str:
        """`detail` tells matches of the same players apart."""
        players = [self.identities[player] for player in match.players]
        return _digest(json.dumps([[self.settings, detail], *players]))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@contextmanager
def writing_to(folder: Path, what: str) -> Iterator[None]:
    """Make the folder, see that it can be written, and keep any other `what` out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    if not (lock := try_lock(folder / ".lock")):
        raise InputError(f"another {what} is writing to {folder}")
    try:
        yield
    finally:
        lock.release()
