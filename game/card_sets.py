"""Common sets of cards, in compiled code."""

from .cards import CLUBS, ONE_RANK, SUITS
from .plumbing.compiled import inlined
from .state import Table


@inlined
def rank_cards(card: int) -> int:
    """The four cards of this card's rank."""
    return ONE_RANK << (card & -SUITS)


@inlined
def whole_ranks(cards: int) -> int:
    """All cards that share a rank with one of `cards`."""
    return ((cards | cards >> 1 | cards >> 2 | cards >> 3) & CLUBS) * ONE_RANK


@inlined
def plain_cards(table: Table, suit: int) -> int:
    """The cards of a suit, but for its wild card."""
    return CLUBS << suit & ~table.rules.wild


@inlined
def is_wild(table: Table, action: int) -> int:
    return table.rules.wild >> action & 1


@inlined
def unseen_cards(table: Table, hand: int) -> int:
    """The cards in the stock and in the other hands."""
    return table.rules.pack & ~table.pile & ~hand
