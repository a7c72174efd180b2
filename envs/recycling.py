"""Fresh results in used memory. Asking the system for new pages is a quarter of a large step."""

import weakref
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# A caller usually holds one step's results while it asks for the next.
_GENERATIONS = 2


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


class ListPool:
    """Lets go of each old item as a new one comes, so that Python's allocator keeps its pages."""

    def __init__(self, size: int) -> None:
        self._generations: deque[list[Any]] = deque([None] * size for _ in range(_GENERATIONS))

    def collect(self, items: Iterable[Any]) -> list[Any]:
        self._generations.rotate()
        oldest = self._generations[0]
        for place, item in enumerate(items):
            oldest[place] = item
        return oldest.copy()
