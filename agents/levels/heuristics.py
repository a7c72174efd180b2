"""Easy, Medium and Hard. Each picks among `choices`: the playable cards, or the four suits."""

import numpy as np

from ...game.card_sets import plain_cards
from ...game.cards import ALL_CARDS, NAME_SUIT, NO_SUIT, SUITS
from ...game.engine import seat_after
from ...game.plumbing.bits import count, has_several, lowest, widened
from ...game.plumbing.compiled import inlined
from ...game.plumbing.streams import Stream, random_below, random_member
from ...game.state import PublicState

EASY, MEDIUM, HARD = 1, 2, 3
# Keeps an agent and a game that are given the same seed off the same stream.
AGENT_STREAM = np.uint64(0xD1B54A32D192ED03)

_MEDIUM_LAPSES_ONE_IN = 4
_SCORE_FOR_CARD = 2
_SCORE_FOR_STUCK_SUIT = 3


@inlined
def worth_choosing(legal: int) -> int:
    """The levels play a card whenever they can."""
    cards = legal & ALL_CARDS
    return cards if cards else legal


@inlined
def heuristic_action(
    level: int, public: PublicState, hand: int, choices: int, stream: Stream
) -> int:
    if not has_several(choices):
        return lowest(choices)
    if level == HARD:
        return hard(public, hand, choices, stream)
    if level == MEDIUM:
        return medium(public, hand, choices, stream)
    return random_member(stream, choices)


@inlined
def medium(public: PublicState, hand: int, choices: int, stream: Stream) -> int:
    if random_below(stream, _MEDIUM_LAPSES_ONE_IN):
        if public.naming_suit:
            choices = _in_best_suits(public, hand, choices, NO_SUIT)
        elif choices & ~public.rules.wild:
            choices &= ~public.rules.wild
    return random_member(stream, choices)


@inlined
def hard(public: PublicState, hand: int, choices: int, stream: Stream) -> int:
    if choices & ~public.rules.wild:
        stuck_suit = widened(public.stuck_suit[seat_after(public, public.mover)])
        choices = _in_best_suits(public, hand, choices, stuck_suit)
    return random_member(stream, choices)


@inlined
def _in_best_suits(public: PublicState, hand: int, choices: int, stuck_suit: int) -> int:
    """The choices, wild cards apart, that lead to a suit with the best score."""
    best_score = -1
    best = 0
    for suit in range(SUITS):
        in_suit = choices & (plain_cards(public, suit) | 1 << NAME_SUIT + suit)
        score = _SCORE_FOR_CARD * count(hand & plain_cards(public, suit))
        score += _SCORE_FOR_STUCK_SUIT * (suit == stuck_suit)
        score = score if in_suit else -1
        best = (best if score <= best_score else 0) | (in_suit if score >= best_score else 0)
        best_score = max(score, best_score)
    return best
