"""Random streams (SplitMix64), and how one seed becomes many unrelated ones."""

import secrets
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from .bits import count, nth_member
from .compiled import entry, inlined
from .errors import whole_number
from .structs import Seeds, struct

Stream: TypeAlias = Any  # a STREAM
STREAM = struct(position=np.uint64)

MAX_SEED = 2**64 - 1
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Purpose(IntEnum):
    """Each purpose gets other deals from the same seed, so no agent is tested on its training."""

    ENVIRONMENT = 0
    EVALUATION = 1
    TRAINING = 2
    MONITORING = 3
    AGENT = 4
    SWEEP = 5


def check_seed(seed: Any) -> int:
    """The seed as a plain int, or a fresh one for None."""
    return secrets.randbits(64) if seed is None else whole_number("seed", seed, 0, MAX_SEED)


def derive_seed(seed: int | None, *path: int) -> int:
    """A seed that is unrelated to those of other paths, and to those of neighbouring seeds."""
    sequence = np.random.SeedSequence(check_seed(seed), spawn_key=path)
    return int(sequence.generate_state(1, np.uint64)[0])


def child_seeds(parents: Any, indices: Any) -> Seeds:
    """The `indices`-th children of `parents`, broadcast: a quick `derive_seed` for arrays."""
    parents = np.asarray(parents, np.uint64)
    indices = np.asarray(indices, np.uint64)
    shape = np.broadcast(parents, indices).shape
    children = np.empty(shape, np.uint64)
    spread = np.empty(shape, np.uint64)
    children[...], spread[...] = parents, indices
    _become_children(children.reshape(-1), spread.reshape(-1))
    return children


def seat_seeds(game_seeds: Seeds, players: int, round_: Any = 0) -> Seeds:
    """[games, players] for `Agent.reset`: 32 bits, which every generator accepts.

    Each `round_` of one deal gets other seeds.
    """
    seeds = np.empty((len(game_seeds), players), np.uint64)
    _fill_seat_seeds(seeds, game_seeds, np.full(len(game_seeds), round_))
    return seeds


@entry
def _fill_seat_seeds(seeds: Seeds, game_seeds: Any, rounds: Any) -> None:
    players = seeds.shape[1]
    for game in range(len(seeds)):
        for seat in range(players):
            seeds[game, seat] = seat_seed(game_seeds[game], rounds[game] * players + seat)


@inlined
def seat_seed(game_seed: Any, number: int) -> Any:
    return child_seed(game_seed, number) >> np.uint64(32)


@entry
def _become_children(seeds: Seeds, indices: Seeds) -> None:
    for position in range(len(seeds)):
        seeds[position] = child_seed(seeds[position], indices[position])


@inlined
def child_seed(parent: Any, index: Any) -> Any:
    # Scrambling the parent first keeps children apart from the parent's own stream.
    return _scramble(_scramble(~parent) + np.uint64(index) * _GOLDEN_RATIO)


@inlined
def _scramble(bits: Any) -> Any:
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@inlined
def random_bits(stream: Stream) -> Any:
    stream.position += _GOLDEN_RATIO
    return _scramble(stream.position)


@inlined
def random_below(stream: Stream, limit: int) -> Any:
    return np.int64(random_bits(stream) >> np.uint64(32)) * limit >> 32


@inlined
def as_fraction(bits: Any) -> Any:
    return np.int64(bits >> np.uint64(11)) / 2.0**53


@inlined
def random_member(stream: Stream, bits: int) -> int:
    return nth_member(bits, random_below(stream, count(bits)))
