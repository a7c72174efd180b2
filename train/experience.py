"""Plays games with the learner, and turns its decisions into training samples.

Returns are those of Expected SARSA(λ) (Sutton and Barto, Reinforcement Learning, chapter 12).
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..agents.neural.networks import LOGIT, Q_VALUE, Arrays, Scores
from ..agents.running.runner import Runner, Seated
from ..game import ACTIONS, Rules, Views
from ..game.plumbing.compiled import entry
from ..game.plumbing.streams import seat_seeds
from ..game.plumbing.structs import Flags, Floats, Integers, Seeds, Structs, joined, struct
from ..game.plumbing.threads import stop_if_asked
from ..game.views import masks_of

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
    targets: Callable[[Views, Flags], Arrays] | None  # it is given the hands, from the mover on
    on_threads: bool
    by_points: bool
    gae_lambda: float


class Experience(NamedTuple):
    """The arrays are in pieces, and have a row for each decision or for each choice."""

    decisions: Structs
    inputs: list[Arrays]
    targets: list[Arrays]  # empty for a module without any


def join(parts: Sequence[Experience]) -> Experience:
    return Experience(
        joined([np.empty(0, DECISION), *(part.decisions for part in parts)]),
        [piece for part in parts for piece in part.inputs],
        [piece for part in parts for piece in part.targets],
    )


def play_games(
    actor: Actor, rules: Rules, opponents: Sequence[Seated], seating: Integers, seeds: Seeds
) -> Experience:
    """Play a game for each seed. In `seating`, 0 is the learner and 1 the first opponent."""
    runner = Runner(rules, len(seeds), [None, *opponents])
    rounds = []
    truths = []
    # A module sees a game's number, so that must not give away the seed of its deal.
    numbers = np.random.default_rng(seeds.sum()).integers(2**62) + runner.rows
    runner.play(seeds, seating, seat_seeds(seeds, rules.players), numbers)
    rows = runner.rows
    while len(rows := rows[~runner.are_over(rows)]) > len(seeds) * _LEFT_UNFINISHED:
        stop_if_asked()
        views = runner.views(rows)
        if actor.targets:
            seats = (views.seat[:, None] + np.arange(rules.players)) % rules.players
            truths.append((views, np.take_along_axis(runner.hands(rows), seats[..., None], 1)))
        rounds.append(_play_round(actor, runner, rows, views))
    experience = join(rounds)
    rewards = runner.rewards(runner.rows, actor.by_points)
    rewards[rows] = np.nan
    fill_returns(experience.decisions, rewards, actor.gae_lambda)
    # Only now that these games have no more moves, so that no module can play on what it saw.
    targets = [actor.targets(*truth) for truth in truths] if actor.targets else []
    return experience._replace(targets=targets)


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


class Minibatch(NamedTuple):
    inputs: Arrays
    targets: Arrays
    mask: Flags  # [decisions, 58]: the choices
    places: Integers  # [choices]: in the flattened mask
    chosen: Integers  # this and the rest are [decisions]. An index into the choices
    log_prob: Floats
    advantages: Floats  # scaled to a deviation of 1 over the whole update
    returns: Floats


def minibatches(experience: Experience, size: int, rng: np.random.Generator) -> Iterator[Minibatch]:
    """All the decisions, dealt at random into even parts of about `size`."""
    decisions = experience.decisions
    advantages = decisions["lambda_return"] - decisions["value"]
    advantages /= advantages.std() + np.float32(1e-3)
    counts = np.bitwise_count(decisions["choices"]).astype(np.int64)
    firsts = counts.cumsum() - counts
    parts = max(1, round(len(decisions) / size))
    for picked in map(np.sort, np.array_split(rng.permutation(len(decisions)), parts)):
        sizes = counts[picked]
        choices = np.arange(sizes.sum()) + (firsts[picked] - sizes.cumsum() + sizes).repeat(sizes)
        # Every decision has several choices, so an array's length tells which its rows are.
        rows = {len(decisions): picked, int(counts.sum()): choices}
        inputs, targets = (
            [_gather(pieces, rows[sum(map(len, pieces))]) for pieces in zip(*arrays, strict=True)]
            for arrays in (experience.inputs, experience.targets)
        )
        mask = masks_of(decisions["choices"][picked])
        places = np.flatnonzero(mask)
        chosen = places.searchsorted(ACTIONS * np.arange(len(picked)) + decisions["chosen"][picked])
        numbers = decisions["log_prob"], advantages, decisions["lambda_return"]
        yield Minibatch(inputs, targets, mask, places, chosen, *(each[picked] for each in numbers))


def _gather(pieces: Sequence[NDArray[Any]], rows: Integers) -> NDArray[Any]:
    """These rows, in rising order, of the pieces. Joining those would double the memory."""
    gathered = np.empty((len(rows), *pieces[0].shape[1:]), pieces[0].dtype)
    starts = np.cumsum([0, *map(len, pieces)])
    cuts = pairwise(rows.searchsorted(starts).tolist())
    for piece, start, (first, end) in zip(pieces, starts, cuts, strict=False):
        if first < end:
            # Any mode but the default writes straight into `gathered`.
            piece.take(rows[first:end] - start, 0, gathered[first:end], "clip")
    return gathered
