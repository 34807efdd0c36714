"""Eight floats as one value in a kernel, which the processor adds or multiplies at once.

Numba unrolls a loop this short and then leaves it scalar. Indices count elements of the flattened,
C-ordered array.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from distgw.core.arrays import Array

LANES = 8
"""The float64 values in a cache line."""

_FLOATS, _WORDS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_lanes = _LanesType()
_intrinsic: Callable[[Any], Any] = intrinsic


@_intrinsic
def splat(_typing: Any, value: Any) -> Any:
    """The same value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(builder, args[0], _FLOATS)

    return _lanes(types.float64), emit


@_intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _load(context, builder, array, *args, _FLOATS)

    return _lanes(array, types.intp), emit


@_intrinsic
def lane(_typing: Any, values: Any, which: Any) -> Any:
    return types.float64(_lanes, types.intp), lambda _, builder, __, args: builder.extract_element(
        *args
    )


@_intrinsic
def unless_within(_typing: Any, values: Any, words: Any, point: Any, interval: Any) -> Any:
    """`values`, with zero in each lane whose point lies in its interval.

    `words` is a uint32 array with the points at `point`, and at `interval` the intervals' starts
    followed by their lengths.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kept, array, point, interval = args
        points, starts, lengths = (
            _load(context, builder, words, array, index, _WORDS)
            for index in (point, interval, builder.add(interval, interval.type(LANES)))
        )
        # A point before the start wraps around to a huge distance.
        outside = builder.icmp_unsigned(">=", builder.sub(points, starts), lengths)
        return builder.select(outside, kept, _FLOATS(None))

    return _lanes(_lanes, words, types.intp, types.intp), emit


@_intrinsic
def add(_typing: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda _, builder, __, args: builder.fadd(*args)


@_intrinsic
def blend(_typing: Any, width: Any, a: Any, i: Any, p: Any, b: Any, j: Any, q: Any) -> Any:
    """Set row `a[i]` to `p * a[i] + q * b[j]`, in matrices as wide as the tuple `width` is long."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), len(width))
        addresses: list[Any] = []
        terms: list[Any] = []
        for array_type, (array, row, factor) in ((a, args[1:4]), (b, args[4:])):
            first = builder.mul(row, row.type(len(width)))
            addresses.append(_address(context, builder, array_type, array, first, vector))
            values, factors = builder.load(addresses[-1], align=8), _spread(builder, factor, vector)
            # Only the last product may fuse with the sum, which leaves the compiler no choice.
            terms.append(builder.fmul(values, factors, flags=["contract"] if terms else []))
        builder.store(builder.fadd(*terms, flags=["contract"]), addresses[0], align=8)

    term = types.intp, types.float64
    return types.void(width, a, *term, b, *term), emit


def aligned_zeros(*shape: int) -> Array:
    """Zeros that start on a pair of cache lines, so that a row of 16 lies in two and not three."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 2 * LANES)
    start = -(memory.ctypes.data // 8) % (2 * LANES)
    return memory[start : start + size].reshape(shape)


def _spread(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _load(context: Any, builder: Any, *place: Any) -> Any:
    return builder.load(_address(context, builder, *place), align=4)
