"""Master: the search, on the champion's policy unless it is given another."""

from typing import Any

from .neural.champion import Champion
from .search.improvement import USUAL_PLAY_OUTS, Search


class Master(Search):
    """An agent that improves on a network's moves, by playing them out in imagined deals.

    Args:
        seed: Decides which deals it imagines.
        play_outs: The most that it spends on a move.
        network: Any agent with a `policy`. The default is the champion.
        opponent: The agent whose `policy` it faces, if that is known.
    """

    def __init__(
        self,
        seed: int | None = None,
        play_outs: int = USUAL_PLAY_OUTS,
        network: Any = None,
        opponent: Any = None,
    ) -> None:
        super().__init__(seed, play_outs, Champion() if network is None else network, opponent)
