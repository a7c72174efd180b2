"""Common sets of cards, in compiled code."""

from .cards import CLUBS, ONE_RANK, SUITS
from .plumbing.compiled import inlined
from .state import PublicState


@inlined
def rank_cards(card: int) -> int:
    """The four cards of this card's rank."""
    return ONE_RANK << (card & -SUITS)


@inlined
def whole_ranks(cards: int) -> int:
    """All cards that share a rank with one of `cards`."""
    return ((cards | cards >> 1 | cards >> 2 | cards >> 3) & CLUBS) * ONE_RANK


@inlined
def plain_cards(public: PublicState, suit: int) -> int:
    """The cards of a suit, but for its wild card."""
    return CLUBS << suit & ~public.rules.wild


@inlined
def is_wild(public: PublicState, action: int) -> int:
    return public.rules.wild >> action & 1


@inlined
def unseen_cards(public: PublicState, hand: int) -> int:
    """The cards in the stock and in the other hands."""
    return public.rules.pack & ~public.pile & ~hand
