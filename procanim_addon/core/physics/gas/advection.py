"""Semi-Lagrangian advection by dimensional splitting, with clamped cubic interpolation.

A sweep advects along one axis. Sixteen neighbours mostly trace back by the same whole number of
cells, so whole rows are loaded and nothing is gathered. Each sweep traces its own velocity
component to second order, and reversing the order of the axes every step makes the whole second
order too (Strang 1968).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lane_math import fma
from ...compute.lanes import (
    WIDTH,
    bits,
    floor,
    load,
    maximum,
    minimum,
    reduce_max,
    splat,
    store,
    where,
)
from ...compute.vectors import Lanes, Record, clamp
from .layout import HEAT, prefetch_ahead, row_start, valid_lanes, work_start
from .work_tables import borrow, give_back

#: Rows of the work table: the shifts of one row of cells; that row with its padding; and from there
#: on, each field's slab between two sweeps.
_SHIFTS, _LINE, _INTERMEDIATE = range(3)

#: NumPy integers, since Numba would compile a copy of a function for each Python literal.
_AXES: tuple[Any, ...] = tuple(np.arange(3))
_X, _Y, _Z = _AXES


class _Line(NamedTuple):
    """The stencil around some cells, along the axis of a sweep."""

    stride: int  # From one cell to the next.
    before: int  # How many cells lie before them.
    after: int
    low_open: bool  # Whether ambient air lies beyond that end, and not a wall.
    high_open: bool
    ambient: np.float32


class _Slab(NamedTuple):
    """Where one slab of some consecutive fields lies."""

    table: np.ndarray
    row: int  # Of the first field.
    start: int


@bare_helper
def _limited_cubic(a: Lanes, b: Lanes, c: Lanes, d: Lanes, t: Lanes) -> Lanes:
    """Evaluate at t the cubic through values at -1, 0, 1 and 2, clamped to the middle two."""
    # The weights do not depend on the values: these loops are bound by their dependency chain.
    rise, bow = c - b, t * fma(t, splat(1 / 6), splat(-1 / 6))
    bend = fma(2.0 - t, rise - (b - a), (1.0 + t) * (d - c - rise))
    value = fma(bow, bend, fma(t, rise, b))
    return clamp(value, minimum(b, c), maximum(b, c))


@bare_helper
def _sample(source: np.ndarray, row: int, at: int, offset: int, line: _Line) -> Lanes:
    """Load the values `offset` cells along. Beyond a wall the last repeats; else it is ambient."""
    if offset < -line.before:
        first = at - line.before * line.stride
        return splat(line.ambient) if line.low_open else load(source, row, first)
    if offset > line.after:
        last = at + line.after * line.stride
        return splat(line.ambient) if line.high_open else load(source, row, last)
    return load(source, row, at + offset * line.stride)


@bare_helper
def _interpolate_near(
    source: np.ndarray, row: int, at: int, shift: Lanes, stride: int, sparse: bool
) -> Lanes:
    """Interpolate at shifts of under a cell, two cells or more from the ends of the line."""
    low, high = load(source, row, at - stride), load(source, row, at + stride)
    here = load(source, row, at)
    if sparse and not bits(~((low == here) & (high == here))):
        return here  # The clamp allows no other value.
    # Counted from the upwind side, both directions take the same formula.
    back = shift < 0.0
    far = where(back, load(source, row, at - 2 * stride), load(source, row, at + 2 * stride))
    return _limited_cubic(where(back, high, low), here, where(back, low, high), far, abs(shift))


@bare_helper
def _interpolate(source: np.ndarray, row: int, at: int, shift: Lanes, line: _Line) -> Lanes:
    """Interpolate at any shifts, in cells."""
    if line.before >= 2 and line.after >= 2 and not bits(abs(shift) >= 1.0):
        return _interpolate_near(source, row, at, shift, line.stride, False)
    whole = floor(shift)
    first, last = int(-reduce_max(-whole)), int(reduce_max(whole))
    a, b = _sample(source, row, at, first - 1, line), _sample(source, row, at, first, line)
    c, d = _sample(source, row, at, first + 1, line), _sample(source, row, at, first + 2, line)
    for offset in range(first + 1, last + 1):
        on = whole >= offset
        a, b, c = where(on, b, a), where(on, c, b), where(on, d, c)
        d = where(on, _sample(source, row, at, offset + 2, line), d)
    return _limited_cubic(a, b, c, d, shift - whole)


@bare_helper
def _trace_back(
    work: np.ndarray,
    velocity: np.ndarray,
    axis: int,
    first: int,
    length: int,
    along: int,
    aside: int,
    shift_scale: np.float32,
) -> bool:
    """Store the shift to each departure point of a row. Return whether all are under a cell."""
    max_shift = splat(0.0)
    for k in range(0, length, WIDTH):
        at = first + k
        prefetch_ahead(velocity, axis, at + along, 1)
        early = load(velocity, axis, at) + load(velocity, axis, at - aside)
        late = load(velocity, axis, at + along) + load(velocity, axis, at + along - aside)
        stretch = clamp((late - early) * shift_scale, -0.5, 0.5)
        shift = (early + late) * fma(stretch, splat(shift_scale), splat(-shift_scale))
        store(work, _SHIFTS, k, shift)
        max_shift = maximum(abs(shift), max_shift)
    return not bits(max_shift >= 1.0)


@bare_helper
def _pad_line(
    work: np.ndarray, table: np.ndarray, row: int, start: int, length: int, line: _Line
) -> None:
    """Copy a row of cells to the work table, between margins of what lies beyond its ends."""
    margin = line.before
    low = splat(line.ambient if line.low_open else table[row, start])
    high = splat(line.ambient if line.high_open else table[row, start + length - 1])
    for k in range(0, length, WIDTH):
        # With a mask, since LLVM would else call memmove.
        values = where(valid_lanes(k, length), load(table, row, start + k), high)
        store(work, _LINE, margin + k, values)
    for k in range(0, margin, WIDTH):
        store(work, _LINE, k, low)
        store(work, _LINE, margin + (length + WIDTH - 1) // WIDTH * WIDTH + k, high)


@routine
def _sweep(
    axis: int,
    source: _Slab,
    target: _Slab,
    grid: Record,
    work: np.ndarray,
    velocity: np.ndarray,
    i: int,
    field: int,
    count: int,
    shift_scale: np.float32,
    reach: int,
    ambient: np.float32,
    box: np.ndarray,
) -> None:
    """Advect slab i of `count` fields, from `field` on, along one axis."""
    length, pitch = grid.count[2] + (field == 2), grid.stride[1]
    along, aside = grid.stride[axis], grid.stride[field] if field < HEAT else 0
    low_open = grid.open[axis, 0] > 0 or box[0, axis] > 0
    high_open = grid.open[axis, 1] > 0 or box[1, axis] < grid.count[axis]
    first, last = box[0, axis], box[1, axis] + (field == axis) - 1
    margin, slab = -(-(reach + 2) // WIDTH) * WIDTH, row_start(grid, i, 0)
    for j in range(box[0, 1], box[1, 1] + (field == 1)):
        index = i if axis == 0 else j
        before, after = (margin, margin) if axis == 2 else (index - first, last - index)
        line = _Line(along, before, after, low_open, high_open, ambient)
        near = False
        for n in range(count):
            table, row, start = source.table, source.row + n, source.start + j * pitch
            if axis == 2:
                _pad_line(work, table, row, start, length, line)
                table, row, start = work, _LINE, margin
            if n == 0:  # After the copy, whose stores the loads below would have to wait for.
                near = _trace_back(
                    work, velocity, axis, slab + j * pitch, length, along, aside, shift_scale
                )
            out, upcoming = target.start + j * pitch, source.start + j * pitch + 2 * along
            if near and before >= 2 and after >= 2:
                for k in range(0, length, WIDTH):
                    prefetch_ahead(source.table, source.row + n, upcoming + k, 1)
                    prefetch_ahead(target.table, target.row + n, out + k, 1)
                    shift = load(work, _SHIFTS, k)
                    value = _interpolate_near(table, row, start + k, shift, along, field >= HEAT)
                    store(target.table, target.row + n, out + k, value)
                continue
            for k in range(0, length, WIDTH):
                shift = clamp(load(work, _SHIFTS, k), -reach, reach)
                value = _interpolate(table, row, start + k, shift, line)
                store(target.table, target.row + n, out + k, value)


def work_rows(scalars: int) -> int:
    return _INTERMEDIATE + scalars


def max_reach(grid: Record) -> int:
    """Return how many cells a sweep can trace back, given the room in its work table."""
    return int(min((grid["stride"][0] - grid["stride"][1]) // 2 - WIDTH - 2, 256))


@bare_kernel
def advect(
    start: int,
    stop: int,
    grid: Record,
    states: np.ndarray,
    tables: np.ndarray,
    fields: np.ndarray,
    forced: np.ndarray,
    target: np.ndarray,
    first_row: int,
    last_row: int,
    across: bool,
    x_first: bool,
    h: float,
    reach: int,
    ambient: np.ndarray,
    boxes: np.ndarray,
) -> None:
    """Do the sweep `across` slabs (X), or the two within them (Y and Z).

    The rows from `first_row` up to `last_row` go from `forced`, which is overwritten, to `target`,
    by the velocity in `fields`. If X comes first, the one call across slabs does all three sweeps.
    Each slab has one of `boxes`, a pair of corners outside which there is nothing to advect. They
    differ only along Y. `start` and `stop` count from their low side.
    """
    slot = borrow(states, tables)
    work = tables[slot]
    scale = np.float32(0.25 * h * grid.inv_cell)
    halfway = _Slab(work, _INTERMEDIATE + _X, work_start(grid, 0))
    count = last_row - first_row if first_row >= HEAT else 1  # Scalars are swept together.
    for i in range(boxes[0, 0, 0] + start, boxes[0, 0, 0] + stop):
        first, box = row_start(grid, i, 0), boxes[i]
        for field in range(first_row, last_row if i < grid.count[0] else 1, count):
            slab = _Slab(forced, field, first)
            shared = grid, work, fields, i, field, count, scale, reach, ambient[field], box
            if across:
                source, slab = slab, _Slab(target, field, first)
                _sweep(_X, source, slab, *shared)
            if across == x_first:
                one, other = (_Y, _Z) if x_first else (_Z, _Y)
                _sweep(one, slab, halfway, *shared)
                _sweep(other, halfway, slab, *shared)
    give_back(states, slot)
