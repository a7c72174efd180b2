"""A hint to the CPU, for batches that outgrow its cache."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_CACHE_LINE = 64
_FOR_WRITING, _KEEP_CLOSE, _DATA = 1, 3, 1


@intrinsic
def _prefetch_row(typing: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        stride = builder.extract_value(array.strides, 0)
        first = builder.bitcast(array.data, cgutils.voidptr_t)
        first = builder.gep(first, [builder.mul(arguments[1], stride)])
        flag: Any = ir.IntType(32)
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", fnty=ir.FunctionType(ir.VoidType(), [first.type, flag, flag, flag])
        )
        zero, line = stride.type(0), stride.type(_CACHE_LINE)
        with cgutils.for_range_slice(builder, zero, stride, line) as (offset, _):
            flags = map(flag, (_FOR_WRITING, _KEEP_CLOSE, _DATA))
            builder.call(hint, [builder.gep(first, [offset]), *flags])

    return types.void(array, types.int64), emit


prefetch_row = cast(Callable[[Any, int], None], _prefetch_row)
