"""One game, with checked input and the full list of its moves."""

import copy
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .cards import ACTIONS, CARDS, NO_SUIT, action_name, card_name, members, points
from .compiled import entry
from .engine import reward, shuffle_pack
from .errors import IllegalActionError, InputError, brief, whole_number
from .referee import CLUES_AND_CHOICES, open_actions, start, step
from .rules import Rules, RulesLike
from .state import STATE, Records, pack_rules
from .streams import check_seed
from .view import Move, View

_NO_DECK = np.zeros(0, np.int8)


class Game:
    """A game with all its cards known. Agents get `view(seat)`, never the game itself.

    `seed` decides the deal and every reshuffle. `deck` (52 cards in dealing order) sets the deal.
    """

    def __init__(
        self,
        rules: RulesLike = "classic",
        seed: int | None = None,
        deck: Sequence[int] | None = None,
    ) -> None:
        self.rules = Rules.load(rules)
        self.seed = check_seed(seed)
        self.deck = None if deck is None else _check_deck(deck)
        self.imagined = False
        self._states = np.zeros(1, STATE)
        self._moves: list[Move] = []
        order = _NO_DECK if self.deck is None else np.array(self.deck, np.int8)
        self._legal, self._mover, self.starter = _start(
            self._states, pack_rules(self.rules), np.uint64(self.seed), order
        )

    @classmethod
    def _imagined_from(cls, view: View, states: Records) -> "Game":
        game = cls(view.rules, seed=0)
        game.imagined = True
        game.starter = view.starter
        game._states = states
        game._moves = list(view.history)
        game._legal, game._mover = _open_actions(states), view.mover
        return game

    def step(self, action: Any) -> None:
        """Make the mover's action. An illegal one raises and changes nothing."""
        if type(action) is not int or not 0 <= action < ACTIONS:
            action = check_action(action)
        if not self._legal >> action & 1:
            raise IllegalActionError(self._refusal(action))
        seat = self._mover
        self._legal, self._mover, suit, drawn, penalty, reshuffled = _step(self._states, action)
        suit = None if suit == NO_SUIT else suit
        self._moves.append(Move(seat, action, suit, drawn, penalty, reshuffled))

    def view(self, seat: int | None = None) -> View:
        """What `seat` knows; by default, the mover."""
        if seat is None:
            seat = self._mover
        seat = whole_number("seat", seat, 0, self.rules.players - 1)
        seen = np.zeros(1, STATE)
        _copy_what_is_seen(seen, self._states, seat)
        return View._from_parts(
            rules=self.rules,
            seat=seat,
            legal_actions=self.legal_actions if seat == self._mover else (),
            starter=self.starter,
            history=self.history,
            _state=seen.tobytes(),
        )

    def __repr__(self) -> str:
        return f"<Game {self.rules.name}, seed {self.seed}, after {len(self._moves)} moves>"

    def copy(self) -> "Game":
        twin = copy.copy(self)
        twin._states = self._states.copy()
        twin._moves = self._moves.copy()
        return twin

    @property
    def states(self) -> Records:
        """The STATE record itself, for this package's compiled code."""
        return self._states

    @property
    def mover(self) -> int:
        return self._mover

    @property
    def legal_actions(self) -> tuple[int, ...]:
        return members(self._legal)

    @property
    def history(self) -> tuple[Move, ...]:
        return tuple(self._moves)

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        return tuple(map(members, self._states["hands"][0, : self.rules.players].tolist()))

    @property
    def stock(self) -> tuple[int, ...]:
        """In the order of drawing."""
        size = self._states["table"]["stock_size"][0]
        return tuple(self._states["stock"][0, :size][::-1].tolist())

    @property
    def over(self) -> bool:
        return not self._legal

    @property
    def winners(self) -> tuple[int, ...]:
        return members(int(self._states["table"]["winners"][0]))

    @property
    def ending(self) -> Literal["out", "blocked", "max_plays"] | None:
        if not self.over:
            return None
        if not all(self.hands):
            return "out"
        return "max_plays" if self._moves[-1].action < CARDS else "blocked"

    @property
    def rewards(self) -> tuple[float, ...]:
        """By seat: zero until the end, then zero-sum, with +1 for a sole winner."""
        return tuple(rewards(self._states, self.rules.players)[0].tolist())

    @property
    def scores(self) -> tuple[float, ...]:
        """By seat: the winners split the points left in the losers' hands."""
        winners, hands = self.winners, self.hands
        left = sum(points(hand) for seat, hand in enumerate(hands) if seat not in winners)
        return tuple(left / len(winners) if seat in winners else 0.0 for seat in range(len(hands)))

    def _refusal(self, action: int) -> str:
        if self.over:
            return "the game is over"
        legal = ", ".join(f"{choice} ({action_name(choice)})" for choice in self.legal_actions)
        return (
            f"seat {self._mover} may not take action {action} ({action_name(action)}); "
            f"legal now: {legal}"
        )


def rewards(states: Records, players: int) -> NDArray[np.float64]:
    """[games, players]; zero for a game that is not over."""
    by_seat = np.zeros((len(states), players))
    _fill_rewards(by_seat, states)
    return by_seat


def check_action(action: Any) -> int:
    """The action as a plain int, whether or not it is legal now."""
    try:
        return whole_number("an action", action, 0, ACTIONS - 1)
    except InputError as error:
        raise IllegalActionError(str(error)) from None


def _check_deck(deck: Any) -> tuple[int, ...]:
    ordered = isinstance(deck, Sequence) or getattr(deck, "ndim", None) == 1
    if not ordered or len(deck) != CARDS:
        raise InputError(f"a deck must list all {CARDS} cards, not {brief(deck)}")
    cards = tuple(whole_number("a card in the deck", card, 0, CARDS - 1) for card in deck)
    if missing := sorted(set(range(CARDS)) - set(cards)):
        raise InputError(
            f"a deck must hold each card once, but lacks {missing[0]} ({card_name(missing[0])})"
        )
    return cards


@entry
def _start(states: Records, rules: Records, seed: Any, deck: Records) -> tuple[int, int, int]:
    state = states[0]
    state.table.rules = rules[0]
    state.stream.position = seed
    shuffle_pack(state)
    for place in range(len(deck)):
        state.stock[CARDS - 1 - place] = deck[place]
    start(state, CLUES_AND_CHOICES)
    return open_actions(state), state.table.mover, state.table.top


@entry
def _step(states: Records, action: int) -> tuple[int, int, int, int, int, bool]:
    state = states[0]
    table = state.table
    habits = state.habits[table.mover]
    suit, penalty, reshuffles = table.suit, table.penalty, table.reshuffles
    drawn_before = habits.cards_drawn
    step(state, action)
    drawn = habits.cards_drawn - drawn_before
    return open_actions(state), table.mover, suit, drawn, penalty, table.reshuffles > reshuffles


@entry
def _fill_rewards(by_seat: NDArray[np.float64], states: Records) -> None:
    for row in range(len(states)):
        if states[row].table.winners:
            for seat in range(by_seat.shape[1]):
                by_seat[row, seat] = reward(states[row].table, seat)


@entry
def _open_actions(states: Records) -> int:
    return open_actions(states[0])


@entry
def _copy_what_is_seen(seen: Records, states: Records, seat: int) -> None:
    seen[0].table = states[0].table
    seen[0].clues = states[0].clues
    seen[0].hands[seat] = states[0].hands[seat]
