"""The matches that are saved in a folder, each under a key of all that decides its games.

An evaluation writes its games out, so it keeps each batch's. A tournament keeps each block's sums.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any, Literal

from ...agents.files.file_agent import Limits
from ...agents.game_loop.players import Manifest, Player
from ...game import InputError
from ...game.plumbing.formats import Format, versions
from ...jobs.locks import try_lock
from ...jobs.signals import termination_as_ctrl_c
from ..matches.entrants import AdmittedPlayers
from ..matches.game_table import GameTable
from ..matches.match import LARGEST_BATCH, Match, Outcome
from .manifests import SavedPlayer, changed_files, digest, full_name, is_allowed, paths_of
from .store import Store

Command = Literal["evaluation", "tournament"]
_STORE = Path("saved", "matches")
_FORMAT = Format("store of matches", 1, "crazy-eights-matches")
_SETTINGS = "settings"  # the key of what was asked, and of who played
_COPIES_OF_SETTINGS = 3  # all games depend on them, and one damaged byte can spoil two lines
# What only one command leaves in its folder, in this release or an earlier one.
_FILES_OF: dict[Command, tuple[str, ...]] = {
    "evaluation": ("games.csv", "games.jsonl", "saved/evaluation.json"),
    "tournament": ("report.html", "matrix.csv", "ratings.csv", "entrants.csv", "unfinished"),
}


class SavedOutcome(Outcome):
    limits: tuple[float, float] | None = None  # that the files' agents kept to


def has_saved_games(folder: Path) -> bool:
    with suppress(OSError), closing(Store(folder / _STORE)) as store:
        return bool(set(store.keys) - {_SETTINGS})
    return False


class SavedMatches:
    def __init__(
        self,
        folder: Path,
        command: Command,
        resume: bool,
        cleanup: ExitStack,
        has_moves: bool = False,
    ) -> None:
        """It holds the folder until `cleanup` ends, and refuses one that it would spoil."""
        self.folder, self.has_moves = folder, has_moves
        self._command, self.keeps_games = command, command == "evaluation"
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        if not (lock := try_lock(folder / ".lock")):
            raise InputError(f"another {command} is writing to {folder}")
        cleanup.callback(lock.release)
        cleanup.enter_context(termination_as_ctrl_c())
        self._store = Store(folder / _STORE)
        cleanup.callback(self._store.close)
        names = ["results.json", *_FILES_OF["evaluation"], *_FILES_OF["tournament"]]
        found = [folder / name for name in names if (folder / name).exists()]
        found += [self._store.path] if set(self._store.keys) - {_SETTINGS} else []
        self.is_new = not found
        stored = self._store.values(_SETTINGS) if found else []
        self.earlier = _FORMAT.checked(json.loads(stored[-1]), folder) if stored else {}
        self.earlier_players = [SavedPlayer(**each) for each in self.earlier.get("players", [])]
        other = "tournament" if command == "evaluation" else "evaluation"
        others_files = {folder / name for name in _FILES_OF[other]}
        if self.earlier.get("command") == other or others_files.intersection(found):
            raise InputError(
                f"{folder} holds no {command}, but the {other} of another command: "
                "choose another folder"
            )
        if found and not resume:
            raise InputError(f"{found[0]} exists already: choose another folder, or add --resume")

    def earlier_full_name(self, name: str) -> str:
        """What a name meant when it was saved, perhaps in another working folder."""
        stored = (each.full_name for each in self.earlier_players if each.name == name)
        return next(stored, None) or full_name(name)

    def manifests(self, admitted: AdmittedPlayers) -> dict[Player, Manifest]:
        left_out = self._left_out(admitted)
        return {player: player.manifest(admitted.rules, left_out) for player in admitted.players}

    def _left_out(self, admitted: AdmittedPlayers) -> set[Path]:
        return paths_of(admitted.players, admitted.rules) | {self.folder.resolve()}

    def enter(
        self, admitted: AdmittedPlayers, seed: int, limits: Limits, patterns: Sequence[str]
    ) -> dict[Player, list[str]]:
        """Returns the changes that `patterns` do not allow. Such a player's games are not found."""
        self._limits = limits
        self.asked = {
            "rule_options": admitted.rules.as_options(),
            "seed": seed,
            "versions": {part: at for part, at in versions().items() if part != "crazy-eights"},
        }
        self._transferred = admitted.transferred
        self._players: dict[Player, SavedPlayer] = {}
        unmatched, left_out = list(self.earlier_players), self._left_out(admitted)
        refused, namesakes = {}, Counter[str]()
        for player, manifest in self.manifests(admitted).items():
            saved = SavedPlayer.new(player.name, manifest, namesakes[player.name])
            namesakes[player.name] += 1
            if earlier := self._take_earlier(player.name, unmatched):
                changed = changed_files(player, earlier.manifest, manifest, left_out)
                if not_allowed := [file for file in changed if not is_allowed(file, patterns)]:
                    refused[player] = not_allowed
                else:
                    saved.key, saved.allowed = earlier.key, sorted({*earlier.allowed, *changed})
            self._players[player] = saved
        self._absent = unmatched
        self._match_keys: dict[Match, str] = {}
        return refused

    def _take_earlier(self, name: str, unmatched: list[SavedPlayer]) -> SavedPlayer | None:
        whole = full_name(name)
        same = [each for each in unmatched if each.name == name]
        same = same or [each for each in unmatched if each.full_name == whole]
        return unmatched.pop(unmatched.index(same[0])) if same else None

    def save_settings(self, **more: Any) -> None:
        """Once nothing is left to refuse. A player that is absent now may come back."""
        players = [each.model_dump() for each in (*self._players.values(), *self._absent)]
        settings = _FORMAT.header() | {"command": self._command, **self.asked, **more}
        for _ in range(_COPIES_OF_SETTINGS):
            self._store.add(_SETTINGS, json.dumps(settings | {"players": players}).encode())

    @property
    def allowed_changes(self) -> dict[str, list[str]]:
        return {each.name: each.allowed for each in self._players.values() if each.allowed}

    def _key(self, match: Match) -> str:
        if match not in self._match_keys:
            players = [(self._players[p].key, self._transferred.get(p.name)) for p in match.players]
            self._match_keys[match] = digest([self.asked, players])
        return self._match_keys[match]

    def outcome(self, match: Match, deals: range) -> Outcome | None:
        """An allowed change may have put a tournament's two players in the other order."""
        if found := self._outcome(match, deals):
            return found
        is_two_sided = match.rules.players == 2 and not self.keeps_games
        found = self._outcome(match.mirrored, deals) if is_two_sided else None
        return found and found.mirrored()

    def _outcome(self, match: Match, deals: range) -> Outcome | None:
        """One that was played under looser limits might not be finished under the present ones."""
        for value in reversed(self._store.values(f"{self._key(match)}/{deals.start}-{deals.stop}")):
            saved = SavedOutcome.model_validate_json(value)
            limits = zip(saved.limits or (), astuple(self._limits), strict=False)
            if all(then <= now for then, now in limits):
                return Outcome.model_validate(saved.model_dump())
        return None

    def add_outcome(self, match: Match, deals: range, outcome: Outcome) -> None:
        fields = outcome.model_dump()
        if any(player.has_own_process for player in match.players):
            fields.setdefault("limits", astuple(self._limits))
        key = f"{self._key(match)}/{deals.start}-{deals.stop}"
        self._store.add(key, json.dumps(fields, separators=(",", ":")).encode())

    def games(self, match: Match, deals: range) -> GameTable:
        table = GameTable(match, deals, self.has_moves)
        for shard in range(deals.start // LARGEST_BATCH, (deals.stop - 1) // LARGEST_BATCH + 1):
            for batch in self._store.values(f"{self._key(match)}/{shard}"):
                table.add_batch(batch)
        return table

    def add_batch(self, match: Match, deal: int, batch: bytes) -> None:
        self._store.add(f"{self._key(match)}/{deal // LARGEST_BATCH}", batch)

    def deals_begun(self, match: Match) -> int:
        """All of the match's saved games are among so many first deals."""
        prefix = f"{self._key(match)}/"
        shards = [key.removeprefix(prefix) for key in self._store.keys if key.startswith(prefix)]
        if not shards:
            return 0
        start = max(map(int, shards)) * LARGEST_BATCH
        return int(self.games(match, range(start, start + LARGEST_BATCH)).games["deal"].max()) + 1
