"""Fresh results in used memory. Asking the system for new pages is a quarter of a large step."""

import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# A caller usually holds one step's results while it asks for the next.
_GENERATIONS = 2
_INFOS_AT_ONCE = 128


class _Loan:
    """The base of an array that was handed out. It lives as long as any view of that array."""

    def __init__(self, memory: NDArray[Any]) -> None:
        self.memory = memory
        self.__array_interface__ = memory.__array_interface__


class ArrayPool:
    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape, self._dtype = shape, dtype
        self._returned: deque[NDArray[Any]] = deque(maxlen=_GENERATIONS)

    def empty(self) -> NDArray[Any]:
        """Like `np.empty`: no living array shares its memory."""
        memory = self._returned.pop() if self._returned else np.empty(self._shape, self._dtype)
        loan = _Loan(memory)
        weakref.finalize(loan, self._returned.append, memory)
        return np.asarray(loan)


class InfoPool:
    """Lets go of old infos as new ones come, so that Python's allocator keeps its pages."""

    def __init__(self, size: int) -> None:
        self._generations: deque[list[Any]] = deque([None] * size for _ in range(_GENERATIONS))

    def with_masks(self, masks: NDArray[np.int8]) -> list[dict[str, Any]]:
        self._generations.rotate()
        oldest = self._generations[0]
        for first in range(0, len(masks), _INFOS_AT_ONCE):
            part = slice(first, first + _INFOS_AT_ONCE)
            oldest[part] = [{"action_mask": mask} for mask in masks[part]]
        return oldest.copy()
