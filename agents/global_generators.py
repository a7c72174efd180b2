"""The global random generators of Python, NumPy and torch, from which a user's code may draw."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@contextmanager
def global_generators_restored() -> Iterator[None]:
    """After the block, the caller's own random numbers go on where they were."""
    torch = sys.modules.get("torch")
    pythons = random.getstate()
    numpys = np.random.get_state(legacy=False)  # noqa: NPY002
    torchs = torch.get_rng_state() if torch else None
    try:
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)  # noqa: NPY002
        if torch:
            torch.set_rng_state(torchs)
