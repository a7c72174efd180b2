import numpy as np
import pytest
import torch

from crazy_eights.game.plumbing.recycling import Recycler


@pytest.mark.parametrize("shape", [(64, 64), (2**12, 2**11)])
def test_memory_serves_again_only_once_nothing_refers_to_it(shape):
    recycler, dtype = Recycler(), np.dtype(np.float32)
    for keep in (lambda array: array[5, 1:].T, torch.from_numpy, memoryview):
        first = recycler.empty("a", shape, dtype)
        address, kept = first.ctypes.data, keep(first)
        del first
        second = recycler.empty("a", shape, dtype)
        assert second.ctypes.data != address
        del kept
        assert recycler.empty("a", shape, dtype).ctypes.data == address
