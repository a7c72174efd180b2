"""A match's games on disk, saved as soon as they are played, in whatever order.

Each of its agents has a file for each seat, with a PLAYED at the place of each deal.
"""

import threading
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.running.runner import Runner
from ...game.engine import points_reward, share_of_win
from ...game.events import ACTION
from ...game.plumbing.compiled import entry
from ...game.plumbing.structs import Integers, Structs, struct
from .match import Match

PLAYED = struct(
    actions=np.int32,  # how many the game had; 0 until it is played
    wins=np.int32,  # the agent's, in parts of WHOLE_WIN
    points=np.float64,  # its point reward
    first_move=np.int64,  # where the game's actions begin in the file of moves
)
# A batch is lost if it is interrupted, so it holds at most this share of a match, or a few games.
_SHARE_AT_STAKE, _FEW_GAMES = 1 / 16, 8


class Page:
    """The games of one chunk. Sent to a cluster, it comes back filled, and is saved then."""

    def __init__(self, journal: "Journal", deals: range, most_unsaved_games: int) -> None:
        self.journal: Journal | None = journal
        self.deals, self.most_unsaved_games = deals, most_unsaved_games
        self.has_moves = journal.has_moves
        match = journal.match
        self.games = np.zeros((len(match.agents), match.rules.players, len(deals)), PLAYED)
        self.moves = np.full(self.games.shape, b"", object) if self.has_moves else np.zeros(0)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"journal": None}

    def missing(self, agent: int, seat: int) -> Integers:
        """The places among its deals of the games that are yet to be played."""
        return np.flatnonzero(self.games["actions"][agent, seat] == 0)

    def note(self, agent: int, seat: int, places: Integers, runner: Runner) -> None:
        """Take in the games that have just ended in the runner's first rows."""
        _note_results(self.games[agent, seat], places, runner.games, seat)
        if self.has_moves:
            events, starts, lengths = runner.histories.take(runner.rows[: len(places)]).packed()
            first_bit, width = ACTION
            actions = ((events >> first_bit) & ((1 << width) - 1)).astype(np.uint8).tobytes()
            spans = zip(starts.tolist(), lengths.tolist(), strict=True)
            for place, (start, length) in zip(places.tolist(), spans, strict=True):
                self.moves[agent, seat, place] = actions[start : start + length]
        if self.journal:
            self.journal.write(self, agent, seat, places)


class Journal:
    def __init__(self, stem: Path, match: Match, has_moves: bool) -> None:
        self._stem, self.match, self.has_moves = stem, match, has_moves
        self._moves_file = stem.with_suffix(".moves")
        self._one_appends = threading.Lock()
        for agent, seat in self._agents_and_seats():
            self._file(agent, seat).touch()
        if has_moves:
            self._moves_file.touch()

    def _agents_and_seats(self) -> Any:
        return np.ndindex(len(self.match.agents), self.match.rules.players)

    def _file(self, agent: int, seat: int) -> Path:
        return self._stem.with_name(f"{self._stem.name}-{agent}-{seat}.games")

    def page(self, deals: range, planned: range) -> Page:
        """With those games of `deals` that are saved already. They are a part of `planned`."""
        at_stake = int(_SHARE_AT_STAKE * len(planned) * self.match.rules.players)
        page = Page(self, deals, max(_FEW_GAMES, at_stake))
        for agent, seat in self._agents_and_seats():
            with self._file(agent, seat).open("rb") as file:
                file.seek(deals.start * PLAYED.itemsize)
                saved = file.read(len(deals) * PLAYED.itemsize)
            whole = len(saved) // PLAYED.itemsize  # a full disk may have cut the last one short
            page.games[agent, seat, :whole] = np.frombuffer(saved, PLAYED, whole)
        if self.has_moves:
            self._read_moves(page)
        return page

    def _read_moves(self, page: Page) -> None:
        with self._moves_file.open("rb") as file:
            for place in zip(*page.games["actions"].nonzero(), strict=True):
                game = page.games[place]
                file.seek(int(game["first_move"]))
                page.moves[place] = file.read(int(game["actions"]))

    def write(self, page: Page, agent: int, seat: int, places: Integers) -> None:
        """The moves first, so that a game which is saved has them."""
        games = page.games[agent, seat]
        if self.has_moves:
            lengths = games["actions"][places]
            with self._one_appends, self._moves_file.open("ab") as file:
                games["first_move"][places] = file.tell() + lengths.cumsum() - lengths
                file.write(b"".join(page.moves[agent, seat, places]))
        first, last = int(places[0]), int(places[-1])
        with self._file(agent, seat).open("r+b") as file:
            file.seek((page.deals.start + first) * PLAYED.itemsize)
            file.write(games[first : last + 1].view(np.uint8).data)

    def write_all(self, page: Page) -> None:
        for agent, seat in self._agents_and_seats():
            self.write(page, agent, seat, np.arange(len(page.deals)))


@entry
def _note_results(played: Structs, places: Integers, games: Structs, seat: int) -> None:
    for row in range(len(places)):
        game, result = games[row], played[places[row]]
        result.actions = game.actions
        result.wins = share_of_win(game.state.public, seat)
        result.points = points_reward(game.state, seat)
