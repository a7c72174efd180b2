"""Cards, actions and their names.

A card is 4 * rank + suit. A set of cards or of actions is an integer with one bit for each.
"""

import re
from collections.abc import Iterable, Iterator

from .plumbing.errors import InputError, brief

CARDS = 52
SUITS = 4
RANKS = 13
MAX_PLAYERS = 7

DRAW = 52
PASS = 53
NAME_SUIT = 54  # plus the suit
ACTIONS = 58

NO_SUIT = -1

ALL_CARDS = (1 << CARDS) - 1
CLUBS = 0x1111111111111  # shifted by a suit, the cards of that suit
ONE_RANK = 0xF  # shifted by 4 * rank, the cards of that rank
SUIT_CHOICES = 0xF << NAME_SUIT

RANK_NAMES = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A")
RANK_WORDS = (*RANK_NAMES[:9], "jack", "queen", "king", "ace")
USUAL_POINTS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 1)
WILD_POINTS = 50
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
SUIT_SYMBOLS = "♣♦♥♠"
SUIT_LETTERS = "cdhs"

RANKS_BY_SPELLING = {
    spelling.lower(): rank
    for names in (RANK_NAMES, RANK_WORDS, "23456789T")
    for rank, spelling in enumerate(names)
}


def members(bits: int) -> tuple[int, ...]:
    """The cards or actions in a set, in rising order."""
    found = []
    while bits:
        lowest = bits & -bits
        found.append(lowest.bit_length() - 1)
        bits ^= lowest
    return tuple(found)


def as_set(cards: Iterable[int]) -> int:
    return sum({1 << card for card in cards})


def card_name(card: int) -> str:
    """The name of a card from 0 to 51, such as `Q♥`."""
    return RANK_NAMES[card // SUITS] + SUIT_SYMBOLS[card % SUITS]


def spoken_card(card: int) -> str:
    return f"the {RANK_WORDS[card // SUITS]} of {SUIT_NAMES[card % SUITS]}"


def action_name(action: int) -> str:
    """The name of an action from 0 to 57: `Q♥`, `draw`, `pass` or a suit's name."""
    if action < CARDS:
        return card_name(action)
    return ("draw", "pass", *SUIT_NAMES)[action - DRAW]


def action_code(action: int) -> str:
    """The action's name in ASCII: `Qh` for `Q♥`."""
    return action_name(action).translate(str.maketrans(SUIT_SYMBOLS, SUIT_LETTERS))


_SUITS_BY_SPELLING = {
    spelling: suit
    for suit, name in enumerate(SUIT_NAMES)
    for spelling in (name, name[:-1], SUIT_LETTERS[suit], SUIT_SYMBOLS[suit], "♧♢♡♤"[suit])
}
_ACTIONS_BY_SPELLING = {action_name(action): action for action in range(DRAW, ACTIONS)} | {
    f"{rank_spelling}{joint}{suit_spelling}": SUITS * rank + suit
    for rank_spelling, rank in RANKS_BY_SPELLING.items()
    for joint in ("", "of")
    for suit_spelling, suit in _SUITS_BY_SPELLING.items()
    if joint or len(suit_spelling) == 1 or rank_spelling != "a"  # "a spade" is no ace
}


def _spelling(text: object) -> str:
    # Phones append a variation selector to the suit symbols.
    return re.sub(r"[\s\ufe0e\ufe0f]", "", str(text)).lower().removeprefix("the")


def parse_action(text: str) -> int:
    """Read `qh`, `10s`, `Ts`, `Q♥`, `the queen of hearts`, `draw`, `pass` or a suit's name."""
    if (action := _ACTIONS_BY_SPELLING.get(_spelling(text))) is None:
        raise InputError(f"{brief(text)} is not a card (such as Qh or 10s), draw, pass or a suit")
    return action


def parse_suit(text: str) -> int:
    """Read `hearts`, `heart`, `h` or `♥`."""
    if (suit := _SUITS_BY_SPELLING.get(_spelling(text))) is None:
        raise InputError(f"{brief(text)} is not a suit: give {', '.join(SUIT_NAMES)}")
    return suit


def parse_actions(text: str) -> Iterator[int]:
    """Read actions with spaces or commas between them."""
    return map(parse_action, _words(text))


def parse_cards(text: str) -> list[int]:
    """Read cards with spaces or commas between them."""
    cards = []
    for word in _words(text):
        cards.append(_ACTIONS_BY_SPELLING.get(_spelling(word), CARDS))
        if cards[-1] >= CARDS:
            raise InputError(f"{brief(word.strip())} is not a card, such as Qh or 10s")
    return cards


def _words(text: str) -> Iterator[str]:
    for piece in re.split("[,;]", text):
        yield from [piece] if _spelling(piece) in _ACTIONS_BY_SPELLING else piece.split()
