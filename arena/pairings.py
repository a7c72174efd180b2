"""Keeps finished pairings on disk, so that an interrupted tournament goes on where it stopped."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
from loky.backend.reduction import dumps

from ..agents.neural.networks import Network
from ..agents.players import Player
from ..game import InputError
from ..game.plumbing.errors import validate
from ..game.plumbing.files import read_json, write_atomically
from .evaluation import provenance
from .match import Match
from .tally import Tally

_MAX_BYTES = 64 * 1024


class KeptPairings:
    """A file is named after all that decides its numbers, so a changed agent is played again."""

    def __init__(self, folder: Path, deals: int, optional: bool) -> None:
        self._tolerated = (OSError,) if optional else ()
        self._folder = folder
        self._deals = deals
        self._used: set[Path] = set()

    def find(self, match: Match) -> Tally | None:
        path = self._path(match)
        with suppress(InputError):  # what is missing or damaged is played again
            return validate(Tally, read_json(path, _MAX_BYTES), path)
        return None

    def keep(self, match: Match, tally: Tally) -> None:
        with suppress(*self._tolerated):
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path(match), tally.model_dump_json().encode())

    def clear(self) -> None:
        with suppress(OSError):  # the folder may be read-only, or hold another tournament's
            for path in self._used:
                path.unlink(missing_ok=True)
            self._folder.rmdir()

    def _path(self, match: Match) -> Path:
        players = [_fingerprint(player) for player in (*match.agents, match.opponent)]
        key = json.dumps([provenance(match.rules, match.seed), self._deals, players])
        path = self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
        self._used.add(path)
        return path


def _fingerprint(player: Player) -> str:
    if player.user_class:
        file = player.user_class.module().__file__
        content = player.user_class.source or (Path(file).read_bytes() if file else b"")
    elif isinstance(player.agent, Network):
        content = b"".join(
            np.ravel(part).tobytes() for layer in player.agent.layers for part in layer
        )
    else:
        content = b"" if player.built_in else bytes(dumps(player.agent))
    return f"{player.name} {hashlib.sha256(content).hexdigest()}"
