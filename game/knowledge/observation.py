"""One seat's knowledge as a flat array of numbers from 0 to 1. docs/environments.md lists them."""

import threading
from typing import Any

import numpy as np

from ..card_sets import plain_cards, unseen_cards
from ..cards import CARDS, NO_SUIT, RANKS, SUITS
from ..plumbing.bits import count, lowest, widened, write_set
from ..plumbing.buffer_pool import BufferPool
from ..plumbing.compiled import entry, inlined, kernel
from ..plumbing.parallel import parallel_for
from ..plumbing.structs import (
    ROWS_AHEAD,
    Floats,
    Structs,
    copy_struct,
    prefetch,
    struct,
    view_as_struct,
)
from ..rules import Rules, RulesLike
from ..state import Clues, PublicState
from .belief import BELIEF, Belief, ways_without, weigh_clues

OWN_PARTS = {
    "hand": CARDS,
    "pile": CARDS,
    "top_rank": RANKS,
    "suit": SUITS,
    "hand_suits": SUITS,
    "unseen_suits": SUITS,
    "stuck_suit": SUITS,
    "hand_size": 1,
    "hand_eights": 1,
    "unseen_eights": 1,
    "stock_size": 1,
    "my_turn": 1,
    "naming_suit": 1,
    "draws": 1,
    "penalty": 1,
    "reversed": 1,
    "passes": 1,
    "plays": 1,
    "reshuffled": 1,
}
OPPONENT_PARTS = {
    "cards": CARDS,
    "suits": SUITS,
    "void_suits": SUITS,
    "stuck_suit": SUITS,
    "hand_size": 1,
    "eights": 1,
}
_OWN_SIZE = sum(OWN_PARTS.values())
_OPPONENT_SIZE = sum(OPPONENT_PARTS.values())
_FLOAT = np.dtype(np.float32)
_CHANCES = struct(by_card=(np.float32, CARDS))
# A count n becomes n / (n + half): bounded, and finest where hands are small.
_HALF_SUIT = 2
_HALF_HAND = 4


class _Scratch(threading.local):
    """Kept for each thread, since making it takes longer than an observation."""

    def __init__(self) -> None:
        self.beliefs = np.empty(1, BELIEF)


scratch = _Scratch()


def observation_size(rules: RulesLike = "classic") -> int:
    """The number of values in an observation under these rules."""
    rules = rules if isinstance(rules, Rules) else Rules.load(rules)
    return _OWN_SIZE + _OPPONENT_SIZE * (rules.players - 1)


def observation_layout(rules: RulesLike = "classic") -> dict[str, slice]:
    """The slice of each named part of an observation. `rival_1` is the next seat up from yours."""
    sizes = OWN_PARTS | {
        f"rival_{opponent}.{name}": size
        for opponent in range(1, Rules.load(rules).players)
        for name, size in OPPONENT_PARTS.items()
    }
    ends = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}


def could_be_observations(numbers: Floats, size: int) -> bool:
    """Whether a flat array holds rows of `size` numbers whose parts agree as ours do."""
    if size <= _OWN_SIZE or (size - _OWN_SIZE) % _OPPONENT_SIZE or len(numbers) % size:
        return False
    rows = numbers.reshape(-1, size)
    at = observation_layout(Rules())
    hands = rows[:, at["hand"]]
    held = rows[:, at["hand"]].sum(axis=1, keepdims=True)
    return bool(
        ((rows >= 0) & (rows <= 1)).all()
        and np.isin(hands, (0, 1)).all()
        and (rows[:, at["top_rank"]].sum(axis=1) == 1).all()
        and np.allclose(rows[:, at["hand_size"]], held / (held + _HALF_HAND))
    )


def observations(
    info: Structs, rules: Rules, threads: int = 1, memory: BufferPool | None = None
) -> Floats:
    """A fresh row for each INFO_STATE."""
    shape = len(info), observation_size(rules)
    rows = memory.empty("observations", shape, _FLOAT) if memory else np.empty(shape, _FLOAT)
    parallel_for(_observe_on_this_thread, len(info), threads, rows, info)
    return rows


def _observe_on_this_thread(first: int, end: int, rows: Floats, info: Structs) -> None:
    _observe_part(first, end, rows, info, scratch.beliefs)


@entry
def _observe_part(first: int, end: int, rows: Floats, infos: Structs, beliefs: Structs) -> None:
    for at in range(first, end):
        prefetch(infos, at + ROWS_AHEAD)
        prefetch(rows, at + ROWS_AHEAD)
        info = infos[at]
        observe(rows[at], info.public, info.clues, info.seat, info.hand, beliefs[0])


@kernel
def observe(
    out: Floats, public: PublicState, clues: Clues, seat: int, hand: int, belief: Belief
) -> None:
    """Write the parts in the order of OWN_PARTS, then OPPONENT_PARTS for each opponent."""
    rules = public.rules
    unseen = unseen_cards(public, hand)
    at = write_set(out, 0, hand, CARDS)
    at = write_set(out, at, public.pile, CARDS)
    at = write_set(out, at, 1 << public.top // SUITS, RANKS)
    at = _write_suit(out, at, public.suit)
    for suit in range(SUITS):
        out[at + suit] = _squash(count(hand & plain_cards(public, suit)), _HALF_SUIT)
        out[at + SUITS + suit] = _ratio(count(unseen & plain_cards(public, suit)), RANKS - 1)
    at = _write_suit(out, at + 2 * SUITS, widened(public.stuck_suit[seat]))
    out[at] = _squash(count(hand), _HALF_HAND)
    out[at + 1] = count(hand & rules.wild) / SUITS
    out[at + 2] = count(unseen & rules.wild) / SUITS
    out[at + 3] = _ratio(public.stock_size, CARDS)
    out[at + 4] = public.mover == seat and not public.winners
    out[at + 5] = public.naming_suit
    out[at + 6] = _ratio(public.draws_this_turn, rules.max_draws)
    out[at + 7] = _squash(widened(public.penalty), _HALF_HAND)
    out[at + 8] = public.direction < 0
    out[at + 9] = _ratio(public.passes_in_a_row, rules.players)
    out[at + 10] = _ratio(public.plays, rules.max_plays)
    out[at + 11] = public.reshuffles > 0

    weigh_clues(belief, public, clues, seat, hand)
    at, opponent = _OWN_SIZE, _next_up(public, seat)
    while opponent != seat:
        _encode_opponent(out[at:], public, belief, opponent)
        at = at + _OPPONENT_SIZE
        opponent = _next_up(public, opponent)


@inlined
def _next_up(public: PublicState, seat: int) -> int:
    return 0 if seat + 1 == public.rules.players else seat + 1


@inlined
def _encode_opponent(out: Floats, public: PublicState, belief: Belief, opponent: int) -> None:
    chance = belief.chance[opponent]
    wild_rank = lowest(public.rules.wild) // SUITS
    copy_struct(view_as_struct(out, _CHANCES), view_as_struct(chance, _CHANCES))
    wilds = np.float32(0)
    for suit in range(SUITS):
        wilds += chance[SUITS * wild_rank + suit]
        chance[SUITS * wild_rank + suit] = 0
    for suit in range(SUITS):
        expected = np.float32(0)
        for rank in range(RANKS):
            expected += chance[SUITS * rank + suit]
        out[CARDS + suit] = expected / (expected + _HALF_SUIT)

    # As `chance_of_none`, but with one loop over the slots for all suits.
    clubs = diamonds = hearts = spades = belief.inverse_ways[opponent]
    slot = 0
    while belief.may_be[opponent, slot]:
        clubs *= ways_without(belief, opponent, slot, plain_cards(public, 0))
        diamonds *= ways_without(belief, opponent, slot, plain_cards(public, 1))
        hearts *= ways_without(belief, opponent, slot, plain_cards(public, 2))
        spades *= ways_without(belief, opponent, slot, plain_cards(public, 3))
        slot += 1
    for suit, void in enumerate((clubs, diamonds, hearts, spades)):
        out[CARDS + SUITS + suit] = min(void, 1.0)
    at = _write_suit(out, CARDS + 2 * SUITS, widened(public.stuck_suit[opponent]))
    out[at] = _squash(widened(public.hand_sizes[opponent]), _HALF_HAND)
    out[at + 1] = wilds / SUITS


@inlined
def _write_suit(out: Floats, at: int, suit: int) -> int:
    """One-hot, or all zero for NO_SUIT. As bits, since comparing would compile to branches."""
    suit_bit = (1 << (suit - NO_SUIT)) >> -NO_SUIT
    for other in range(SUITS):
        out[at + other] = np.int32((suit_bit >> other) & 1)
    return at + SUITS


@inlined
def _squash(number: int, half: int) -> Any:
    return _ratio(number, number + half)


@inlined
def _ratio(part: Any, whole: Any) -> Any:
    return np.float32(part) / np.float32(whole)
