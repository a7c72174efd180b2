"""games.csv and games.jsonl, which are made from an evaluation's saved games."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...game.engine import WHOLE_WIN
from ...game.plumbing.compiled import entry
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
_ZERO, _TEN = np.uint64(ord("0")), np.uint64(10)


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
    """As columns of bytes, since Python would take longer over a row than Hard over its game."""
    names = [
        as_csv([[agent.name, match.opponent.name]]).removesuffix("\r\n") for agent in match.agents
    ]
    games = table.games.take(rows)
    columns = [
        _cells(games["side"], lambda side: f"{names[side]},"),
        _digits(games["deal"], b","),
        _digits(games["seat"], b","),
        _cells(games["wins"], lambda wins: f"{wins / WHOLE_WIN},"),
        _cells(games["points"], lambda points: f"{points},"),
        _digits(games["actions"], b","),
        _digits(games["number"], b"\r\n"),
    ]
    return np.hstack(columns).tobytes().translate(None, b"\0")


def _digits(numbers: NDArray[Any], ending: bytes) -> NDArray[np.uint8]:
    """As `_cells`, for whole numbers."""
    width = len(str(numbers.max()))
    cells = np.zeros((len(numbers), width + len(ending)), np.uint8)
    cells[:, width:] = list(ending)
    _write_digits(cells, numbers.astype(np.uint64), width)
    return cells


@entry
def _write_digits(cells: NDArray[np.uint8], numbers: NDArray[np.uint64], width: int) -> None:
    for row in range(len(numbers)):
        rest = numbers[row]
        for place in range(width - 1, -1, -1):
            cells[row, place] = _ZERO + rest % _TEN
            rest //= _TEN
            if not rest:
                break


def _cells(values: NDArray[Any], as_text: Callable[[Any], str]) -> NDArray[np.uint8]:
    """[values, width]: each one's text, padded with zeros. Equal values are written once."""
    distinct, places = np.unique(values, return_inverse=True)
    texts = np.array([as_text(value).encode(errors="replace") for value in distinct.tolist()])
    return texts.take(places).view(np.uint8).reshape(len(values), -1)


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
