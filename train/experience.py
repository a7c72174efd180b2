"""Plays whole games with the learner, and turns its decisions into training samples."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from ..agents.base import BatchAgent
from ..agents.batch import can_batch
from ..agents.networks import PREFERENCE, VALUE, MoveNetwork
from ..agents.players import Player
from ..arena.games import play_games
from ..game import Rules
from ..game.compiled import entry
from ..game.game import rewards
from ..game.state import STREAM, Floats, Integers, Records, record
from ..game.streams import child_seeds, random_fraction, seat_seeds
from .config import SelfPlayConfig

DECISION = record(
    game=np.int64,
    seat=np.int64,
    candidates=np.int64,  # each has a row of features
    chosen=np.int64,  # among the candidates
    log_probability=np.float32,
    chosen_value=np.float32,
    value=np.float32,  # the policy's average over the candidates' values
    target=np.float32,
)


class Experience(NamedTuple):
    decisions: Records
    features: list[Floats]  # pieces of [candidates, features], one decision after another


def gather_in_parallel(
    threads: Executor,
    network: MoveNetwork,
    config: SelfPlayConfig,
    rivals: Sequence[Player],
    seating: Integers,
    seeds: Records,
) -> Experience:
    """`gather_experience`, shared out where compiled code lets threads run side by side."""
    parts = config.threads if all(can_batch(rival.agent) for rival in rivals) else 1

    def gather(games: Integers) -> Experience:
        rules, gae_lambda = config.rules, config.gae_lambda
        return gather_experience(network, rules, rivals, seating[games], seeds[games], gae_lambda)

    return join(list(threads.map(gather, np.array_split(np.arange(len(seeds)), parts))))


def gather_experience(
    network: MoveNetwork,
    rules: Rules,
    rivals: Sequence[Player],
    seating: Integers,
    seeds: Records,
    gae_lambda: float,
) -> Experience:
    """Play a game for each seed. In `seating`, 0 is the learner and 1 the first rival."""
    learner = _Learner(network, child_seeds(seeds, rules.players))
    players = [Player("learner", learner), *rivals]
    states = play_games(rules, players, seating, seeds, seat_seeds(seeds, rules.players))
    experience = join(learner.rounds)
    final_rewards = rewards(states, rules.players)
    _fill_targets(experience.decisions, final_rewards, gae_lambda)
    return experience


def join(parts: Sequence[Experience]) -> Experience:
    # As bytes, since NumPy joins records field by field.
    decisions = np.concatenate([part.decisions.view(np.uint8) for part in parts]).view(DECISION)
    return Experience(decisions, [piece for part in parts for piece in part.features])


class _Learner(BatchAgent):
    """Samples its moves from the network's policy, and keeps every decision."""

    def __init__(self, network: MoveNetwork, seeds: Records) -> None:
        self.rounds = [Experience(np.empty(0, DECISION), [])]
        self._network = network
        self._streams = seeds.view(STREAM)
        # An 8 and its suit are one decision but two actions. Zero where no suit is waiting.
        self._suit_to_name = np.zeros(len(seeds), np.int64)

    def choose(self, states: Records, rows: Integers) -> Integers:
        actions = self._suit_to_name[rows]
        self._suit_to_name[rows] = 0
        deciding = actions == 0
        rows = rows[deciding]
        moves, outputs, best = self._network.score(states, rows)
        decisions = np.empty(len(rows), DECISION)
        _sample(decisions, states, rows, self._streams, moves.starts, outputs, best)
        self.rounds.append(Experience(decisions, [moves.features]))
        chosen = moves.starts[:-1] + decisions["chosen"]
        first_actions, candidates = moves.actions[chosen], moves.candidates[chosen]
        actions[deciding] = first_actions
        self._suit_to_name[rows] = candidates * (candidates != first_actions)
        return actions


@entry
def _sample(
    decisions: Records,
    states: Records,
    rows: Integers,
    streams: Records,
    starts: Integers,
    outputs: Floats,
    best: Integers,
) -> None:
    for at in range(len(rows)):
        top = outputs[best[at], PREFERENCE]
        weights = value = 0.0
        chosen = starts[at]
        for candidate in range(starts[at], starts[at + 1]):
            weight = np.exp(outputs[candidate, PREFERENCE] - top)
            weights += weight
            value += weight * outputs[candidate, VALUE]
            if random_fraction(streams[rows[at]]) * weights < weight:  # reservoir sampling
                chosen = candidate
        decision = decisions[at]
        decision.game, decision.seat = rows[at], states[rows[at]].table.mover
        decision.candidates, decision.chosen = starts[at + 1] - starts[at], chosen - starts[at]
        decision.log_probability = outputs[chosen, PREFERENCE] - top - np.log(weights)
        decision.chosen_value = outputs[chosen, VALUE]
        decision.value = value / weights


@entry
def _fill_targets(decisions: Records, returns: Records, gae_lambda: float) -> None:
    """Expected-SARSA(lambda) returns, chained through each seat's own decisions."""
    for at in range(len(decisions) - 1, -1, -1):
        decision = decisions[at]
        target = decision.target = returns[decision.game, decision.seat]
        surprise = target - decision.chosen_value
        returns[decision.game, decision.seat] = decision.value + gae_lambda * surprise


class Minibatch(NamedTuple):
    features: Floats  # [rows, inputs], one decision's candidates after another's
    decision_of_row: Integers  # [rows]
    chosen_row: Integers  # [decisions]
    log_probability: Floats
    advantage: Floats
    target: Floats


def minibatches(experience: Experience, size: int, rng: np.random.Generator) -> Iterator[Minibatch]:
    """All the decisions, shuffled, in even parts of about `size`."""
    order = rng.permutation(len(experience.decisions))
    decisions = experience.decisions.take(order)
    ends = np.cumsum(decisions["candidates"])
    starts = ends - decisions["candidates"]
    features = _shuffled_features(experience, starts[np.argsort(order)])
    unshuffled_advantage = experience.decisions["target"] - experience.decisions["value"]
    advantage = unshuffled_advantage[order] * (1 / (unshuffled_advantage.std() + np.float32(1e-3)))
    for picked in np.array_split(np.arange(len(order)), max(1, round(len(order) / size))):
        part, first_row = decisions[picked[0] : picked[-1] + 1], starts[picked[0]]
        yield Minibatch(
            features[first_row : ends[picked[-1]]],
            np.repeat(np.arange(len(part)), part["candidates"]),
            starts[picked] - first_row + part["chosen"],
            part["log_probability"].copy(),
            advantage[picked],
            part["target"].copy(),
        )


def _shuffled_features(experience: Experience, new_starts: Integers) -> Floats:
    """Copy each row once, straight to its place among the shuffled decisions."""
    sizes = experience.decisions["candidates"]
    places = np.arange(sizes.sum()) + (new_starts - np.cumsum(sizes) + sizes).repeat(sizes)
    features = np.empty((len(places), experience.features[0].shape[1]), np.float32)
    for piece in experience.features:
        features[places[: len(piece)]] = piece
        places = places[len(piece) :]
    return features
