"""A row of a narrow table as one value in a kernel, with `+`, `-` and a scalar's `*`.

Such a value stays in a register, where an array of sums would be stored after every term. Tables
are C-ordered, and as wide as the tuple `lanes` is long. Rows are float64, and may be read from a
table of float32.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

Lanes: TypeAlias = tuple[int, ...]
"""Numba compiles a kernel for each length of a tuple, which makes the width a constant."""

TableRow: TypeAlias = Any

_intrinsic: Callable[[Any], Any] = intrinsic


class _TableRowType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(name=f"table_row({width})")
        self.vector = ir.VectorType(ir.DoubleType(), width)


@register_model(_TableRowType)
class _TableRowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row_type: Any) -> None:
        super().__init__(manager, row_type, row_type.vector)


@_intrinsic
def zero_row(_typing: Any, lanes: Any) -> Any:
    row_type = _TableRowType(len(lanes))
    return row_type(lanes), lambda *_: row_type.vector(None)


@_intrinsic
def get_row(_typing: Any, lanes: Any, table: Any, index: Any) -> Any:
    row_type = _TableRowType(len(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = builder.load(_address(context, builder, table, row_type, *args[1:]), align=4)
        return row if row.type == row_type.vector else builder.fpext(row, row_type.vector)

    return row_type(lanes, table, types.intp), emit


@_intrinsic
def set_row(_typing: Any, table: Any, index: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, table, row, *args[:2]), align=8)

    return types.void(table, types.intp, row), emit


def _address(context: Any, builder: Any, kind: Any, row_type: Any, table: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, table).data
    first = builder.gep(data, [builder.mul(index, index.type(row_type.vector.count))])
    stored = ir.VectorType(context.get_data_type(kind.dtype), row_type.vector.count)
    return builder.bitcast(first, stored.as_pointer())


def _define(instruction: str, *operators: Any) -> None:
    @_intrinsic
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first, second = args
            if left != right:  # A scalar, which goes into every lane.
                first = builder.insert_element(right.vector(None), first, ir.IntType(32)(0))
                mask = ir.VectorType(ir.IntType(32), right.vector.count)(None)
                first = builder.shuffle_vector(first, first, mask)
            return getattr(builder, instruction)(first, second)

        return right(right if left == right else types.float64, right), emit

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures.
        return (lambda left, right: apply(left, right)) if type(right) is _TableRowType else None

    for each in operators:
        overload(each)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
