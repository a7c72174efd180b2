"""Candidate moves: a wild card and the suit for it are one choice, but two actions.

A candidate is an action, but where a wild card can be played, NAME_SUIT + suit stands for the card
followed by that suit. Whoever chooses one keeps the suit in a plan until it is time to name it.
"""

from typing import Any, TypeAlias

import numpy as np

from ..game.cards import NAME_SUIT, SUIT_CHOICES
from ..game.plumbing.bits import lowest, widened
from ..game.plumbing.compiled import inlined
from ..game.plumbing.structs import struct
from ..game.state import PublicState

Plan: TypeAlias = Any  # a PLAN

PLAN = struct(action=np.int32, after_plays=np.int32)  # all zero for none
NO_ACTION = -1


@inlined
def candidates_among(public: PublicState, choices: int) -> int:
    wild = public.rules.wild
    return (choices & ~wild) | SUIT_CHOICES if choices & wild else choices


@inlined
def needs_wild_card(public: PublicState, candidate: int) -> bool:
    return candidate >= NAME_SUIT and not public.naming_suit


@inlined
def first_action(public: PublicState, hand: int, candidate: int) -> int:
    """Any wild card is as good as another."""
    return lowest(hand & public.rules.wild) if needs_wild_card(public, candidate) else candidate


@inlined
def begin_move(plan: Plan, public: PublicState, hand: int, candidate: int) -> int:
    """The candidate's first action. Any second one goes into the plan."""
    if needs_wild_card(public, candidate):
        plan.action = candidate
        plan.after_plays = public.plays + 1
    return first_action(public, hand, candidate)


@inlined
def finish_move(plan: Plan, public: PublicState) -> Any:
    """The suit that was chosen with the wild card just played, or NO_ACTION."""
    is_due = public.naming_suit and plan.after_plays == public.plays
    plan.after_plays = 0
    return widened(plan.action) if is_due else NO_ACTION
