"""Chances of winning after each move, if one policy plays on in every seat.

A network's value will not do: it means nothing at forced moves, it expects the opponents of its
training, and it may contradict the network's own choice. So long play-outs in imagined deals
measure the chance after the agent's move, and short ones, which are far less noisy, measure how
much lower the others are.
"""

from statistics import NormalDist
from typing import Any

import numpy as np

from ...game import ACTIONS, View, Views
from ...game.plumbing.structs import Flags
from ..protocols import check_turn
from .opponents import Deals, OpponentModel, Values, likely_deals
from .play_outs import GREEDY, distinct_moves, play_moves

_DEALS = 512
_SHORT, _LONG = 1, 20  # decisions of the mover; few games outlast the second


def estimates(
    network: Any, view: View, choice: int | None = None, seed: int = 0
) -> dict[int, float]:
    """The expected share of the win after each legal action, the best first.

    `network` has `policy` and `act_batch`. `choice` is the move to be played, by default its own.
    """
    check_turn(view)
    views = Views.of([view], seed % 2**62)
    choice = int(network.act_batch(views)[0]) if choice is None else choice
    is_choice = np.eye(ACTIONS, dtype=bool)[[choice]]
    moves = distinct_moves(views, is_choice.astype(np.float32))
    actions = np.flatnonzero(moves)
    chosen = int(actions.searchsorted(choice))
    deals = likely_deals(OpponentModel.unknown(network), views, _DEALS, seed=0)
    deals = deals._replace(sharpness=np.full_like(deals.sharpness, GREEDY))

    def shares_after(which: Flags, depth: int) -> Values:
        rewards = play_moves(network, network, deals, which, views.seat, np.array([depth]))
        return win_chances(rewards, view.rules.players)

    shares = long = shares_after(is_choice, _LONG)
    if len(actions) > 1:
        shares = shares_after(moves, _SHORT)
    chances = _anchored(_given_that_it_is_best(shares, chosen), chosen, long.mean())
    is_exact = np.array([_ends_the_game(deals, action) for action in actions.tolist()])
    is_exact &= np.ptp(shares, axis=1) == 0
    chances = np.where(is_exact, shares[:, 0], np.minimum(chances, chances[chosen]))
    chances[chosen] = chances[chosen] if is_exact[chosen] else chances.max()

    by_action = dict(zip(actions.tolist(), chances.tolist(), strict=True))
    wild = next((by_action[a] for a in by_action if view.rules.role(a) == "wild"), 0.0)
    by_action = {action: by_action.get(action, wild) for action in view.legal_actions}
    return dict(sorted(by_action.items(), key=lambda item: (item[0] != choice, -item[1])))


def win_chances(rewards: Any, players: int) -> Any:
    """Expected rewards as expected shares of the win."""
    return np.clip((rewards * (players - 1) + 1) / players, 0, 1)


def _ends_the_game(deals: Deals, action: int) -> bool:
    game = deals.proposed[0]
    game.step(action)
    return game.over


def _given_that_it_is_best(shares: Values, chosen: int) -> Values:
    """Each move's mean share, [moves], with its lead a Gaussian that is cut off at 0."""
    leads = shares - shares[chosen]
    errors = leads.std(axis=1) / np.sqrt(leads.shape[1]) + 1e-9
    normal, scores = NormalDist(), np.minimum(leads.mean(axis=1) / errors, 5)
    cut_off = errors * [z - normal.pdf(z) / normal.cdf(-z) for z in scores]
    return np.clip(shares[chosen].mean() + cut_off, 0, 1)


def _anchored(chances: Values, chosen: int, anchor: float) -> Values:
    """All with their odds scaled alike, so that sure wins and losses stay what they are."""
    new, old = np.clip([anchor, chances[chosen]], 1e-3, 1 - 1e-3)
    scaled = chances * (new / (1 - new)) / (old / (1 - old))
    anchored = scaled / (scaled + 1 - chances)
    anchored[chosen] = anchor
    return anchored
