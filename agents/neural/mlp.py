"""A multilayer perceptron in compiled code, so that trained agents play without torch.

Unlike BLAS, it sums each row in one fixed order, so no result depends on the rest of the batch.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...game.plumbing.compiled import entry
from ...game.plumbing.structs import Floats, Integers

Activation = Literal["relu", "tanh"]
Layers = Sequence[tuple[Floats, Floats]]  # weight [outputs, inputs] and bias, as torch has them

# A tile of sums fills twelve AVX registers, and a group of rows stays in the fastest cache.
_TILE_ROWS = 6
_TILE_UNITS = 16
_GROUP_ROWS = 4 * _TILE_ROWS


def layers_as_tensors(layers: Layers, prefix: str = "layers.") -> dict[str, Floats]:
    return {
        f"{prefix}{index}.{name}": tensor
        for index, layer in enumerate(layers)
        for name, tensor in zip(("weight", "bias"), layer, strict=True)
    }


def layers_from_tensors(tensors: Mapping[str, Any], prefix: str = "layers.") -> Layers:
    layers = []
    while {(name := f"{prefix}{len(layers)}") + ".weight", name + ".bias"} <= tensors.keys():
        layers.append((tensors[name + ".weight"], tensors[name + ".bias"]))
    return layers


class Mlp:
    def __init__(self, layers: Layers, activation: Activation) -> None:
        self.inputs = layers[0][0].shape[1]
        self._widths = np.array([self.inputs, *(len(bias) for _, bias in layers)])
        self._tanh = activation == "tanh"
        blocks = []  # for each tile's units, their biases and then each input's weights
        for weight, bias in layers:
            rows = np.pad(np.vstack([bias, weight.T]), [(0, 0), (0, -len(bias) % _TILE_UNITS)])
            blocks += np.hsplit(rows, rows.shape[1] // _TILE_UNITS)
        self._blocks = np.ascontiguousarray(np.vstack(blocks), np.float32)

    def __call__(self, inputs: Floats) -> Floats:
        """[rows, inputs] to [rows, outputs]."""
        outputs = np.empty((len(inputs), self._widths[-1]), np.float32)
        work = np.zeros((2, _GROUP_ROWS, self._widths.max() + _TILE_UNITS), np.float32)
        _forward(outputs, inputs, self._blocks, self._widths, self._tanh, work)
        return outputs


@entry
def _forward(
    outputs: Floats, inputs: Floats, blocks: Floats, widths: Integers, tanh: bool, work: Floats
) -> None:
    last = len(widths) - 1
    for first in range(0, len(inputs), _GROUP_ROWS):
        rows = min(_GROUP_ROWS, len(inputs) - first)
        for row in range(rows):
            for unit in range(widths[0]):
                work[0, row, unit] = inputs[first + row, unit]
        block = 0
        for layer in range(1, len(widths)):
            below, above = work[1 - layer % 2], work[layer % 2]
            floor = np.float32(-np.inf if tanh or layer == last else 0)
            for unit in range(0, widths[layer], _TILE_UNITS):
                for row in range(0, rows, _TILE_ROWS):
                    _sum_tile(above, below, blocks[block:], row, unit, widths[layer - 1], floor)
                block += 1 + widths[layer - 1]
            if tanh and layer < last:
                for row in range(rows):
                    for unit in range(widths[layer]):
                        above[row, unit] = np.tanh(above[row, unit])
        for row in range(rows):
            for unit in range(widths[last]):
                outputs[first + row, unit] = work[last % 2, row, unit]


@intrinsic
def _sum_tile_in_registers(
    typing: Any, above: Any, below: Any, block: Any, row: Any, unit: Any, inputs: Any, floor: Any
) -> Any:
    """The tile of `above` at (row, unit) = max(floor, block[0] + below[:, :inputs] @ block[1:]).

    Written as vectors, because the loop that Numba makes stores the sums after every term.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        above, below, block = (
            context.make_array(signature.args[at])(context, builder, arguments[at])
            for at in range(3)
        )
        first_row, unit, inputs, floor = arguments[3:]
        vector: Any = ir.VectorType(ir.FloatType(), _TILE_UNITS)
        index: Any = ir.IntType(64)

        def address(array: Any, row: Any, column: Any) -> Any:
            width = builder.extract_value(array.shape, 1)
            return builder.gep(array.data, [builder.add(builder.mul(row, width), column)])

        def lanes(array: Any, row: Any, column: Any) -> Any:
            return builder.bitcast(address(array, row, column), vector.as_pointer())

        def in_every_lane(value: Any) -> Any:
            single = builder.insert_element(vector(None), value, ir.IntType(32)(0))
            zeros = ir.VectorType(ir.IntType(32), _TILE_UNITS)(None)
            return builder.shuffle_vector(single, single, zeros)

        rows = [builder.add(first_row, index(offset)) for offset in range(_TILE_ROWS)]
        biases = builder.load(lanes(block, index(0), index(0)), align=4)
        sums = [cgutils.alloca_once_value(builder, biases) for _ in rows]
        with cgutils.for_range(builder, inputs) as loop:
            weights = builder.load(
                lanes(block, builder.add(loop.index, index(1)), index(0)), align=4
            )
            for row, total in zip(rows, sums, strict=True):
                value = in_every_lane(builder.load(address(below, row, loop.index)))
                builder.store(
                    builder.fadd(builder.load(total), builder.fmul(value, weights)), total
                )
        floors = in_every_lane(floor)
        for row, total in zip(rows, sums, strict=True):
            value = builder.load(total)
            floored = builder.select(builder.fcmp_ordered("<", value, floors), floors, value)
            builder.store(floored, lanes(above, row, unit), align=4)

    return types.void(above, below, block, types.int64, types.int64, types.int64, floor), emit


_sum_tile = cast(Callable[..., None], _sum_tile_in_registers)
