"""Master: the search, on the champion's policy unless it is given another."""

from typing import Any

from .neural.champion import Champion
from .search.improvement import USUAL_PLAY_OUTS, Search


class Master(Search):
    """Searches with the `policy` of `network`, by default the champion.

    `play_outs` is the most that it spends on a move. `opponent` tells it whose policy it faces.
    """

    def __init__(
        self,
        seed: int | None = None,
        play_outs: int = USUAL_PLAY_OUTS,
        network: Any = None,
        opponent: Any = None,
    ) -> None:
        super().__init__(seed, play_outs, Champion() if network is None else network, opponent)
