"""The global random generators, from which a user's torch code may draw."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def seed_everything(seed: int, device: str = "cpu") -> None:
    if device == "cpu":
        torch.default_generator.manual_seed(seed)
    else:
        torch.manual_seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    random.seed(seed)


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """They follow `seed` within the block, and are the caller's again after."""
    numpys, pythons = np.random.get_state(), random.getstate()  # noqa: NPY002
    if device == "cpu":
        torchs = torch.random.fork_rng(devices=[])
    else:
        kind = torch.device(device).type
        count = torch.get_device_module(kind).device_count()
        torchs = torch.random.fork_rng(devices=range(count), device_type=kind)
    try:
        with torchs:
            seed_everything(seed, device)
            yield
    finally:
        np.random.set_state(numpys)  # noqa: NPY002
        random.setstate(pythons)
