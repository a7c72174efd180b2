"""The global random generators together with those of a device, such as a GPU."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from ...global_generators import global_generators_restored, seed_global_generators


def seed_everything(seed: int, device: str = "cpu") -> None:
    seed_global_generators(seed)
    if device != "cpu":
        torch.manual_seed(seed)


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """They follow `seed` within the block, and are the caller's again after."""
    with global_generators_restored(), ExitStack() as cleanup:
        if device != "cpu":
            kind = torch.device(device).type
            count = torch.get_device_module(kind).device_count()
            cleanup.enter_context(torch.random.fork_rng(range(count), device_type=kind))
        seed_everything(seed, device)
        yield
