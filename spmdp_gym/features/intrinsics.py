"""Operations that kernels need and numba lacks. Most are written in LLVM, as an `intrinsic`.

The two innermost loops, which score and update, use LLVM's vector (SIMD) types. LLVM keeps a row of
sums in registers only if it knows the row's width when it compiles. So each loop handles a fixed
number, `lanes`, of consecutive offsets, for the entries `start` to `stop`:

    sum_rows:  out[at : at + lanes] = sum of value * theta[row + offset : row + offset + lanes]
    add_rows:  theta[row + offset : row + offset + lanes] += value * steps[at : at + lanes]

`lanes` must be a constant, and `out` and `steps` must have the dtype of `theta`.
`copy_items`, `copy_shifted`, `prefetch` and `count_up` speed up the kernels that list candidates.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .ids import SLACK
from .jit import inner

GOLDEN = np.uint64(0x9E3779B97F4A7C15)

_WORD = ir.IntType(32)
_FUSED = ("contract",)
_SUMS = 4  # Partial sums, so that no addition waits for the one before it. A power of 2.


def _over_entries(arguments: tuple[Any, ...], *, writes_theta: bool) -> Any:
    """The signature and code generator of either loop."""
    if not isinstance(arguments[-1], types.IntegerLiteral):
        return None  # numba then tries again with `lanes` as a literal.
    lanes, dtype = arguments[-1].literal_value, arguments[0].dtype

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        theta, rows, values, other = (
            context.make_array(signature.args[i])(context, builder, args[i]).data for i in range(4)
        )
        start, stop, offset, at = (
            context.cast(builder, args[i], signature.args[i], types.intp) for i in range(4, 8)
        )
        vector = ir.VectorType(context.get_value_type(dtype), lanes)

        def lanes_at(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array, [index]), vector.as_pointer())

        def entry(array: Any, index: Any, stored: Any, wanted: Any) -> Any:
            return context.cast(builder, builder.load(builder.gep(array, [index])), stored, wanted)

        def repeated(scalar: Any) -> Any:
            first = builder.insert_element(vector(ir.Undefined), scalar, _WORD(0))
            return builder.shuffle_vector(first, first, ir.VectorType(_WORD, lanes)(None))

        def accumulate(index: Any, register: Any) -> None:
            row = entry(rows, index, types.int32, types.intp)
            value = repeated(entry(values, index, types.float32, dtype))
            weights = lanes_at(theta, builder.add(row, offset))
            source, target = (register, weights) if writes_theta else (weights, register)
            product = builder.fmul(value, builder.load(source, align=4), flags=_FUSED)
            total = builder.fadd(builder.load(target, align=4), product, flags=_FUSED)
            builder.store(total, target, align=4)

        if writes_theta:
            steps = cgutils.alloca_once_value(builder, builder.load(lanes_at(other, at), align=4))
            with cgutils.for_range(builder, stop, start=start) as loop:
                accumulate(loop.index, steps)
            return
        registers = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(_SUMS)]
        rest = builder.sub(stop, builder.and_(builder.sub(stop, start), stop.type(_SUMS - 1)))
        with cgutils.for_range_slice(builder, start, rest, stop.type(_SUMS)) as (index, _):
            for k, register in enumerate(registers):
                accumulate(builder.add(index, stop.type(k)), register)
        with cgutils.for_range(builder, stop, start=rest) as loop:
            accumulate(loop.index, registers[0])
        total = functools.reduce(builder.fadd, map(builder.load, registers))
        builder.store(total, lanes_at(other, at), align=4)

    return types.void(*arguments), generate


@intrinsic(prefer_literal=True)
def sum_rows(_, theta, rows, values, out, start, stop, offset, at, lanes):  # type: ignore[no-untyped-def]
    arguments = (theta, rows, values, out, start, stop, offset, at, lanes)
    return _over_entries(arguments, writes_theta=False)


@intrinsic(prefer_literal=True)
def add_rows(_, theta, rows, values, steps, start, stop, offset, at, lanes):  # type: ignore[no-untyped-def]
    arguments = (theta, rows, values, steps, start, stop, offset, at, lanes)
    return _over_entries(arguments, writes_theta=True)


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
def copy_shifted(_, target, source, count, even, odd):  # type: ignore[no-untyped-def]
    """target[:count] = source[:count] + (even, odd, even, ...), for int32 arrays seen as flat.

    It reads and overwrites up to `SLACK` places after them.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector, kinds = ir.VectorType(_WORD, SLACK), signature.args
        to, of = (context.make_array(kinds[i])(context, builder, args[i]).data for i in (0, 1))
        stop, shifts = context.cast(builder, args[2], kinds[2], types.intp), vector(None)
        for lane in range(SLACK):
            shift = context.cast(builder, args[3 + lane % 2], kinds[3 + lane % 2], types.int32)
            shifts = builder.insert_element(shifts, shift, _WORD(lane))
        with cgutils.for_range_slice(builder, stop.type(0), stop, stop.type(SLACK)) as (at, _):
            here, there = (
                builder.bitcast(builder.gep(p, [at]), vector.as_pointer()) for p in (to, of)
            )
            builder.store(builder.add(builder.load(there, align=4), shifts), here, align=4)

    if not target.dtype == source.dtype == types.int32:
        return None
    return types.void(target, source, count, even, odd), generate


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


@inner
def mix(value: np.uint64) -> np.uint64:
    """A hash of a 64-bit number: SplitMix64 (Steele, Lea and Flood 2014)."""
    value = np.uint64(value) + GOLDEN
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
