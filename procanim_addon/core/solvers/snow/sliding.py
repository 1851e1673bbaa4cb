"""Slides snow down to the angle of repose, and moves what has lost its room."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, kernel
from . import layout as at
from .ground import span, under

#: A slide leaves this share of the steepest slope, and so ends in a few moves, as real ones do.
_RESTS_AT = 0.95
#: In cells. Less than this is not worth a move.
_TRIFLE = 1e-6
#: In cells: how far snow is pushed aside before it counts as gone.
_FURTHEST_PUSH = 24


@kernel
def slide(
    cells: np.ndarray,
    spans: np.ndarray,
    depth: np.ndarray,
    spacing: float,
    steepest: float,
    cohesion: float,
) -> float:
    """Move snow until no slope is over `steepest`. Returns the sum of the depths that are gone.

    Each move may set off the cells round it, so they wait in a ring. Every move lowers the snow's
    centre of mass, which is why this ends.
    """
    gone, size = _clear(cells, spans, depth, spacing), len(cells)
    waiting, ring = depth > 0, np.empty(size, np.int64)
    head = count = 0
    for n in range(size):
        ring[count] = n
        count += waiting[n]
    while count:
        n = ring[head]
        head, count, waiting[n] = head + 1 if head + 1 < size else 0, count - 1, False
        target, amount = _steepest_move(cells, spans, depth, spacing, n, steepest, cohesion)
        if target < 0:
            continue
        depth[n] -= amount
        if cells[target].drain:
            gone += amount
        else:
            depth[target] += amount
        for i in range(cells[n].i - 1, cells[n].i + 2):
            for j in range(cells[n].j - 1, cells[n].j + 2):
                for other in span(spans, i, j):
                    if depth[other] > 0 and not waiting[other]:
                        ring[(head + count) % size], waiting[other] = other, True
                        count += 1
    return gone


@bare_helper
def _steepest_move(
    cells: np.ndarray,
    spans: np.ndarray,
    depth: np.ndarray,
    spacing: float,
    n: int,
    steepest: float,
    cohesion: float,
) -> tuple[int, float]:
    cell, trifle = cells[n], _TRIFLE * spacing
    top, target, amount, worst = cell.base + depth[n], -1, 0.0, steepest * (1 + _TRIFLE)
    holds = cell.slope[0] ** 2 + cell.slope[1] ** 2 <= steepest**2
    for way in range(8 if depth[n] > 0 else 0):
        x, y = at.WAYS[way, 0], at.WAYS[way, 1]
        # The sills were sighted this much higher, so a roof that rises by less has none.
        other = under(cells, spans, cell.i + x, cell.j + y, top + at.CLEARANCE * spacing)
        if other < 0:
            continue
        run = spacing if way < 4 else spacing * 2**0.5
        level, share = cells[other].base + depth[other], 0.5
        if top - level <= worst * run:
            continue
        most = min(top - cell.sill[way], cells[other].ceiling - level)
        # Over an edge the slope is measured to where the surface would go on, not to the ground
        # far below; else nothing narrow could keep any snow.
        onward = cell.base + (cell.slope[0] * x + cell.slope[1] * y) * spacing
        edge = holds and cells[other].base < min(onward, cell.base) - spacing
        if edge and onward + cohesion > level:
            level, share = onward + cohesion, 1.0
        if most > trifle and top - level > worst * run:
            worst, target = (top - level) / run, other
            amount = min((top - level - _RESTS_AT * steepest * run) * share, most, depth[n])
    return target, amount


@bare_helper
def _clear(cells: np.ndarray, spans: np.ndarray, depth: np.ndarray, spacing: float) -> float:
    """Empty the drains, and take off what is over a ceiling."""
    gone = 0.0
    for n in range(len(cells)):
        cell = cells[n]
        room = 0.0 if cell.drain else np.float64(cell.ceiling) - cell.base
        if depth[n] > room:
            spare, depth[n] = depth[n] - room, room
            if cell.sheltered and not cell.drain:
                spare = pour(cells, spans, depth, spacing, cell.i, cell.j, cell.base, spare)
            gone += spare
    return gone


@bare_helper
def pour(
    cells: np.ndarray,
    spans: np.ndarray,
    depth: np.ndarray,
    spacing: float,
    i: int,
    j: int,
    z: float,
    amount: float,
) -> float:
    """Put snow in the nearest cells that have room and are no higher. Returns what is left.

    Cells under the open sky come first, since a sheltered one may be behind a wall.
    """
    reach, indoors = 0, False
    while amount > 0:
        if reach > _FURTHEST_PUSH:
            if indoors:
                break
            reach, indoors = 0, True
        best, nearest, room = -1, np.inf, 0.0
        for x in range(-reach, reach + 1):
            for y in range(-reach, reach + 1, 1 if abs(x) == reach else 2 * reach):
                n = (
                    under(cells, spans, i + x, j + y, z + spacing)
                    if x * x + y * y < nearest
                    else -1
                )
                if n >= 0 and (indoors or not cells[n].sheltered):
                    free = np.float64(cells[n].ceiling) - cells[n].base - depth[n]
                    if free > _TRIFLE * spacing:
                        best, nearest, room = n, x * x + y * y, free
        if best < 0:
            reach += 1
        else:
            depth[best] += min(amount, room)
            amount -= min(amount, room)
    return amount
