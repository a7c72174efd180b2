"""A batched search on your own network: python search.py gru.py:Gru@runs/gru [games]"""

import sys

import numpy as np

from crazy_eights.agents import Games, make_agent
from crazy_eights.arena import evaluate
from crazy_eights.game import Views


class Search:
    """Plays every legal action out in the same imagined deals, with the network in all seats."""

    def __init__(self, network: str, deals: int = 48) -> None:
        self.network, self.deals = make_agent(network), deals

    def act_batch(self, views: Views) -> np.ndarray:
        if (half := len(views) // 2) > 64:  # so that the imagined games fit in memory
            return np.append(self.act_batch(views[:half]), self.act_batch(views[half:]))
        decisions, actions = views.action_mask().nonzero()
        rows = decisions[:, None] * self.deals + np.arange(self.deals)  # [moves, deals]
        games = Games.imagine(views, self.deals, seed=0)[rows.ravel()]
        games.step(actions.repeat(self.deals))
        seats = views.seat[decisions].repeat(self.deals)
        rewards = games.play_out(self.network, seed=0)[np.arange(len(games)), seats]

        # The network's own move stands unless another beats it by a standard error.
        own = self.network.act_batch(views)
        rewards = rewards.reshape(rows.shape)
        leads = rewards - rewards[actions == own[decisions]][decisions]
        scores = np.full((len(views), 58), -np.inf)
        scores[decisions, actions] = leads.mean(axis=1) - leads.std(axis=1) / self.deals**0.5
        return np.where(scores.max(axis=1) > 0, scores.argmax(axis=1), own)


if __name__ == "__main__":
    network, games = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 400
    print(evaluate(Search(network), network, games=games).results[0])
