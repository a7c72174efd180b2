"""Sets as 64-bit integers, in compiled code."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .compiled import inlined


@intrinsic
def _population_count(typing_context: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


@intrinsic
def _trailing_zeros(typing_context: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), emit


@intrinsic
def _write_eight(typing_context: Any, out: Any, at: Any, bits: Any) -> Any:
    """The lowest bits into out[at : at + 8], as one vector: a third of the time of shifts."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte = builder.trunc(arguments[2], ir.IntType(8))
        members = builder.bitcast(byte, ir.VectorType(ir.IntType(1), 8))
        vector: Any = ir.VectorType(context.get_data_type(out.dtype), 8)
        start = context.make_array(out)(context, builder, arguments[0]).data
        target = builder.bitcast(builder.gep(start, [arguments[1]]), vector.as_pointer())
        builder.store(builder.select(members, vector([1] * 8), vector([0] * 8)), target, align=1)

    return (types.void(out, types.int64, types.int64), emit) if out.layout == "C" else None


count = cast(Callable[[int], int], _population_count)
lowest = cast(Callable[[int], int], _trailing_zeros)
_write_byte = cast(Callable[[Any, int, int], None], _write_eight)


@inlined
def nth_member(bits: int, index: int) -> int:
    # Most choices are among a few cards, and these steps have no branch to mispredict.
    for skipped in range(4):
        bits &= bits - (index > skipped)
    for _ in range(4, index):
        bits &= bits - 1
    return lowest(bits)


@inlined
def write_set(out: Any, at: int, bits: int, size: int) -> int:
    """`size` flags from `at` on, of which there must be eight or more. Returns where they end."""
    for first in range(0, size, 8):
        _write_byte(out, at + min(first, size - 8), bits >> min(first, size - 8))
    return at + size
