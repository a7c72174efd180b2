"""What one seat knows: all that an agent is ever given."""

from .pictures import as_png
from .seat_view import SeatView
from .sentences import describe


class View(SeatView):
    """An immutable picture of a game from one seat. `Game.view` and `Views` make it."""

    def describe(self) -> str:
        """The rules, the latest moves, the clues, the table and the legal moves, as sentences."""
        return describe(self)

    def _repr_png_(self) -> bytes:
        hands = [
            self.hand if seat == self.seat else [None] * size
            for seat, size in enumerate(self.hand_sizes)
        ]
        return as_png(self, hands)
