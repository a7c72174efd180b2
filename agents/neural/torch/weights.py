"""Torch's state dicts as the plain arrays of a checkpoint, and back."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ....game import InputError
from ..checkpoint import Tensors

# What safetensors cannot hold is kept as the bytes of `torch.save`, under a name with this ending.
_AS_BYTES = ".pt"
_FRACTIONS = (torch.bfloat16, torch.float16, torch.float32, torch.float64)
_WHOLE_NUMBERS = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def weights_of(owner: Any) -> dict[str, NDArray[Any]]:
    return as_arrays(owner.state_dict())


def as_arrays(state: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    """A copy of a state dict, which may also hold complex or sparse tensors and extra state."""
    arrays = {}
    for name, value in state.items():
        if isinstance(value, np.ndarray):
            arrays[name] = value.copy()
        elif torch.nn.parameter.is_lazy(value):
            raise InputError(f"{name} is in a lazy layer that forward does not use")
        elif _is_plain(value):
            arrays[name] = as_array(value)
        else:
            torch.save(value, content := io.BytesIO())
            arrays[name + _AS_BYTES] = np.frombuffer(content.getvalue(), np.uint8)
    return arrays


def _is_plain(value: Any) -> bool:
    is_dense = isinstance(value, torch.Tensor) and value.layout == torch.strided
    return is_dense and value.dtype in _FRACTIONS + _WHOLE_NUMBERS


def as_array(tensor: torch.Tensor) -> NDArray[Any]:
    """A copy. NumPy has no bfloat16, and loading casts back."""
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True).copy()


def load_weights(owner: Any, tensors: Tensors, what: str) -> None:
    """`what` begins the error if they do not fit."""
    state = as_state(tensors)
    try:
        owner.load_state_dict(state)
    except RuntimeError as error:
        cause = " ".join(str(error).split("\n")[1:2]).strip()[:200]
        raise InputError(f"{what}: {cause or error}") from None


def as_state(arrays: Tensors) -> dict[str, Any]:
    """The state dict from which `as_arrays` made these."""
    return dict(map(_entry, arrays, arrays.values()))


def _entry(name: str, array: NDArray[Any]) -> tuple[str, Any]:
    if not (name.endswith(_AS_BYTES) and array.dtype == np.uint8):
        return name, torch.tensor(array)
    name = name.removesuffix(_AS_BYTES)
    try:
        # Only tensors and plain containers are accepted: nothing in the file is run.
        return name, torch.load(io.BytesIO(array.tobytes()), "cpu", weights_only=True)
    except Exception:
        raise InputError(
            f"{name} cannot be loaded without running code: it may hold only tensors, numbers "
            "and text, in lists, tuples and dicts"
        ) from None
