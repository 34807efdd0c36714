"""Eight floats as one value in a kernel, which the processor adds or multiplies at once.

Numba unrolls a loop this short and then leaves it scalar. Indices count elements of the flattened,
C-ordered array.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 8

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
        first = builder.insert_element(_FLOATS(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _WORDS(None))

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


def _load(context: Any, builder: Any, array_type: Any, array: Any, index: Any, vector: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    address = builder.bitcast(builder.gep(data, [index]), vector.as_pointer())
    return builder.load(address, align=4)
