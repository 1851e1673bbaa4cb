"""Fields of routes by the fast marching method (Sethian 1996), and reading them at any point.

A field is (n, 3) float32. For each node it holds the length of the cheapest route to the goal, or
infinity, and the unit vector along that route.
"""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, kernel, routine
from .grid import Grid, cell_of, is_hidden, nearest_column, place, underfoot
from .regions import Region

#: A metre costs this much more, times the square of the grade beyond a gentle one. If gentle slopes
#: counted, a wide stream would be funnelled along every hollow.
_SLOPE_COST, _GENTLE = 8.0, 0.2
#: A metre that brushes a wall costs this much more, fading to nothing over so many radii.
_WALL_COST, _BERTH = 0.8, 4.0
#: A point with no route round it looks for one over this many cells.
_SEARCH = 5
_NODE_BITS = 32


def costs(grid: Grid) -> np.ndarray:
    """Return what a metre costs at each node: 1 on open level ground, infinity where it is shut."""
    closeness = np.clip(1 - (grid.clearance / grid.walker.radius - 1) / _BERTH, 0, 1)
    cost = 1 + _SLOPE_COST * np.maximum(grid.grade - _GENTLE, 0) ** 2 + _WALL_COST * closeness**2
    return np.where(grid.free, cost, np.inf).astype(np.float32)


@bare_helper
def _push(heap: np.ndarray, size: int, time: np.float32, node: int) -> None:
    # Positive floats are in the order of their bits, so one integer holds both.
    key = (np.int64(np.float32(time).view(np.int32)) << _NODE_BITS) | node
    while size and heap[(size - 1) >> 1] > key:
        heap[size], size = heap[(size - 1) >> 1], (size - 1) >> 1
    heap[size] = key


@bare_helper
def _pop(heap: np.ndarray, size: int) -> int:
    """Remove the earliest node and return it. `size` is what the heap has afterwards."""
    top, key, at = heap[0], heap[size], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += heap[child + 1] < heap[child]
        if heap[child] >= key:
            break
        heap[at], at = heap[child], child
    heap[at] = key
    return top & ((1 << _NODE_BITS) - 1)


@bare_helper
def _upwind(links: np.ndarray, known: np.ndarray, node: int, back: int) -> tuple[float, int, int]:
    """Return the earlier of a node's two neighbours on an axis: its time, itself and its side."""
    one, other = links[node, back], links[node, back + 1]
    # A link of -1 reads the last entry, which stays infinite.
    if known[one] <= known[other]:
        return known[one], one, -1
    return known[other], other, 1


@kernel
def _march(
    links: np.ndarray,
    cost: np.ndarray,
    cell: float,
    seeds: np.ndarray,
    offsets: np.ndarray,
    field: np.ndarray,
) -> None:
    count = len(cost)
    known, trial = np.full(count + 1, np.inf, np.float32), np.full(count, np.inf, np.float32)
    heap, size = np.empty(4 * count + 1, np.int64), 0
    for k in range(len(seeds)):
        node, length = seeds[k], math.sqrt(offsets[k, 0] ** 2 + offsets[k, 1] ** 2)
        known[node], field[node, 0] = length * cost[node], length
        for axis in range(2):
            field[node, 1 + axis] = offsets[k, axis] / max(length, 1e-30)
    seeded = 0
    while size or seeded < len(seeds):
        if seeded < len(seeds):
            node, seeded = np.int64(seeds[seeded]), seeded + 1
        else:
            size -= 1
            node = _pop(heap, size)
            if known[node] < np.inf:
                continue
            tx, at_x, side_x = _upwind(links, known, node, 0)
            ty, at_y, side_y = _upwind(links, known, node, 2)
            known[node] = trial[node]
            a, b = max(trial[node] - tx, 0.0), max(trial[node] - ty, 0.0)
            if a + b == 0:  # The step is lost in rounding.
                a, b = (1.0, 0.0) if tx <= ty else (0.0, 1.0)
            # Length grows by 1 a metre along the route, whatever that metre costs.
            norm = math.sqrt(a * a + b * b)
            total = cell * norm + (a * field[at_x, 0] if a else 0.0)
            field[node, 0] = (total + (b * field[at_y, 0] if b else 0.0)) / (a + b)
            field[node, 1], field[node, 2] = side_x * a / norm, side_y * b / norm
        for k in range(4):
            other = links[node, k]
            if other < 0 or known[other] < np.inf or cost[other] == np.inf:
                continue
            tx, ty = _upwind(links, known, other, 0)[0], _upwind(links, known, other, 2)[0]
            step = cell * cost[other]
            if abs(tx - ty) >= step:
                time = np.float32(min(tx, ty) + step)
            else:
                time = np.float32(
                    (np.float64(tx) + ty + math.sqrt(2 * step**2 - (tx - ty) ** 2)) / 2
                )
            if time < trial[other]:
                trial[other] = time
                _push(heap, size, time, other)
                size += 1


def march(grid: Grid, cost: np.ndarray, goal: Region) -> np.ndarray:
    """Return the field of routes to a region."""
    field = np.zeros((len(cost), 3), np.float32)
    field[:, 0] = np.inf
    offsets = np.ascontiguousarray(goal.offsets)
    _march(grid.links, cost, grid.lattice.cell, goal.nodes, offsets, field)
    return field


@routine
def _toward_a_route(
    grid: Grid, field: np.ndarray, x: float, y: float, z: float
) -> tuple[float, float, float]:
    """Return `route_at` for a point that is too near to a wall to have a free node beside it."""
    i, j = nearest_column(grid.lattice, x, y)
    least, length, to_x, to_y = np.inf, np.inf, 0.0, 0.0
    for dj in range(-_SEARCH, _SEARCH + 1):
        for di in range(-_SEARCH, _SEARCH + 1):
            node = underfoot(grid, i + di, j + dj, z)
            if node >= 0 and field[node, 0] < np.inf and not is_hidden(grid, node, x, y):
                px, py = place(grid.lattice, grid.column[node])
                gap = math.sqrt((px - x) ** 2 + (py - y) ** 2) + 1e-30
                if gap < least:
                    least, length = gap, field[node, 0] + gap
                    to_x, to_y = (px - x) / gap + field[node, 1], (py - y) / gap + field[node, 2]
    return length, to_x, to_y


@bare_helper
def route_at(
    grid: Grid, field: np.ndarray, x: float, y: float, z: float
) -> tuple[float, float, float]:
    """Return the length of the route from feet at a point, and its unit direction. For kernels."""
    i, j, u, v = cell_of(grid.lattice, x, y)
    total, length, to_x, to_y, most, chief = 0.0, 0.0, 0.0, 0.0, 0.0, -1
    for corner in range(4):
        node = underfoot(grid, i + (corner & 1), j + (corner >> 1), z)
        if node < 0 or field[node, 0] == np.inf:
            continue
        if grid.clearance[node] < 1.5 * grid.lattice.cell and is_hidden(grid, node, x, y):
            continue
        weight = (u if corner & 1 else 1 - u) * (v if corner >> 1 else 1 - v) + 1e-9
        total, length = total + weight, length + weight * field[node, 0]
        to_x, to_y = to_x + weight * field[node, 1], to_y + weight * field[node, 2]
        if weight > most:
            most, chief = weight, node
    if chief < 0:
        length, to_x, to_y = _toward_a_route(grid, field, x, y, z)
    else:
        length /= total
        # Where two routes part, their mean would lead into what parts them.
        if to_x**2 + to_y**2 < (0.8 * total) ** 2 and field[chief, 0] > 0:
            to_x, to_y = float(field[chief, 1]), float(field[chief, 2])
    norm = max(math.sqrt(to_x * to_x + to_y * to_y), 1e-30)
    return length, to_x / norm, to_y / norm


@bare_kernel
def read(
    start: int,
    stop: int,
    grid: Grid,
    field: np.ndarray,
    points: np.ndarray,
    chosen: np.ndarray,
    lengths: np.ndarray,
    directions: np.ndarray,
) -> None:
    """Write `route_at` for the chosen ones of some points (n, 3) into their rows."""
    for k in chosen[start:stop]:
        found = route_at(grid, field, points[k, 0], points[k, 1], points[k, 2])
        lengths[k], directions[k, 0], directions[k, 1] = found


def routes_from(grid: Grid, field: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `route_at` for points (n, 3): lengths (n,) and directions (n, 2)."""
    count, points = len(points), np.ascontiguousarray(points, float)
    lengths, directions = np.empty(count, np.float32), np.empty((count, 2), np.float32)
    read(0, count, grid, field, points, np.arange(count, dtype=np.int64), lengths, directions)
    return lengths, directions
