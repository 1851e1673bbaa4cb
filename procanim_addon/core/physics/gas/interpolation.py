"""Trilinear interpolation of the gas, at sixteen points of the domain's space at a time.

A point outside the grid takes the value at the nearest side.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lane_math import fma
from ...compute.lanes import (
    LANES,
    WIDTH,
    floor,
    load_vec,
    maximum,
    minimum,
    store,
    vec,
)
from ...compute.vectors import Lanes, Record, Vec, triple

_INT, _PAIR = ir.IntType(32), ir.DoubleType()
_INTS = ir.VectorType(_INT, WIDTH)
#: The lanes, in the order of pairs that AVX can part without crossing the halves of a register.
_SLOTS = [eight + lane for eight in range(0, WIDTH, 8) for lane in (0, 1, 4, 5, 2, 3, 6, 7)]


def _offsets(context: Any, builder: Any, kinds: Any, args: Any) -> ir.Value:
    """Emit int32 offsets for (first, X stride, Y stride, indices). float32 could not hold them."""

    def broadcast(index: int) -> ir.Value:
        number = context.cast(builder, args[index], kinds[index], types.int32)
        return builder.shuffle_vector(
            builder.insert_element(_INTS(None), number, _INT(0)), _INTS(None), _INTS(None)
        )

    i, j, k = (builder.fptosi(builder.extract_value(args[3], axis), _INTS) for axis in range(3))
    rows = builder.add(builder.mul(i, broadcast(1)), builder.mul(j, broadcast(2)))
    return builder.add(rows, builder.add(k, broadcast(0)))


@intrinsic
def flat_offsets(_: Any, first: Any, x: Any, y: Any, cell: Any) -> Any:
    """Return `first + cell · (x, y, 1)` as int32 bits in float lanes, only to be stored."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        offsets = _offsets(context, builder, signature.args, args)
        return builder.bitcast(offsets, ir.VectorType(ir.FloatType(), WIDTH))

    return LANES(first, x, y, cell), generate


@intrinsic
def _corners(_: Any, values: Any, first: Any, x: Any, y: Any, cell: Any) -> Any:
    """Load the eight values from `cell` on, in pairs along Z, which beats a gather."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        offsets = _offsets(context, builder, signature.args[1:], args[1:])
        lanes = [builder.extract_element(offsets, _INT(lane)) for lane in range(WIDTH)]
        lanes = [builder.zext(each, cgutils.intp_t) for each in lanes]
        result = []
        for offset in (cgutils.intp_t(0), args[3], args[2], builder.add(args[2], args[3])):
            start, pairs = builder.gep(data, [offset]), ir.VectorType(_PAIR, WIDTH)(None)
            for slot, lane in enumerate(_SLOTS):
                address = builder.bitcast(builder.gep(start, [lanes[lane]]), _PAIR.as_pointer())
                pair = builder.load(address, align=4, typ=_PAIR)
                pairs = builder.insert_element(pairs, pair, _INT(slot))
            both = builder.bitcast(pairs, ir.VectorType(ir.FloatType(), 2 * WIDTH))
            for half in range(2):
                mask = _INTS([2 * _SLOTS.index(lane) + half for lane in range(WIDTH)])
                result.append(builder.shuffle_vector(both, both, mask))
        return context.make_tuple(builder, signature.return_type, result)

    return types.UniTuple(LANES, 8)(values, first, types.int64, types.int64, cell), generate


@bare_helper
def grid_coordinates(grid: Record, point: Vec) -> Vec:
    """Return a point's coordinates in cells, clamped to the grid even if they are NaN."""
    return minimum(maximum(point * grid.inv_cell, 0.0), triple(grid.count) * (1 - 1e-6))


@bare_helper
def cell_offsets(grid: Record, cells: Vec) -> Lanes:
    """Return the cells' offsets in a field, as int32 bits in float lanes, only to be stored."""
    return flat_offsets(grid.first, grid.stride[0], grid.stride[1], floor(cells))


@bare_helper
def _lerp(a: Lanes, b: Lanes, t: Lanes) -> Lanes:
    return fma(b - a, t, a)


@bare_helper
def _trilinear(values: np.ndarray, grid: Record, coordinates: Vec) -> Lanes:
    whole = floor(coordinates)
    t, at = coordinates - whole, _corners(values, grid.first, grid.stride[0], grid.stride[1], whole)
    low = _lerp(_lerp(at[0], at[1], t.z), _lerp(at[2], at[3], t.z), t.y)
    high = _lerp(_lerp(at[4], at[5], t.z), _lerp(at[6], at[7], t.z), t.y)
    return _lerp(low, high, t.x)


@routine
def velocity_at(fields: np.ndarray, grid: Record, point: Vec) -> Vec:
    """Return the gas's velocity at sixteen points."""
    faces = grid_coordinates(grid, point)
    centres = faces - 0.5
    return vec(
        _trilinear(fields[0], grid, vec(faces.x, centres.y, centres.z)),
        _trilinear(fields[1], grid, vec(centres.x, faces.y, centres.z)),
        _trilinear(fields[2], grid, vec(centres.x, centres.y, faces.z)),
    )


@routine
def scalar_at(fields: np.ndarray, row: int, grid: Record, point: Vec) -> Lanes:
    """Return a cell-centred field at sixteen points. It reads no ghost cell with any weight."""
    centres = minimum(maximum(point * grid.inv_cell - 0.5, 0.0), triple(grid.count) - 1.0)
    return _trilinear(fields[row], grid, centres)


@bare_kernel
def sample_velocities(
    start: int, stop: int, fields: np.ndarray, grid: Record, points: np.ndarray
) -> None:
    """Replace the points (3, n) by their velocities. `start` and `stop` count whole lanes."""
    for n in range(start * WIDTH, stop * WIDTH, WIDTH):
        store(points, 0, n, velocity_at(fields, grid, load_vec(points, 0, n)))
