"""Sets as 64-bit integers, in compiled code."""

from collections.abc import Callable
from typing import Any, cast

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


count = cast(Callable[[int], int], _population_count)
lowest = cast(Callable[[int], int], _trailing_zeros)


@inlined
def nth_member(bits: int, index: int) -> int:
    # Most choices are among a few cards, and these steps have no branch to mispredict.
    for skipped in range(4):
        bits &= bits - (index > skipped)
    for _ in range(4, index):
        bits &= bits - 1
    return lowest(bits)
