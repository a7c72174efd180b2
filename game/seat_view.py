"""What one seat knows, as numbers."""

from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .cards import ACTIONS, NO_SUIT, members
from .events import Histories, History
from .knowledge.observation import observations
from .knowledge.opponent_history import HistoryCache
from .plumbing.structs import Floats, Structs
from .rules import Rules
from .state import INFO_STATE

_actions_in = lru_cache(maxsize=2**14)(members)


class SeatView:
    """An immutable picture of a game from one seat. Users get its subclass `View`."""

    rules: Rules
    seat: int
    legal_actions: tuple[int, ...]  # empty when it is not this seat's turn
    _info: bytes
    _events: bytes

    def __init__(self, *_: object, **__: object) -> None:
        # Compiled code trusts a view, so nobody may put one together from parts.
        raise TypeError("get a View from Game.view(seat) or env.unwrapped.view(agent)")

    @classmethod
    def _from_parts(cls, rules: Rules, seat: int, legal: int, info: bytes, events: bytes) -> Self:
        view = object.__new__(cls)
        fields = view.__dict__
        fields["rules"] = rules
        fields["seat"] = seat
        fields["legal_actions"] = _actions_in(legal)
        fields["_info"], fields["_events"] = info, events
        return view

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"a View cannot be changed, so neither can its {name}")

    __delattr__ = __setattr__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SeatView) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[Any, ...]:
        return self.seat, self.hand, self._public.tobytes(), self._events  # the clues follow

    def __repr__(self) -> str:
        shown = ("seat", "hand", "top", "suit", "hand_sizes", "stock_size", "legal_actions")
        return f"View({', '.join(f'{name}={getattr(self, name)}' for name in shown)})"

    def info_states(self) -> Structs:
        """A fresh array of one INFO_STATE, for this package's compiled code."""
        return np.frombuffer(bytearray(self._info), INFO_STATE)

    def opponent_histories(self) -> Structs:
        """A fresh array of one OPPONENT_HISTORY, likewise."""
        first = np.zeros(1, np.int64)
        return HistoryCache(1).read(self.info_states(), first, first, Histories.of([self._events]))

    @property
    def _public(self) -> Any:
        return np.frombuffer(self._info, INFO_STATE)["public"][0]

    @cached_property
    def history(self) -> History:
        """Every `Move` so far, as everybody saw it."""
        return History(self._events)

    @cached_property
    def hand(self) -> tuple[int, ...]:
        """This seat's cards, in rising order."""
        return members(np.frombuffer(self._info, INFO_STATE)["hand"].item())

    @cached_property
    def top(self) -> int:
        """The top card of the pile."""
        return int(self._public["top"])

    @cached_property
    def suit(self) -> int | None:
        """The suit to follow, from 0 to 3. None on a wild starter, and until a suit is named."""
        suit = int(self._public["suit"])
        return None if suit == NO_SUIT else suit

    @cached_property
    def hand_sizes(self) -> tuple[int, ...]:
        """The number of cards of each seat."""
        return tuple(self._public["hand_sizes"][: self.rules.players].tolist())

    @property
    def stock_size(self) -> int:
        """The number of cards in the stock."""
        return int(self._public["stock_size"])

    @property
    def starter(self) -> int:
        """The first card of the pile."""
        return int(self._public["starter"])

    @property
    def pile(self) -> tuple[int, ...]:
        """The cards on the pile, the top one too, in rising order."""
        return members(int(self._public["pile"]))

    @property
    def unseen(self) -> tuple[int, ...]:
        """The cards in the stock and in the other hands."""
        return tuple(sorted(set(self.rules.pack).difference(self.pile, self.hand)))

    @property
    def mover(self) -> int:
        """The seat whose turn it is."""
        return int(self._public["mover"])

    @property
    def direction(self) -> int:
        """1 if the seats play in rising order, and -1 after a reverse."""
        return int(self._public["direction"])

    @property
    def naming_suit(self) -> bool:
        """Whether the mover has played a wild card, and must now name a suit."""
        return bool(self._public["naming_suit"])

    @property
    def penalty(self) -> int:
        """The cards that the mover owes."""
        return int(self._public["penalty"])

    @property
    def draws_this_turn(self) -> int:
        """How often the mover has drawn in this turn."""
        return int(self._public["draws_this_turn"])

    @property
    def returned_eights(self) -> tuple[int, ...]:
        """The wild cards that were turned as starters and went back into the stock."""
        return members(int(self._public["returned_wilds"]))

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats that won. It is empty until the game ends."""
        return members(int(self._public["winners"]))

    @property
    def arranged(self) -> bool:
        """Whether the game began at a given position, and so has no history before that."""
        return bool(self._public["arranged"])

    def observation(self) -> Floats:
        """The array that the environments give for this position."""
        return observations(self.info_states(), self.rules)[0]

    def action_mask(self) -> NDArray[np.int8]:
        """58 numbers, with a 1 for each legal action."""
        mask = np.zeros(ACTIONS, np.int8)
        mask[list(self.legal_actions)] = 1
        return mask
