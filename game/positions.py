"""Sets up a position that somebody describes, and refuses one that cannot be."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from .cards import CARDS, NO_SUIT, SUIT_NAMES, SUITS, action_code, as_set, parse_cards, parse_suit
from .engine import begin_on
from .knowledge.clues import begin_clues
from .plumbing.compiled import entry
from .plumbing.errors import InputError, brief, whole_number
from .plumbing.structs import Structs
from .plumbing.values import plain
from .rules import Rules
from .state import STATE, pack_rules

Cards = str | Sequence[str | int]  # "8s 5h", ["8s", "5h"] or [27, 14]


def arrange(
    rules: Rules,
    hands: Sequence[Cards | int],
    top: str | int,
    pile: Cards,
    seed: int,
    suit: str | int | None,
    penalty: int,
    mover: int,
    direction: int,
) -> Structs:
    """An array of one STATE. `Game.from_position` explains the arguments."""
    hands, top, pile, suit, direction = map(plain, (hands, top, pile, suit, direction))
    if not isinstance(hands, list | tuple) or len(hands) != rules.players:
        raise InputError(
            f"{rules.name} has {rules.players} players, so give a list of {rules.players} hands, "
            f"not {brief(hands)}"
        )
    hands = [plain(hand) for hand in hands]
    known = [
        [] if isinstance(hand, int) else read_cards(f"seat {seat}'s hand", hand, rules)
        for seat, hand in enumerate(hands)
    ]
    sizes = [
        whole_number(f"the number of cards of seat {seat}", len(cards) or hand or 0, 1, CARDS)
        for seat, (cards, hand) in enumerate(zip(known, hands, strict=True))
    ]
    on_top = read_cards("top", [top], rules)
    if len(on_top) != 1:
        raise InputError(f"top is one card, not {brief(top)}")
    discards = read_cards("the pile", pile, rules) + on_top
    unknown = _cards_left(rules, [*known, discards], sum(sizes) + len(discards))

    rng = np.random.default_rng(seed)
    stock = rng.permutation(unknown).tolist()
    states = np.zeros(1, STATE)
    public = states["public"]
    for seat, (cards, size) in enumerate(zip(known, sizes, strict=True)):
        states["hands"][0, seat] = as_set(cards or [stock.pop() for _ in range(size)])
    states["stock"][0, : len(stock)] = stock
    states["stream"]["position"] = rng.integers(2**64, dtype=np.uint64)
    public["rules"] = pack_rules(rules)
    public["arranged"] = True
    public["stock_size"] = len(stock)
    public["hand_sizes"][0, : rules.players] = sizes
    public["mover"] = whole_number("mover", mover, 0, rules.players - 1)
    if type(direction) is not int or direction not in ((1, -1) if rules.reverse else (1,)):
        allowed = "1 or -1" if rules.reverse else "1, as no card turns it under these rules"
        raise InputError(f"direction must be {allowed}, not {brief(direction)}")
    active_suit = _active_suit(rules, discards, suit)
    owed = _owed(rules, discards, penalty)
    _begin(states, on_top[0], as_set(discards), active_suit, owed, direction)
    return states


def read_cards(what: str, cards: Any, rules: Rules) -> list[int]:
    if not isinstance(cards := plain(cards), str | list | tuple | range):
        raise InputError(f'{what} must be cards, such as "8s 5h", not {brief(cards)}')
    read = []
    for item in [cards] if isinstance(cards, str) else cards[: CARDS + 1]:
        try:
            is_text = isinstance(item, str)
            read += parse_cards(item) if is_text else [whole_number("a card", item, 0, CARDS - 1)]
        except InputError as error:
            raise InputError(f"{what}: {error}") from None
    if strangers := [card for card in read if card not in rules.pack]:
        raise InputError(
            f"{what}: {action_code(strangers[0])} is not in the pack of {rules.name}, "
            f"which starts at the {rules.lowest_rank}s"
        )
    return read


def _cards_left(rules: Rules, places: list[list[int]], needed: int) -> list[int]:
    times = Counter(card for place in places for card in place)
    if twice := [card for card in times if times[card] > 1]:
        raise InputError(f"{action_code(twice[0])} is given twice, but the pack has one of each")
    if needed > len(rules.pack):
        raise InputError(
            f"the hands and the pile hold {needed} cards, but the pack has {len(rules.pack)}"
        )
    return [card for card in rules.pack if card not in times]


def _active_suit(rules: Rules, pile: list[int], given: str | int | None) -> int:
    top = pile[-1]
    is_wild = rules.role(pile[-1]) == "wild"
    if given is None:
        if is_wild and (len(pile) > 1 or rules.starter_eight != "wild"):
            raise InputError(f"{action_code(top)} is wild, so give the suit that was named for it")
        return NO_SUIT if is_wild else top % SUITS
    suit = parse_suit(given) if isinstance(given, str) else whole_number("suit", given, 0, 3)
    if not is_wild and suit != top % SUITS:
        raise InputError(
            f"the suit cannot be {SUIT_NAMES[suit]} on {action_code(top)}, which is not wild"
        )
    return suit


def _owed(rules: Rules, pile: list[int], penalty: int) -> int:
    """The pile may be given in part, so any card of the role may have added to the penalty."""
    has_role = rules.role(pile[-1]) == "draw_two"
    most = 2 * SUITS * len(rules.draw_two) * has_role
    penalty = whole_number("penalty", penalty, 0, 2 * CARDS)
    if penalty % 2 or penalty > most:
        allowed = f"an even number up to {most}" if has_role else "0, as it makes nobody draw"
        raise InputError(f"the penalty on {action_code(pile[-1])} is {allowed}, not {penalty}")
    return penalty


@entry
def _begin(states: Structs, top: int, pile: int, suit: int, penalty: int, direction: int) -> None:
    public = states[0].public
    begin_on(public, top, suit, penalty)
    public.pile, public.direction = pile, direction
    begin_clues(states[0].clues, public)
