"""Plays whole games with the learner, and turns its decisions into training samples."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..agents.candidates import NO_ACTION, PLAN, begin_moves, finish_moves
from ..agents.neural.networks import PREFERENCE, VALUE
from ..agents.players import Seated
from ..agents.protocols import Traits
from ..agents.runner import Runner
from ..game import Rules, Views
from ..game.plumbing.compiled import entry
from ..game.plumbing.streams import seat_seeds
from ..game.plumbing.structs import Floats, Integers, Seeds, Structs, joined, struct
from .policies import Actor, check_alike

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
    numbers = (seeds >> np.uint64(1)).astype(np.int64)
    learner = _Learner(actor, numbers)
    runner = Runner(rules, len(seeds), [Seated("learner", Traits(), learner.act_batch), *rivals])
    runner.play(seeds, seating, seat_seeds(seeds, rules.players), numbers)
    experience = join(learner.rounds)
    fill_targets(experience.decisions, runner.rewards(runner.rows), gae_lambda)
    return experience


class _Learner:
    """Samples its moves from the policy, and keeps every decision."""

    def __init__(self, actor: Actor, numbers: Integers) -> None:
        self.rounds: list[Experience] = []
        self._actor = actor
        self._rows = numbers.argsort()
        self._sorted_numbers = numbers[self._rows]
        self._plans = np.zeros(len(numbers), PLAN)

    def act_batch(self, views: Views) -> Integers:
        rows = self._rows[self._sorted_numbers.searchsorted(views.game)]
        actions = finish_moves(self._plans[rows], views.as_seen())
        if not (deciding := actions == NO_ACTION).any():
            return actions
        views, rows = views[deciding], rows[deciding]
        options = self._actor(views)
        decisions, plans = np.empty(len(rows), DECISION), np.zeros(len(rows), PLAN)
        decisions["game"], decisions["seat"] = rows, views.seat
        sample(decisions, options.starts, options.outputs, views.random())
        self.rounds.append(Experience(decisions, [options.inputs]))
        chosen = options.candidates[options.starts[:-1] + decisions["chosen"]]
        actions[deciding] = begin_moves(plans, views.as_seen(), chosen)
        self._plans[rows] = plans
        return actions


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

    Where all candidates share one value, these are the usual lambda returns of GAE.
    """
    for at in range(len(decisions) - 1, -1, -1):
        decision = decisions[at]
        target = decision.target = returns[decision.game, decision.seat]
        surprise = target - decision.chosen_value
        returns[decision.game, decision.seat] = decision.value + gae_lambda * surprise


class Minibatch(NamedTuple):
    inputs: list[NDArray[Any]]
    decision_of_row: Integers  # [candidates]
    chosen_row: Integers  # this and the rest are [decisions]
    log_probability: Floats
    advantage: Floats
    target: Floats


class Shuffler:
    """Cuts experience into minibatches. Keeping its arrays saves a sixth of a large update."""

    def __init__(self, inputs_by_candidate: bool) -> None:
        self._by_candidate = inputs_by_candidate
        self._inputs: list[NDArray[Any]] = []

    def minibatches(
        self, experience: Experience, size: int, rng: np.random.Generator
    ) -> Iterator[Minibatch]:
        """All the decisions, shuffled, in even parts of about `size`. Valid until the next call."""
        order = rng.permutation(len(experience.decisions))
        decisions = experience.decisions.take(order)
        advantage = decisions["target"] - decisions["value"]
        advantage /= advantage.std() + np.float32(1e-3)
        bounds = self._shuffle_inputs(experience, order)
        for picked in np.array_split(np.arange(len(order)), max(1, round(len(order) / size))):
            first, end = picked[0], picked[-1] + 1
            part = decisions[first:end]
            yield Minibatch(
                [array[bounds[first] : bounds[end]] for array in self._inputs],
                np.repeat(np.arange(len(part)), part["candidates"]),
                part["candidates"].cumsum() - part["candidates"] + part["chosen"],
                part["log_probability"].copy(),
                advantage[first:end],
                part["target"].copy(),
            )

    def _shuffle_inputs(self, experience: Experience, order: Integers) -> Integers:
        """Copy each row once, straight to its new place, and say where each decision starts."""
        sizes = experience.decisions["candidates"] if self._by_candidate else np.ones_like(order)
        bounds = np.concatenate([[0], sizes[order].cumsum()])
        places = np.arange(bounds[-1]) + (bounds[order.argsort()] - sizes.cumsum() + sizes).repeat(
            sizes
        )
        if not self._inputs or len(self._inputs[0]) < len(places):
            room = len(places) * 5 // 4
            self._inputs = [np.empty((room, *a.shape[1:]), a.dtype) for a in experience.inputs[0]]
        for piece in experience.inputs:
            check_alike(self._inputs, piece, "the network")
            for whole, array in zip(self._inputs, piece, strict=True):
                whole[places[: len(array)]] = array
            places = places[len(piece[0]) :]
        return bounds
