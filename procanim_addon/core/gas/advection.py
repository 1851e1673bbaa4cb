"""Semi-Lagrangian advection, one axis at a time, by cubics that are held between their neighbours.

Along one axis sixteen neighbours mostly look back by the same whole number of cells, so whole rows
are loaded and nothing is gathered. Each sweep follows its own flow to second order, and reversing
the order of the axes every step makes the whole second order too (Strang 1968).
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..jit import bare_helper, bare_kernel, routine
from ..lane_math import fused
from ..lanes import WIDTH, bits, floor, highest, least, load, most, splat, store, where
from ..vectors import Lanes, Record, clamp
from .layout import HEAT
from .slabs import row_start, work_start

#: Rows of the work table: one slab between two sweeps, and one row of it with its surroundings.
_BETWEEN, _LINE = 0, 1
WORK_ROWS = 2

#: Not plain numbers, for each of which Numba would compile a copy.
_AXES: tuple[Any, ...] = tuple(np.arange(3))
_X, _Y, _Z = _AXES


@bare_helper
def _limited_cubic(a: Lanes, b: Lanes, c: Lanes, d: Lanes, t: Lanes) -> Lanes:
    """Through four values at -1, 0, 1 and 2."""
    rise = c - b
    bend = fused(2.0 - t, rise - (b - a), (1.0 + t) * (d - c - rise))
    value = fused(t, fused((t - 1.0) * (1 / 6), bend, rise), b)
    return clamp(value, least(b, c), most(b, c))


@bare_helper
def _tap(source: np.ndarray, row: int, at: int, offset: int, line: tuple) -> Lanes:
    """The values `offset` cells along. A wall repeats the last; beyond an opening is fresh air."""
    stride, before, after, low_open, high_open, ambient = line
    if offset < -before:
        return splat(ambient) if low_open else load(source, row, at - before * stride)
    if offset > after:
        return splat(ambient) if high_open else load(source, row, at + after * stride)
    return load(source, row, at + offset * stride)


@bare_helper
def _looked_back(source: np.ndarray, row: int, at: int, shift: Lanes, line: tuple) -> Lanes:
    stride, before, after = line[:3]
    if before >= 2 and after >= 2 and not bits(abs(shift) >= 1.0):
        # Seen from the side that the air comes from, both ways are the same.
        back = shift < 0.0
        low, high = load(source, row, at - stride), load(source, row, at + stride)
        far = where(back, load(source, row, at - 2 * stride), load(source, row, at + 2 * stride))
        here = load(source, row, at)
        return _limited_cubic(where(back, high, low), here, where(back, low, high), far, abs(shift))
    whole = floor(shift)
    first, last = int(-highest(-whole)), int(highest(whole))
    a, b = _tap(source, row, at, first - 1, line), _tap(source, row, at, first, line)
    c, d = _tap(source, row, at, first + 1, line), _tap(source, row, at, first + 2, line)
    for offset in range(first + 1, last + 1):
        on = whole >= offset
        a, b, c = where(on, b, a), where(on, c, b), where(on, d, c)
        d = where(on, _tap(source, row, at, offset + 2, line), d)
    return _limited_cubic(a, b, c, d, shift - whole)


@routine
def _sweep(
    grid: Record,
    work: np.ndarray,
    flow: np.ndarray,
    i: int,
    field: int,
    axis: int,
    source: tuple[np.ndarray, int, int],
    target: tuple[np.ndarray, int, int],
    pace: np.float32,
    reach: int,
    ambient: np.float32,
    box: np.ndarray,
) -> None:
    """Carry slab i of a field along an axis. Source and target are (table, row, start of slab)."""
    length = grid.count[2] + (field == 2)
    along, aside = grid.stride[axis], grid.stride[field] if field < HEAT else 0
    low_open = grid.open[axis, 0] > 0 or box[0, axis] > 0
    high_open = grid.open[axis, 1] > 0 or box[1, axis] < grid.count[axis]
    last, margin = box[1, axis] + (field == axis) - 1, reach + 2
    for j in range(box[0, 1], box[1, 1] + (field == 1)):
        table, row, start = source[0], source[1], source[2] + j * grid.stride[1]
        before = i if axis == 0 else j
        line = along, before - box[0, axis], last - before, low_open, high_open, ambient
        if axis == 2:
            low = splat(ambient if low_open else table[row, start])
            high = splat(ambient if high_open else table[row, start + last])
            for k in range(0, margin, WIDTH):
                store(work, _LINE, k, low)
            middle = -(-margin // WIDTH) * WIDTH
            for k in range(0, length, WIDTH):
                store(work, _LINE, middle + k, load(table, row, start + k))
            for k in range(0, margin + WIDTH, WIDTH):
                store(work, _LINE, middle + length + k, high)
            table, row, start = work, _LINE, middle
            line = along, margin, margin, low_open, high_open, ambient
        here, out = row_start(grid, i, j), target[2] + j * grid.stride[1]
        for k in range(0, length, WIDTH):
            at = here + k
            early = load(flow, axis, at) + load(flow, axis, at - aside)
            late = load(flow, axis, at + along) + load(flow, axis, at + along - aside)
            stretch = clamp((late - early) * pace, -0.5, 0.5)
            shift = clamp((early + late) * pace * (stretch - 1.0), -reach, reach)
            store(target[0], target[1], out + k, _looked_back(table, row, start + k, shift, line))


def furthest(grid: Record) -> int:
    """How many cells a sweep can look back, for the room in its work table."""
    return int(min((grid["stride"][0] - grid["stride"][1]) // 2 - WIDTH - 2, 256))


@bare_kernel
def carry(
    start: int,
    stop: int,
    grid: Record,
    work: np.ndarray,
    fields: np.ndarray,
    pushed: np.ndarray,
    target: np.ndarray,
    first_row: int,
    last_row: int,
    across: bool,
    x_first: bool,
    h: float,
    reach: int,
    ambient: np.ndarray,
    box: np.ndarray,
) -> None:
    """Do the sweep `across` slabs, or the two within them. `fields` has the flow.

    Those rows go from `pushed`, which is spoilt, to `target`. If X comes first, the one call
    across slabs does all three. Outside `box`, a pair of corners as high as the grid, there is
    nothing to carry. `start` and `stop` count from its side.
    """
    pace = np.float32(0.25 * h * grid.per_cell)
    between = work, _BETWEEN + _X, work_start(grid, 0)
    for i in range(box[0, 0] + start, box[0, 0] + stop):
        first = row_start(grid, i, 0)
        for field in range(first_row, last_row if i < grid.count[0] else 1):
            air, place = ambient[field], (pushed, field, first)
            if across:
                source, place = place, (target, field, first)
                _sweep(grid, work, fields, i, field, _X, source, place, pace, reach, air, box)
            if across == x_first:
                one, other = (_Y, _Z) if x_first else (_Z, _Y)
                _sweep(grid, work, fields, i, field, one, place, between, pace, reach, air, box)
                _sweep(grid, work, fields, i, field, other, between, place, pace, reach, air, box)
