"""Deals an update's decisions into minibatches."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..agents.neural.networks import Arrays
from ..game import ACTIONS
from ..game.plumbing.structs import Flags, Floats, Integers
from ..game.views import masks_of
from .experience import Experience


class Minibatch(NamedTuple):
    inputs: Arrays
    targets: Arrays
    mask: Flags  # [decisions, 58]: the choices
    places: Integers  # [choices]: in the flattened mask
    chosen: Integers  # this and the rest are [decisions]. An index into the choices
    log_prob: Floats
    advantages: Floats  # scaled to a deviation of 1 over the whole update
    returns: Floats


def minibatches(
    experience: Experience, targets: list[Arrays], size: int, rng: np.random.Generator
) -> Iterator[Minibatch]:
    """All the decisions, dealt at random into even parts of about `size`."""
    decisions = experience.decisions
    advantages = decisions["lambda_return"] - decisions["value"]
    advantages /= advantages.std() + np.float32(1e-3)
    choices_of_each = np.bitwise_count(decisions["choices"])
    parts = max(1, round(len(decisions) / size))
    for part in np.array_split(rng.permutation(len(decisions)), parts):
        is_picked = np.zeros(len(decisions), bool)
        is_picked[part] = True
        picked = np.flatnonzero(is_picked)
        their_choices = np.flatnonzero(is_picked.repeat(choices_of_each))
        # Every decision has several choices, so an array's length tells which its rows are.
        rows_by_length = {len(decisions): picked, int(choices_of_each.sum()): their_choices}
        mask = masks_of(decisions["choices"][picked])
        places = np.flatnonzero(mask)
        chosen_places = ACTIONS * np.arange(len(picked)) + decisions["chosen"][picked]
        yield Minibatch(
            _gather_each(experience.inputs, rows_by_length),
            _gather_each(targets, rows_by_length),
            mask,
            places,
            places.searchsorted(chosen_places),
            decisions["log_prob"][picked],
            advantages[picked],
            decisions["lambda_return"][picked],
        )


def _gather_each(rounds: list[Arrays], rows_by_length: dict[int, Integers]) -> Arrays:
    """Each round of play gave one piece of each array."""
    gathered = []
    for pieces in zip(*rounds, strict=True):
        length = sum(map(len, pieces))
        gathered.append(_gather(pieces, rows_by_length[length]))
    return gathered


def _gather(pieces: Sequence[NDArray[Any]], rows: Integers) -> NDArray[Any]:
    """These rows, in rising order, of the pieces. Joining those would double the memory."""
    gathered = np.empty((len(rows), *pieces[0].shape[1:]), pieces[0].dtype)
    starts = np.cumsum([0, *map(len, pieces)])
    cuts = rows.searchsorted(starts).tolist()
    for at, piece in enumerate(pieces):
        first, end = cuts[at], cuts[at + 1]
        if first < end:
            # Any mode but the default writes straight into `gathered`.
            piece.take(rows[first:end] - starts[at], axis=0, out=gathered[first:end], mode="clip")
    return gathered
