"""Plays games with the learner, and turns its decisions into training samples."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..agents.candidates import PLAN, begin_moves
from ..agents.neural.networks import PREFERENCE, VALUE
from ..agents.runner import Runner, Seated
from ..game import Rules
from ..game.plumbing.compiled import entry
from ..game.plumbing.streams import seat_seeds
from ..game.plumbing.structs import Floats, Integers, Seeds, Structs, joined, struct
from ..game.plumbing.threads import stop_if_asked
from .policies import Actor

# The last few games would take most of the rounds. Leaving them gains a fifth on two threads.
_LEFT_UNFINISHED = 1 / 16

DECISION = struct(
    game=np.int64,
    seat=np.int64,
    candidates=np.int64,
    chosen=np.int64,  # among the candidates
    log_probability=np.float32,
    chosen_value=np.float32,
    value=np.float32,  # the policy's average over the candidates' values
    target=np.float32,
)


class Experience(NamedTuple):
    decisions: Structs
    inputs: list[list[NDArray[Any]]]  # the policy's, in pieces, one decision after another


def join(parts: Sequence[Experience]) -> Experience:
    decisions = joined([np.empty(0, DECISION), *(part.decisions for part in parts)])
    return Experience(decisions, [piece for part in parts for piece in part.inputs])


def play_games(
    actor: Actor,
    rules: Rules,
    rivals: Sequence[Seated],
    seating: Integers,
    seeds: Seeds,
    gae_lambda: float,
) -> Experience:
    """Play a game for each seed. In `seating`, 0 is the learner and 1 the first rival."""
    runner, rounds = Runner(rules, len(seeds), [None, *rivals]), []
    numbers = (seeds >> np.uint64(1)).astype(np.int64)
    runner.play(seeds, seating, seat_seeds(seeds, rules.players), numbers)
    rows = runner.rows
    while len(rows := rows[~runner.are_over(rows)]) > len(seeds) * _LEFT_UNFINISHED:
        stop_if_asked()
        rounds.append(_play_round(actor, runner, rows))
    experience, returns = join(rounds), runner.rewards(runner.rows)
    returns[rows] = np.nan
    fill_targets(experience.decisions, returns, gae_lambda)
    return experience


def _play_round(actor: Actor, runner: Runner, rows: Integers) -> Experience:
    """Make one move, sampled from the policy, in each of these games."""
    views = runner.views(rows)
    options = actor(views)
    decisions, plans = np.empty(len(rows), DECISION), np.zeros(len(rows), PLAN)
    decisions["game"], decisions["seat"] = rows, views.seat
    sample(decisions, options.starts, options.outputs, views.random())
    chosen = options.candidates[options.starts[:-1] + decisions["chosen"]]
    actions = begin_moves(plans, views.as_seen(), chosen)
    runner.advance(rows, actions)
    if len(naming := np.flatnonzero((actions != chosen) & ~runner.are_over(rows))):
        runner.advance(rows[naming], chosen[naming])
    return Experience(decisions, [options.inputs])


@entry
def sample(
    decisions: Structs, starts: Integers, outputs: Floats, randoms: NDArray[np.float64]
) -> None:
    """Choose a candidate for each decision, by the softmax of the preferences."""
    for at in range(len(decisions)):
        first, end = starts[at], starts[at + 1]
        top = outputs[first, PREFERENCE]
        for candidate in range(first + 1, end):
            top = max(top, outputs[candidate, PREFERENCE])
        total = value = 0.0
        for candidate in range(first, end):
            weight = np.exp(outputs[candidate, PREFERENCE] - top)
            total += weight
            value += weight * outputs[candidate, VALUE]
        chosen, left = first, randoms[at] * total - np.exp(outputs[first, PREFERENCE] - top)
        while left >= 0 and chosen < end - 1:
            chosen += 1
            left -= np.exp(outputs[chosen, PREFERENCE] - top)
        decision = decisions[at]
        decision.candidates, decision.chosen = end - first, chosen - first
        decision.log_probability = outputs[chosen, PREFERENCE] - top - np.log(total)
        decision.chosen_value = outputs[chosen, VALUE]
        decision.value = value / total


@entry
def fill_targets(decisions: Structs, returns: NDArray[np.float64], gae_lambda: float) -> None:
    """Expected-SARSA(lambda) returns, chained through each seat's own decisions.

    Where all candidates share one value, these are the usual lambda returns of GAE. An
    unfinished game has the return NaN, and the network's last value stands in for it.
    """
    for at in range(len(decisions) - 1, -1, -1):
        decision = decisions[at]
        following = returns[decision.game, decision.seat]
        decision.target = decision.chosen_value if np.isnan(following) else following
        surprise = decision.target - decision.chosen_value
        returns[decision.game, decision.seat] = decision.value + gae_lambda * surprise


class Minibatch(NamedTuple):
    inputs: list[NDArray[Any]]
    decision_of_row: Integers  # [candidates]
    chosen_row: Integers  # this and the rest are [decisions]
    log_probability: Floats
    advantage: Floats
    target: Floats


def minibatches(
    experience: Experience, by_candidate: bool, size: int, rng: np.random.Generator
) -> Iterator[Minibatch]:
    """All the decisions, dealt at random into even parts of about `size`."""
    decisions = experience.decisions
    advantage = decisions["target"] - decisions["value"]
    advantage /= advantage.std() + np.float32(1e-3)
    input_rows = decisions["candidates"] if by_candidate else np.ones(len(decisions), np.int64)
    first_rows = input_rows.cumsum() - input_rows
    parts = max(1, round(len(decisions) / size))
    for picked in map(np.sort, np.array_split(rng.permutation(len(decisions)), parts)):
        part, sizes = decisions.take(picked), input_rows[picked]
        rows = np.arange(sizes.sum()) + (first_rows[picked] - sizes.cumsum() + sizes).repeat(sizes)
        yield Minibatch(
            _gather(experience.inputs, rows),
            np.repeat(np.arange(len(part)), part["candidates"]),
            part["candidates"].cumsum() - part["candidates"] + part["chosen"],
            part["log_probability"].copy(),
            advantage[picked],
            part["target"].copy(),
        )


def _gather(pieces: list[list[NDArray[Any]]], rows: Integers) -> list[NDArray[Any]]:
    """These rows, in rising order, of the pieces. Joining those would double the memory."""
    gathered = [np.empty((len(rows), *array.shape[1:]), array.dtype) for array in pieces[0]]
    starts = np.cumsum([0, *(len(piece[0]) for piece in pieces)])
    cuts = pairwise(rows.searchsorted(starts).tolist())
    for piece, start, (first, end) in zip(pieces, starts, cuts, strict=False):
        if first < end:
            for whole, array in zip(gathered, piece, strict=True):
                # Any mode but the default writes straight into `whole`.
                array.take(rows[first:end] - start, 0, whole[first:end], "clip")
    return gathered
