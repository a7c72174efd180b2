"""Reads what earlier releases saved: their requests, and the games of 0.3 and 0.4."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.files.file_player import FilePlayer
from ...agents.files.submissions import stamps_of
from ...agents.game_loop.players import Player
from ...game import ACTIONS, InputError
from ...game.engine import WHOLE_WIN
from ...game.plumbing.errors import validate
from ...game.plumbing.files import read_json
from ...game.plumbing.formats import Format
from ..matches.entrants import AdmittedPlayers
from ..matches.game_table import GameTable
from ..matches.match import LARGEST_BATCH, Match, game_numbers_of, is_users_object
from .manifests import ITSELF, UNKNOWN, SavedPlayer, digest, manifest_of, paths_of
from .saved_matches import SavedMatches, SavedOutcome
from .store import Store

_EVALUATION = Format("evaluation", 1, "crazy-eights-evaluation")
_SETTINGS = Path("saved", "evaluation.json")
_FINISHED, _UNFINISHED = "pairings.json", "unfinished"
_MAX_BYTES = 2**27
_GAME = np.dtype([("actions", "<i4"), ("wins", "<i4"), ("points", "<f8"), ("first_move", "<i8")])


def old_request(folder: Path, settings: Mapping[str, Any], store: Store) -> dict[str, Any]:
    """Piece a request together, for a folder of a release before 0.6 or a damaged store."""
    known, request = dict(settings), {}
    with suppress(InputError, LookupError, TypeError, ValueError):
        known = read_json(folder / "results.json", _MAX_BYTES) | known
        known.setdefault("games", max(row["games"] for row in known["results"]))
    if not {"rule_options", "seed"} <= known.keys():
        return {}
    sums = (key for key in reversed(list(store.keys)) if "-" in key)
    outcomes = (SavedOutcome.model_validate_json(store.values(key)[-1]) for key in sums)
    if limits := next((outcome.limits for outcome in outcomes if outcome.limits), None):
        request["move_seconds"], request["memory_gb"] = limits
    request |= {key: known[key] for key in ("seed", "games", "records") if key in known}
    return request | {"rules": known["rule_options"], "transfer": bool(known.get("transferred"))}


class OldEvaluation:
    """An evaluation that an earlier release saved.

    It has a file for each match, side and seat, with a _GAME at the place of each deal.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder / _SETTINGS.parent
        self._stored = _EVALUATION.checked(read_json(folder / _SETTINGS, _MAX_BYTES), folder)

    @classmethod
    def at(cls, folder: Path) -> "OldEvaluation | None":
        return cls(folder) if (folder / _SETTINGS).exists() else None

    @property
    def settings(self) -> dict[str, Any]:
        versions = dict(self._stored["versions"])
        del versions["crazy-eights"]
        return self._stored | {"versions": versions}

    def players(self, admitted: AdmittedPlayers) -> list[SavedPlayer]:
        """The saved players. Each was known by one digest, so no changed file can be named."""
        names = [*self._stored["agents"], *self._stored["opponents"]]
        out, players = self._folder.parent, []
        left_out = paths_of(admitted, out)
        for at, player in enumerate(admitted.players):
            manifest = manifest_of(player, admitted.rules, left_out)
            now = _identity(player, names[at], admitted, out, whole_folder=False)
            changes = {} if now == self._stored["identities"][at] else {ITSELF: UNKNOWN}
            players.append(SavedPlayer.new(player.name, manifest | changes, at))
        return players

    def move_into(self, saved: SavedMatches, matches: Sequence[Match]) -> None:
        agents, opponents = self._stored["agents"], self._stored["opponents"]
        identities = self._stored["identities"]
        asked = {key: self._stored[key] for key in ("rules", "rule_options", "seed", "versions")}
        for at, match in enumerate(matches):
            repeat = opponents[:at].count(opponents[at])
            key = digest(
                [[asked, repeat], *identities[: len(agents)], identities[len(agents) + at]]
            )
            for side, seat in np.ndindex(len(agents), match.rules.players):
                names = agents[side], opponents[at], side, repeat
                for deal, batch in self._batches(match, key, names, seat, saved.has_moves):
                    saved.add_batch(match, deal, batch)

    def _batches(
        self, match: Match, key: str, names: tuple[str, str, int, int], seat: int, has_moves: bool
    ) -> Iterator[tuple[int, bytes]]:
        """Yield one side's games from one seat as today's batches, each with its first deal.

        There were no checksums, so only what no game can give is left out.
        """
        side = names[2]
        games = _mapped(self._folder / f"{key}-{side}-{seat}.games", _GAME)
        moves = _mapped(self._folder / f"{key}.moves", np.dtype(np.uint8))
        shares = [0, *(WHOLE_WIN // winners for winners in range(1, match.rules.players + 1))]
        for start in range(0, len(games), LARGEST_BATCH):
            old = games[start : start + LARGEST_BATCH]
            deals = range(start, start + len(old))
            table = GameTable(match, deals, has_moves)
            rows = table.rows(side, seat, deals)
            numbers = game_numbers_of(names, np.array(deals) * match.rules.players + seat)
            fields = {"number": numbers, "deal": deals, "side": side, "seat": seat}
            fields |= {name: old[name] for name in ("actions", "wins", "points")}
            for name, values in fields.items():
                table.games[name][rows] = values
            has_its_sign = np.where(old["wins"] > 0, old["points"] >= 0, old["points"] <= 0)
            is_sound = (old["actions"] > 0) & np.isin(old["wins"], shares) & has_its_sign
            for at in np.flatnonzero(is_sound) if has_moves else ():
                own = moves[old["first_move"][at] :][: old["actions"][at]]
                is_sound[at] = len(own) == old["actions"][at] and own.max() < ACTIONS
                table.moves[int(rows[at])] = own.tobytes()
            if is_sound.any():
                yield start, table.as_batch(rows[is_sound])


def _mapped(path: Path, kind: np.dtype[Any]) -> Any:
    """Map the file's whole items as an array. A missing file has none."""
    count = path.stat().st_size // kind.itemsize if path.exists() else 0
    return np.memmap(path, kind, "r", shape=count) if count else np.zeros(0, kind)


def copy_old_pairings(
    saved: SavedMatches,
    admitted: AdmittedPlayers,
    matches: Sequence[Match],
    deals: int,
    earlier_names: Mapping[str, str],
) -> None:
    """Copy an earlier release's pairings into the store, for the entrants that have not changed.

    Objects were never reused.
    """
    folder, stored = saved.folder, {}
    with suppress(InputError, TypeError, ValueError):
        stored |= read_json(folder / _FINISHED, _MAX_BYTES)
    for path in (folder / _UNFINISHED).glob("*.json"):
        with suppress(InputError):
            stored[path.stem] = read_json(path, _MAX_BYTES)
    if not stored:
        return
    identities = {
        player: _identity(
            player, earlier_names.get(player.name, player.name), admitted, folder, whole_folder=True
        )
        for player in admitted.players
        if not is_users_object(player, admitted.rules)
    }
    versions = {"crazy-eights": "0.3.0"} | saved.asked["versions"]
    asked = {"rules": admitted.rules.name} | saved.asked | {"versions": versions}
    mirrored = [match.mirrored for match in matches if match.rules.players == 2]
    for match in (*matches, *mirrored):
        pair = [identities.get(player) for player in match.players]
        fields = stored.get(digest([[asked, deals], *pair]))
        if fields and not saved.outcome(match, range(deals)):
            with suppress(InputError):  # what is damaged is played again
                saved.add_outcome(match, range(deals), validate(SavedOutcome, fields, folder))


def _identity(
    player: Player, name: str, admitted: AdmittedPlayers, out: Path, whole_folder: bool
) -> str | None:
    traits = player.traits(admitted.rules)
    try:
        code = _code(player, admitted, out, whole_folder) if isinstance(player, FilePlayer) else []
    except (InputError, OSError):
        return None
    return _digest_of_text((name, traits.identity, traits.weights, code, []))


def _code(
    player: FilePlayer, admitted: AdmittedPlayers, out: Path, whole_folder: bool
) -> list[object]:
    found, submission = player.file.user_class, player.file.submission
    classes = [each.file.user_class for each in admitted.players if isinstance(each, FilePlayer)]
    others = {path for each in classes for path in (each.folder, each.folder / each.module)}
    others.add(out.resolve())

    def state_of(path: Path) -> str:
        is_skipped = path in others and not whole_folder
        return "" if is_skipped else _digest_of_text(stamps_of(path, others))

    if submission and whole_folder:
        files = [
            os.fsencode(name) + b"\0" + bytes.fromhex(submission.digests.get(name, ""))
            for name in stamps_of(found.folder)
        ]
        folder = hashlib.sha256(b"".join(files)).hexdigest()
    else:
        folder = state_of(found.folder)
    modules = b"".join((found.folder / name).read_bytes() for name in player.imports)
    attachment = found.attachment and state_of(found.attachment.path)
    return [found.source, hashlib.sha256(modules).hexdigest(), folder, attachment]


def _digest_of_text(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
