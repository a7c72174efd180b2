"""What decides an entrant's play, as a digest. Results are reused while that stays the same."""

import hashlib
import secrets
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ...agents.loading.file_agent import FilePlayer
from ...agents.loading.hand_ins import FolderTooLarge, stamps_of
from ...agents.players import Player
from ...game import Rules


def digest_of(known: object) -> str:
    return hashlib.sha256(ascii(known).encode()).hexdigest()[:32]


def identities(players: Sequence[Player], rules: Rules, out: Path | None) -> dict[Player, str]:
    """A file that runs in place is known by its whole folder, but for `out` and other entrants."""
    files = [player for player in players if isinstance(player, FilePlayer)]
    others = {out.resolve()} if out else set()
    for player in files:
        found = player.agent.user_class
        others |= {found.folder, found.folder / found.module}

    @cache
    def state_of(path: Path) -> str:
        try:
            return digest_of(stamps_of(path, others))
        except (FolderTooLarge, OSError):
            return secrets.token_hex()  # it may have changed

    code: dict[Player, list[object]] = {}
    for player in files:
        found, hand_in = player.agent.user_class, player.agent.hand_in
        folder = hand_in.digest() if hand_in else state_of(found.folder)
        attachment = found.attachment and state_of(found.attachment.path)
        code[player] = [found.source, player.agent.profile.code, folder, attachment]

    digests = {}
    for player in players:
        traits = player.traits(rules)
        # The last list is empty so that the digests in release 0.3's files still match.
        known = player.name, traits.identity, traits.weights, code.get(player, []), []
        digests[player] = digest_of(known)
    return digests
