"""Lists the set bits of a mask of lanes without a branch.

A loop over the bits ends where the processor cannot foresee, which costs more than the test that
made the mask. These write sixteen numbers whatever the mask, so a list needs that many to spare.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .lanes import WIDTH

_INT, _HALF = ir.IntType(32), WIDTH // 2


def _places_of_bits() -> bytes:
    """Return, for each value of a byte, eight numbers that begin with the places of its ones."""
    ones = np.arange(256)[:, None] >> np.arange(_HALF) & 1
    return np.argsort(-ones, axis=1, kind="stable").astype(np.uint8).tobytes()


def _repeated(builder: Any, number: ir.Value, count: int) -> ir.Value:
    kind = ir.VectorType(_INT, count)
    first = builder.insert_element(kind(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, kind(None))


def _operands(context: Any, builder: Any, signature: Any, args: Any) -> list[ir.Value]:
    """Return the address of table[row, column], and the arguments after those as int32."""
    kind = signature.args[0]
    if (kind.dtype, kind.ndim, kind.layout) != (types.int32, 2, "C"):
        raise TypeError(f"a list needs a C-contiguous 2D int32 array, not {kind}")
    numbers = list(zip(args, signature.args, strict=True))
    place = [context.cast(builder, *each, types.intp) for each in numbers[1:3]]
    array = context.make_array(kind)(context, builder, args[0])
    address = cgutils.get_item_pointer(context, builder, kind, array, place)
    return [address, *(context.cast(builder, *each, types.int32) for each in numbers[3:])]


def _store(builder: Any, numbers: ir.Value, address: ir.Value) -> None:
    builder.store(numbers, builder.bitcast(address, numbers.type.as_pointer()), align=4)


@intrinsic
def store_set_bits(_: Any, table: Any, row: Any, column: Any, mask: Any, first: Any) -> Any:
    """Write `first` plus the place of each set bit of `mask`, from table[row, column] on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        address, ones, base = _operands(context, builder, signature, args)
        eight = ir.VectorType(ir.IntType(8), _HALF)
        constant = context.insert_const_bytes(builder.module, _places_of_bits(), "places_of_bits")
        lookup = builder.bitcast(constant, eight.as_pointer())
        for shift in (_INT(0), _INT(_HALF)):
            byte = builder.and_(builder.lshr(ones, shift), _INT(255))
            places = builder.load(builder.gep(lookup, [byte]), align=1, typ=eight)
            offset = _repeated(builder, builder.add(base, shift), _HALF)
            _store(builder, builder.add(builder.zext(places, offset.type), offset), address)
            address = builder.gep(address, [builder.ctpop(byte)])
        return context.get_dummy_value()

    return types.none(table, row, column, mask, first), generate


@intrinsic
def store_repeated(_: Any, table: Any, row: Any, column: Any, number: Any) -> Any:
    """Fill table[row, column : column + 16] with one number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        address, value = _operands(context, builder, signature, args)
        _store(builder, _repeated(builder, value, WIDTH), address)
        return context.get_dummy_value()

    return types.none(table, row, column, number), generate


@intrinsic(prefer_literal=True)
def new_table(_: Any, rows: Any, columns: Any) -> Any:
    """Allocate an uninitialised int32 table of a constant shape on the stack. Never return it."""
    kind, shape = types.Array(types.int32, 2, "C"), (rows.literal_value, columns.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        array = context.make_array(kind)(context, builder)
        context.populate_array(
            array,
            data=cgutils.alloca_once(builder, _INT, shape[0] * shape[1]),
            shape=[cgutils.intp_t(size) for size in shape],
            strides=[cgutils.intp_t(4 * shape[1]), cgutils.intp_t(4)],
            itemsize=4,
            meminfo=None,
        )
        return array._getvalue()

    return kind(rows, columns), generate
