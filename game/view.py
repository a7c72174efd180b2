"""What one seat knows: all that an agent is ever given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cards import ACTIONS, CARDS, NO_SUIT, members
from .observation import Observer, observation_size
from .rules import Rules
from .state import STATE, Floats, Records


class Move(NamedTuple):
    """An action as everybody saw it."""

    seat: int
    action: int
    suit: int | None  # active before the action
    cards_drawn: int
    penalty: int  # owed before the action
    reshuffled: bool


@dataclass(frozen=True, init=False, repr=False)
class View:
    """An immutable picture of a game from one seat. `Game.view` makes it."""

    rules: Rules
    seat: int
    legal_actions: tuple[int, ...]  # empty when it is not this seat's turn
    starter: int
    history: tuple[Move, ...]
    _state: bytes

    def __init__(self, *_: object, **__: object) -> None:
        # Compiled code trusts a view, so nobody may put one together from parts.
        raise TypeError("get a View from Game.view(seat) or env.unwrapped.view(agent)")

    @classmethod
    def _from_parts(cls, **parts: Any) -> "View":
        view = object.__new__(cls)
        view.__dict__.update(parts)
        return view

    def __repr__(self) -> str:
        shown = ("seat", "hand", "top", "suit", "hand_sizes", "stock_size", "legal_actions")
        return f"View({', '.join(f'{name}={getattr(self, name)}' for name in shown)})"

    def as_states(self) -> Records:
        """A fresh STATE record for compiled code. It holds the table, the clues and this hand."""
        return np.frombuffer(bytearray(self._state), STATE)

    @property
    def _table(self) -> Any:
        return np.frombuffer(self._state, STATE)[0]["table"]

    @cached_property
    def hand(self) -> tuple[int, ...]:
        return members(int(self.as_states()["hands"][0, self.seat]))

    @cached_property
    def top(self) -> int:
        return int(self._table["top"])

    @cached_property
    def suit(self) -> int | None:
        """None on a wild starter, and between an 8 and the naming of its suit."""
        suit = int(self._table["suit"])
        return None if suit == NO_SUIT else suit

    @cached_property
    def hand_sizes(self) -> tuple[int, ...]:
        return tuple(self._table["hand_sizes"][: self.rules.players].tolist())

    @property
    def stock_size(self) -> int:
        return int(self._table["stock_size"])

    @property
    def pile(self) -> tuple[int, ...]:
        """The cards on the pile, the top one too, in rising order."""
        return members(int(self._table["pile"]))

    @property
    def unseen(self) -> tuple[int, ...]:
        """The cards in the stock and in the other hands."""
        return tuple(sorted(set(range(CARDS)).difference(self.pile, self.hand)))

    @property
    def mover(self) -> int:
        return int(self._table["mover"])

    @property
    def direction(self) -> int:
        return int(self._table["direction"])

    @property
    def naming_suit(self) -> bool:
        return bool(self._table["naming_suit"])

    @property
    def penalty(self) -> int:
        """The cards that the mover owes for 2s."""
        return int(self._table["penalty"])

    @property
    def draws_this_turn(self) -> int:
        return int(self._table["draws_this_turn"])

    @property
    def returned_eights(self) -> tuple[int, ...]:
        """The 8s that were turned as starters and went back into the stock."""
        return members(int(self._table["returned_eights"]))

    def observation(self) -> Floats:
        """The array that the environments give for this position."""
        return Observer(observation_size(self.rules)).observe(self.as_states(), self.seat)[0]

    def action_mask(self) -> NDArray[np.int8]:
        mask = np.zeros(ACTIONS, np.int8)
        mask[list(self.legal_actions)] = 1
        return mask
