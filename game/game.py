"""One game, with checked input and the full list of its moves."""

from array import array
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .cards import ACTIONS, CARDS, action_name, card_name, members
from .events import History, as_move
from .knowledge.observation import observation_size, observe, scratch
from .pictures import as_png
from .plumbing.compiled import entry, inlined
from .plumbing.errors import IllegalActionError, InputError, brief, whole_number
from .plumbing.streams import check_seed
from .plumbing.structs import Floats, Structs, new_structs, view_as_struct
from .positions import Cards, arrange
from .public_moves import Moves, replay_moves
from .referee import NO_DECK, fill_info_state, final_reward, movers_actions, start, step_one
from .rules import Rules, RulesLike
from .state import INFO_STATE, STATE, State, pack_rules
from .view import View

Beginning = Literal["dealt", "imagined", "arranged", "copied from Games"]
_FLOAT = np.dtype(np.float32)
_BYTE = np.dtype(np.int8)
_USUAL_INTEGERS = (int, np.int64)


class Game:
    """One game, with all its cards known. Agents get `view(seat)`, never the game itself.

    Args:
        rules: A preset's name, a rules file or a `Rules`.
        seed: Decides the deal and every reshuffle. The default is a random one.
        deck: The pack in dealing order, to set the deal yourself.
    """

    def __init__(
        self,
        rules: RulesLike = "classic",
        seed: int | None = None,
        deck: Sequence[int] | None = None,
    ) -> None:
        self.rules = Rules.load(rules)
        self.seed = check_seed(seed)
        self.deck = None if deck is None else check_deck(deck, self.rules)
        self.beginning: Beginning = "dealt"
        self._memory = bytearray(STATE.itemsize)  # a STATE; quicker to copy than an array
        self._events = array("I")
        order = NO_DECK if self.deck is None else np.array(self.deck, np.int8)
        self._legal, self._mover = _start(
            self._memory, pack_rules(self.rules), np.uint64(self.seed), order
        )

    @classmethod
    def from_position(
        cls,
        rules: RulesLike,
        hands: Sequence[Cards | int],
        top: str | int,
        pile: Cards = "",
        seed: int | None = None,
        *,
        suit: str | int | None = None,
        penalty: int = 0,
        mover: int = 0,
        direction: int = 1,
    ) -> "Game":
        """Make a game that begins at the start of a turn, from what is on the table.

        Args:
            rules: A preset's name, a rules file or a `Rules`.
            hands: For each seat, its cards, as in "8s 5h Kd", or a number of unknown ones.
            top: The top card of the pile.
            pile: Any known cards under it. All other cards are in the stock.
            seed: Deals the unknown cards.
            suit: The suit that was named, if `top` is wild.
            penalty: The cards that the mover owes.
            mover: The seat whose turn begins.
            direction: 1 if the seats play in rising order, and else -1.
        """
        rules, seed = Rules.load(rules), check_seed(seed)
        states = arrange(rules, hands, top, pile, seed, suit, penalty, mover, direction)
        return cls._from_parts(rules, states, b"", "arranged", seed)

    @classmethod
    def from_moves(
        cls,
        rules: RulesLike,
        starter: Cards | int,
        moves: Moves,
        hand: Cards,
        seed: int | None = None,
    ) -> "Game":
        """Make a game from everybody's moves since the deal, so that it has all the clues.

        Args:
            rules: A preset's name, a rules file or a `Rules`.
            starter: The pile's first card, after any wild cards that were turned and returned.
            moves: As in "5h draw 9h".
            hand: The mover's cards now.
            seed: Deals the unknown cards.
        """
        rules, seed = Rules.load(rules), check_seed(seed)
        states, events = replay_moves(rules, starter, moves, hand, seed)
        return cls._from_parts(rules, states, events, "imagined", seed)

    @classmethod
    def _from_parts(
        cls,
        rules: Rules,
        states: Structs,
        events: bytes,
        beginning: Beginning,
        seed: int = 0,
        deck: tuple[int, ...] | None = None,
    ) -> "Game":
        game = object.__new__(cls)
        game.rules, game.seed, game.deck, game.beginning = rules, seed, deck, beginning
        game._memory = bytearray(states.tobytes())
        game._events = array("I", events)
        game._legal, game._mover = _turn(game._memory)
        return game

    def step(self, action: Any) -> None:
        """Make the mover's action, from 0 to 57. An illegal one raises, and changes nothing."""
        action = check_action(action)
        if not self._legal >> action & 1:
            raise IllegalActionError(refusal(self._mover, action, self._legal))
        self._legal, self._mover, event = step_one(self._memory, action)
        self._events.append(event)

    def view(self, seat: int | None = None) -> View:
        """The `View` of what `seat` knows. The default seat is the mover."""
        seat = self._mover if seat is None else self._check_seat(seat)
        info = new_structs(1, INFO_STATE)
        legal = _see(info, self._memory, seat)
        return View._from_parts(self.rules, seat, legal, info.tobytes(), self._events.tobytes())

    def observe(self, seat: int) -> tuple[Floats, NDArray[np.int8]]:
        """The observation and the mask of `view(seat)`, without the time for making the view."""
        observation = np.empty(observation_size(self.rules), _FLOAT)
        mask = np.empty(ACTIONS, _BYTE)
        _observe(observation, mask, self._memory, self._check_seat(seat), scratch.beliefs)
        return observation, mask

    def _check_seat(self, seat: Any) -> int:
        if type(seat) is int and 0 <= seat < self.rules.players:
            return seat
        return whole_number("seat", seat, 0, self.rules.players - 1)

    def __repr__(self) -> str:
        return f"<Game {self.rules.name}, seed {self.seed}, after {len(self._events)} moves>"

    def _repr_png_(self) -> bytes:
        return as_png(self.view(), self.hands)

    def copy(self) -> "Game":
        """A game in the same position, which can be played on without changing this one."""
        copy = object.__new__(type(self))
        if type(self) is not Game:
            vars(copy).update(vars(self))
        # One by one, since a copy of the instance's dict takes three times as long.
        copy.rules = self.rules
        copy.seed = self.seed
        copy.deck = self.deck
        copy.beginning = self.beginning
        copy._legal = self._legal
        copy._mover = self._mover
        copy._memory = self._memory.copy()
        copy._events = self._events[:]
        return copy

    __copy__ = copy

    @property
    def states(self) -> Structs:
        """The array of one STATE itself, for this package's compiled code."""
        return np.ndarray(1, STATE, self._memory)

    @property
    def mover(self) -> int:
        """The seat whose turn it is."""
        return self._mover

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """The actions that the mover may make, in rising order."""
        return members(self._legal)

    @property
    def history(self) -> History:
        """Every `Move` so far."""
        return History(self._events.tobytes())

    @property
    def starter(self) -> int:
        """The first card of the pile."""
        return int(self.states["public"]["starter"][0])

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        """Each seat's cards, in rising order."""
        return tuple(map(members, self.states["hands"][0, : self.rules.players].tolist()))

    @property
    def stock(self) -> tuple[int, ...]:
        """The cards of the stock, in the order of drawing."""
        size = self.states["public"]["stock_size"][0]
        return tuple(self.states["stock"][0, :size][::-1].tolist())

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return not self._legal

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats that won. It is empty until the game ends."""
        return members(int(self.states["public"]["winners"][0]))

    @property
    def ending(self) -> Literal["out", "blocked", "max_plays"] | None:
        """How the game ended, or None if it has not."""
        if not self.over:
            return None
        if not all(self.hands):
            return "out"
        return "max_plays" if as_move(self._events[-1]).action < CARDS else "blocked"

    @property
    def rewards(self) -> tuple[float, ...]:
        """By seat: zero until the end, then zero-sum, with +1 for a sole winner."""
        return self._rewards(by_points=False)

    @property
    def point_rewards(self) -> tuple[float, ...]:
        """By seat: each loser pays their hand's points and the winners share them, over 100."""
        return self._rewards(by_points=True)

    def _rewards(self, by_points: bool) -> tuple[float, ...]:
        by_seat = np.empty(self.rules.players)
        _fill_rewards(by_seat, self._memory, by_points)
        return tuple(by_seat.tolist())

    @property
    def scores(self) -> tuple[float, ...]:
        """By seat: the winners split the points left in the losers' hands."""
        winners = self.winners
        points = list(map(self.rules.hand_points, self.hands))
        left = sum(worth for seat, worth in enumerate(points) if seat not in winners)
        return tuple(left / len(winners) if seat in winners else 0.0 for seat in range(len(points)))


def refusal(seat: int, action: int, legal: int) -> str:
    if not legal:
        return "the game is over"
    allowed = ", ".join(f"{choice} ({action_name(choice)})" for choice in members(legal))
    return f"seat {seat} may not take action {action} ({action_name(action)}); legal now: {allowed}"


def check_action(action: Any) -> int:
    """The action as a plain int, whether or not it is legal now."""
    if type(action) in _USUAL_INTEGERS and 0 <= (number := int(action)) < ACTIONS:
        return number
    try:
        return whole_number("an action", action, 0, ACTIONS - 1, floats=False)
    except InputError as error:
        raise IllegalActionError(str(error)) from None


def check_deck(deck: Any, rules: Rules) -> tuple[int, ...]:
    pack = rules.pack
    ordered = isinstance(deck, Sequence) or getattr(deck, "ndim", None) == 1
    if not ordered or len(deck) != len(pack):
        raise InputError(f"a deck must list all {len(pack)} cards, not {brief(deck)}")
    cards = tuple(
        whole_number("a card in the deck", card, pack[0], pack[-1], floats=False) for card in deck
    )
    if missing := sorted(set(pack) - set(cards)):
        raise InputError(
            f"a deck must hold each card once, but lacks {missing[0]} ({card_name(missing[0])})"
        )
    return cards


@entry
def _start(memory: bytearray, rules: Structs, seed: Any, deck: NDArray[np.int8]) -> tuple[int, int]:
    state = view_as_struct(memory, STATE)
    start(state, rules[0], seed, deck, True)
    return movers_actions(state), state.public.mover


@entry
def _turn(memory: bytearray) -> tuple[int, int]:
    state = view_as_struct(memory, STATE)
    return movers_actions(state), state.public.mover


@entry
def _see(info: Structs, memory: bytearray, seat: int) -> int:
    fill_info_state(info[0], view_as_struct(memory, STATE), seat)
    return info[0].legal


@entry
def _observe(
    observation: Floats, mask: NDArray[np.int8], memory: bytearray, seat: int, beliefs: Structs
) -> None:
    observe_seat(observation, mask, view_as_struct(memory, STATE), seat, beliefs)


@inlined
def observe_seat(
    observation: Floats, mask: NDArray[np.int8], state: State, seat: int, beliefs: Structs
) -> None:
    observe(observation, state.public, state.clues, seat, state.hands[seat], beliefs[0])
    legal = movers_actions(state) if state.public.mover == seat else 0
    for action in range(ACTIONS):
        mask[action] = legal >> action & 1


@entry
def _fill_rewards(by_seat: NDArray[np.float64], memory: bytearray, by_points: bool) -> None:
    for seat in range(len(by_seat)):
        by_seat[seat] = final_reward(view_as_struct(memory, STATE), seat, by_points)
