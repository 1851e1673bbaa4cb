"""The gas at sixteen points of the domain's space. Outside, it is as at the nearest side."""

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
    dot,
    floor,
    load,
    load_vec,
    maximum,
    minimum,
    scratch,
    store,
    vec,
)
from ...compute.vectors import Lanes, Record, Vec, triple
from .slabs import row_start

_INT, _PAIR = ir.IntType(32), ir.DoubleType()
_INTS = ir.VectorType(_INT, WIDTH)
#: The lanes, in the order of pairs that AVX can part without crossing the halves of a register.
_SLOTS = [eight + lane for eight in range(0, WIDTH, 8) for lane in (0, 1, 4, 5, 2, 3, 6, 7)]


def _places(context: Any, builder: Any, kinds: Any, args: Any) -> ir.Value:
    """For (first, X stride, Y stride, whole numbers as a vec). A float32 could not hold them."""

    def spread(index: int) -> ir.Value:
        number = context.cast(builder, args[index], kinds[index], types.int32)
        return builder.shuffle_vector(
            builder.insert_element(_INTS(None), number, _INT(0)), _INTS(None), _INTS(None)
        )

    i, j, k = (builder.fptosi(builder.extract_value(args[3], axis), _INTS) for axis in range(3))
    rows = builder.add(builder.mul(i, spread(1)), builder.mul(j, spread(2)))
    return builder.add(rows, builder.add(k, spread(0)))


@intrinsic
def packed_places(_: Any, first: Any, x: Any, y: Any, cell: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        places = _places(context, builder, signature.args, args)
        return builder.bitcast(places, ir.VectorType(ir.FloatType(), WIDTH))

    return LANES(first, x, y, cell), generate


@intrinsic
def _corners(_: Any, values: Any, first: Any, x: Any, y: Any, cell: Any) -> Any:
    """The eight values from `cell` on. Pairs along Z are loaded as one, which beats a gather."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        places = _places(context, builder, signature.args[1:], args[1:])
        lanes = [builder.extract_element(places, _INT(lane)) for lane in range(WIDTH)]
        lanes = [builder.zext(place, cgutils.intp_t) for place in lanes]
        result = []
        for offset in (cgutils.intp_t(0), args[3], args[2], builder.add(args[2], args[3])):
            start, pairs = builder.gep(data, [offset]), ir.VectorType(_PAIR, WIDTH)(None)
            for slot, lane in enumerate(_SLOTS):
                address = builder.bitcast(builder.gep(start, [lanes[lane]]), _PAIR.as_pointer())
                pair = builder.load(address, align=4, typ=_PAIR)
                pairs = builder.insert_element(pairs, pair, _INT(slot))
            both = builder.bitcast(pairs, ir.VectorType(ir.FloatType(), 2 * WIDTH))
            for half in range(2):
                picks = _INTS([2 * _SLOTS.index(lane) + half for lane in range(WIDTH)])
                result.append(builder.shuffle_vector(both, both, picks))
        return context.make_tuple(builder, signature.return_type, result)

    return types.UniTuple(LANES, 8)(values, first, types.int64, types.int64, cell), generate


@bare_helper
def in_cells(grid: Record, point: Vec) -> Vec:
    """Coordinates in cells, held inside the grid even if they are not numbers."""
    return minimum(maximum(point * grid.per_cell, 0.0), triple(grid.count) * (1 - 1e-6))


@bare_helper
def places_of(grid: Record, cells: Vec) -> Lanes:
    """Where in a field those cells are: int32s in the guise of floats, only to be stored."""
    return packed_places(grid.first, grid.stride[0], grid.stride[1], floor(cells))


@bare_helper
def _mixed(a: Lanes, b: Lanes, share: Lanes) -> Lanes:
    return fma(b - a, share, a)


@bare_helper
def _trilinear(values: np.ndarray, grid: Record, place: Vec) -> Lanes:
    whole = floor(place)
    past, at = place - whole, _corners(values, grid.first, grid.stride[0], grid.stride[1], whole)
    low = _mixed(_mixed(at[0], at[1], past.z), _mixed(at[2], at[3], past.z), past.y)
    high = _mixed(_mixed(at[4], at[5], past.z), _mixed(at[6], at[7], past.z), past.y)
    return _mixed(low, high, past.x)


@routine
def velocity_at(fields: np.ndarray, grid: Record, point: Vec) -> Vec:
    faces = in_cells(grid, point)
    centres = faces - 0.5
    return vec(
        _trilinear(fields[0], grid, vec(faces.x, centres.y, centres.z)),
        _trilinear(fields[1], grid, vec(centres.x, faces.y, centres.z)),
        _trilinear(fields[2], grid, vec(centres.x, centres.y, faces.z)),
    )


@bare_kernel
def velocities(start: int, stop: int, fields: np.ndarray, grid: Record, points: np.ndarray) -> None:
    """Replace the points (3, n) by their velocities. `start` and `stop` count whole lanes."""
    for n in range(start * WIDTH, stop * WIDTH, WIDTH):
        store(points, 0, n, velocity_at(fields, grid, load_vec(points, 0, n)))


@bare_kernel
def at_centres(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    low: np.ndarray,
    turn: np.ndarray,
    result: np.ndarray,
) -> None:
    """Fill `result` [x, y, z, 3] with the turned velocities of the cells from `low` on."""
    work, step_x, step_y = scratch(), grid.stride[0], grid.stride[1]
    for i in range(start, stop):
        for j in range(result.shape[1]):
            first, out = row_start(grid, low[0] + i, low[1] + j) + low[2], result[i, j]
            for k in range(0, len(out), WIDTH):
                at = first + k
                x, y = load(fields, 0, at + step_x), load(fields, 1, at + step_y)
                mean = (load_vec(fields, 0, at) + vec(x, y, load(fields, 2, at + 1))) * 0.5
                for axis in range(3):
                    store(work, axis, 0, dot(mean, triple(turn[axis])))
                for lane in range(min(WIDTH, len(out) - k)):
                    for axis in range(3):
                        out[np.uint64(k + lane), axis] = work[axis, lane]
