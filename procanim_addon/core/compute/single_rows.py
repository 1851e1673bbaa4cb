"""Arithmetic on single rows of float4 tables (see `float4`), for work that must go in order.

LLVM would take a row's three components one by one. Here each row is one instruction.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .float4 import _FLOAT4, _INT, _first_row, _shuffle

_TRIPLE = types.UniTuple(types.float32, 3)


def _times(builder: Any, row: ir.Value, number: ir.Value) -> ir.Value:
    first = builder.insert_element(_FLOAT4(None), number, _INT(0))
    return builder.fmul(row, _shuffle(builder, first, first, [0] * 4))


@intrinsic
def weighted_sum(_: Any, table: Any, rows: Any, weights: Any) -> Any:
    """Return the (x, y, z) of the sum of a tuple of rows, each times its float32 weight."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        first, total = _first_row(context, builder, table, args[0]), None
        for i in range(rows.count):
            address = builder.gep(first, [builder.extract_value(args[1], i)])
            row = builder.load(address, align=4, typ=_FLOAT4)
            term = _times(builder, row, builder.extract_value(args[2], i))
            total = term if total is None else builder.fadd(total, term)
        xyz = [builder.extract_element(total, _INT(axis)) for axis in range(3)]
        return context.make_tuple(builder, _TRIPLE, xyz)

    numbers = types.UniTuple(types.uint64, rows.count), types.UniTuple(types.float32, rows.count)
    return _TRIPLE(table, *numbers), generate


@intrinsic
def add_to_row(_: Any, table: Any, row: Any, xyz: Any, weight: Any) -> Any:
    """Add `weight` times a tuple (x, y, z) to a row."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        change = _FLOAT4(None)
        for axis in range(3):
            number = builder.extract_value(args[2], axis)
            change = builder.insert_element(change, number, _INT(axis))
        address = builder.gep(_first_row(context, builder, table, args[0]), [args[1]])
        old = builder.load(address, align=4, typ=_FLOAT4)
        builder.store(builder.fadd(old, _times(builder, change, args[3])), address, align=4)
        return context.get_dummy_value()

    return types.none(table, types.uint64, _TRIPLE, types.float32), generate


@intrinsic
def as_one_row(_: Any, table: Any) -> Any:
    """Return a contiguous 2D table as (1, size), in bare code. Numba's `reshape` is a slow call."""
    if (table.ndim, table.layout) != (2, "C"):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        array = context.make_array(table)(context, builder, args[0])
        size, step = array.nitems, array.itemsize
        array.shape = cgutils.pack_array(builder, [size.type(1), size])
        array.strides = cgutils.pack_array(builder, [builder.mul(size, step), step])
        return array._getvalue()

    return table(table), generate
