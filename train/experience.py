"""Plays games with the learner, and turns its decisions into training samples.

Returns are those of Expected SARSA(λ) (Sutton and Barto, Reinforcement Learning, chapter 12).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..agents.game_loop.runner import Runner, Seated
from ..agents.neural.networks import LOGIT, Q_VALUE, Arrays, MoveNetwork, Scores
from ..game import Rules, Views
from ..game.plumbing.compiled import entry
from ..game.plumbing.streams import seat_seeds
from ..game.plumbing.structs import Flags, Floats, Integers, Seeds, Structs, joined, struct
from ..jobs.threads import stop_if_asked

# The last few games would take most of the rounds.
_LEFT_UNFINISHED = 1 / 16

DECISION = struct(
    game=np.int64,  # its row in the runner
    seat=np.int64,
    choices=np.int64,  # a bit for each of the 58 logits that it chose among
    chosen=np.int64,  # one of those
    log_prob=np.float32,  # of the chosen one
    q_value=np.float32,  # likewise
    value=np.float32,  # the policy's average over the Q-values
    lambda_return=np.float32,
)


class Actor(NamedTuple):
    """The learner, as it plays between two updates."""

    score: Callable[[Views], Scores]
    compiled: MoveNetwork | None  # which does the scoring. Unlike a user's code, it suits threads
    needs_hidden_cards: bool
    by_points: bool
    gae_lambda: float


class HiddenCards(NamedTuple):
    """What was hidden in some decisions, from which a module makes its `targets`."""

    views: Views
    hands: Flags  # [decisions, seats from the mover on, 52]


class Experience(NamedTuple):
    """The arrays are in pieces, and have a row for each decision or for each choice."""

    decisions: Structs
    inputs: list[Arrays]
    hidden_cards: list[HiddenCards]  # empty for a module without `targets`


def join(parts: Sequence[Experience]) -> Experience:
    return Experience(
        joined([np.empty(0, DECISION), *(part.decisions for part in parts)]),
        [piece for part in parts for piece in part.inputs],
        [piece for part in parts for piece in part.hidden_cards],
    )


def play_games(
    actor: Actor, rules: Rules, opponents: Sequence[Seated], seating: Integers, seeds: Seeds
) -> Experience:
    """Play a game for each seed. In `seating`, 0 is the learner and 1 the first opponent."""
    runner = Runner(rules, len(seeds), [None, *opponents])
    rounds = []
    hidden_cards = []
    # A module sees a game's number, so that must not give away the seed of its deal.
    numbers = np.random.default_rng(seeds.sum()).integers(2**62) + runner.rows
    runner.play(seeds, seating, seat_seeds(seeds, rules.players), numbers)
    unfinished = runner.rows[~runner.are_over(runner.rows)]
    while len(unfinished) > len(seeds) * _LEFT_UNFINISHED:
        stop_if_asked()
        views = runner.views(unfinished)
        if actor.needs_hidden_cards:
            seats = (views.seat[:, None] + np.arange(rules.players)) % rules.players
            hands = np.take_along_axis(runner.hands(unfinished), seats[..., None], 1)
            hidden_cards.append(HiddenCards(views, hands))
        rounds.append(_play_round(actor, runner, unfinished, views))
        unfinished = unfinished[~runner.are_over(unfinished)]
    experience = join(rounds)
    rewards = runner.rewards(runner.rows, actor.by_points)
    rewards[unfinished] = np.nan
    fill_returns(experience.decisions, rewards, actor.gae_lambda)
    return experience._replace(hidden_cards=hidden_cards)


def _play_round(actor: Actor, runner: Runner, rows: Integers, views: Views) -> Experience:
    """Make one move, sampled from the policy, in each of these games."""
    choices, inputs, outputs = actor.score(views)
    decisions = np.empty(len(rows), DECISION)
    picked = np.empty(len(rows), np.int64)
    sample(picked, decisions, choices.starts, outputs, views.random())
    chosen, actions = choices.candidates[picked], choices.actions[picked]
    decisions["game"], decisions["seat"] = rows, views.seat
    decisions["choices"], decisions["chosen"] = choices.sets, chosen
    runner.advance(rows, actions)
    if len(naming := np.flatnonzero((actions != chosen) & ~runner.are_over(rows))):
        runner.advance(rows[naming], chosen[naming])
    return Experience(decisions, [inputs], [])


@entry
def sample(
    picked: Integers,
    decisions: Structs,
    starts: Integers,
    outputs: Floats,
    randoms: NDArray[np.float64],
) -> None:
    """Pick a row of `outputs` for each decision, by the softmax of the logits."""
    for at in range(len(decisions)):
        first, end = starts[at], starts[at + 1]
        top = outputs[first, LOGIT]
        for choice in range(first + 1, end):
            top = max(top, outputs[choice, LOGIT])
        total = value = 0.0
        for choice in range(first, end):
            weight = np.exp(outputs[choice, LOGIT] - top)
            total += weight
            value += weight * outputs[choice, Q_VALUE]
        choice = first
        left = randoms[at] * total - np.exp(outputs[first, LOGIT] - top)
        while left >= 0 and choice < end - 1:
            choice += 1
            left -= np.exp(outputs[choice, LOGIT] - top)
        decision, picked[at] = decisions[at], choice
        decision.log_prob = outputs[choice, LOGIT] - top - np.log(total)
        decision.q_value = outputs[choice, Q_VALUE]
        decision.value = value / total


@entry
def fill_returns(decisions: Structs, rewards: NDArray[np.float64], gae_lambda: float) -> None:
    """The returns, chained through each seat's own decisions. It uses up `rewards`.

    Where all choices share one value, these are the usual λ-returns of GAE. An unfinished game
    has the reward NaN, and the network's last Q-value stands in for it.
    """
    for at in range(len(decisions) - 1, -1, -1):
        decision = decisions[at]
        following = rewards[decision.game, decision.seat]
        decision.lambda_return = decision.q_value if np.isnan(following) else following
        error = decision.lambda_return - decision.q_value
        rewards[decision.game, decision.seat] = decision.value + gae_lambda * error
