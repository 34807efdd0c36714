"""Machine instructions that Numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        byte_pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [args[1]]), byte_pointer)
        shape = ir.FunctionType(ir.VoidType(), [byte_pointer, flag, flag, flag])
        call = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], shape)
        builder.call(call, [address, flag(0), flag(3), flag(1)])  # To read, into every cache.

    return types.void(array, types.intp), emit


@intrinsic
def _multiply_high(_typing: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), emit


prefetch: Any = _prefetch
"""`prefetch(array, i)` starts to load `array.flat[i]`. An index out of range is harmless."""

multiply_high: Any = _multiply_high
"""`multiply_high(a, b)` is the upper half of the 128-bit product of two unsigned integers."""
