"""Sets as 64-bit integers, in compiled code."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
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
    """The lowest bits into out[at : at + 8], as one vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte = builder.trunc(arguments[2], ir.IntType(8))
        members = builder.bitcast(byte, ir.VectorType(ir.IntType(1), 8))
        vector: Any = ir.VectorType(context.get_data_type(out.dtype), 8)
        start = context.make_array(out)(context, builder, arguments[0]).data
        target = builder.bitcast(builder.gep(start, [arguments[1]]), vector.as_pointer())
        builder.store(builder.select(members, vector([1] * 8), vector([0] * 8)), target, align=1)

    return (types.void(out, types.int64, types.int64), emit) if out.layout == "C" else None


@intrinsic
def _match_sixteen(typing_context: Any, items: Any, at: Any, mask: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_data_type(items.dtype)
        vector: Any = ir.VectorType(kind, 16)

        def in_every_lane(number: Any) -> Any:
            number = context.cast(builder, number, types.int64, items.dtype)
            single = builder.insert_element(vector(None), number, ir.IntType(32)(0))
            return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), 16)(None))

        start = context.make_array(items)(context, builder, arguments[0]).data
        source = builder.bitcast(builder.gep(start, [arguments[1]]), vector.as_pointer())
        masked = builder.and_(builder.load(source, align=1), in_every_lane(arguments[2]))
        equal = builder.icmp_unsigned("==", masked, in_every_lane(arguments[3]))
        return builder.zext(builder.bitcast(equal, ir.IntType(16)), ir.IntType(64))

    return types.int64(items, types.int64, types.int64, types.int64), emit


# A small field as a 64-bit number, so that a kernel which gets it is compiled for one type only.
widened = cast(Callable[[Any], int], np.int64)
count = cast(Callable[[int], int], _population_count)
lowest = cast(Callable[[int], int], _trailing_zeros)
_matches_from = cast(Callable[[Any, int, int, int], int], _match_sixteen)
_write_byte = cast(Callable[[Any, int, int], None], _write_eight)


@inlined
def has_several(bits: int) -> bool:
    return bits & (bits - 1) != 0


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


@inlined
def matches(items: Any, used: int, mask: int, value: int) -> int:
    """The set of places below `used` where `item & mask == value`, among 16 to 63 items.

    It compares sixteen at once, so that there is seldom a branch to mispredict.
    """
    places = _matches_from(items, 0, mask, value)
    at = 16
    while at < used:
        start = min(at, len(items) - 16)
        places = places | _matches_from(items, start, mask, value) << start
        at = at + 16
    return places & ((1 << used) - 1)
