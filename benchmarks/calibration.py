"""Whether the champion wins as often as its `estimates` say, by tenths.

Positions come from its games against itself. What is won from each is measured by play-outs from
the true hands, with a fresh stock. To fill the rare tenths, positions are picked by a rough guess
that knows no more than the view.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import typer

from crazy_eights.agents import Champion, Games
from crazy_eights.game import Game, Rules, Views

from timing import print_table

_GUESSES, _PLAY_OUTS, _GAMES_A_POSITION = 32, 16, 12


def as_shares(rewards: np.ndarray, seats: np.ndarray) -> np.ndarray:
    """[positions]: the mean share of the win, from [positions × copies, players] of rewards."""
    players = rewards.shape[1]
    own = rewards.reshape(len(seats), -1, players).mean(axis=1)[np.arange(len(seats)), seats]
    return (own * (players - 1) + 1) / players


def positions(rules: Rules, games: int, rng: np.random.Generator) -> Iterator[Game]:
    """A quarter of those of each game, so that few share one."""
    playing = [Game(rules, seed) for seed in rng.integers(2**63, size=games).tolist()]
    while playing := [game for game in playing if not game.over]:
        actions = Champion().act_batch(Views.of([game.view() for game in playing]))
        for game, action in zip(playing, actions, strict=True):
            if rng.random() < 0.25:
                yield game.copy()
            game.step(action)


def spread_over_tenths(games: list[Game], each: int, rng: np.random.Generator) -> list[Game]:
    guesses = []
    for first in range(0, len(games), 2000):
        views = Views.of([game.view() for game in games[first : first + 2000]])
        rewards = Games.imagine(views, _GUESSES, seed=0).play_out("hard", seed=0)
        guesses += as_shares(rewards, views.seat).tolist()
    tenths = np.minimum(9, 10 * np.array(guesses)).astype(int)
    picked = (rng.permutation(np.flatnonzero(tenths == tenth))[:each] for tenth in range(10))
    return [games[row] for rows in picked for row in rows]


def rows_for(games: list[Game]) -> Iterator[tuple[Any, ...]]:
    firsts = [next(iter(Champion().estimates(game.view()).items())) for game in games]
    actions, said = map(np.array, zip(*firsts, strict=True))
    copies = Games.of(games)[np.arange(len(games)).repeat(_PLAY_OUTS)]
    copies.reseed(1)
    copies.step(actions.repeat(_PLAY_OUTS))
    won = as_shares(copies.play_out("champion"), np.array([game.mover for game in games]))
    for tenth in range(10):
        if (within := np.minimum(9, 10 * said).astype(int) == tenth).sum() > 1:
            errors = 100 * (said - won)[within]
            error = f"{errors.mean():+.1f} ±{1.96 * errors.std() / len(errors) ** 0.5:.1f}"
            yield len(errors), f"{said[within].mean():.1%}", f"{won[within].mean():.1%}", error


def main(rules: str = "classic,olsen,mau-mau", positions_a_tenth: int = 400, seed: int = 0) -> None:
    """It takes up to a tenth of a second a position."""

    def rows() -> Iterator[tuple[Any, ...]]:
        for name in rules.split(","):
            rng = np.random.default_rng(seed)
            games = list(positions(Rules.load(name), _GAMES_A_POSITION * positions_a_tenth, rng))
            for moves, is_forced in (("real choices", False), ("forced", True)):
                kind = [game for game in games if (len(game.legal_actions) == 1) == is_forced]
                for row in rows_for(spread_over_tenths(kind, positions_a_tenth, rng)):
                    yield name, moves, *row

    print_table(("rules", "moves", "positions", "said", "won", "points too high"), rows())


if __name__ == "__main__":
    typer.run(main)
