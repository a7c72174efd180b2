"""A game from what one player at a real table knows: the starter, the moves and their own hand."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from .cards import ACTIONS, ALL_CARDS, CARDS, action_code, as_set, members, parse_actions
from .engine import legal_actions, turn_starter
from .knowledge.clues import begin_clues
from .knowledge.sampler import imagine_into
from .plumbing.compiled import entry
from .plumbing.errors import InputError, brief, whole_number
from .plumbing.structs import Structs
from .positions import Cards, read_cards
from .referee import fill_info_state, step_one
from .rules import Rules
from .state import INFO_STATE, STATE, pack_rules

Moves = str | Sequence[str | int]  # "5h draw 8s hearts", or a list of such words or of actions
MAX_MOVES = 10_000


def replay_moves(
    rules: Rules, starter: Cards | int, moves: Moves, hand: Cards, seed: int
) -> tuple[Structs, bytes]:
    """Replay the moves into an array of one STATE, and its events. See `Game.from_moves`."""
    turned = _turned_cards(rules, starter)
    actions = _read_moves(moves)
    held = read_cards("the hand", hand, rules)
    replay, events = _Replay(rules, turned), array("I")
    for number, action in enumerate(actions, start=1):
        refused = f"move {number} ({action_code(action)}) is refused"
        if why := replay.objection(action):
            raise InputError(f"{refused}: {why}")
        events.append(replay.step(action))
        if not replay.can_be_dealt():
            raise InputError(f"{refused}: no deal of the cards fits it and the moves before")
    _check_hand(replay, held)
    if not replay.can_be_dealt(held):
        number = _first_conflict(rules, turned, actions, held)
        cause = f"move {number} ({action_code(actions[number - 1])})" if number else "the starter"
        raise InputError(f"the hand {' '.join(map(action_code, held))} does not fit {cause}")
    imagine_into(replay.states, replay.info_with(as_set(held)), np.array([seed], np.uint64))
    return replay.states, events.tobytes()


class _Replay:
    """The public state and the clues, which need no hidden card."""

    def __init__(self, rules: Rules, turned: list[int]) -> None:
        self.rules, self.states = rules, np.zeros(1, STATE)
        self.public, self.clues = self.states[0]["public"], self.states[0]["clues"]
        self.states["public"]["rules"] = pack_rules(rules)
        self.public["returned_wilds"] = as_set(turned[:-1])
        _begin(self.states, turned[-1])

    def step(self, action: int) -> int:
        return step_one(self.states, action)[2]

    def info_with(self, hand: int) -> Structs:
        info = np.zeros(1, INFO_STATE)
        _see_with(info, self.states, hand)
        return info

    def objection(self, action: int) -> str | None:
        """Why the mover cannot make this move, whatever their hand is."""
        mover = self.public["mover"]
        pile = int(self.public["pile"])
        if self.public["winners"]:
            return "the game is over"
        if action < CARDS and action not in self.rules.pack:
            return f"it is not in the pack of {self.rules.name}"
        if action < CARDS and pile >> action & 1:
            return "it is on the pile"
        if not any(_legal(self.states, hand) >> action & 1 for hand in (0, ALL_CARDS)):
            duty = "has to name a suit" if self.public["naming_suit"] else "may not do that"
            return f"seat {mover} {duty} on {action_code(int(self.public['top']))}"
        if action < CARDS and not any(cards >> action & 1 for cards in self._slots(True)):
            return f"by the moves before, seat {mover} cannot hold it"
        return None

    def can_be_dealt(self, hand: list[int] | None = None) -> bool:
        """Whether every card in a hand can be one that its clues allow."""
        left = ALL_CARDS & ~int(self.public["pile"])
        own = left if hand is None else as_set(hand)
        others = left if hand is None else left & ~own
        slots = [cards & own for cards in self._slots(True)]
        return _can_be_matched(slots + [cards & others for cards in self._slots(False)])

    def _slots(self, of_mover: bool) -> list[int]:
        used = slice(self.clues["slots"])
        is_movers = self.clues["holder"][used] == self.public["mover"]
        return self.clues["may_be"][used][is_movers == of_mover].tolist()


def _can_be_matched(slots: list[int]) -> bool:
    """Whether each set can have a card of its own, by augmenting paths."""
    slot_with: dict[int, int] = {}

    def place(slot: int, tried: set[int]) -> bool:
        for card in sorted(members(slots[slot]), key=slot_with.__contains__):
            if card not in tried:
                tried.add(card)
                if card not in slot_with or place(slot_with[card], tried):
                    slot_with[card] = slot
                    return True
        return False

    return all(place(slot, set()) for slot in range(len(slots)))


def _first_conflict(rules: Rules, turned: list[int], actions: list[int], hand: list[int]) -> int:
    """The fewest moves whose clues rule the hand out."""

    def conflicts(moves_with_clues: int) -> bool:
        replay = _Replay(rules, turned)
        for number, action in enumerate(actions):
            if number == moves_with_clues:  # where drawing is free, it gives no clue
                replay.public["rules"]["must_play"] = False
            replay.step(action)
        return not replay.can_be_dealt(hand)

    return bisect_left(range(len(actions)), True, key=conflicts)


def _check_hand(replay: _Replay, hand: list[int]) -> None:
    mover = int(replay.public["mover"])
    size = replay.public["hand_sizes"][mover]
    on_pile = members(int(replay.public["pile"]))
    if replay.public["winners"]:
        raise InputError("the last move ends the game, so nobody has a move")
    if twice := [card for card in hand if hand.count(card) > 1 or card in on_pile]:
        raise InputError(f"{action_code(twice[0])} is in the hand twice, or also on the pile")
    if len(hand) != size:
        raise InputError(
            f"after these moves seat {mover} is to move with {size} cards, "
            f"but the hand has {len(hand)}"
        )


def _turned_cards(rules: Rules, starter: Any) -> list[int]:
    turned = read_cards("the starter", [starter] if np.ndim(starter) == 0 else starter, rules)
    returned = [rules.role(card) == "wild" and rules.starter_eight == "return" for card in turned]
    if returned != [True] * (len(turned) - 1) + [False]:
        raise InputError(
            "the starter is one card, after any wild cards that the rules return to the stock, "
            f"not {brief(starter)}"
        )
    return turned


def _read_moves(moves: Any) -> list[int]:
    if not isinstance(moves, str | list | tuple | np.ndarray):
        raise InputError(f'moves are text, such as "5h draw 9h", or a list, not {brief(moves)}')
    actions: list[int] = []
    try:
        for item in [moves] if isinstance(moves, str) else moves:
            is_text = isinstance(item, str)
            for action in parse_actions(item) if is_text else [item]:
                actions.append(whole_number("an action", action, 0, ACTIONS - 1))
                if len(actions) > MAX_MOVES:
                    raise InputError(f"the limit is {MAX_MOVES:,} moves")
    except InputError as error:
        raise InputError(f"move {len(actions) + 1} is refused: {error}") from None
    return actions


@entry
def _begin(states: Structs, starter: int) -> None:
    turn_starter(states[0].public, starter)
    begin_clues(states[0].clues, states[0].public)


@entry
def _legal(states: Structs, hand: int) -> int:
    return legal_actions(states[0].public, hand)


@entry
def _see_with(info: Structs, states: Structs, hand: int) -> None:
    states[0].hands[states[0].public.mover] = hand
    fill_info_state(info[0], states[0], states[0].public.mover)
