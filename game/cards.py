"""Cards, actions and their names.

A card is 4 * rank + suit. A set of cards or of actions is an integer with one bit for each.
"""

import re
from collections.abc import Iterable

from .errors import InputError, brief

CARDS = 52
SUITS = 4
RANKS = 13
MAX_PLAYERS = 7

DRAW = 52
PASS = 53
NAME_SUIT = 54  # plus the suit
ACTIONS = 58

TWO, EIGHT, QUEEN, ACE = 0, 6, 10, 12
NO_SUIT = -1

ALL_CARDS = (1 << CARDS) - 1
CLUBS = 0x1111111111111  # shifted by a suit, the cards of that suit
TWOS = 0xF  # shifted by 4 * rank, the cards of that rank
EIGHTS = TWOS << SUITS * EIGHT
SUIT_CHOICES = 0xF << NAME_SUIT

RANK_POINTS = (2, 3, 4, 5, 6, 7, 50, 9, 10, 10, 10, 10, 1)
RANK_NAMES = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A")
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
SUIT_SYMBOLS = "♣♦♥♠"
SUIT_LETTERS = "cdhs"


def members(bits: int) -> tuple[int, ...]:
    """The cards or actions in a set, in rising order."""
    found = []
    while bits:
        lowest = bits & -bits
        found.append(lowest.bit_length() - 1)
        bits ^= lowest
    return tuple(found)


def points(cards: Iterable[int]) -> int:
    return sum(RANK_POINTS[card // SUITS] for card in cards)


def card_name(card: int) -> str:
    return RANK_NAMES[card // SUITS] + SUIT_SYMBOLS[card % SUITS]


def action_name(action: int) -> str:
    """`Q♥`, `draw`, `pass` or a suit's name."""
    if action < CARDS:
        return card_name(action)
    return ("draw", "pass", *SUIT_NAMES)[action - DRAW]


def action_code(action: int) -> str:
    """The action's name in ASCII: `Qh` for `Q♥`."""
    return action_name(action).translate(str.maketrans(SUIT_SYMBOLS, SUIT_LETTERS))


_ACTIONS_BY_CODE = {action_code(action).lower(): action for action in range(ACTIONS)}
_ACTIONS_BY_CODE |= {f"t{letter}": _ACTIONS_BY_CODE[f"10{letter}"] for letter in SUIT_LETTERS}
_SYMBOLS_AS_LETTERS = str.maketrans(SUIT_SYMBOLS + "♧♢♡♤", SUIT_LETTERS * 2)


def parse_action(text: str) -> int:
    """Read `qh`, `QH`, `10s`, `Ts`, `Q♥`, `draw`, `pass` or a suit's name."""
    # Phones append a variation selector to the suit symbols.
    code = re.sub(r"[\s\ufe0e\ufe0f]", "", text).lower().translate(_SYMBOLS_AS_LETTERS)
    if code not in _ACTIONS_BY_CODE:
        raise InputError(f"{brief(text)} is not a card (such as Qh or 10s), draw, pass or a suit")
    return _ACTIONS_BY_CODE[code]
