"""Torch's settings, and its models and optimisers as plain tensors for a checkpoint."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ..agents.checkpoint import Tensors
from ..game import InputError
from ..game.errors import brief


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


def pack(model: torch.nn.Module, optimiser: torch.optim.Optimizer) -> dict[str, Any]:
    tensors = {f"model.{name}": tensor for name, tensor in model.state_dict().items()}
    for parameter, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{parameter}.{key}": tensor for key, tensor in state.items()}
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


def restore(model: torch.nn.Module, optimiser: torch.optim.Optimizer, tensors: Tensors) -> None:
    try:
        model.load_state_dict(_under("model.", tensors))
    except RuntimeError:
        raise InputError(
            "the run's checkpoint does not fit its config.toml: trainer, rules and hidden_sizes "
            "cannot change in mid-run"
        ) from None
    states: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    for name, tensor in _under("optimiser.", tensors).items():
        parameter, key = name.split(".")
        states[int(parameter)][key] = tensor
    optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(states)})


def _under(prefix: str, tensors: Tensors) -> dict[str, torch.Tensor]:
    return {
        name.removeprefix(prefix): torch.tensor(array)
        for name, array in tensors.items()
        if name.startswith(prefix)
    }
