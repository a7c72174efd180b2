"""Master: the champion, with search over imagined deals wherever it may be wrong."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game import InputError, Rules, View, Views
from ...game.cards import ACTIONS
from ...game.imagine import imagine_states
from ...game.plumbing.errors import whole_number
from ...game.plumbing.streams import check_seed
from ...game.plumbing.structs import Floats, Integers
from ..candidates import NO_ACTION, PLAN, begin_moves, by_action, finish_moves
from ..memory import CopyForEachSeat
from ..neural.champion import champion_network
from ..neural.networks import PREFERENCE, VALUE, MoveNetwork, win_chances
from ..protocols import Traits, check_turn, check_turns
from .past_choices import Choice, likelihoods, recent_choices
from .play_outs import Deals, play_candidates

MAX_PLAY_OUTS = 100_000
_LARGEST_GAP = 14.0  # a candidate whose preference is further behind is not searched
# The network's outputs are the prior on a candidate's reward, give or take a spread.
_REWARD_PER_PREFERENCE, _REWARD_PER_VALUE = 0.003, 0.5
_SPREAD_AT_FULL_STOCK, _SPREAD_AT_EMPTY_STOCK = 0.012, 0.055
_GAP_THAT_DOUBLES_SPREAD = 6.0
_DEEPER_BELOW_STOCK = 0.5  # before that, longer play-outs add only noise
_FIRST_DEALS = 64
_MOST_DEALS_AT_ONCE = 2048  # which bounds the memory, and the wait after Ctrl-C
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
        self._seats = CopyForEachSeat(partial(Master, 0, self.play_outs, network))
        self.reset(seed)

    def reset(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(check_seed(seed))
        self._plan = np.zeros(1, PLAN)

    def traits_for(self, rules: Rules) -> Traits:
        traits = self._network_for(rules).traits_for(rules)
        identity = f"master with {self.play_outs} play-outs on {traits.identity}"
        return Traits(games_per_chunk=8, identity=identity, weights=traits.weights)

    def act(self, view: View) -> int:
        check_turn(view)
        seen = view.as_seen()
        if (planned := int(finish_moves(self._plan, seen)[0])) != NO_ACTION:
            return planned
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        network = self._network_for(view.rules)
        moves, outputs, favourite = network.score_view(view)
        behind = outputs - outputs[favourite]
        gaps = -behind[:, PREFERENCE]
        close = np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps < _LARGEST_GAP)]
        best = self._narrow_down(view, moves.candidates[close], _prior(view, behind[close]))
        return int(begin_moves(self._plan, seen, moves.candidates[close[best : best + 1]])[0])

    def act_batch(self, views: Views) -> Integers:
        check_turns(views)
        return self._seats.act_batch(views)

    def estimates(self, view: View) -> dict[int, float]:
        """The chance of winning after each legal action, the best first.

        It shares the play-outs evenly among the moves, where `act` drops the weak ones early.
        """
        check_turn(view)
        moves, outputs, _ = self._network_for(view.rules).score_view(view)
        order = np.argsort(-outputs[:, PREFERENCE], kind="stable")
        candidates, deals = moves.candidates[order], max(2, self.play_outs // len(order))
        results = self._results(view, recent_choices(view), candidates, deals)
        rewards = np.array([results[0].mean()])
        if len(order) > 1:
            rewards = rewards + _leads(results, _prior(view, outputs[order] - outputs[order[0]]))[0]
        chances, best = np.zeros(ACTIONS), candidates[[rewards.argmax()]]
        chances[candidates] = win_chances(rewards, view.rules.players)
        begin_moves(self._plan, view.as_seen(), best)  # so that `act` names the suit that was meant
        return by_action(view, int(best[0]), chances)

    def _network_for(self, rules: Rules) -> MoveNetwork:
        return self._network or champion_network(rules)

    def _narrow_down(self, view: View, candidates: Integers, prior: Prior) -> int:
        """Play the candidates out on ever more deals, and drop those that fall clearly behind."""
        left = np.arange(len(candidates))
        results = np.zeros((len(left), 0))
        budget, deals = self.play_outs, _FIRST_DEALS
        choices = recent_choices(view) if len(left) > 1 else []
        while len(left) > 1 and (deals := min(deals, budget // len(left))) > 1:
            results = np.hstack([results, self._results(view, choices, candidates[left], deals)])
            budget -= len(left) * deals
            lead, error = _leads(results, Prior(prior.reward[left], prior.spread[left]))
            order = np.argsort(-lead, kind="stable")
            hopes = lead[order] + _DROP_AT_ERRORS * error[order] - lead[order[0]]
            hopes[0] = np.inf
            order = order[hopes > _WORTHWHILE_LEAD]
            left, results, deals = left[order], results[order], results.shape[1]
        return left[0]

    def _results(
        self, view: View, choices: list[Choice], candidates: Integers, deals: int
    ) -> Values:
        """[candidates, deals] of rewards."""
        network = self._network_for(view.rules)
        depth = 1 if _unseen_stock(view) > _DEEPER_BELOW_STOCK else 2
        parts = []
        for done in range(0, deals, _MOST_DEALS_AT_ONCE):
            count = min(_MOST_DEALS_AT_ONCE, deals - done)
            likely = self._likely_deals(network, view, choices, count)
            parts.append(play_candidates(network, likely, candidates, depth))
        return np.hstack(parts)

    def _likely_deals(
        self, network: MoveNetwork, view: View, choices: list[Choice], count: int
    ) -> Deals:
        """Deals that fit the clues, resampled by how well they explain the rivals' choices."""
        states, slot_cards = imagine_states(view, count, int(self._rng.integers(2**63)))
        chances = likelihoods(network, choices, slot_cards)
        cumulative = np.cumsum(chances)
        marks = (np.arange(count) + self._rng.random()) / count * cumulative[-1]
        picked = cumulative.searchsorted(marks).clip(max=chances.size - 1)
        rows, models = np.divmod(picked, chances.shape[1])
        seeds = self._rng.integers(2**64, size=count, dtype=np.uint64)
        return Deals(states, rows, models, seeds, view.traces())


def _unseen_stock(view: View) -> float:
    """The share of the first stock that is left."""
    if any(move.reshuffled for move in view.history):
        return 0
    rules = view.rules
    return view.stock_size / (len(rules.pack) - 1 - rules.players * rules.hand_size)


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
