"""Master: the champion, with search over imagined deals wherever it is unsure."""

import numpy as np
from numpy.typing import NDArray

from ..game import InputError, Rules, View
from ..game.errors import whole_number
from ..game.game import rewards
from ..game.imagine import imagine_states
from ..game.state import Integers, Records
from ..game.streams import check_seed
from .base import check_turn
from .batch import play_forced, step_rows
from .champion import champion_network
from .hindsight import Choice, likelihoods, recent_choices
from .networks import PREFERENCE, VALUE, MoveNetwork

MAX_PLAY_OUTS = 100_000
_OWN_DECISIONS_PLAYED = 2  # at the next one, the network's value ends the play-out
_LARGEST_GAP = 5.0  # a candidate whose preference is further behind is not searched
# The network's ranking is the prior: a unit of preference is worth this much reward, give or take.
_REWARD_PER_PREFERENCE = 0.006
_PRIOR_SPREAD = 0.04
_FIRST_DEALS = 64
# A candidate drops out unless, this many standard errors up, it would lead by a worthwhile reward.
_DROP_AT_ERRORS = 1.5
_WORTHWHILE_LEAD = 0.01

Values = NDArray[np.float64]


class Master:
    """`play_outs` is the most that it spends on a move. `network` replaces the champion."""

    def __init__(
        self, seed: int | None = None, play_outs: int = 1000, network: MoveNetwork | None = None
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
        moves, outputs, _ = network.score_view(view)
        gaps = outputs[:, PREFERENCE] - outputs[:, PREFERENCE].max()
        close = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps > -_LARGEST_GAP)]
        actions, candidates = moves.actions[close], moves.candidates[close]
        prior = _REWARD_PER_PREFERENCE * gaps[close].astype(np.float64)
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
        prior: Values,
    ) -> int:
        """Play the candidates out on ever more deals, and drop those that fall clearly behind."""
        racing = np.arange(len(candidates))
        results = np.zeros((len(racing), 0))
        budget, deals = self.play_outs, _FIRST_DEALS
        choices = recent_choices(view)
        while len(racing) > 1 and (deals := min(deals, budget // len(racing))) > 1:
            states = self._likely_deals(network, view, choices, deals)
            outcomes = _play_out(network, view, states, actions[racing], candidates[racing])
            results = np.hstack([results, outcomes])
            budget -= outcomes.size
            lead, error = _leads(results, prior[racing])
            order = np.argsort(-lead, kind="stable")
            hopes = lead[order] + _DROP_AT_ERRORS * error[order] - lead[order[0]]
            hopes[0] = np.inf
            order = order[hopes > _WORTHWHILE_LEAD]
            racing, results, deals = racing[order], results[order], results.shape[1]
        return racing[0]

    def _likely_deals(
        self, network: MoveNetwork, view: View, choices: list[Choice], count: int
    ) -> Records:
        """Deals that fit the clues, resampled by how well they explain the rivals' choices."""
        states, slot_cards = imagine_states(view, count, int(self._rng.integers(2**63)))
        cumulative = np.cumsum(likelihoods(network, choices, slot_cards))
        marks = (np.arange(count) + self._rng.random()) / count * cumulative[-1]
        return states[cumulative.searchsorted(marks).clip(max=count - 1)]


def _leads(results: Values, prior: Values) -> tuple[Values, Values]:
    """Each candidate's estimated lead over the first, and its standard error."""
    differences = results - results[0]
    noise = differences.var(axis=1) / results.shape[1]
    trust = _PRIOR_SPREAD**2 / (_PRIOR_SPREAD**2 + noise)
    lead = trust * differences.mean(axis=1) + (1 - trust) * (prior - prior[0])
    error = np.sqrt(trust * noise)
    error[0] = error[lead[1:].argmax() + 1]  # as unsure as its closest challenger
    return lead, error


def _play_out(
    network: MoveNetwork, view: View, deals: Records, actions: Integers, candidates: Integers
) -> Values:
    """[candidates, deals]: the reward after each candidate, with the network in every seat."""
    states = np.tile(deals, len(candidates))
    table = states["table"]
    values = np.zeros(len(states))
    decisions_left = np.full(len(states), _OWN_DECISIONS_PLAYED)
    rows = np.arange(len(states))
    actions, candidates = actions.repeat(len(deals)), candidates.repeat(len(deals))
    while len(rows):
        step_rows(states, rows, actions)
        naming = (actions != candidates) & (table["winners"][rows] == 0)
        step_rows(states, rows[naming], candidates[naming])
        rows = play_forced(states, rows)
        moves, outputs, best = network.score(states, rows)
        decisions_left[rows] -= table["mover"][rows] == view.seat
        going_on = decisions_left[rows] >= 0
        values[rows] = outputs[best, VALUE]
        rows, best = rows[going_on], best[going_on]
        actions, candidates = moves.actions[best], moves.candidates[best]
    final_rewards = rewards(states, view.rules.players)[:, view.seat]
    values = np.where(table["winners"], final_rewards, values)
    return values.reshape(-1, len(deals))
