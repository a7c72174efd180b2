"""What one seat knows: all that an agent is ever given."""

from .seat_view import SeatView
from .sentences import describe


class View(SeatView):
    """An immutable picture of a game from one seat. `Game.view` and `Views` make it."""

    def describe(self) -> str:
        """The rules, the latest moves, the table, the hand and the legal moves, as sentences."""
        return describe(self)
