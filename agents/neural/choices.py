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


def choices_of(info: Structs, as_candidates: bool) -> Choices:
    sets = np.empty(len(info), np.int64)
    starts = np.zeros(len(info) + 1, np.int64)
    total = _count(sets, starts, info, as_candidates)
    choices = Choices(sets, starts, *np.empty((3, total), np.int64))
    _list(*choices, info)
    return choices


@entry
def _count(sets: Integers, starts: Integers, info: Structs, as_candidates: bool) -> int:
    for at in range(len(info)):
        legal = info[at].legal
        sets[at] = candidates_among(info[at].public, legal) if as_candidates else legal
        starts[at + 1] = starts[at] + count(sets[at])
    return starts[-1]


@entry
def _list(
    sets: Integers,
    starts: Integers,
    decisions: Integers,
    candidates: Integers,
    actions: Integers,
    info: Structs,
) -> None:
    for row in range(len(info)):
        left = sets[row]
        for at in range(starts[row], starts[row + 1]):
            decisions[at], candidates[at] = row, lowest(left)
            actions[at] = first_action(info[row].public, info[row].hand, candidates[at])
            left &= left - 1
