"""What a network chooses among: the legal actions, or the candidates of `agents/candidates.py`."""

from typing import NamedTuple

import numpy as np

from ...game.plumbing.bits import count, lowest
from ...game.plumbing.compiled import entry
from ...game.plumbing.structs import Integers, Structs
from ..candidates import candidates_among, first_action


class Choices(NamedTuple):
    """Those of several decisions without padding, one decision after another, in rising order."""

    sets: Integers  # [decisions]: a bit for each choice
    starts: Integers  # [decisions + 1]: where each decision's begin
    decisions: Integers  # this and the rest are [choices]
    candidates: Integers  # its place among the 58 logits
    actions: Integers  # with which it begins: for a wild card with its suit, the card


def choices_of(seen: Structs, as_candidates: bool) -> Choices:
    sets, starts = np.empty(len(seen), np.int64), np.zeros(len(seen) + 1, np.int64)
    total = _count(sets, starts, seen, as_candidates)
    choices = Choices(sets, starts, *np.empty((3, total), np.int64))
    _list(*choices, seen)
    return choices


@entry
def _count(sets: Integers, starts: Integers, seen: Structs, as_candidates: bool) -> int:
    for at in range(len(seen)):
        legal = seen[at].legal
        sets[at] = candidates_among(seen[at].table, legal) if as_candidates else legal
        starts[at + 1] = starts[at] + count(sets[at])
    return starts[-1]


@entry
def _list(
    sets: Integers,
    starts: Integers,
    decisions: Integers,
    candidates: Integers,
    actions: Integers,
    seen: Structs,
) -> None:
    for row in range(len(seen)):
        left = sets[row]
        for at in range(starts[row], starts[row + 1]):
            decisions[at], candidates[at] = row, lowest(left)
            actions[at] = first_action(seen[row].table, seen[row].hand, candidates[at])
            left &= left - 1
