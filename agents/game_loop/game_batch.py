"""Many whole games with their histories: what a search imagines, copies and plays on."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from ...game import Game, InputError, Rules, Views
from ...game.engine import shuffle_into_stock
from ...game.events import Histories
from ...game.knowledge.sampler import imagine_into
from ...game.plumbing.bits import widened
from ...game.plumbing.compiled import entry
from ...game.plumbing.errors import brief, whole_number
from ...game.plumbing.streams import check_seed, child_seed, child_seeds, seat_seed
from ...game.plumbing.structs import Flags, Integers, Seeds, Structs, joined
from ...game.views import rows_of
from ..protocols import as_actions
from .kernels import GAME
from .past_choices import past_choices
from .runner import Runner

MAX_GAMES = 2**18
MAX_PLAY_OUTS = 100_000
MAX_PAST_CHOICES = 2**20  # over all games


class PastChoices(NamedTuple):
    """Earlier choices in some games: game after game, and within a game the newest first."""

    views: Views  # [choices]: what the player saw, with the hand that the game gives them
    actions: Integers  # [choices]: what they did
    rows: Integers  # [choices]: the game


class GameBatch:
    """Many whole games under one rule set.

    You move for every seat, and forced moves are made for you.
    Users get the subclass `Games`, which can also be played out by an agent's name.
    """

    _runner: Runner

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("get Games from Games.imagine(views, count) or Games.of([game, ...])")

    @classmethod
    def _from_parts(cls, rules: Rules, games: Structs, histories: Histories) -> Self:
        batch = object.__new__(cls)
        batch._runner = Runner.at(rules, games, histories, [None])
        return batch

    @classmethod
    def imagine(cls, views: Views, count: int, seed: int | None = None) -> Self:
        """Deal the cards that each view's seat cannot see, in ways that fit what it knows.

        Args:
            views: A view's deals depend on what gives its `random()`, and not on the other views.
            count: The number of deals for each view.
            seed: The same seed gives the same deals.

        Returns:
            Games in which row `i * count + k` is the k-th deal for `views[i]`.
        """
        if not isinstance(views, Views):
            raise InputError(f"Games.imagine takes Views, not a {type(views).__name__}")
        count = whole_number("count", count, 1, MAX_GAMES)
        games = np.zeros(_checked_size(len(views) * count), GAME)
        seeds = child_seeds(views.seeds(), check_seed(seed))
        imagine_into(games["state"], views.info_states(), seeds)
        _seed_seats(games)
        sources = np.arange(len(views)).repeat(count)
        return cls._from_parts(views.rules, games, views.histories.take(sources))

    @classmethod
    def of(cls, games: Sequence[Game]) -> Self:
        """Copies of single games, with their true cards."""
        if not isinstance(games, Sequence) or not games or {*map(type, games)} != {Game}:
            raise InputError(f"Games.of takes a list of one or more Game, not {brief(games)}")
        batch = np.zeros(_checked_size(len(games)), GAME)
        if any(game.rules != games[0].rules for game in games):
            raise InputError("Games.of takes games under one set of rules")
        batch["state"] = joined([game.states for game in games])
        _seed_seats(batch)
        return cls._from_parts(games[0].rules, batch, Histories.of([g._events for g in games]))

    @property
    def rules(self) -> Rules:
        return self._runner.rules

    def __len__(self) -> int:
        return len(self._runner.rows)

    def __repr__(self) -> str:
        return f"<Games: {len(self):,} under {self.rules.name}, {self.over.sum():,} over>"

    @overload
    def __getitem__(self, which: int) -> Game: ...
    @overload
    def __getitem__(self, which: slice | NDArray[Any] | list[Any]) -> Self: ...
    def __getitem__(self, which: Any) -> "Game | Self":
        """Copies: a `Game` for a number; `Games` for a mask, a slice or rows, which may repeat."""
        runner, rows = self._runner, rows_of(self, which)
        if not rows.ndim:
            return runner.game(int(rows))
        _checked_size(len(rows))
        return self._from_parts(self.rules, runner.games.take(rows), runner.histories.take(rows))

    @property
    def over(self) -> Flags:
        """[n]: whether each game has ended."""
        return self._runner.legal == 0

    @property
    def rewards(self) -> NDArray[np.float64]:
        """[n, players]: each seat's reward, which is zero until its game is over."""
        return self._runner.rewards(self._runner.rows)

    def hands(self) -> Flags:
        """[n, players, 52]: True for each card that a seat holds."""
        return self._runner.hands(self._runner.rows)

    def views(self) -> Views:
        """What the movers see of the games that are not over, in order."""
        return self._runner.views(np.flatnonzero(self._runner.legal))

    def step(self, actions: Any) -> None:
        """Make an action for each of `views()`. An illegal one raises, and changes no game."""
        runner = self._runner
        rows = np.flatnonzero(self._runner.legal)
        actions = as_actions(actions, len(rows)) if len(rows) or np.size(actions) else rows
        runner.check_legal(rows, actions)
        runner.advance(rows, actions)

    def reseed(self, seed: Any = None) -> None:
        """Shuffle each stock anew, and give the seats other random numbers.

        With an array of [n] seeds, copies of a game that get the same one have the same luck.
        """
        if np.ndim(seed) == 0:
            seed = child_seeds(check_seed(seed), self._runner.rows)
        seeds = np.asarray(seed)
        if seeds.shape != (len(self),) or seeds.dtype.kind not in "iu":
            raise InputError(f"give a seed, or {len(self):,} whole numbers, not {brief(seed)}")
        _shuffle_stocks(self._runner.games, seeds.astype(np.uint64))
        _seed_seats(self._runner.games)

    def past_choices(self, seats: Any, count: int) -> PastChoices:
        """The others' last `count` choices, for weighing deals by how well they explain them.

        `seats`, [n], says whose choices to leave out. A choice that this deal's hand would have
        forced is left out too, and a game that began at a position has none.
        """
        count = whole_number("count", count, 0, MAX_PAST_CHOICES // max(1, len(self)))
        seats = np.asarray(seats)
        if seats.shape != (len(self),) or not np.isin(seats, range(self.rules.players)).all():
            raise InputError(f"give a seat for each of {len(self):,} games, not {brief(seats)}")
        return PastChoices(*past_choices(self._runner, seats.astype(np.int64), count))


def _checked_size(size: int) -> int:
    if size > MAX_GAMES:
        raise InputError(f"that makes {size:,} games, and a batch holds at most {MAX_GAMES:,}")
    return size


@entry
def _seed_seats(games: Structs) -> None:
    """Give every seat to the caller, with a seed that follows from its game's stream."""
    for row in range(len(games)):
        state, seats = games[row].state, games[row].occupants
        for seat in range(state.public.rules.players):
            seats[seat].seed = seat_seed(state.stream.position, seat)
            seats[seat].is_caller = True


@entry
def _shuffle_stocks(games: Structs, seeds: Seeds) -> None:
    for row in range(len(games)):
        state, cards = games[row].state, 0
        for place in range(state.public.stock_size):
            cards |= 1 << widened(state.stock[place])
        state.stream.position = child_seed(seeds[row], 0)
        shuffle_into_stock(state, cards)
