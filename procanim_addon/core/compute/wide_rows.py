"""Moves data between lanes (see `lanes`) and tables of (n, 16), whose rows are cache lines.

A rigid body has too much state for `float4`. Here a row holds a vector, a number and four more
vectors, and sixteen rows are transposed in registers. What a kernel does not use costs nothing.

Tables are C-contiguous float32, and indices int32 (rows, m). Nothing is bounds-checked.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .float4 import _first_row, _index_reader, _shuffle, _transposed
from .lanes import LANES, VEC, WIDTH, component_of

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_PARTS = (VEC, LANES, VEC, VEC, VEC, VEC)
_ROW = types.Tuple(_PARTS)


def _quarters_transposed(builder: Any, four: list[ir.Value]) -> list[ir.Value]:
    """Transpose four vectors as a 4 x 4 matrix of their quarters."""

    def mixed(a: ir.Value, b: ir.Value, quarters: tuple[int, ...]) -> ir.Value:
        return _shuffle(builder, a, b, [4 * quarter + i for quarter in quarters for i in range(4)])

    halves = (0, 1, 4, 5), (2, 3, 6, 7)
    pairs = [[mixed(four[i], four[i + 1], half) for i in (0, 2)] for half in halves]
    return [mixed(a, b, picks) for a, b in pairs for picks in ((0, 2, 4, 6), (1, 3, 5, 7))]


def _columns(builder: Any, rows: list[ir.Value]) -> list[ir.Value]:
    quarters = [_quarters_transposed(builder, rows[first::4]) for first in range(4)]
    return [
        lanes for four in zip(*quarters, strict=True) for lanes in _transposed(builder, [*four])
    ]


def _rows(builder: Any, columns: list[ir.Value]) -> list[ir.Value]:
    quarters = [_transposed(builder, columns[first : first + 4]) for first in range(0, WIDTH, 4)]
    fours = [_quarters_transposed(builder, [*four]) for four in zip(*quarters, strict=True)]
    return [fours[row % 4][row // 4] for row in range(WIDTH)]


def _addresses(context: Any, builder: Any, kinds: Any, args: Any, indexed: bool) -> list[ir.Value]:
    """Return sixteen row addresses, for (table, indices, row, column) or (table, first)."""
    table = builder.bitcast(_first_row(context, builder, kinds[0], args[0]), _FLOATS.as_pointer())
    if indexed:
        numbers = [*map(_index_reader(context, builder, kinds[1], *args[1:4]), range(WIDTH))]
    else:
        numbers = [builder.add(args[1], cgutils.intp_t(lane)) for lane in range(WIDTH)]
    return [builder.gep(table, [number]) for number in numbers]


def _reader(indexed: bool) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        addresses = _addresses(context, builder, signature.args, args, indexed)
        columns = _columns(builder, [builder.load(at, align=4, typ=_FLOATS) for at in addresses])
        vectors = [cgutils.pack_array(builder, columns[i : i + 3]) for i in (0, 4, 7, 10, 13)]
        return context.make_tuple(builder, _ROW, [vectors[0], columns[3], *vectors[1:]])

    return generate


def _flattened(context: Any, builder: Any, parts: Any, kinds: Any) -> list[ir.Value]:
    return [
        component_of(context, builder, part, kind, axis)
        for part, kind in zip(parts, kinds, strict=True)
        for axis in range(3 if kind == VEC else 1)
    ]


@intrinsic
def load_wide(_: Any, table: Any, first: Any) -> Any:
    """Load table[first : first + 16] as (vec, lanes, vec, vec, vec, vec)."""
    return _ROW(table, types.intp), _reader(False)


@intrinsic
def gather_wide(_: Any, table: Any, indices: Any, row: Any, column: Any) -> Any:
    """Load table[indices[row, column : column + 16]], as `load_wide` does."""
    return _ROW(table, indices, types.intp, types.intp), _reader(True)


@intrinsic
def store_wide(_: Any, table: Any, first: Any, parts: Any) -> Any:
    """Store a tuple like the one that `load_wide` returns."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        columns = _flattened(context, builder, cgutils.unpack_tuple(builder, args[2]), _PARTS)
        addresses = _addresses(context, builder, signature.args, args, False)
        for values, address in zip(_rows(builder, columns), addresses, strict=True):
            builder.store(values, address, align=4)
        return context.get_dummy_value()

    return types.none(table, types.intp, _ROW), generate


@intrinsic
def scatter_add_wide(_: Any, table: Any, indices: Any, row: Any, column: Any, vectors: Any) -> Any:
    """Add a tuple of four vecs to the last four vectors of the rows that `gather_wide` reads.

    A row may be listed more than once.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        added = _flattened(context, builder, cgutils.unpack_tuple(builder, args[4]), [VEC] * 4)
        rows = _rows(builder, [_FLOATS(None)] * 4 + added)
        addresses = _addresses(context, builder, signature.args, args, True)
        for values, address in zip(rows, addresses, strict=True):
            old = builder.load(address, align=4, typ=_FLOATS)
            builder.store(builder.fadd(old, values), address, align=4)
        return context.get_dummy_value()

    return types.none(table, indices, types.intp, types.intp, types.UniTuple(VEC, 4)), generate
