"""An evaluation's folder: its games as rows and as records, and what a resume needs.

The journals in `saved/` are what is kept. games.csv and games.jsonl are written from them in
order, and from the start again on a resume.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...game import InputError, Rules
from ...game.engine import WHOLE_WIN
from ...game.plumbing.files import read_json, write_atomically
from ...game.plumbing.formats import Format
from ...game.plumbing.streams import child_seeds, derive_seed
from ...game.record import RecordLines
from ..playing.journal import Journal, Page
from ..playing.match import Match
from ..playing.saving import MatchKeys, writing_to
from .results import Evaluation
from .spreadsheets import ENCODING, as_csv

_RESULTS, _ROWS, _RECORDS, _SAVED = "results.json", "games.csv", "games.jsonl", "saved"
_SETTINGS = "evaluation.json"
_FORMAT = Format("evaluation", 1, "crazy-eights-evaluation")
_MAX_BYTES = 2**22
_COLUMNS = ("agent", "opponent", "deal", "seat", "share", "points", "actions")


class EvaluationFolder:
    def __init__(self, path: Path, records: bool, resume: bool, cleanup: ExitStack) -> None:
        self.path, self._has_records, self._cleanup = path, records, cleanup
        self._settings_file = path / _SAVED / _SETTINGS
        existing = [name for name in (_RESULTS, _ROWS, _RECORDS, _SAVED) if (path / name).exists()]
        if existing and not resume:
            raise InputError(
                f"{path / existing[0]} exists already: choose another folder, or add --resume"
            )
        if set(existing) - {_SAVED} and not self._settings_file.exists():
            raise InputError(f"{path} holds no evaluation to resume: choose another folder")

    def begin(
        self, keys: MatchKeys, matches: Sequence[Match], games: int | None
    ) -> dict[Match, Journal]:
        """Refuses to resume any but the same evaluation. `games` is None for a precision."""
        self._cleanup.enter_context(writing_to(self.path, "evaluation"))
        players = [*matches[0].agents, *(match.opponent for match in matches)]
        self._settings = _FORMAT.header() | keys.settings
        self._settings |= {
            "agents": [player.name for player in matches[0].agents],
            "opponents": [match.opponent.name for match in matches],
            "identities": [keys.identities[player] for player in players],
            "records": self._has_records,
            "finished_games": 0,
        }
        if self._settings_file.exists():
            stored = _FORMAT.checked(read_json(self._settings_file, _MAX_BYTES), self.path)
            self._refuse_changes(stored, games)
        else:
            self._settings_file.parent.mkdir(exist_ok=True)
            self._save_settings()
        self._rows = self._cleanup.enter_context((self.path / _ROWS).open("wb"))
        self._rows.write(as_csv([_COLUMNS]).encode(ENCODING))
        if self._has_records:
            self._records = self._cleanup.enter_context((self.path / _RECORDS).open("wb"))
        (self.path / _RESULTS).unlink(missing_ok=True)  # it is about other rows
        stems = [self.path / _SAVED / keys.of(match, match.repeat) for match in matches]
        return {
            m: Journal(stem, m, self._has_records) for m, stem in zip(matches, stems, strict=True)
        }

    def _refuse_changes(self, stored: dict[str, Any], games: int | None) -> None:
        now = self._settings
        differences = {
            "agents": f"of {' and '.join(stored['agents'])}",
            "opponents": f"against {','.join(stored['opponents'])}",
            "seed": f"with --seed {stored['seed']}",
            "rule_options": f"under the rules {Rules.load(stored['rule_options']).name}",
            "records": f"{'with' if stored['records'] else 'without'} --records",
            "versions": "from another version of the environment or the levels",
        }
        for key, difference in differences.items():
            if stored[key] != now[key]:
                raise InputError(
                    f"{self.path} holds an evaluation {difference}: resume with the same, "
                    "or choose another folder"
                )
        names = [*now["agents"], *now["opponents"]]
        for name, then, present in zip(names, stored["identities"], now["identities"], strict=True):
            if then != present:
                raise InputError(
                    f"{name} has changed since it played the games in {self.path}: "
                    "put it back, or choose another folder"
                )
        if games and games < stored["finished_games"]:
            raise InputError(
                f"{self.path} has results of {stored['finished_games']:,} games, and --resume "
                "can only raise --games"
            )

    def _save_settings(self) -> None:
        write_atomically(self._settings_file, json.dumps(self._settings, indent=1).encode())

    def add(self, match: Match, page: Page) -> None:
        """Deal by deal: the agent's games from each seat, and then the baseline's."""
        self._rows.write(_rows_of(match, page))
        self._rows.flush()
        if self._has_records:
            self._records.writelines(_records_of(match, page))
            self._records.flush()

    def finish(self, evaluation: Evaluation) -> None:
        write_atomically(self.path / _RESULTS, json.dumps(evaluation.as_dict(), indent=1).encode())
        self._settings["finished_games"] = min(result.games for result in evaluation.results)
        self._save_settings()


def _rows_of(match: Match, page: Page) -> bytes:
    """As columns of bytes, since Python would take longer over a row than Hard over its game."""
    names = [
        as_csv([[agent.name, match.opponent.name]]).removesuffix("\r\n") for agent in match.agents
    ]
    deal, agent, seat = np.indices((len(page.deals), *page.games.shape[:2])).reshape(3, -1)

    def field(name: str) -> NDArray[Any]:
        return page.games[name].transpose(2, 0, 1).ravel()

    columns = [
        _cells(agent, lambda index: f"{names[index]},"),
        _cells(deal, lambda index: f"{page.deals[index]},"),
        _cells(seat, lambda number: f"{number},"),
        _cells(field("wins"), lambda wins: f"{wins / WHOLE_WIN},"),
        _cells(field("points"), lambda points: f"{points},"),
        _cells(field("actions"), lambda actions: f"{actions}\r\n"),
    ]
    return np.hstack(columns).tobytes().replace(b"\0", b"")


def _cells(values: NDArray[Any], as_text: Callable[[Any], str]) -> NDArray[np.uint8]:
    """[values, width]: each one's text, padded with zeros. Equal values are written once."""
    distinct, places = np.unique(values, return_inverse=True)
    texts = np.array([as_text(value).encode(errors="replace") for value in distinct.tolist()])
    return texts.take(places).view(np.uint8).reshape(len(values), -1)


def _records_of(match: Match, page: Page) -> list[bytes]:
    seeds = child_seeds(derive_seed(match.seed, match.purpose), np.array(page.deals)).tolist()
    tables = {}
    for agent, seat in np.ndindex(page.games.shape[:2]):
        players = [match.opponent.name] * match.rules.players
        players[seat] = match.agents[agent].name
        tables[agent, seat] = RecordLines(match.rules, players)
    return [
        table.line(seed, page.moves[agent, seat, place])
        for place, seed in enumerate(seeds)
        for (agent, seat), table in tables.items()
    ]
