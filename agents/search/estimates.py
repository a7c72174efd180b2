"""Chances of winning after each move, if one policy plays on in every seat.

A network's value will not do: it means nothing at forced moves, it expects the opponents of its
training, and it may contradict the network's own choice. So whole play-outs in imagined deals
measure the chance after the agent's move, and truncated ones, which are far less noisy, measure
how much lower the others are.
"""

from statistics import NormalDist
from typing import Any

import numpy as np

from ...game import ACTIONS, View, Views
from ...game.plumbing.streams import child_seeds
from ..protocols import check_turn
from .opponents import Deals, OpponentModel, Values, likely_deals
from .play_outs import distinct_moves, play_moves

_DEALS, _WHOLE_GAMES_A_DEAL, _DEPTH = 384, 2, 2


def estimates(
    network: Any, view: View, choice: int | None = None, seed: int = 0
) -> dict[int, float]:
    """The expected share of the win after each legal action, the best first.

    `network` has `policy` and `act_batch`. `choice` is the move to be played, by default its own.
    """
    check_turn(view)
    views, players = Views.of([view], seed % 2**62), view.rules.players
    choice = int(network.act_batch(views)[0]) if choice is None else choice
    moves = distinct_moves(views, np.eye(ACTIONS, dtype=np.float32)[[choice]])
    actions = np.flatnonzero(moves)
    chosen = int(actions.searchsorted(choice))

    deals = likely_deals(OpponentModel.unknown(network), views, _DEALS, seed=0)
    deals = deals._replace(sharpness=np.full_like(deals.sharpness, np.inf))
    rewards = play_moves(network, network, deals, moves, views.seat, np.array([_DEPTH]))
    shares = win_chances(rewards, players)
    whole = win_chances(_whole_games(network, deals, choice)[:, view.seat].mean(), players)

    chances = _anchored(_given_that_it_is_best(shares, chosen), chosen, whole)
    for at, action in enumerate(actions.tolist()):
        if _ends_the_game(deals, action) and not np.ptp(shares[at]):
            chances[at] = shares[at, 0]
        elif at != chosen:
            chances[at] = min(chances[at], chances[chosen])
    if not _ends_the_game(deals, choice) or np.ptp(shares[chosen]):
        chances[chosen] = chances.max()

    by_action = dict(zip(actions.tolist(), chances.tolist(), strict=True))
    wild = next((by_action[a] for a in by_action if view.rules.role(a) == "wild"), 0.0)
    by_action = {action: by_action.get(action, wild) for action in view.legal_actions}
    return dict(sorted(by_action.items(), key=lambda item: (item[0] != choice, -item[1])))


def win_chances(rewards: Any, players: int) -> Any:
    """Expected rewards as expected shares of the win."""
    return np.clip((rewards * (players - 1) + 1) / players, 0, 1)


def _whole_games(network: Any, deals: Deals, action: int) -> Values:
    """[games, players] of rewards."""
    games = deals.proposed[deals.rows.repeat(_WHOLE_GAMES_A_DEAL)]
    games.reseed(child_seeds(deals.seeds.T, np.arange(_WHOLE_GAMES_A_DEAL)).ravel())
    games.step(np.full(len(games), action))
    while not games.over.all():
        views, alike = games.views().distinct()
        games.step(np.asarray(network.act_batch(views))[alike])
    return games.rewards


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
