"""Random streams (SplitMix64), and how one seed becomes many unrelated ones."""

import secrets
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .bits import count, nth_member
from .compiled import entry, inlined
from .errors import whole_number
from .state import Stream

MAX_SEED = 2**64 - 1
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Purpose(IntEnum):
    """Each purpose gets other deals from the same seed, so no agent is tested on its training."""

    ENVIRONMENT = 0
    EVALUATION = 1
    TRAINING = 2
    MONITORING = 3
    AGENT = 4


def check_seed(seed: Any) -> int:
    """The seed as a plain int, or a fresh one for None."""
    return secrets.randbits(64) if seed is None else whole_number("seed", seed, 0, MAX_SEED)


def derive_seed(seed: int | None, *path: int) -> int:
    """A seed that is unrelated to those of other paths, and to those of neighbouring seeds."""
    sequence = np.random.SeedSequence(check_seed(seed), spawn_key=path)
    return int(sequence.generate_state(1, np.uint64)[0])


def child_seeds(parents: Any, indices: Any) -> NDArray[np.uint64]:
    """The `indices`-th children of `parents`, broadcast: a quick `derive_seed` for arrays."""
    pairs = np.broadcast_arrays(np.asarray(parents, np.uint64), np.asarray(indices, np.uint64))
    children = pairs[0].copy()
    _become_children(children.reshape(-1), pairs[1].flatten())
    return children


def seat_seeds(game_seeds: NDArray[np.uint64], players: int, round_: Any = 0) -> NDArray[np.uint64]:
    """[games, players] for `Agent.reset`: 32 bits, which every generator accepts.

    Each `round_` of one deal gets other seeds.
    """
    children = np.asarray(round_)[..., None] * players + np.arange(players)
    return child_seeds(game_seeds[:, None], children) >> np.uint64(32)


@entry
def _become_children(seeds: NDArray[np.uint64], indices: NDArray[np.uint64]) -> None:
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
def random_fraction(stream: Stream) -> Any:
    return np.int64(random_bits(stream) >> np.uint64(11)) / 2.0**53


@inlined
def random_member(stream: Stream, bits: int) -> int:
    return nth_member(bits, random_below(stream, count(bits)))
