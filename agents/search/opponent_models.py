"""Opponent models, and the belief about hidden hands that they give by importance sampling.

A model is a policy at some temperature. An imagined deal is as likely as the opponents' latest
choices would have been with its hands, as in policy-based inference (Rebstock and others, 2019).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game import Views
from ...game.cards import as_set
from ...game.plumbing.bits import count, lowest
from ...game.plumbing.compiled import entry, inlined
from ...game.plumbing.streams import as_fraction, child_seed, child_seeds
from ...game.plumbing.structs import Floats, Integers, Seeds
from ..game_loop.game_batch import GameBatch
from ..protocols import policy_of

Values = NDArray[np.float64]

_LEAST_PROBABILITY = 1e-35


class OpponentModel(NamedTuple):
    agent: Any  # with `policy`
    sharpness: tuple[float, ...]  # [models]: powers of the policy; 1 samples it, and more is greedy
    priors: tuple[float, ...]  # [models]
    slips: float = 0.05  # the share of choices made at random, so that any choice stays possible
    choices: int = 10  # how many of the latest are weighed
    proposals: int = 1  # deals imagined for each one that is kept
    depth: int = 1  # the searcher's decisions in a play-out; a surer model bears longer ones
    negligible: float = 0.02  # a deal with this share of the best one's weight is dropped
    unweighed: float = 0.0  # the share of the deals that are kept whatever the choices say

    @classmethod
    def unknown(cls, agent: Any) -> "OpponentModel":
        """Somebody who plays as `agent` does, or roughly so, or who only avoids its blunders."""
        return cls(agent, (4.0, 0.5, 0.08), (0.3, 0.15, 0.55))

    @classmethod
    def anybody(cls, agent: Any) -> "OpponentModel":
        """Somebody who plays as `agent` does, or roughly so, or at random, or in no such way."""
        sharpness, priors = (4.0, 0.5, 0.0), (0.3, 0.3, 0.4)
        return cls(agent, sharpness, priors, proposals=2, negligible=0.0, unweighed=0.1)

    @classmethod
    def known(cls, agent: Any) -> "OpponentModel":
        """`agent` itself, whether it takes its likeliest move or samples."""
        return cls(agent, (20.0, 1.0), (0.5, 0.5), slips=0.01, choices=16, proposals=4, depth=2)


class Deals(NamedTuple):
    """Each decision's imagined deals, resampled so that all are equally likely."""

    proposed: GameBatch
    rows: Integers  # [decisions, deals]: into `proposed`
    sharpness: Values  # [decisions, deals]: of the opponents in that deal
    seeds: Seeds  # [decisions, deals]: for the stock, which no choice says anything about
    evidence: Values  # [decisions]: the proposals' summed likelihood
    effective: Values  # [decisions]: their effective sample size


def likely_deals(model: OpponentModel, views: Views, count: int, seed: int) -> Deals:
    proposals = count * model.proposals
    games = GameBatch.imagine(views, proposals, seed)
    weights = _likelihoods(model, games, views.seat.repeat(proposals), proposals)
    if model.unweighed:
        even = weights.mean(axis=1, keepdims=True)
        weights = (1 - model.unweighed) * weights + model.unweighed * even
    seeds = child_seeds(child_seeds(~views.seeds(), seed)[:, None], np.arange(count + 1))
    # Systematic resampling, of a deal and a model together.
    marks = (np.arange(count) + seeds[:, -1:] / 2.0**64) / count
    totals = weights.reshape(len(views), -1).cumsum(axis=1)
    picked = [row[:-1].searchsorted(at * row[-1]) for row, at in zip(totals, marks, strict=True)]
    rows, models = np.divmod(picked, len(model.priors))
    by_deal = weights.sum(axis=2)
    return Deals(
        games,
        rows + proposals * np.arange(len(views))[:, None],
        np.take(model.sharpness, models),
        seeds[:, :count],
        evidence=totals[:, -1],
        effective=totals[:, -1] ** 2 / np.square(by_deal).sum(axis=1),
    )


def _likelihoods(model: OpponentModel, games: GameBatch, seats: Integers, proposals: int) -> Values:
    """[decisions, proposals, models]: the chance of the model, and then of the choices."""
    weights = np.tile(model.priors, (len(games), 1))
    by_decision = weights.reshape(-1, proposals, len(model.priors))
    views, actions, rows = games.past_choices(seats, model.choices)
    ages = np.arange(len(rows)) - rows.searchsorted(rows)
    wilds = as_set(card for card in games.rules.pack if games.rules.role(card) == "wild")
    for age in range(ages.max(initial=-1) + 1):
        by_deal = by_decision.sum(axis=2)
        is_hopeless = (by_deal < model.negligible * by_deal.max(axis=1, keepdims=True)).ravel()
        weights[is_hopeless] = 0
        if len(due := np.flatnonzero((ages == age) & ~is_hopeless[rows])):
            distinct, alike = views[due].distinct()
            probabilities, _ = policy_of(model.agent, distinct)
            _weigh(
                weights,
                rows[due],
                actions[due],
                probabilities,
                distinct.info_states()["legal"].copy(),
                alike,
                np.array(model.sharpness),
                model.slips,
                wilds,
            )
    return by_decision


@entry
def _weigh(
    weights: Values,
    rows: Integers,
    actions: Integers,
    probabilities: Floats,
    legal: Any,
    alike: Integers,
    sharpness: Values,
    slips: float,
    wilds: int,
) -> None:
    for at in range(len(rows)):
        # One wild card is as good as another, so which it was says nothing.
        made = wilds if wilds >> actions[at] & 1 else 1 << actions[at]
        policy, options = probabilities[alike[at]], legal[alike[at]]
        for model in range(len(sharpness)):
            chosen = total = 0.0
            best, left = _highest(policy, options), options
            while left:
                weight = _tempered(policy[lowest(left)], best, sharpness[model])
                chosen = chosen + weight * (made >> lowest(left) & 1)
                total = total + weight
                left &= left - 1
            weights[rows[at], model] *= (1 - slips) * chosen / total + slips / count(options)


def sampled_moves(views: Views, probabilities: Floats, sharpness: Values) -> Integers:
    """An action for each view, from its policy to the power `sharpness`."""
    actions = np.empty(len(views), np.int64)
    _sample(actions, probabilities, views.info_states()["legal"].copy(), sharpness, views.seeds())
    return actions


@entry
def _sample(
    actions: Integers, probabilities: Floats, legal: Integers, sharpness: Values, seeds: Seeds
) -> None:
    """By the Gumbel-max trick, so that copies of a deal share each action's luck."""
    for row in range(len(actions)):
        policy, left, top = probabilities[row], legal[row], -1.0
        best = _highest(policy, left)
        while left:
            action = lowest(left)
            luck = -np.log(as_fraction(child_seed(seeds[row], action)))
            score = _tempered(policy[action], best, sharpness[row]) / luck
            if score > top:
                actions[row], top = action, score
            left &= left - 1


@inlined
def _highest(policy: Floats, actions: int) -> Any:
    best = np.float32(_LEAST_PROBABILITY)
    while actions:
        best = max(best, policy[lowest(actions)])
        actions &= actions - 1
    return best


@inlined
def _tempered(probability: Any, best: Any, sharpness: float) -> Any:
    return (probability / best) ** np.float32(sharpness)
