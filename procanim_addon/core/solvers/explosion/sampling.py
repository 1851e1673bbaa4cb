"""Finds the gas's velocity at a whole run of particles, just as `velocity_at` would.

There each load waits for its address, which takes a long chain of arithmetic. Here all addresses
are found first, so the processor can load far ahead. Half of the lanes are then loaded at a time,
since the addresses of all do not fit in the registers.

A run's vectors are in a `scratch` table, with three rows for each group of lanes.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, routine
from ...compute.lane_math import fma
from ...compute.lane_stores import HALF, store_half
from ...compute.lanes import LANES, WIDTH, addresses_of, floor, load, load_vec, scratch, store, vec
from ...compute.vectors import Lanes, Record
from ...physics.gas.interpolation import flat_offsets, grid_coordinates

_INT, _PAIR = ir.IntType(32), ir.DoubleType()
#: The lanes, in the order of pairs that AVX can part without crossing the halves of a register.
_SLOTS = 0, 1, 4, 5, 2, 3, 6, 7


@intrinsic
def _pairs(_: Any, values: Any, shift: Any, offsets: Any, row: Any, column: Any) -> Any:
    """Load the values at `shift` plus eight stored `flat_offsets`, and those after them."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        data = context.make_array(values)(context, builder, args[0]).data
        table = signature.replace(args=signature.args[2:])
        [first] = addresses_of(context, builder, table, args[2:], 1)
        first, start = builder.bitcast(first, _INT.as_pointer()), builder.gep(data, [args[1]])
        pairs = ir.VectorType(_PAIR, HALF)(None)
        for slot, lane in enumerate(_SLOTS):
            offset = builder.load(builder.gep(first, [_INT(lane)]), typ=_INT)
            address = builder.gep(start, [builder.zext(offset, cgutils.intp_t)])
            pair = builder.load(builder.bitcast(address, _PAIR.as_pointer()), align=4, typ=_PAIR)
            pairs = builder.insert_element(pairs, pair, _INT(slot))
        both = builder.bitcast(pairs, ir.VectorType(ir.FloatType(), WIDTH))
        masks = ([2 * _SLOTS.index(n % HALF) + half for n in range(WIDTH)] for half in range(2))
        parted = [builder.shuffle_vector(both, both, ir.VectorType(_INT, WIDTH)(m)) for m in masks]
        return context.make_tuple(builder, signature.return_type, parted)

    return types.UniTuple(LANES, 2)(values, types.int64, offsets, row, column), generate


@bare_helper
def _lerp(ends: tuple[Lanes, Lanes], t: Lanes) -> Lanes:
    return fma(ends[1] - ends[0], t, ends[0])


@routine
def to_velocities(fields: np.ndarray, grid: Record, points: np.ndarray, groups: int) -> None:
    """Replace a run's points by the velocities there, in the `groups` whose bits are set."""
    offsets, past_faces, past_centres = scratch(), scratch(), scratch()
    first, x, y, waiting = grid.first, grid.stride[0], grid.stride[1], groups
    halves = 0
    while waiting:
        group = trailing_zeros(waiting)
        waiting &= waiting - 1
        row, halves = 3 * group, halves | 3 << 2 * group
        at = grid_coordinates(grid, load_vec(points, row, 0))
        face, centre = floor(at), floor(at - 0.5)
        store(past_faces, row, 0, at - face)
        store(past_centres, row, 0, at - 0.5 - centre)
        store(offsets, row, 0, flat_offsets(first, x, y, vec(face.x, centre.y, centre.z)))
        store(offsets, row + 1, 0, flat_offsets(first, x, y, vec(centre.x, face.y, centre.z)))
        store(offsets, row + 2, 0, flat_offsets(first, x, y, vec(centre.x, centre.y, face.z)))
    for axis in range(3):
        values, waiting = fields[axis], halves
        along_x = past_faces if axis == 0 else past_centres
        along_y = past_faces if axis == 1 else past_centres
        along_z = past_faces if axis == 2 else past_centres
        while waiting:
            half = trailing_zeros(waiting)
            waiting &= waiting - 1
            row, at = 3 * (half >> 1), (half & 1) * HALF
            s, t, own = load(along_y, row + 1, at), load(along_z, row + 2, at), row + axis
            a = _lerp(_pairs(values, 0, offsets, own, at), t)
            b = _lerp(_pairs(values, y, offsets, own, at), t)
            c = _lerp(_pairs(values, x, offsets, own, at), t)
            d = _lerp(_pairs(values, x + y, offsets, own, at), t)
            sides = _lerp((a, b), s), _lerp((c, d), s)
            store_half(points, own, at, _lerp(sides, load(along_x, row, at)))
