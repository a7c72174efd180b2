"""What decides an entrant's play, as a digest. Results are reused while that stays the same."""

import hashlib
import secrets
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ...agents.files.hand_ins import FolderTooLarge, stamps_of
from ...agents.running.players import Player
from ...game import Rules


def digest_of(known: object) -> str:
    return hashlib.sha256(ascii(known).encode()).hexdigest()[:32]


def identities(players: Sequence[Player], rules: Rules, out: Path | None) -> dict[Player, str]:
    """A file that runs in place is known by its whole folder, but for `out` and other entrants."""
    others = {path for player in players for path in player.paths}
    if out:
        others.add(out.resolve())

    @cache
    def state_of(path: Path) -> str:
        try:
            return digest_of(stamps_of(path, others))
        except (FolderTooLarge, OSError):
            return secrets.token_hex()  # it may have changed

    digests = {}
    for player in players:
        traits = player.traits(rules)
        # The last list is empty so that the digests in release 0.3's files still match.
        known = player.name, traits.identity, traits.weights, player.code_identity(state_of), []
        digests[player] = digest_of(known)
    return digests
