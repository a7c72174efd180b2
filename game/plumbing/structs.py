"""C-like structs for compiled code, and names for the arrays that it takes."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Structs: TypeAlias = Any  # an array of structs; Numba gives them no static type
Floats: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Seeds: TypeAlias = NDArray[np.uint64]

_CACHE_LINE_BYTES = 64
ROWS_AHEAD = 3  # for `prefetch`: the work on so many games outlasts a fetch from memory


def struct(**fields: Any) -> np.dtype[np.void]:
    """A dtype whose padding is named too, since NumPy leaves unnamed bytes as garbage."""
    aligned: Any = np.dtype(list(fields.items()), align=True)
    starts = [aligned.fields[name][1] for name in fields]
    ends = [*starts[1:], aligned.itemsize]
    padded: list[Any] = []
    for name, end in zip(fields, ends, strict=True):
        kind, start = aligned.fields[name]
        padded.append((name, kind))
        if gap := end - start - kind.itemsize:
            padded.append((f"_after_{name}", np.uint8, (gap,)))
    return np.dtype(padded, align=True)


def new_structs(count: int, dtype: np.dtype[np.void]) -> Structs:
    """As `np.zeros`, which takes ten times as long for a few structs."""
    return np.ndarray(count, dtype, bytearray(count * dtype.itemsize))


def joined(parts: list[Structs]) -> Structs:
    """`np.concatenate`, as bytes, since NumPy joins structs field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


@intrinsic
def _copy_struct(typing_context: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cgutils.raw_memmove(builder, arguments[0], arguments[1], cgutils.intp_t(1), target.size)

    return (types.void(target, source), emit) if target == source else None


# In compiled code: `target = source` for structs. Numba's own takes seconds to compile.
copy_struct = cast(Callable[[Any, Any], None], _copy_struct)


@intrinsic
def _overlay(typing_context: Any, numbers: Any, dtype: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(numbers)(context, builder, arguments[0]).data
        return builder.bitcast(data, context.get_value_type(signature.return_type))

    return dtype.dtype(numbers, dtype), emit


# In compiled code: the start of an array or of bytes, as one struct of the given dtype.
view_as_struct = cast(Callable[[Any, np.dtype[np.void]], Any], _overlay)


@intrinsic
def _borrowed(typing_context: Any, argument: Any) -> Any:
    def without_owner(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Buffer):  # arrays and bytes
            owner = context.data_model_manager[kind].get_field_position("meminfo")
            return builder.insert_value(value, value.type.elements[owner](None), owner)
        if isinstance(kind, types.BaseTuple):
            for at, part in enumerate(cast(Any, kind).types):
                lent = without_owner(context, builder, part, builder.extract_value(value, at))
                value = builder.insert_value(value, lent, at)
        return value

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return without_owner(context, builder, argument, arguments[0])

    return argument(argument), emit


# In compiled code: the same value, but its arrays count no references. The caller keeps them alive.
borrowed = cast(Callable[[Any], Any], _borrowed)


@intrinsic
def _prefetch(typing_context: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        parts = context.make_array(array)(context, builder, arguments[0])
        row_bytes = builder.extract_value(parts.strides, 0)
        data = builder.bitcast(parts.data, cgutils.voidptr_t)
        first = builder.gep(data, [builder.mul(arguments[1], row_bytes)])
        flag = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        read, in_every_cache, of_data = flag(0), flag(3), flag(1)
        start, step = cgutils.intp_t(0), cgutils.intp_t(_CACHE_LINE_BYTES)
        with cgutils.for_range_slice(builder, start, row_bytes, step) as (offset, _):
            builder.call(function, [builder.gep(first, [offset]), read, in_every_cache, of_data])

    return types.void(array, types.int64), emit


# In compiled code: start to fetch `array[row]` into the CPU's cache. Past the end, it does nothing.
prefetch = cast(Callable[[Any, int], None], _prefetch)
