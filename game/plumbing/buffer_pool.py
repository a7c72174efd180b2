"""Memory for the arrays of each step, without the system's clearing it every time."""

import ctypes
import math
import platform
import threading
import weakref
from collections import defaultdict
from typing import Any

import numpy as np

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # see `man mallopt`
_LARGEST_KEPT_BYTES = 2**25  # the most that it takes
_PAGE_BYTES = 4096
_BLOCKS_OF_A_KIND = 3  # a loop holds the last step's array while it makes the next


class _Block:
    def __init__(self, size: int) -> None:
        self.memory = np.empty(size, np.uint8).data
        self.lent: weakref.ref[Any] | None = None

    @property
    def is_free(self) -> bool:
        return self.lent is None or self.lent() is None


class BufferPool:
    """Hands out arrays whose memory serves again once nothing refers to them."""

    def __init__(self) -> None:
        self._blocks: dict[str, list[_Block]] = defaultdict(list)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return BufferPool, ()  # a copy needs none of these blocks

    def empty(self, kind: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        """As `np.empty`. Arrays of one `kind` share their blocks."""
        count = math.prod(shape)
        size = count * dtype.itemsize
        if size < _PAGE_BYTES:  # the system gets back nothing less than a page
            return np.ndarray(shape, dtype, bytearray(size))  # quicker than np.empty for structs
        with self._lock:
            block = self._free_block(self._blocks[kind], size)
            # Views of this array refer to it, and not to the block's memory.
            array = np.frombuffer(block.memory, dtype, count)
            block.lent = weakref.ref(array)
        return array.reshape(shape)

    def _free_block(self, blocks: list[_Block], size: int) -> _Block:
        for block in blocks:
            # A small array that is kept for long must not hold a large block.
            if block.is_free and size <= len(block.memory) <= 2 * size:
                return block
        blocks[:] = [block for block in blocks if not (block.is_free and len(block.memory) < size)]
        blocks.append(_Block(size + size // 16))  # so that it serves a slightly larger one too
        del blocks[:-_BLOCKS_OF_A_KIND]
        return blocks[-1]


def keep_freed_memory() -> None:
    """For a long job whose arrays a `BufferPool` cannot serve, such as torch's.

    Linux's usual allocator gives freed memory back to the system, which clears it for its next
    use. This lasts for the process, and overrides MALLOC_TRIM_THRESHOLD_, which Dask's workers set.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_KEPT_BYTES)
