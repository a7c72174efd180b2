"""Truncated play-outs: a few decisions by the policies, and then the searcher's value."""

from typing import Any

import numpy as np

from ...game import ACTIONS, NAME_SUIT, Views
from ...game.plumbing.structs import Flags, Floats, Integers
from ..protocols import policy_of
from .opponent_models import Deals, Values, sampled_moves

GREEDY = np.inf  # as a sharpness


def distinct_moves(views: Views, probabilities: Floats) -> Flags:
    """[n, 58]: the legal actions, with only the likeliest of several wild cards."""
    mask, rules = views.action_mask(), views.rules
    wilds = np.array([card for card in rules.pack if rules.role(card) == "wild"])
    likeliest = np.where(mask[:, wilds], probabilities[:, wilds], -1).argmax(axis=1)
    mask[:, wilds] &= wilds == wilds[likeliest, None]
    return mask


def play_moves(
    network: Any, opponent: Any, deals: Deals, moves: Flags, seats: Integers, depths: Integers
) -> Values:
    """[moves, deals]: the searcher's reward after each move in `moves`, [decisions, 58].

    The searcher then makes `depths` more decisions. At the next, its value ends the play-out.
    A network that has no value for winning plays to the end.
    """
    decisions, first_actions = moves.nonzero()
    count = deals.rows.shape[1]
    games = deals.proposed[deals.rows[decisions].ravel()]
    games.reseed(deals.seeds[decisions].ravel())
    games.step(first_actions.repeat(count))
    seats = seats[decisions].repeat(count)
    depths = depths[decisions].repeat(count)
    sharpness = deals.sharpness[decisions].ravel()

    values_are_rewards = getattr(network, "reward", "win") == "win"
    rewards = np.zeros(len(games))
    playing = np.arange(len(games))
    while True:
        rewards[playing] += games.rewards[np.arange(len(games)), seats[playing]]
        rows = np.flatnonzero(~games.over)
        if not len(playing := playing[rows]):
            return rewards.reshape(-1, count)
        views = games.views()
        is_mine = views.seat == seats[playing]
        probabilities, values = _policies(network, opponent, views, is_mine)
        # The suit for a wild card belongs to the decision to play it.
        depths[playing] -= is_mine & ~views.action_mask()[:, NAME_SUIT]
        is_leaf = is_mine & (depths[playing] < 0) & ~np.isnan(values) & values_are_rewards
        rewards[playing[is_leaf]] = values[is_leaf]
        actions = sampled_moves(views, probabilities, np.where(is_mine, GREEDY, sharpness[playing]))
        games, playing = games[rows[~is_leaf]], playing[~is_leaf]
        games.step(actions[~is_leaf])


def _policies(network: Any, opponent: Any, views: Views, is_mine: Flags) -> tuple[Floats, Floats]:
    """Many movers know exactly the same, and a policy is asked about only one of them."""
    distinct, alike = views.distinct()
    is_networks = np.ones(len(distinct), bool)
    is_networks[alike] = is_mine | (opponent is network)
    probabilities = np.empty((len(distinct), ACTIONS), np.float32)
    values = np.empty(len(distinct), np.float32)
    for agent, asked in ((network, is_networks), (opponent, ~is_networks)):
        if asked.any():
            theirs = distinct if asked.all() else distinct[asked]
            probabilities[asked], values[asked] = policy_of(agent, theirs)
    return probabilities[alike], values[alike]
