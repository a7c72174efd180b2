"""Torch's settings, and its optimisers as plain tensors for a checkpoint."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ...agents.loading.torch_weights import as_array
from ...agents.neural.checkpoint import Tensors, under
from ...game import InputError
from ...game.plumbing.errors import brief


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:100]
        raise InputError(
            f"device {brief(device)} cannot be used here ({cause}); "
            "give cpu, or cuda or mps where torch finds one"
        ) from None


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    usual = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Torch's random numbers on the CPU follow `seed` within the block, and the caller's after."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def pack_optimiser(optimiser: torch.optim.Optimizer) -> dict[str, Any]:
    return {
        f"optimiser.{parameter}.{key}": as_array(tensor)
        for parameter, state in optimiser.state_dict()["state"].items()
        for key, tensor in state.items()
    }


def restore_optimiser(optimiser: torch.optim.Optimizer, tensors: Tensors) -> None:
    states: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    for name, array in under("optimiser.", tensors).items():
        parameter, key = name.split(".")
        states[int(parameter)][key] = torch.tensor(array)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(states)})
