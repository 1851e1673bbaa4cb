"""Semi-Lagrangian advection, one axis at a time, by cubics that are held between their neighbours.

Along one axis sixteen neighbours mostly look back by the same whole number of cells, so whole rows
are loaded and nothing is gathered. Each sweep follows its own flow to second order, and reversing
the order of the axes every step makes the whole second order too (Strang 1968).
"""

from __future__ import annotations

from typing import Any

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
from .layout import HEAT
from .slabs import row_start, send_for, within, work_start

#: Rows of the work table: how far one row of cells looks back; that row with its surroundings; and
#: from there on, each field's slab between two sweeps.
_SHIFTS, _LINE, _BETWEEN = range(3)

#: Not plain numbers, for each of which Numba would compile a copy.
_AXES: tuple[Any, ...] = tuple(np.arange(3))
_X, _Y, _Z = _AXES


@bare_helper
def _limited_cubic(a: Lanes, b: Lanes, c: Lanes, d: Lanes, t: Lanes) -> Lanes:
    """Through four values at -1, 0, 1 and 2."""
    # The weights do not wait for the values: these loops are bound by their longest chain.
    rise, bow = c - b, t * fma(t, splat(1 / 6), splat(-1 / 6))
    bend = fma(2.0 - t, rise - (b - a), (1.0 + t) * (d - c - rise))
    value = fma(bow, bend, fma(t, rise, b))
    return clamp(value, minimum(b, c), maximum(b, c))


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
def _within_a_cell(
    source: np.ndarray, row: int, at: int, shift: Lanes, stride: int, sparse: bool
) -> Lanes:
    low, high = load(source, row, at - stride), load(source, row, at + stride)
    here = load(source, row, at)
    if sparse and not bits(~((low == here) & (high == here))):
        return here  # The limit leaves no choice.
    # Seen from the side that the air comes from, both ways are the same.
    back = shift < 0.0
    far = where(back, load(source, row, at - 2 * stride), load(source, row, at + 2 * stride))
    return _limited_cubic(where(back, high, low), here, where(back, low, high), far, abs(shift))


@bare_helper
def _looked_back(source: np.ndarray, row: int, at: int, shift: Lanes, line: tuple) -> Lanes:
    stride, before, after = line[:3]
    if before >= 2 and after >= 2 and not bits(abs(shift) >= 1.0):
        return _within_a_cell(source, row, at, shift, stride, False)
    whole = floor(shift)
    first, last = int(-reduce_max(-whole)), int(reduce_max(whole))
    a, b = _tap(source, row, at, first - 1, line), _tap(source, row, at, first, line)
    c, d = _tap(source, row, at, first + 1, line), _tap(source, row, at, first + 2, line)
    for offset in range(first + 1, last + 1):
        on = whole >= offset
        a, b, c = where(on, b, a), where(on, c, b), where(on, d, c)
        d = where(on, _tap(source, row, at, offset + 2, line), d)
    return _limited_cubic(a, b, c, d, shift - whole)


@bare_helper
def _find_shifts(
    work: np.ndarray,
    flow: np.ndarray,
    axis: int,
    first: int,
    length: int,
    along: int,
    aside: int,
    pace: np.float32,
) -> bool:
    """How many cells each of a row looks back. Returns whether all stay within one."""
    furthest = splat(0.0)
    for k in range(0, length, WIDTH):
        at = first + k
        send_for(flow, axis, at + along, 1)
        early = load(flow, axis, at) + load(flow, axis, at - aside)
        late = load(flow, axis, at + along) + load(flow, axis, at + along - aside)
        stretch = clamp((late - early) * pace, -0.5, 0.5)
        shift = (early + late) * fma(stretch, splat(pace), splat(-pace))
        store(work, _SHIFTS, k, shift)
        furthest = maximum(abs(shift), furthest)
    return not bits(furthest >= 1.0)


@bare_helper
def _surround(
    work: np.ndarray, table: np.ndarray, row: int, start: int, length: int, line: tuple
) -> None:
    """Copy a row of cells to the work table, between margins of what lies beyond its ends."""
    _, margin, _, low_open, high_open, ambient = line
    low = splat(ambient if low_open else table[row, start])
    high = splat(ambient if high_open else table[row, start + length - 1])
    for k in range(0, length, WIDTH):
        # With a mask, since LLVM would else call memmove.
        store(work, _LINE, margin + k, where(within(k, length), load(table, row, start + k), high))
    for k in range(0, margin, WIDTH):
        store(work, _LINE, k, low)
        store(work, _LINE, margin + (length + WIDTH - 1) // WIDTH * WIDTH + k, high)


@routine
def _sweep(
    grid: Record,
    work: np.ndarray,
    flow: np.ndarray,
    i: int,
    field: int,
    number: int,
    axis: int,
    source: tuple[np.ndarray, int, int],
    target: tuple[np.ndarray, int, int],
    pace: np.float32,
    reach: int,
    ambient: np.float32,
    box: np.ndarray,
) -> None:
    """Carry slab i of a `number` of fields, from `field` on, along an axis.

    Source and target are (table, first row, start of slab).
    """
    length, pitch = grid.count[2] + (field == 2), grid.stride[1]
    along, aside = grid.stride[axis], grid.stride[field] if field < HEAT else 0
    low_open = grid.open[axis, 0] > 0 or box[0, axis] > 0
    high_open = grid.open[axis, 1] > 0 or box[1, axis] < grid.count[axis]
    first, last = box[0, axis], box[1, axis] + (field == axis) - 1
    margin, slab = -(-(reach + 2) // WIDTH) * WIDTH, row_start(grid, i, 0)
    for j in range(box[0, 1], box[1, 1] + (field == 1)):
        place = i if axis == 0 else j
        before, after = (margin, margin) if axis == 2 else (place - first, last - place)
        line = along, before, after, low_open, high_open, ambient
        calm = False
        for n in range(number):
            table, row, start = source[0], source[1] + n, source[2] + j * pitch
            if axis == 2:
                _surround(work, table, row, start, length, line)
                table, row, start = work, _LINE, margin
            if n == 0:  # After the copy, whose stores the loads below would have to wait for.
                calm = _find_shifts(work, flow, axis, slab + j * pitch, length, along, aside, pace)
            out, coming = target[2] + j * pitch, source[2] + j * pitch + 2 * along
            if calm and before >= 2 and after >= 2:
                for k in range(0, length, WIDTH):
                    send_for(source[0], source[1] + n, coming + k, 1)
                    send_for(target[0], target[1] + n, out + k, 1)
                    shift = load(work, _SHIFTS, k)
                    value = _within_a_cell(table, row, start + k, shift, along, field >= HEAT)
                    store(target[0], target[1] + n, out + k, value)
                continue
            for k in range(0, length, WIDTH):
                shift = clamp(load(work, _SHIFTS, k), -reach, reach)
                value = _looked_back(table, row, start + k, shift, line)
                store(target[0], target[1] + n, out + k, value)


def work_rows(scalars: int) -> int:
    return _BETWEEN + scalars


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
    boxes: np.ndarray,
) -> None:
    """Do the sweep `across` slabs, or the two within them. `fields` has the flow.

    Those rows go from `pushed`, which is spoilt, to `target`. If X comes first, the one call
    across slabs does all three. Each slab has one of `boxes`, a pair of corners outside which there
    is nothing to carry. They differ only along Y. `start` and `stop` count from their side.
    """
    pace = np.float32(0.25 * h * grid.per_cell)
    between = work, _BETWEEN + _X, work_start(grid, 0)
    number = last_row - first_row if first_row >= HEAT else 1  # Those in the cells go together.
    for i in range(boxes[0, 0, 0] + start, boxes[0, 0, 0] + stop):
        first, box = row_start(grid, i, 0), boxes[i]
        for field in range(first_row, last_row if i < grid.count[0] else 1, number):
            air, place = ambient[field], (pushed, field, first)
            if across:
                source, place = place, (target, field, first)
                _sweep(
                    grid, work, fields, i, field, number, _X, source, place, pace, reach, air, box
                )
            if across == x_first:
                one, other = (_Y, _Z) if x_first else (_Z, _Y)
                _sweep(
                    grid, work, fields, i, field, number, one, place, between, pace, reach, air, box
                )
                _sweep(
                    grid,
                    work,
                    fields,
                    i,
                    field,
                    number,
                    other,
                    between,
                    place,
                    pace,
                    reach,
                    air,
                    box,
                )
