"""Whether the `estimates` of every legal move are what that move wins.

Positions come from games between the adviser and each level. There are two checks:

- Without the history, each figure is compared with plain play-outs in other imagined deals.
- With the history, it is compared with play-outs from the true hands and a fresh stock. The level
  chose the cards that its hand still holds, so this shows whether deals are weighed fairly.
"""

import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import typer

from crazy_eights.agents import Games, make_agent
from crazy_eights.arena import play_game
from crazy_eights.game import Game, Rules, View, Views
from crazy_eights.train import load_config, train

from timing import hardware, print_table

LEVELS = ("easy", "medium", "hard", "expert")
PLAIN_PLAY_OUTS, TRUE_PLAY_OUTS = 1500, 64
WEAK_STEPS = 20_000
BANDS = (0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1.001)


class Hint(NamedTuple):
    seconds: float
    said: np.ndarray  # [legal actions]
    won: np.ndarray


def positions(agent: Any, level: str, rules: Rules, count: int, seed: int) -> Iterator[Game]:
    """One of the adviser's choices from each game."""
    rng = np.random.default_rng([seed, LEVELS.index(level)])
    while count:
        seat = int(rng.integers(rules.players))
        table = [agent if at == seat else level for at in range(rules.players)]
        games = play_game(table, rules, int(rng.integers(2**63))).positions()
        if choices := [g for g in games if g.mover == seat and len(g.legal_actions) > 1]:
            count -= 1
            yield choices[rng.integers(len(choices))]


def without_history(game: Game) -> Game | None:
    """The same table as a position, where a turn begins there."""
    view = game.view()
    if view.naming_suit or view.draws_this_turn or view.suit is None:
        return None
    hands: list[Any] = list(view.hand_sizes)
    hands[view.seat] = view.hand
    under_top = [card for card in view.pile if card != view.top]
    turn = {"suit": view.suit, "penalty": view.penalty, "direction": view.direction}
    return Game.from_position(view.rules, hands, view.top, under_top, 0, mover=view.seat, **turn)


def checked_hint(agent: Any, view: View, deals: Games) -> Hint:
    start = time.perf_counter()
    chances = agent.estimates(view)
    seconds, won, players = time.perf_counter() - start, [], view.rules.players
    for action in chances:
        games = deals[:]
        games.step([action] * len(games))
        reward = games.play_out(agent)[:, view.seat].mean()
        won.append((reward * (players - 1) + 1) / players)
    return Hint(seconds, np.array(list(chances.values())), np.array(won))


def plain_hint(agent: Any, game: Game) -> Hint:
    deals = Games.imagine(Views.of([game.view()]), PLAIN_PLAY_OUTS, seed=12345)
    return checked_hint(agent, game.view(), deals)


def true_hint(agent: Any, game: Game) -> Hint:
    deals = Games.of([game])[[0] * TRUE_PLAY_OUTS]
    deals.reseed(game.seed)
    return checked_hint(agent, game.view(), deals)


def summary(hints: list[Hint]) -> list[Any]:
    worst = 100 * np.array([np.abs(hint.said - hint.won).max() for hint in hints])
    seconds = [hint.seconds for hint in hints]
    figures = f"{np.mean(worst <= 7):.1%}", f"{np.quantile(worst, 0.95):.1f}"
    return [len(hints), *figures, f"{np.median(seconds):.2f}", f"{max(seconds):.2f}"]


def errors_by_band(hints: list[Hint]) -> Iterator[str]:
    """One position's moves share its true hands, so the margin is taken between positions."""
    said, won = np.hstack([hint.said for hint in hints]), np.hstack([hint.won for hint in hints])
    position = np.arange(len(hints)).repeat([len(hint.said) for hint in hints])
    for band in range(1, len(BANDS)):
        within = np.digitize(said, BANDS) == band
        if len(set(position[within])) < 5:
            yield ""
            continue
        errors = 100 * (said - won)[within]
        by_position = np.bincount(position[within], errors - errors.mean())
        yield f"{errors.mean():+.1f} ±{1.96 * np.linalg.norm(by_position) / len(errors):.1f}"


def main(rules: str = "classic", positions_a_level: int = 100, seed: int = 0) -> None:
    """It takes about a third of a second a position and adviser."""
    chosen, plain_rows, true_rows = Rules.load(rules), [], []
    with tempfile.TemporaryDirectory() as scratch:
        config = load_config(rules=chosen, steps=WEAK_STEPS, monitor_games=0, threads=1)
        weak = make_agent(train(config, Path(scratch, "weak")))
    for name, agent in (("champion", make_agent("champion")), ("weak", weak)):
        agent.estimates(Game(chosen, 0).view())  # loads the compiled code
        plain = []
        for level in LEVELS:
            games = list(positions(agent, level, chosen, positions_a_level, seed))
            plain += [plain_hint(agent, game) for game in filter(None, map(without_history, games))]
            true_rows.append([name, level, *errors_by_band([true_hint(agent, g) for g in games])])
        plain_rows.append([name, *summary(plain)])
    print(hardware())
    columns = "hints", "within 7 points", "19 in 20 are within", "median seconds", "most"
    print_table(("adviser", *columns), plain_rows)
    bands = [f"{low:.0%} to {high:.0%}" for low, high in pairwise(BANDS)]
    print("\nPoints by which the figures in each band are too high:")
    print_table(("adviser", "against", *bands), true_rows)


if __name__ == "__main__":
    typer.run(main)
