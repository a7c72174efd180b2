"""Monte-Carlo policy improvement (Tesauro and Galperin, 1996) over determinizations.

For each decision it imagines deals, keeps those that explain the opponents' choices, and plays
each move out in them. The policy gives a Gaussian prior on each move's advantage over its own
favourite. Round by round the play-outs sharpen that, and moves that cannot gain much drop out.
"""

from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from ...game import InputError, Rules, View, Views
from ...game.plumbing.errors import brief, whole_number
from ...game.plumbing.streams import check_seed
from ...game.plumbing.structs import Flags, Integers
from ...jobs.threads import stop_if_asked
from ..estimates import Estimates
from ..game_loop.game_batch import MAX_PLAY_OUTS
from ..protocols import Traits, check_turn, check_turns, policy_of, traits_of
from .opponent_models import OpponentModel, Values, likely_deals
from .play_outs import distinct_moves, play_moves
from .win_chances import estimates

USUAL_PLAY_OUTS = 1500
_ROUNDS = (1, 1, 2, 4, 4)  # their numbers of deals, in parts of which two moves use the budget
_GAMES_AT_ONCE = 4096  # which bounds the memory, and the wait after Ctrl-C

# The prior, in rewards. A gap is how far a move's logit is behind the favourite's.
_LARGEST_GAP, _REWARD_PER_GAP, _GAP_THAT_DOUBLES_SD = 14.0, 0.006, 14.0
_SD_AT_FULL_STOCK, _SD_AT_EMPTY_STOCK, _SMALL_HAND = 0.025, 0.15, 3
_VARIANCE_FROM_HANDS = 0.1  # the share of a play-out's that deals with the same hands have alike
_TWICE_AS_DEEP_BELOW_STOCK = 0.5  # before that, longer play-outs add only noise
# A move drops out unless, this many standard deviations up, it would lead by a worthwhile reward.
_DROP_AT_SDS, _WORTHWHILE_LEAD = 1.5, 0.035


class Gaussian(NamedTuple):
    """A belief about each move's advantage over the policy's favourite."""

    mean: Values  # [decisions, 58]
    variance: Values  # [decisions, 58]


class Search:
    """Improves on the `policy` of `network`. `Master` explains the arguments."""

    def __init__(self, seed: int | None, play_outs: int, network: Any, opponent: Any) -> None:
        self.play_outs = whole_number("play_outs", play_outs, 64, MAX_PLAY_OUTS)
        self.network, self.opponent = network, opponent
        for name, agent in (("network", network), ("opponent", opponent)):
            if agent is not None and not callable(getattr(agent, "policy", None)):
                raise InputError(
                    f"{name} must be an agent with policy(views), "
                    f"such as make_agent('runs/mine'), not {brief(agent)}"
                )
        is_known = opponent is not None
        self._model = (
            OpponentModel.known(opponent) if is_known else OpponentModel.unknown(self.network)
        )
        self.reset(seed)

    def reset(self, seed: int | None) -> None:
        """Begin a new game. The seed decides which deals are imagined."""
        self._seed = check_seed(seed)

    @property
    def rules(self) -> Rules | None:
        return getattr(self.network, "rules", None)

    def traits_for(self, rules: Rules) -> Traits:
        own, theirs = (traits_of(agent, rules) for agent in (self.network, self._model.agent))
        identity = f"master:{self.play_outs} on {own.identity}"
        identity += "" if self.opponent is None else f" against {theirs.identity}"
        return Traits(
            on_threads=own.on_threads and theirs.on_threads,
            games_per_block=128,
            identity=own.identity and theirs.identity and identity,
            weights=own.weights,
        )

    def act(self, view: View) -> int:
        """Choose one of `view.legal_actions`, by search."""
        check_turn(view)
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        return int(self.act_batch(Views.of([view], self._seed % 2**62))[0])

    def estimates(self, view: View) -> Estimates:
        """The chance of winning after each legal action, with the agent's own move first."""
        return estimates(self.network, view, self._seed, self.act(view))

    def act_batch(self, views: Views) -> Integers:
        """Choose an action for each view, by search."""
        check_turns(views)
        probabilities, _ = policy_of(self.network, views)
        moves = distinct_moves(views, probabilities)
        logits = np.log(np.where(moves, probabilities, 0).astype(np.float64) + 1e-300)
        gaps = logits.max(axis=1, keepdims=True) - logits
        moves &= gaps < _LARGEST_GAP
        stock = _stock_left(views)
        prior = belief = _prior(gaps, stock, views.hand_sizes)
        depths = self._model.depth * np.where(stock > _TWICE_AS_DEEP_BELOW_STOCK, 1, 2)
        is_favourite = np.eye(moves.shape[1], dtype=bool)[gaps.argmin(axis=1)]

        # Each round counts by its evidence: how well its deals explain the opponents' choices.
        evidence = np.zeros((len(views), 1))
        sums = np.zeros(moves.shape)
        variances = np.zeros(moves.shape)
        budgets = np.full(len(views), self.play_outs)
        worthwhile = _WORTHWHILE_LEAD * min(1, USUAL_PLAY_OUTS / self.play_outs) ** 0.5
        for number, parts in enumerate(chain(_ROUNDS, repeat(_ROUNDS[-1]))):
            deals = min(self.play_outs * parts // (2 * sum(_ROUNDS)), _GAMES_AT_ONCE // 2)
            moves &= _may_lead(belief, moves, is_favourite, worthwhile)
            played = moves | is_favourite
            budgets -= deals * played.sum(axis=1)
            searching = np.flatnonzero((moves.sum(axis=1) > 1) & (budgets >= 0))
            if not len(searching):
                break
            at_once = max(1, _GAMES_AT_ONCE // (deals * max(2, self._model.proposals)))
            for rows in np.split(searching, range(at_once, len(searching), at_once)):
                stop_if_asked()
                weight, (mean, variance) = self._measure(
                    views[rows], played[rows], is_favourite[rows], depths[rows], deals, number
                )
                evidence[rows] += weight
                sums[rows] += weight * mean
                variances[rows] += weight**2 * variance
            total = np.where(evidence, evidence, np.nan)
            belief = _posterior(prior, Gaussian(sums / total, variances / total**2))
        return np.where(moves, belief.mean, -np.inf).argmax(axis=1)

    def _measure(
        self,
        views: Views,
        moves: Flags,
        is_favourite: Flags,
        depths: Integers,
        count: int,
        seed: int,
    ) -> tuple[Values, Gaussian]:
        """One round: its evidence, [decisions, 1], and the advantages that its play-outs show."""
        deals = likely_deals(self._model, views, count, seed)
        rewards = play_moves(self.network, self._model.agent, deals, moves, views.seat, depths)
        decisions = moves.nonzero()[0]
        advantages = rewards - rewards[is_favourite[moves]][decisions]
        shares = 1 / count + _VARIANCE_FROM_HANDS / deals.effective[decisions]
        mean = np.zeros(moves.shape)
        variance = np.zeros(moves.shape)
        mean[moves] = advantages.mean(axis=1)
        variance[moves] = advantages.var(axis=1) * shares
        return deals.evidence[:, None], Gaussian(mean, variance)


def _stock_left(views: Views) -> Values:
    """[decisions]: the share of the first stock that is still there."""
    rules = views.rules
    public = views.info_states()["public"]
    cards = np.where(public["reshuffles"] > 0, 0, public["stock_size"]).astype(np.float32)
    return cards / (len(rules.pack) - 1 - rules.players * rules.hand_size)


def _prior(gaps: Values, stock: Values, hand_sizes: Integers) -> Gaussian:
    """Search finds most where most cards are known, and where somebody may soon go out."""
    sd = np.interp(stock, [0, 1], [_SD_AT_EMPTY_STOCK, _SD_AT_FULL_STOCK])
    sd *= np.minimum(1, _SMALL_HAND / hand_sizes.min(axis=1)) ** 1.5 / (hand_sizes.shape[1] - 1)
    return Gaussian(-_REWARD_PER_GAP * gaps, (sd[:, None] * (1 + gaps / _GAP_THAT_DOUBLES_SD)) ** 2)


def _posterior(prior: Gaussian, measured: Gaussian) -> Gaussian:
    """Where nothing was measured, which shows as NaN, the prior stands."""
    shrinkage = np.nan_to_num(measured.variance / (measured.variance + prior.variance), nan=1)
    mean = shrinkage * prior.mean + (1 - shrinkage) * np.nan_to_num(measured.mean)
    return Gaussian(mean, shrinkage * prior.variance)


def _may_lead(belief: Gaussian, moves: Flags, is_favourite: Flags, worthwhile: float) -> Flags:
    """The leader, and the moves that more play-outs may yet put a worthwhile way ahead of it."""
    leader = np.where(moves, belief.mean, -np.inf).argmax(axis=1, keepdims=True)
    mean, variance = (np.take_along_axis(part, leader, axis=1) for part in belief)
    # The favourite's own advantage is surely 0, but its distance from the leader is not sure.
    sd = np.sqrt(np.where(is_favourite, variance, belief.variance))
    is_leader = np.arange(moves.shape[1]) == leader
    return is_leader | (belief.mean + _DROP_AT_SDS * sd - mean > worthwhile)
