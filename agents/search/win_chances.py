"""Chances of winning: every legal move is played to the end in the same imagined deals.

One agent plays every seat. Its value is not used: that means nothing at forced moves, and it
expects the opponents of its training.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...game import ACTIONS, View, Views
from ...game.plumbing.structs import Integers
from ...jobs.cores import all_cores
from ...jobs.threads import Threads, stop_if_asked
from ..estimates import Estimates
from ..protocols import as_actions, check_turn, has_method, policy_of, traits_of
from .opponent_models import Deals, OpponentModel, Values, likely_deals
from .play_outs import distinct_moves

_MOST_DEALS = 1536
_FIRST_GAMES = 32  # they show how long the play-outs are, and so how many more there is time for
_PARTS = 2  # of the later deals, which threads share. More would each wait for their longest game
# The legal actions that all play-outs together may put before the agent. It bounds a hint's time
# in a unit that is the same on every machine, so that a seed repeats.
_EFFORT = 200_000


class _PlayOuts(NamedTuple):
    shares: Values  # [moves, deals]: of the win
    effort: int


def estimates(network: Any, view: View, seed: int, own_move: int) -> Estimates:
    """`network` has `policy`. The shorter the play-outs and the fewer the moves, the more deals."""
    check_turn(view)
    views = Views.of([view], seed % 2**62)
    is_own_move = np.arange(ACTIONS) == own_move
    moves = np.flatnonzero(distinct_moves(views, is_own_move[None].astype(np.float32)))
    deals = likely_deals(OpponentModel.anybody(network), views, _MOST_DEALS, seed=0)
    # They come sorted, and any first few must be a fair sample.
    order = np.random.default_rng(seed).permutation(_MOST_DEALS)

    def play(which: Integers) -> _PlayOuts:
        return _play_to_the_end(network, deals, which, moves, view.seat)

    first_deals = math.ceil(_FIRST_GAMES / len(moves))
    first = play(order[:first_deals])
    affordable = first_deals * _EFFORT // max(1, first.effort)
    order = order[: max(first_deals, affordable)]
    parts = np.array_split(order[first_deals:], _PARTS)
    if traits_of(network, view.rules).on_threads:
        with Threads(min(_PARTS, all_cores())) as threads:
            later = threads.map(play, parts)
    else:
        later = [play(part) for part in parts]

    shares = np.hstack([play_outs.shares for play_outs in (first, *later)])
    by_move = dict(zip(moves.tolist(), shares, strict=True))
    # One wild card was played for all of them.
    wild = next((move for move in by_move if view.rules.role(move) == "wild"), own_move)
    by_action = {action: by_move.get(action, by_move[wild]) for action in view.legal_actions}
    return Estimates.measured(by_action, own_move, deals.rows[0, order])


def _play_to_the_end(
    network: Any, deals: Deals, which: Integers, moves: Integers, seat: int
) -> _PlayOuts:
    games = deals.proposed[np.tile(deals.rows[0, which], len(moves))]
    games.reseed(np.tile(deals.seeds[0, which], len(moves)))
    games.step(moves.repeat(len(which)))
    effort = 0
    while len(views := games.views()):
        stop_if_asked()
        effort += int(np.bitwise_count(views.info_states()["legal"]).sum())
        games.step(_moves_of(network, views))
    shares = win_chances(games.rewards[:, seat], games.rules.players)
    return _PlayOuts(shares.reshape(len(moves), len(which)), effort)


def _moves_of(network: Any, views: Views) -> Integers:
    if has_method(network, "act_batch"):
        return as_actions(network.act_batch(views), len(views))
    probabilities, _ = policy_of(network, views)
    return (probabilities * views.action_mask()).argmax(axis=1)


def win_chances(rewards: Any, players: int) -> Any:
    """Expected rewards as expected shares of the win."""
    return np.clip((rewards * (players - 1) + 1) / players, 0, 1)
