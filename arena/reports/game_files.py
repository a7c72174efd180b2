"""games.csv and games.jsonl, which are made from an evaluation's saved games."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ...game.engine import WHOLE_WIN
from ...game.plumbing.files import replacing
from ...game.plumbing.streams import child_seeds, derive_seed
from ...game.plumbing.structs import Integers
from ...game.record import RecordLines
from ..matches.game_table import GameTable
from ..matches.match import Match, spans
from ..saving.saved_matches import SavedMatches
from .spreadsheets import ENCODING, as_csv

_ROWS, _RECORDS = "games.csv", "games.jsonl"
_COLUMNS = ("agent", "opponent", "deal", "seat", "share", "points", "actions", "game")
_DEALS_AT_A_TIME = 2**13


def write_games(saved: SavedMatches, matches: Sequence[Match], is_finished: bool) -> None:
    """Deal by deal: the agent's games from each seat, and then the baseline's."""
    if not is_finished:
        count = sum(len(rows) for _, _, rows in _saved_games(saved, matches))
        # If the store was damaged, the old files have games that are not yet played again.
        if not count or count < _rows_in(saved.folder / _ROWS):
            return
    with replacing(saved.folder / _ROWS) as file:
        file.write(as_csv([_COLUMNS]).encode(ENCODING))
        for games in _saved_games(saved, matches):
            file.write(_rows_of(*games))
    if saved.has_moves:
        with replacing(saved.folder / _RECORDS) as file:
            for games in _saved_games(saved, matches):
                file.writelines(_records_of(*games))


def _saved_games(
    saved: SavedMatches, matches: Sequence[Match]
) -> Iterator[tuple[Match, GameTable, Integers]]:
    for match in matches:
        for deals in spans(range(saved.deals_begun(match)), _DEALS_AT_A_TIME, _DEALS_AT_A_TIME):
            table = saved.games(match, deals)
            by_deal = np.arange(len(table.games)).reshape(-1, len(deals)).T.ravel()
            if len(rows := by_deal[table.are_played(by_deal)]):
                yield match, table, rows


def _rows_in(path: Path) -> int:
    if not path.exists():
        return 0
    with path.open("rb") as lines:
        return sum(line.endswith(b"\r\n") for line in lines) - 1


def _rows_of(match: Match, table: GameTable, rows: Integers) -> bytes:
    names = [as_csv([[agent.name, match.opponent.name]]).rstrip("\r\n") for agent in match.agents]
    columns = ["side", "deal", "seat", "wins", "points", "actions", "number"]
    lines = (
        f"{names[side]},{deal},{seat},{wins / WHOLE_WIN},{points},{actions},{number}\r\n"
        for side, deal, seat, wins, points, actions, number in table.games[columns][rows].tolist()
    )
    return "".join(lines).encode(errors="replace")


def _records_of(match: Match, table: GameTable, rows: Integers) -> Iterator[bytes]:
    seatings = {}
    for side, seat in np.ndindex(table.shape[:2]):
        players = [match.opponent.name] * match.rules.players
        players[seat] = match.agents[side].name
        seatings[side, seat] = RecordLines(match.rules, players)
    games = table.games.take(rows)
    seeds = child_seeds(derive_seed(match.seed, match.purpose), games["deal"])
    columns = rows, games["side"], games["seat"], seeds
    for row, side, seat, seed in zip(*(column.tolist() for column in columns), strict=True):
        yield seatings[side, seat].line(seed, table.moves[row])
