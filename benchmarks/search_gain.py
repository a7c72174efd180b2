"""What a search gains over its own network, from far fewer games than a win rate would take.

By the performance difference lemma, the gain is the sum over a game of the advantages of the moves
where the search leaves its network. Each is scored by play-outs of both moves from the true hands,
with a fresh stock and the network playing on. The same games give the plain win rate, as a check.
"""

import time
from typing import Any

import numpy as np
import typer

from crazy_eights.agents import Games, Master, make_agent
from crazy_eights.game import Game, Rules

from timing import print_table

_PLAY_OUTS, _GAMES_AT_ONCE = 64, 200


def advantages(games: Games, seat: int, seated: list[Any], found: Any, usual: Any) -> np.ndarray:
    """[games]: the reward that `found` gains over `usual`, with the same stocks for both."""
    means = []
    for actions in (found, usual):
        copies = games[np.arange(len(games)).repeat(_PLAY_OUTS)]
        copies.reseed(0)
        copies.step(actions.repeat(_PLAY_OUTS))
        means.append(copies.play_out(seated, seed=0)[:, seat].reshape(-1, _PLAY_OUTS).mean(axis=1))
    return means[0] - means[1]


def play(games: Games, seat: int, searcher: Master, opponent: Any) -> tuple[Any, Any, float]:
    """[games] of gains and of rewards, and the search's CPU time."""
    network, gains, seconds = searcher.network, np.zeros(len(games)), 0.0
    seated = [network if place == seat else opponent for place in range(games.rules.players)]
    while len(rows := np.flatnonzero(~games.over)):
        views = games.views()
        actions, is_mine = opponent.act_batch(views), views.seat == seat
        if is_mine.any():
            usual, started = network.act_batch(views[is_mine]), time.process_time()
            found = actions[is_mine] = searcher.act_batch(views[is_mine])
            seconds += time.process_time() - started
            if (leaves := found != usual).any():
                at = rows[is_mine][leaves]
                gains[at] += advantages(games[at], seat, seated, found[leaves], usual[leaves])
        games.step(actions)
    return gains, games.rewards[:, seat], seconds


def main(
    network: str = "champion",
    against: str = "champion",
    rules: str = "classic",
    games: int = 1000,
    play_outs: int = 1500,
    told: bool = typer.Option(False, help="Tell the search whose policy it faces."),
    seed: int = 0,
) -> None:
    """A row after every few hundred games, each for all games so far."""
    chosen, opponent = Rules.load(rules), make_agent(against)
    searcher = Master(0, play_outs, make_agent(network), opponent if told else None)
    points = 100 * (chosen.players - 1) / chosen.players  # of a win, for a reward of 1

    def in_points(rewards: np.ndarray, offset: float = 0) -> str:
        margin = 1.96 * points * rewards.std() / len(rewards) ** 0.5
        return f"{offset + points * rewards.mean():.2f} ±{margin:.2f}"

    def rows() -> Any:
        results, seconds = np.zeros((2, 0)), 0.0
        for part, first in enumerate(range(0, games, _GAMES_AT_ONCE)):
            numbers = range(first, min(games, first + _GAMES_AT_ONCE))
            dealt = Games.of([Game(chosen, seed * 10**9 + number) for number in numbers])
            *played, took = play(dealt, part % chosen.players, searcher, opponent)
            results, seconds = np.hstack([results, played]), seconds + took
            (gains, rewards), par = results, 100 / chosen.players
            without = in_points(rewards - gains, par)
            yield len(gains), in_points(gains), in_points(rewards, par), without, f"{seconds:.0f}"

    print_table(("games", "gain", "win rate", "win rate less the gain", "search's seconds"), rows())


if __name__ == "__main__":
    typer.run(main)
