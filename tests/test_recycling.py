import numpy as np
import torch

from crazy_eights.game.plumbing.recycling import Recycler


def test_memory_serves_again_only_once_nothing_refers_to_it():
    recycler, shape, dtype = Recycler(), (2**12, 2**11), np.dtype(np.float32)
    for keep in (lambda array: array[5, 1:].T, torch.from_numpy, memoryview):
        first = recycler.empty(shape, dtype)
        address, kept = first.ctypes.data, keep(first)
        del first
        second = recycler.empty(shape, dtype)
        assert second.ctypes.data != address
        del kept
        assert recycler.empty(shape, dtype).ctypes.data == address
