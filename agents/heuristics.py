"""Easy, Medium and Hard. Each picks among `choices`: the playable cards, or the four suits."""

from ..game.bits import count, lowest, plain_cards
from ..game.cards import ALL_CARDS, EIGHTS, NAME_SUIT, NO_SUIT, SUITS
from ..game.compiled import inlined
from ..game.engine import seat_after
from ..game.state import Stream, Table
from ..game.streams import random_below, random_member
from .minds import HARD, MEDIUM, Mind

_MEDIUM_LAPSES_ONE_IN = 4
_SCORE_FOR_CARD = 2
_SCORE_FOR_STUCK_SUIT = 3


@inlined
def worth_choosing(legal: int) -> int:
    """The levels play a card whenever they can."""
    cards = legal & ALL_CARDS
    return cards if cards else legal


@inlined
def heuristic_action(mind: Mind, table: Table, hand: int, choices: int) -> int:
    if not choices & choices - 1:
        return lowest(choices)
    if mind.level == HARD:
        return hard(table, hand, choices, mind.stream)
    if mind.level == MEDIUM:
        return medium(table, hand, choices, mind.stream)
    return random_member(mind.stream, choices)


@inlined
def medium(table: Table, hand: int, choices: int, stream: Stream) -> int:
    if random_below(stream, _MEDIUM_LAPSES_ONE_IN):
        if table.naming_suit:
            choices = _in_best_suits(hand, choices, NO_SUIT)
        elif choices & ~EIGHTS:
            choices &= ~EIGHTS
    return random_member(stream, choices)


@inlined
def hard(table: Table, hand: int, choices: int, stream: Stream) -> int:
    if choices & ~EIGHTS:
        stuck_suit = table.stuck_suit[seat_after(table, table.mover)] + 0
        choices = _in_best_suits(hand, choices, stuck_suit)
    return random_member(stream, choices)


@inlined
def _in_best_suits(hand: int, choices: int, stuck_suit: int) -> int:
    """The choices, 8s apart, that lead to a suit with the best score."""
    best_score = -1
    best = 0
    for suit in range(SUITS):
        in_suit = choices & (plain_cards(suit) | 1 << NAME_SUIT + suit)
        score = _SCORE_FOR_CARD * count(hand & plain_cards(suit))
        score += _SCORE_FOR_STUCK_SUIT * (suit == stuck_suit)
        score = score if in_suit else -1
        best = (best if score <= best_score else 0) | (in_suit if score >= best_score else 0)
        best_score = max(score, best_score)
    return best
