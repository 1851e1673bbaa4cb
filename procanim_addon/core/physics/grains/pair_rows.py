"""Loads what a batch of pairs needs of its grains, with fewer shuffles than `wide_rows` takes.

Transposing is much of a contact's cost. So the two grains' rows are subtracted first where only
their difference counts, and the rest is loaded only for a batch in which something touches.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...compute.float4 import _columns, _first_row, _index_reader, _shuffle
from ...compute.lanes import LANES, VEC, WIDTH
from .body_columns import POSITION, SPIN

_FLOAT4, _FLOAT8 = (ir.VectorType(ir.FloatType(), size) for size in (4, 8))


def _rows(context: Any, builder: Any, signature: Any, args: Any, row: ir.Value) -> Any:
    """Return a function that loads some columns of one lane's grain."""
    first = _first_row(context, builder, signature.args[0], args[0])
    table = builder.bitcast(first, ir.ArrayType(ir.FloatType(), WIDTH).as_pointer())
    index = _index_reader(context, builder, signature.args[1], args[1], row, cgutils.intp_t(0))

    def load(lane: int, kind: ir.Type, *columns: int) -> list[ir.Value]:
        number = index(lane)
        places = (builder.gep(table, [number, cgutils.int32_t(column)]) for column in columns)
        return [builder.load(builder.bitcast(at, kind.as_pointer()), align=4) for at in places]

    return load


@intrinsic
def gather_relative(_: Any, bodies: Any, numbers: Any, first: Any, second: Any) -> Any:
    """Return the offsets, summed radii and relative velocities of the grains in two rows."""
    result = types.Tuple([VEC, LANES, VEC])

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        a, b = (_rows(context, builder, signature, args, row) for row in args[2:])
        kind = ir.FunctionType(_FLOAT8, [_FLOAT8] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v8f32")
        signs = _FLOAT8([-1, -1, -1, 1, -1, -1, -1, -1])
        rows = [
            builder.call(fused, [*b(lane, _FLOAT8, 0), signs, *a(lane, _FLOAT8, 0)])
            for lane in range(WIDTH)
        ]
        low, high = (
            _columns(builder, [_shuffle(builder, row, row, half) for row in rows])
            for half in ([0, 1, 2, 3], [4, 5, 6, 7])
        )
        offset, velocity = (cgutils.pack_array(builder, half[:3]) for half in (low, high))
        return context.make_tuple(builder, result, [offset, low[3], velocity])

    return result(bodies, numbers, types.intp, types.intp), generate


@intrinsic
def gather_spins(_: Any, bodies: Any, numbers: Any, row: Any) -> Any:
    """Return the spins and radii of the grains in a row of `numbers`."""
    result = types.Tuple([VEC, LANES])

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        load = _rows(context, builder, signature, args, args[2])
        loaded = (load(lane, _FLOAT4, SPIN, POSITION) for lane in range(WIDTH))
        rows = [_shuffle(builder, spin, ball, [0, 1, 2, 7]) for spin, ball in loaded]
        *spin, radius = _columns(builder, rows)
        return context.make_tuple(builder, result, [cgutils.pack_array(builder, spin), radius])

    return result(bodies, numbers, types.intp), generate
