"""Torch's settings, and a trainer's state as tensors for a checkpoint."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features

from ...agents.neural.checkpoint import Tensors, prefixed, under
from ...agents.neural.torch.weights import as_array, load_weights, weights_of
from ...game import InputError
from ...game.plumbing.errors import brief

_USE_SPAWN = 'Start it with multiprocessing.get_context("spawn")'


def check_device(device: str, where: str = "here") -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(
            f"device {brief(device)} cannot be used {where} ({cause}); "
            "give cpu, or cuda or mps where torch finds one"
        ) from None


def has_device(device: str) -> bool:
    with suppress(InputError):
        check_device(device)
        return True
    return False


def has_fast_bfloat16() -> bool:
    """Other processors imitate it, which is slower than float32."""
    return get_host_cpu_features().get("avx512bf16", False) and torch.backends.mkldnn.is_available()


def keep_few_compiled_products() -> None:
    """In bfloat16 each size of a minibatch gets its own, and 1,024 of them take a gigabyte.

    Torch reads these two settings when it first needs them.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")


class _ThisProcess:
    training = threading.RLock()
    has_used_openmp = False
    openmp_is_broken = False  # its threads do not survive a fork, and it would wait for them

    @classmethod
    def after_fork(cls) -> None:
        cls.training = threading.RLock()
        cls.openmp_is_broken = cls.has_used_openmp


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_ThisProcess.after_fork)


@contextmanager
def one_training_at_a_time() -> Iterator[None]:
    training = _ThisProcess.training
    if not training.acquire(blocking=False):
        raise InputError(
            "another thread of this process is training. Threads share the random generators, so "
            "the two would change each other's weights: use processes, or one thread (n_jobs=1)"
        )
    try:
        yield
    finally:
        training.release()


def check_autograd() -> None:
    """Where torch sees a GPU, it learns on threads of its own, which a fork does not have."""
    try:
        with torch.enable_grad():
            torch.ones(1, requires_grad=True).sum().backward()
    except RuntimeError as error:
        if "fork" not in str(error):
            raise
        raise InputError(
            f"this process was forked after a training, and torch cannot learn in it. {_USE_SPAWN}"
        ) from None


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    if threads > 1 and _ThisProcess.openmp_is_broken:
        raise InputError(
            "this process was forked after a training, and torch's threads would hang in it. "
            f"{_USE_SPAWN}, or train with threads=1"
        )
    _ThisProcess.has_used_openmp |= threads > 1
    usual = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


@contextmanager
def float32_by_default() -> Iterator[None]:
    """Features, observations and checkpoints are float32, whatever the program uses elsewhere."""
    usual = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(usual)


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
