"""Plays one game to its end many times, for people who write their own search."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..game import Game, InputError, Rules
from ..game.plumbing.errors import brief, whole_number
from ..game.plumbing.streams import check_seed, child_seeds, seat_seeds
from .levels.agents import LEVELS
from .players import Player
from .runner import Runner, Seated

MAX_PLAY_OUTS = 100_000


def play_out(
    game: Game, level: str | Sequence[str] = "hard", count: int = 100, seed: int | None = None
) -> tuple[float, ...]:
    """Each seat's mean reward when copies of `game` are finished by a level, or by one a seat.

    The hands and the stock stay as they are, so only the levels' random choices differ.
    """
    if not isinstance(game, Game):
        raise InputError(f"play_out takes a Game, not a {type(game).__name__}")
    count, players = whole_number("count", count, 1, MAX_PLAY_OUTS), game.rules.players
    names = [level] * players if isinstance(level, str) else level
    if not isinstance(names, Sequence) or len(names) != players:
        raise InputError(f"give one level, or a list of {players}, not {brief(level)}")
    runner = Runner(game.rules, count, [_seated(str(name).lower(), game.rules) for name in names])
    seeds = seat_seeds(child_seeds(check_seed(seed), runner.rows), players)
    runner.take_over(game, np.tile(np.arange(players), (count, 1)), seeds)
    runner.advance(runner.rows)
    return tuple(runner.rewards(runner.rows).mean(axis=0).tolist())


@lru_cache(maxsize=32)
def _seated(name: str, rules: Rules) -> Seated:
    if name not in LEVELS:
        raise InputError(f"unknown level {brief(name)}: give {', '.join(LEVELS)}")
    return Player(name, LEVELS[name]()).seated(rules)
