"""Machine instructions that kernels need and numba does not offer, as LLVM intrinsics."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .ids import SLACK

_WORD = ir.IntType(32)


def _address(context: Any, builder: Any, signature: Any, args: Any, number: int) -> Any:
    """The address of `args[number][args[number + 1]]`."""
    data = context.make_array(signature.args[number])(context, builder, args[number]).data
    index = context.cast(builder, args[number + 1], signature.args[number + 1], types.intp)
    return builder.gep(data, [index])


@intrinsic
def copy_items(_, target, at, source, first, count):  # type: ignore[no-untyped-def]
    """target[at : at + count] = source[first : first + count], with both arrays seen as flat."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        ends = [_address(context, builder, signature, args, number) for number in (0, 2)]
        items = context.cast(builder, args[4], signature.args[4], types.intp)
        cgutils.raw_memcpy(builder, *ends, items, target.dtype.bitwidth // 8)

    if target.dtype != source.dtype:
        return None
    return types.void(target, at, source, first, count), generate


@intrinsic
def prefetch(_, array, index):  # type: ignore[no-untyped-def]
    """Start to load the cache line of `array[index]`. An index out of range does no harm."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args, 0), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _WORD, _WORD, _WORD])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _WORD(0), _WORD(2), _WORD(1)])

    return types.void(array, index), generate


@intrinsic
def count_up(_, array, at, first):  # type: ignore[no-untyped-def]
    """array[at : at + SLACK] = first, first + 1, ..., for an int32 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(_WORD, SLACK)
        lane = context.cast(builder, args[2], signature.args[2], types.int32)
        lanes = builder.insert_element(vector(None), lane, _WORD(0))
        lanes = builder.add(
            builder.shuffle_vector(lanes, lanes, vector(None)), vector([*range(SLACK)])
        )
        address = _address(context, builder, signature, args, 0)
        builder.store(lanes, builder.bitcast(address, vector.as_pointer()), align=4)

    return (types.void(array, at, first), generate) if array.dtype == types.int32 else None
