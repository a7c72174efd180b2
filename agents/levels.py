"""The four levels as agents. They are the benchmark: their play never changes."""

from typing import Any, ClassVar

import numpy as np

from ..game import View
from ..game.cards import EIGHTS, NAME_SUIT
from ..game.compiled import entry
from ..game.errors import whole_number
from ..game.imagine import MAX_DEALS
from ..game.referee import open_actions
from ..game.state import Records
from ..game.streams import check_seed
from .base import check_turn
from .expert import SEARCH, WHOLE_WIN, expert_actions
from .heuristics import heuristic_action, worth_choosing
from .minds import AGENT_STREAM, EASY, EXPERT, HARD, MEDIUM, MIND


class Level:
    code: ClassVar[int]
    deals = 0

    def __init__(self, seed: int | None = None) -> None:
        self.reset(seed)

    def reset(self, seed: int | None) -> None:
        position = np.uint64(check_seed(seed)) ^ AGENT_STREAM
        self._minds = np.array([((position,), self.code, self.deals, 0, 0)], MIND)

    def act(self, view: View) -> int:
        check_turn(view)
        return _act(self._minds, view.as_states())


class Easy(Level):
    """Plays a random playable card and names a random suit."""

    code = EASY


class Medium(Level):
    """Keeps its 8s and names its longest suit, but decides like Easy one time in four."""

    code = MEDIUM


class Hard(Level):
    """Keeps its 8s, and steers to its own long suits and the one the next player was stuck on."""

    code = HARD


class Expert(Level):
    """Plays each candidate out with Hard in `deals` imagined deals, and takes the best."""

    code = EXPERT

    def __init__(self, seed: int | None = None, deals: int = 40) -> None:
        self.deals = whole_number("deals", deals, 1, MAX_DEALS)
        super().__init__(seed)

    def act(self, view: View) -> int:
        return self._search(view, np.zeros(1, SEARCH), every_action=False)

    def estimates(self, view: View) -> dict[int, float]:
        """The share of play-outs won after each legal action, the best first."""
        searches = np.zeros(1, SEARCH)
        choice = self._search(view, searches, every_action=True)
        return by_action(view, choice, searches["wins"][0] / (self.deals * WHOLE_WIN))

    def _search(self, view: View, searches: Records, every_action: bool) -> int:
        check_turn(view)
        actions, rows = np.zeros((2, 1), np.int64)
        expert_actions(actions, view.as_states(), rows, self._minds, rows, searches, every_action)
        return int(actions[0])


def by_action(view: View, choice: int, values: Any) -> dict[int, float]:
    """Candidates' values for the legal actions, `choice` first. An 8 counts as its best suit."""
    eight = values[choice] if choice >= NAME_SUIT else values[NAME_SUIT:].max()
    estimates = {
        action: float(eight if EIGHTS >> action & 1 else values[action])
        for action in view.legal_actions
    }
    if choice not in estimates:
        choice = next(action for action in estimates if EIGHTS >> action & 1)
    ranked = sorted(estimates, key=lambda action: (action != choice, -estimates[action]))
    return {action: estimates[action] for action in ranked}


LEVELS: dict[str, type[Level]] = {"easy": Easy, "medium": Medium, "hard": Hard, "expert": Expert}


@entry
def _act(minds: Records, seen: Records) -> int:
    state = seen[0]
    choices = worth_choosing(open_actions(state))
    return heuristic_action(minds[0], state.table, state.hands[state.table.mover], choices)
