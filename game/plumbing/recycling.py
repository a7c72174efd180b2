"""Memory for the arrays of each step, without the system's clearing it every time."""

import math
import weakref
from typing import Any

import numpy as np

_LARGEST_KEPT_BY_MALLOC = 30 * 2**20

# Once glibc has seen a block this large freed, it stops returning smaller ones to the system and
# faulting them in again. That halves a step of 1,024 games. The block itself is never touched.
np.empty(_LARGEST_KEPT_BY_MALLOC, np.uint8)


class Recycler:
    """Does the same for larger arrays, which saves a fifth of a step of 65,536 games."""

    def __init__(self) -> None:
        self._spare: dict[np.dtype[Any], Any] = {}  # one block for each kind of array

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        """As `np.empty`. Its memory serves again once nothing refers to the array."""
        if (size := math.prod(shape) * dtype.itemsize) <= _LARGEST_KEPT_BY_MALLOC:
            return np.empty(shape, dtype)
        if (block := self._spare.pop(dtype, None)) is None or len(block) != size:
            block = np.empty(size, np.uint8)
        array = np.frombuffer(block.data, dtype)  # so views of it refer to it, not to the block
        weakref.finalize(array, self._spare.__setitem__, dtype, block)
        return array.reshape(shape)
