"""Relaxes the snow to the angle of repose, and relocates snow that has lost its room."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, kernel
from .heightfield import Heightfield, cell_below, column_cells
from .layout import CLEARANCE, DIRECTIONS

#: An avalanche leaves this fraction of the maximum slope, so it soon ends, as real ones do.
_RESIDUAL_SLOPE = 0.95
#: In cells. Less than this is not worth a move.
_TOLERANCE = 1e-6
#: In cells: how far snow is pushed aside before it counts as gone.
_MAX_PUSH = 24


@kernel
def avalanche(field: Heightfield, max_slope: float, cohesion: float) -> float:
    """Move snow downhill until no slope is over `max_slope`. Return the total depth that is gone.

    Each move may destabilise the cells round it, so they wait in a circular queue. Every move
    lowers the snow's centre of mass, which is why this ends.
    """
    cells, depth = field.cells, field.depth
    gone, size = _remove_excess(field), len(cells)
    queued, queue = depth > 0, np.empty(size, np.int64)
    head = count = 0
    for n in range(size):
        queue[count] = n
        count += queued[n]
    while count:
        n = queue[head]
        head, count, queued[n] = head + 1 if head + 1 < size else 0, count - 1, False
        target, amount = _steepest_move(field, n, max_slope, cohesion)
        if target < 0:
            continue
        depth[n] -= amount
        if cells[target].drain:
            gone += amount
        else:
            depth[target] += amount
        for i in range(cells[n].i - 1, cells[n].i + 2):
            for j in range(cells[n].j - 1, cells[n].j + 2):
                for other in column_cells(field, i, j):
                    if depth[other] > 0 and not queued[other]:
                        queue[(head + count) % size], queued[other] = other, True
                        count += 1
    return gone


@bare_helper
def _steepest_move(
    field: Heightfield, n: int, max_slope: float, cohesion: float
) -> tuple[int, float]:
    """Return the cell to which cell `n` should lose snow, or -1, and the depth to move."""
    cells, depth, spacing = field.cells, field.depth, field.spacing
    cell, tolerance = cells[n], _TOLERANCE * spacing
    top, target, amount, worst = cell.base + depth[n], -1, 0.0, max_slope * (1 + _TOLERANCE)
    holds = cell.slope[0] ** 2 + cell.slope[1] ** 2 <= max_slope**2
    for direction in range(8 if depth[n] > 0 else 0):
        x, y = DIRECTIONS[direction, 0], DIRECTIONS[direction, 1]
        # The sills' rays were cast this much higher, so a roof that rises by less has none.
        other = cell_below(field, cell.i + x, cell.j + y, top + CLEARANCE * spacing)
        if other < 0:
            continue
        run = spacing if direction < 4 else spacing * 2**0.5
        level, fraction = cells[other].base + depth[other], 0.5
        if top - level <= worst * run:
            continue
        max_amount = min(top - cell.sill[direction], cells[other].ceiling - level)
        # Over an edge the slope is measured to where the surface would go on, not to the ground
        # far below; else nothing narrow could keep any snow.
        extrapolated = cell.base + (cell.slope[0] * x + cell.slope[1] * y) * spacing
        edge = holds and cells[other].base < min(extrapolated, cell.base) - spacing
        if edge and extrapolated + cohesion > level:
            level, fraction = extrapolated + cohesion, 1.0
        if max_amount > tolerance and top - level > worst * run:
            worst, target = (top - level) / run, other
            excess = top - level - _RESIDUAL_SLOPE * max_slope * run
            amount = min(excess * fraction, max_amount, depth[n])
    return target, amount


@bare_helper
def _remove_excess(field: Heightfield) -> float:
    """Clear the drains and move snow that is over a ceiling. Return the depth that is gone."""
    cells, depth = field.cells, field.depth
    gone = 0.0
    for n in range(len(cells)):
        cell = cells[n]
        room = 0.0 if cell.drain else np.float64(cell.ceiling) - cell.base
        if depth[n] > room:
            excess, depth[n] = depth[n] - room, room
            if cell.sheltered and not cell.drain:
                excess = place_nearby(field, cell.i, cell.j, cell.base, excess)
            gone += excess
    return gone


@bare_helper
def place_nearby(field: Heightfield, i: int, j: int, z: float, amount: float) -> float:
    """Put snow in the nearest cells that have room and are no higher. Return what is left.

    Cells under the open sky come first, since a sheltered one may be behind a wall.
    """
    cells, depth, spacing = field.cells, field.depth, field.spacing
    radius, allow_sheltered = 0, False
    while amount > 0:
        if radius > _MAX_PUSH:
            if allow_sheltered:
                break
            radius, allow_sheltered = 0, True
        best, nearest, room = -1, np.inf, 0.0
        for x in range(-radius, radius + 1):
            for y in range(-radius, radius + 1, 1 if abs(x) == radius else 2 * radius):
                n = cell_below(field, i + x, j + y, z + spacing) if x * x + y * y < nearest else -1
                if n >= 0 and (allow_sheltered or not cells[n].sheltered):
                    free = np.float64(cells[n].ceiling) - cells[n].base - depth[n]
                    if free > _TOLERANCE * spacing:
                        best, nearest, room = n, x * x + y * y, free
        if best < 0:
            radius += 1
        else:
            depth[best] += min(amount, room)
            amount -= min(amount, room)
    return amount
