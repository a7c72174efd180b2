"""Master: the champion, with search over imagined deals wherever it may be wrong."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..game import InputError, Rules, View
from ..game.cards import CARDS
from ..game.errors import whole_number
from ..game.imagine import imagine_states
from ..game.state import Floats, Integers
from ..game.streams import check_seed
from .base import check_turn
from .champion import champion_network
from .hindsight import Choice, likelihoods, recent_choices
from .networks import PREFERENCE, VALUE, MoveNetwork
from .play_outs import Deals, play_out

MAX_PLAY_OUTS = 100_000
_LARGEST_GAP = 14.0  # a candidate whose preference is further behind is not searched
# The network's outputs are the prior on a candidate's reward, give or take a spread.
_REWARD_PER_PREFERENCE, _REWARD_PER_VALUE = 0.003, 0.5
_SPREAD_AT_FULL_STOCK, _SPREAD_AT_EMPTY_STOCK = 0.012, 0.055
_GAP_THAT_DOUBLES_SPREAD = 6.0
_DEEPER_BELOW_STOCK = 0.5  # before that, longer play-outs add only noise
_FIRST_DEALS = 64
_RESAMPLING_NOISE = 1.2  # deals share hands, so they tell less than independent ones would
# A candidate drops out unless, this many standard errors up, it would lead by a worthwhile reward.
_DROP_AT_ERRORS = 1.5
_WORTHWHILE_LEAD = 0.006

Values = NDArray[np.float64]


class Prior(NamedTuple):
    reward: Values
    spread: Values


class Master:
    """`play_outs` is the most that it spends on a move. `network` replaces the champion."""

    def __init__(
        self, seed: int | None = None, play_outs: int = 1500, network: MoveNetwork | None = None
    ) -> None:
        self.play_outs = whole_number("play_outs", play_outs, 64, MAX_PLAY_OUTS)
        if network is not None and not isinstance(network, MoveNetwork):
            raise InputError("network must be a self-play agent, such as make_agent('runs/mine')")
        self._network = network
        self.reset(seed)

    def reset(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(check_seed(seed))
        self._plan: tuple[int, int] | None = None  # a move's number, and the suit to name then

    def check_rules(self, rules: Rules) -> None:
        self._network_for(rules).check_rules(rules)

    def act(self, view: View) -> int:
        check_turn(view)
        plan, self._plan = self._plan, None
        if plan and view.naming_suit and plan[0] == len(view.history):
            return plan[1]
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        network = self._network_for(view.rules)
        moves, outputs, favourite = network.score_view(view)
        behind = outputs - outputs[favourite]
        gaps = -behind[:, PREFERENCE]
        close = np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps < _LARGEST_GAP)]
        actions, candidates = moves.actions[close], moves.candidates[close]
        prior = _prior(view, behind[close])
        best = self._race(network, view, actions, candidates, prior) if len(close) > 1 else 0
        if actions[best] != candidates[best]:
            self._plan = (len(view.history) + 1, int(candidates[best]))
        return int(actions[best])

    def _network_for(self, rules: Rules) -> MoveNetwork:
        return self._network or champion_network(rules)

    def _race(
        self,
        network: MoveNetwork,
        view: View,
        actions: Integers,
        candidates: Integers,
        prior: Prior,
    ) -> int:
        """Play the candidates out on ever more deals, and drop those that fall clearly behind."""
        racing = np.arange(len(candidates))
        results = np.zeros((len(racing), 0))
        budget, deals = self.play_outs, _FIRST_DEALS
        choices = recent_choices(view)
        depth = 1 if _unseen_stock(view) > _DEEPER_BELOW_STOCK else 2
        while len(racing) > 1 and (deals := min(deals, budget // len(racing))) > 1:
            likely = self._likely_deals(network, view, choices, deals)
            outcomes = play_out(network, likely, actions[racing], candidates[racing], depth)
            results = np.hstack([results, outcomes])
            budget -= outcomes.size
            lead, error = _leads(results, Prior(prior.reward[racing], prior.spread[racing]))
            order = np.argsort(-lead, kind="stable")
            hopes = lead[order] + _DROP_AT_ERRORS * error[order] - lead[order[0]]
            hopes[0] = np.inf
            order = order[hopes > _WORTHWHILE_LEAD]
            racing, results, deals = racing[order], results[order], results.shape[1]
        return racing[0]

    def _likely_deals(
        self, network: MoveNetwork, view: View, choices: list[Choice], count: int
    ) -> Deals:
        """Deals that fit the clues, resampled by how well they explain the rivals' choices."""
        states, slot_cards = imagine_states(view, count, int(self._rng.integers(2**63)))
        chances = likelihoods(network, choices, slot_cards)
        cumulative = np.cumsum(chances)
        marks = (np.arange(count) + self._rng.random()) / count * cumulative[-1]
        picked = cumulative.searchsorted(marks).clip(max=chances.size - 1)
        rows, styles = np.divmod(picked, chances.shape[1])
        return Deals(states, rows, styles, self._rng.integers(2**64, size=count, dtype=np.uint64))


def _unseen_stock(view: View) -> float:
    """The share of the first stock that is left."""
    if any(move.reshuffled for move in view.history):
        return 0
    return view.stock_size / (CARDS - 1 - view.rules.players * view.rules.hand_size)


def _prior(view: View, behind: Floats) -> Prior:
    """The network errs most where most cards are known, and on moves that it seldom makes."""
    spread = np.interp(_unseen_stock(view), [0, 1], [_SPREAD_AT_EMPTY_STOCK, _SPREAD_AT_FULL_STOCK])
    preference, value = behind[:, [PREFERENCE, VALUE]].T.astype(np.float64)
    return Prior(
        _REWARD_PER_PREFERENCE * preference + _REWARD_PER_VALUE * value,
        spread / (view.rules.players - 1) * (1 - preference / _GAP_THAT_DOUBLES_SPREAD),
    )


def _leads(results: Values, prior: Prior) -> tuple[Values, Values]:
    """Each candidate's estimated lead over the first, and its standard error."""
    differences = results - results[0]
    noise = _RESAMPLING_NOISE * differences.var(axis=1) / results.shape[1]
    doubt = np.maximum(prior.spread, prior.spread[0]) ** 2
    trust = doubt / (doubt + noise)
    lead = trust * differences.mean(axis=1) + (1 - trust) * (prior.reward - prior.reward[0])
    error = np.sqrt(trust * noise)
    error[0] = error[lead[1:].argmax() + 1]  # as unsure as its closest challenger
    return lead, error
