"""The four levels as agents."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from ...game import ACTIONS, NAME_SUIT, Rules, View, Views
from ...game.engine import WHOLE_WIN
from ...game.imagine import MAX_DEALS
from ...game.plumbing.compiled import entry
from ...game.plumbing.errors import whole_number
from ...game.plumbing.streams import STREAM, check_seed
from ...game.plumbing.structs import Integers, Structs, struct
from ...game.views import SEAT_INDEX
from ...jobs.threads import stop_if_asked
from ..candidates import PLAN
from ..estimates import Estimates
from ..memory import SeatMemory, seat_seeds_of
from ..protocols import Reads, Traits, check_turn, check_turns
from .expert import SEARCH, expert_actions, wins_by_deal
from .heuristics import AGENT_STREAM, EASY, HARD, MEDIUM, heuristic_action, worth_choosing

# All that a level keeps for one seat in one game.
MEMORY = struct(stream=STREAM, plan=PLAN, game=np.int64)
_DEALS_BETWEEN_INTERRUPTS = 4000  # compiled code cannot be interrupted, so calls are kept short


class Level(ABC):
    """`act` draws from the stream of `reset(seed)`, and `act_batch` from each seat's own."""

    def __init__(self, seed: int | None = None) -> None:
        self._seats = SeatMemory(MEMORY)
        self.reset(seed)

    def reset(self, seed: int | None) -> None:
        """Begin a new game. The seed decides the agent's random choices in it."""
        self._memory = _fresh_memories(np.array([check_seed(seed)], np.uint64))

    def act(self, view: View) -> int:
        """Choose one of `view.legal_actions`."""
        check_turn(view)
        return int(self._decide(view.info_states(), self._memory)[0])

    def act_batch(self, views: Views) -> Integers:
        """Choose an action for each view."""
        check_turns(views)
        stored = self._seats.items_for(views)
        places = views._metadata[SEAT_INDEX]
        memories = stored.take(places)
        games = views.game + 1  # 0 is for none yet
        is_new = memories["game"] != games
        memories[is_new] = _fresh_memories(seat_seeds_of(views)[is_new].astype(np.uint64))
        memories["game"] = games
        actions = self._decide(views.info_states(), memories)
        stored[places] = memories
        return actions

    @abstractmethod
    def _decide(self, info: Structs, memories: Structs) -> Integers: ...


def _fresh_memories(seeds: Structs) -> Structs:
    memories = np.zeros(len(seeds), MEMORY)
    memories["stream"]["position"] = seeds ^ AGENT_STREAM
    return memories


class _Heuristic(Level):
    code: ClassVar[int]

    def traits_for(self, rules: Rules) -> Traits:
        return Traits(Reads.NOTHING, self.code, True, 2**15, f"level {self.code}")

    def _decide(self, info: Structs, memories: Structs) -> Integers:
        actions = np.empty(len(info), np.int64)
        _heuristic_actions(actions, self.code, info, memories)
        return actions


class Easy(_Heuristic):
    """Plays a random playable card and names a random suit."""

    code = EASY


class Medium(_Heuristic):
    """Keeps its wild cards and names its longest suit, but decides like Easy one time in four."""

    code = MEDIUM


class Hard(_Heuristic):
    """Keeps its wild cards, and steers to its long suits and the one the next player lacked."""

    code = HARD


class Expert(Level):
    """Plays each candidate out with Hard in `deals` imagined deals, and takes the best."""

    def __init__(self, seed: int | None = None, deals: int = 40) -> None:
        self.deals = whole_number("deals", deals, 1, MAX_DEALS)
        super().__init__(seed)

    def traits_for(self, rules: Rules) -> Traits:
        games = max(1, min(512, 10_240 // self.deals))
        identity = f"expert with {self.deals} deals"
        return Traits(Reads.CLUES, on_threads=True, games_per_block=games, identity=identity)

    def estimates(self, view: View) -> Estimates:
        """The share of the play-outs that each legal action wins, in the deals that it acts on."""
        check_turn(view)
        wins = np.zeros((self._checked_deals(), ACTIONS), np.int64)
        wins_by_deal(wins, view.info_states(), self._memory.copy(), np.zeros(1, SEARCH))
        own_move = self.act(view)
        best_suit = NAME_SUIT + wins[:, NAME_SUIT:].sum(axis=0).argmax()
        shares = {
            action: wins[:, best_suit if view.rules.role(action) == "wild" else action] / WHOLE_WIN
            for action in view.legal_actions
        }
        return Estimates.measured(shares, own_move, np.arange(len(wins)))

    def _decide(self, info: Structs, memories: Structs) -> Integers:
        actions = np.empty(len(info), np.int64)
        searches = np.zeros(1, SEARCH)
        deals = self._checked_deals()
        at_once = max(1, _DEALS_BETWEEN_INTERRUPTS // deals)
        for first in range(0, len(info), at_once):
            stop_if_asked()
            part = slice(first, first + at_once)
            expert_actions(actions[part], info[part], memories[part], deals, searches)
        return actions

    def _checked_deals(self) -> int:
        return whole_number("deals", self.deals, 1, MAX_DEALS)


LEVELS: dict[str, type[Level]] = {"easy": Easy, "medium": Medium, "hard": Hard, "expert": Expert}


@entry
def _heuristic_actions(actions: Integers, level: int, infos: Structs, memories: Structs) -> None:
    for at in range(len(infos)):
        info, stream = infos[at], memories[at].stream
        choices = worth_choosing(info.legal)
        actions[at] = heuristic_action(level, info.public, info.hand, choices, stream)
