import tracemalloc

import numpy as np
import pytest
import torch

from crazy_eights.game.plumbing.buffer_pool import BufferPool


@pytest.mark.parametrize("shape", [(64, 64), (2**12, 2**11)])
def test_memory_serves_again_only_once_nothing_refers_to_it(shape):
    pool, dtype = BufferPool(), np.dtype(np.float32)
    for keep in (lambda array: array[5, 1:].T, torch.from_numpy, memoryview):
        first = pool.empty("a", shape, dtype)
        address, kept = first.ctypes.data, keep(first)
        del first
        second = pool.empty("a", shape, dtype)
        assert second.ctypes.data != address
        del kept
        assert pool.empty("a", shape, dtype).ctypes.data == address


def test_a_free_block_that_has_become_too_small_is_let_go():
    pool, dtype = BufferPool(), np.dtype(np.uint8)
    tracemalloc.start()
    for megabytes in (4, 5, 6):
        pool.empty("a", (megabytes * 2**20,), dtype)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 6 * 2**20 < held < 7 * 2**20
