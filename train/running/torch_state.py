"""Torch's settings, and a trainer's state as tensors for a checkpoint."""

from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch

from ...agents.loading.torch_weights import as_array, load_weights, weights_of
from ...agents.neural.checkpoint import Tensors, prefixed, under
from ...game import InputError
from ...game.plumbing.errors import brief


def check_device(device: str, where: str = "here") -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:100]
        raise InputError(
            f"device {brief(device)} cannot be used {where} ({cause}); "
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


def pack(name: str, item: Any) -> Tensors:
    """A copy of an array, a dict, a list, an optimiser or anything with a state dict."""
    if isinstance(item, torch.Tensor | np.ndarray):
        return {name: as_array(torch.as_tensor(item))}
    return prefixed(f"{name}.", weights_of(_with_state_dict(name, item)))


def restore(name: str, item: Any, tensors: Tensors) -> None:
    """In place, from what `pack` gave."""
    if not isinstance(item, torch.Tensor | np.ndarray):
        state = under(f"{name}.", tensors)
        load_weights(_with_state_dict(name, item), state, f"{name} cannot be set from a checkpoint")
    elif name in tensors:  # an earlier release may not have kept it
        torch.as_tensor(item).detach().copy_(torch.tensor(tensors[name]))


def _with_state_dict(name: str, item: Any) -> Any:
    if isinstance(item, torch.optim.Optimizer):
        return _Optimiser(item)
    if isinstance(item, dict | list | deque):
        return _Container(name, item)
    if not hasattr(item, "state_dict"):
        raise InputError(
            f"{name} is {brief(item)}, which a resume could not set in place: give run.updates "
            "arrays, tensors, dicts, lists and things with state_dict and load_state_dict"
        )
    return item


class _Container(NamedTuple):
    name: str
    items: Any

    def state_dict(self) -> dict[str, Any]:
        return {self.name: dict(self.items) if isinstance(self.items, dict) else list(self.items)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.items.clear()
        add = self.items.update if isinstance(self.items, dict) else self.items.extend
        add(state[self.name])


class _Optimiser(NamedTuple):
    """Its state dict, made flat: `3.exp_avg` belongs to the fourth parameter."""

    optimiser: torch.optim.Optimizer

    def state_dict(self) -> dict[str, Any]:
        whole = self.optimiser.state_dict()
        flat = {f"{at}.{key}": v for at, each in whole["state"].items() for key, v in each.items()}
        return flat | {"groups": whole["param_groups"]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        groups = state.pop("groups", self.optimiser.state_dict()["param_groups"])
        parameters = [each for group in self.optimiser.param_groups for each in group["params"]]
        states = defaultdict(dict)
        for name, value in state.items():
            at, key = name.split(".")
            parameter = parameters[int(at)]
            # Fused optimisers walk raw memory, so a moment needs its parameter's strides.
            if not parameter.is_contiguous() and getattr(value, "shape", None) == parameter.shape:
                value = torch.empty_like(parameter).copy_(value)
            states[int(at)][key] = value
        self.optimiser.load_state_dict({"state": dict(states), "param_groups": groups})
