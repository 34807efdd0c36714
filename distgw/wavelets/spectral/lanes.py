"""Rows of signals as vector registers. Numba would unroll so short a loop into scalar code."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from distgw.core.arrays import Array

LINE = 8
"""The float64 values in a cache line."""


@intrinsic
def _blend(
    _typing: Any, lanes: Any, target: Any, row: Any, keep: Any, source: Any, other: Any, add: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), len(lanes))
        place = ir.IntType(32)

        def row_at(array: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, args[array]).data
            first = builder.mul(args[array + 1], args[array + 1].type(len(lanes)))
            return builder.bitcast(builder.gep(data, [first]), vector.as_pointer())

        def scaled_row(array: int) -> Any:
            factor = builder.insert_element(vector(ir.Undefined), args[array + 2], place(0))
            spread = builder.shuffle_vector(factor, factor, ir.VectorType(place, len(lanes))(None))
            return builder.fmul(builder.load(row_at(array), align=8), spread, flags=["contract"])

        total = builder.fadd(scaled_row(1), scaled_row(4), flags=["contract"])
        builder.store(total, row_at(1), align=8)

    term = types.intp, types.float64
    return types.void(lanes, target, *term, source, *term), emit


blend: Any = _blend
"""`blend(lanes, a, i, p, b, j, q)` sets `a[i] = p * a[i] + q * b[j]`, for C-ordered float64
matrices that are as wide as the tuple `lanes` is long."""


def aligned_zeros(*shape: int) -> Array:
    """Zeros that start on a pair of cache lines, so that a row of 16 lies in two and not three."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 2 * LINE)
    start = -(memory.ctypes.data // 8) % (2 * LINE)
    return memory[start : start + size].reshape(shape)
