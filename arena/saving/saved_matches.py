"""The matches that are saved in a folder, each under a key of all that decides its games.

An evaluation writes its games out, so it keeps each batch's. A tournament keeps each block's sums.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple

from ...agents.game_loop.players import Player
from ...game.plumbing.formats import versions
from ..matches.entrants import AdmittedPlayers
from ..matches.game_table import GameTable
from ..matches.match import LARGEST_BATCH, Match, Outcome
from .manifests import (
    SavedPlayer,
    changed_files,
    digest,
    full_name,
    is_allowed,
    manifest_of,
    paths_of,
)
from .requests import EvaluationRequest, Request
from .store import Store

SETTINGS = "settings"  # the one key in the store that holds no games


class SavedOutcome(Outcome):
    limits: tuple[float, float] | None = None  # that the files' agents kept to


class SavedMatches:
    """Finds and adds the games of the admitted players, in a folder's store.

    A player keeps the games of its earlier self if it has changed only where `patterns` allow.
    `changes` has the other changes, by player.
    """

    def __init__(
        self,
        store: Store,
        admitted: AdmittedPlayers,
        request: Request,
        earlier_players: Sequence[SavedPlayer],
        patterns: Sequence[str],
    ) -> None:
        self._store, self._limits, self._transferred = store, request.limits, admitted.transferred
        self.folder = store.path.parents[1]
        self.keeps_games = isinstance(request, EvaluationRequest)
        self.has_moves = isinstance(request, EvaluationRequest) and request.records
        self.asked = {
            "rule_options": admitted.rules.as_options(),
            "seed": request.seed,
            "versions": {part: at for part, at in versions().items() if part != "crazy-eights"},
        }
        self.changes: dict[Player, list[str]] = {}
        self._players: dict[Player, SavedPlayer] = {}
        self._match_keys: dict[Match, str] = {}
        absent, namesakes = list(earlier_players), Counter[str]()
        left_out = paths_of(admitted, self.folder)
        for player in admitted.players:
            manifest = manifest_of(player, admitted.rules, left_out)
            saved = SavedPlayer.new(player.name, manifest, namesakes[player.name])
            namesakes[player.name] += 1
            if earlier := _take_earlier(player.name, absent):
                changed = changed_files(player, earlier.manifest, manifest, left_out)
                if not_allowed := [file for file in changed if not is_allowed(file, patterns)]:
                    self.changes[player] = not_allowed
                else:
                    saved.key, saved.allowed = earlier.key, sorted({*earlier.allowed, *changed})
            self._players[player] = saved
        self.all_players = [*self._players.values(), *absent]  # the absent may come back

    @property
    def allowed_changes(self) -> dict[str, list[str]]:
        return {each.name: each.allowed for each in self._players.values() if each.allowed}

    def _key(self, match: Match) -> str:
        if match not in self._match_keys:
            players = [(self._players[p].key, self._transferred.get(p.name)) for p in match.players]
            self._match_keys[match] = digest([self.asked, players])
        return self._match_keys[match]

    def outcome(self, match: Match, deals: range) -> Outcome | None:
        """The saved sums of these deals. A tournament's two players may have changed places."""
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


def _take_earlier(name: str, unmatched: list[SavedPlayer]) -> SavedPlayer | None:
    """Remove and return the saved player that has this name, in any spelling."""
    whole = full_name(name)
    same = [each for each in unmatched if each.name == name]
    same = same or [each for each in unmatched if each.full_name == whole]
    return unmatched.pop(unmatched.index(same[0])) if same else None
