"""The results of a match's games, and their form as bytes, a batch at a time."""

from typing import Any

import numpy as np

from ...agents.game_loop.runner import Runner
from ...game.engine import points_reward, share_of_win
from ...game.events import ACTION
from ...game.plumbing.compiled import entry
from ...game.plumbing.structs import Flags, Integers, Structs, struct
from .match import Match

PLAYED = struct(
    number=np.int64,  # `views.game`
    points=np.float64,  # the agent's point reward
    deal=np.int32,
    actions=np.int32,  # how many the game had; 0 until it is played
    wins=np.int32,  # the agent's, in parts of WHOLE_WIN
    side=np.int16,  # the agent's place among the match's agents
    seat=np.int16,  # the agent's
)
_COUNT_BYTES = 4
_AS_BYTES = np.dtype((np.void, PLAYED.itemsize))  # NumPy would copy structs field by field


class GameTable:
    """A row for each game of some deals: by side, then by seat, and then by deal."""

    def __init__(self, match: Match, deals: range, has_moves: bool = False) -> None:
        self.deals, self.has_moves = deals, has_moves
        self.shape = len(match.agents), match.rules.players, len(deals)
        self.games = np.zeros(np.prod(self.shape), PLAYED)
        self.moves: dict[int, bytes] = {}  # by row, a byte for each action

    def rows(self, side: int, seat: int, deals: range) -> Integers:
        first = self._row_of(side, seat, deals.start)
        return np.arange(first, first + len(deals))

    def are_played(self, rows: Integers) -> Flags:
        return self.games["actions"].take(rows) > 0

    def note(self, rows: Integers, runner: Runner, first: int) -> None:
        """Take in the games that have ended in the runner's rows from `first` on."""
        _, seats, deals = self.shape
        _note_results(self.games, rows, runner.games[first:], seats, self.deals.start, deals)
        if self.has_moves:
            ended = runner.rows[first : first + len(rows)]
            events, _, lengths = runner.histories.take(ended).packed()
            first_bit, width = ACTION
            actions = (events >> first_bit) & ((1 << width) - 1)
            self._note_moves(rows, lengths, actions.astype(np.uint8).tobytes())

    def as_batch(self, rows: Integers) -> bytes:
        """The number of games, their PLAYED, and then any moves."""
        moves = [self.moves[row] for row in rows.tolist()] if self.has_moves else []
        count = len(rows).to_bytes(_COUNT_BYTES, "little")
        return b"".join([count, self.games.take(rows).tobytes(), *moves])

    def add_batch(self, batch: bytes) -> None:
        """Its games replace those that are here. Any of other deals are passed over."""
        count = int.from_bytes(batch[:_COUNT_BYTES], "little")
        games = np.frombuffer(batch, PLAYED, count, _COUNT_BYTES)
        deal = games["deal"]
        is_here = (deal >= self.deals.start) & (deal < self.deals.stop)
        rows = self._row_of(games["side"].astype(np.int64), games["seat"], deal)
        self.games.view(_AS_BYTES)[rows[is_here]] = games.view(_AS_BYTES)[is_here]
        if self.has_moves:
            moves = batch[_COUNT_BYTES + games.nbytes :]
            self._note_moves(np.where(is_here, rows, -1), games["actions"], moves)

    def _row_of(self, side: Any, seat: Any, deal: Any) -> Any:
        _, seats, deals = self.shape
        return (side * seats + seat) * deals + deal - self.deals.start

    def _note_moves(self, rows: Integers, lengths: Integers, actions: bytes) -> None:
        start = 0
        for row, length in zip(rows.tolist(), lengths.tolist(), strict=True):
            self.moves[row] = actions[start : start + length]
            start += length


@entry
def _note_results(
    played: Structs, rows: Integers, games: Structs, seats: int, first_deal: int, deals: int
) -> None:
    for at in range(len(rows)):
        game, result = games[at], played[rows[at]]
        table, place = divmod(rows[at], deals)
        result.side, seat = divmod(table, seats)
        result.seat, result.deal = seat, first_deal + place
        result.number, result.actions = game.number, game.actions
        result.wins = share_of_win(game.state.public, seat)
        result.points = points_reward(game.state, seat)
