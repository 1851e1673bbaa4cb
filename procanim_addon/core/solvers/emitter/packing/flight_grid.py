"""A hashed grid of grains in flight, which tells whether a new one overlaps any at its birth.

A cell's grains are in a chain of tiles, sixteen to each, so that one test takes in them all.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.jit import bare_helper, helper, routine
from ....compute.lanes import WIDTH, bits, dot, lane_numbers, load, load_vec, splat, store, vec
from ....compute.vectors import Record, triple

#: A grain's flight: it is at `position` at `time`, in seconds since the frame began.
FLIGHT = np.dtype(
    [
        ("position", "f4", 3),
        ("velocity", "f4", 3),
        ("side", "f4", 3),  # The way in which it prefers to be moved; may be zero.
        ("time", "f4"),
        ("radius", "f4"),
        ("key", "u4"),
        ("is_resting", "u4"),  # Then it does not fall.
    ],
    align=True,
)

# Rows of a tile. The flights are taken back to the frame's start.
_POSITION, _VELOCITY, _RADIUS, _FALLS, _TILE_ROWS = 0, 3, 6, 7, 8
# Rows of `Grid.heads`.
_NOW, _MARKED = 0, 1
# Columns of `Grid.links`.
_NEXT, _FILLED = 0, 1
_Y_STRIDE, _Z_STRIDE = 19349663, 83492791


class Grid(NamedTuple):
    scale: float  #: Cells a metre.
    gravity: np.ndarray
    heads: np.ndarray  #: int32 (2, buckets): each bucket's newest tile, or -1.
    used: np.ndarray  #: (2,): how many tiles there are, by the rows of `heads`.
    links: np.ndarray  #: int32 (tiles, 2).
    tiles: np.ndarray


@helper
def new_grid(count: int, reach: float, gravity: np.ndarray) -> Grid:
    """Return a grid for so many flights. It finds those that were put in within `reach`."""
    buckets = 64
    while buckets * WIDTH < count:
        buckets *= 2
    most = 2 * buckets + count // WIDTH  # A bucket has a part-filled tile each side of the mark.
    heads, used = np.full((2, buckets), -1, np.int32), np.full(2, 0, np.int32)
    links, tiles = np.empty((most, 2), np.int32), np.empty((most * _TILE_ROWS, WIDTH), np.float32)
    return Grid(0.5 / reach, gravity, heads, used, links, tiles)


@bare_helper
def mark(grid: Grid) -> None:
    """Note which flights the grid holds now."""
    _copy_heads(grid, _NOW, _MARKED)


@bare_helper
def go_back_to_mark(grid: Grid) -> None:
    _copy_heads(grid, _MARKED, _NOW)


@bare_helper
def _copy_heads(grid: Grid, source: int, target: int) -> None:
    grid.used[target] = grid.used[source]
    for bucket in range(grid.heads.shape[1]):
        grid.heads[target, bucket] = grid.heads[source, bucket]


@bare_helper
def position_at(flight: Record, gravity: np.ndarray, time: float) -> tuple[float, float, float]:
    span = time - np.float64(flight.time)
    p, v, half = flight.position, flight.velocity, 0.0 if flight.is_resting else 0.5 * span
    return (
        p[0] + span * (v[0] + half * gravity[0]),
        p[1] + span * (v[1] + half * gravity[1]),
        p[2] + span * (v[2] + half * gravity[2]),
    )


@bare_helper
def _bucket(grid: Grid, x: int, y: int, z: int) -> int:
    """Hash a cell (Teschner et al. 2003)."""
    return x + y * _Y_STRIDE + z * _Z_STRIDE & grid.heads.shape[1] - 1


@routine
def insert(grid: Grid, flights: np.ndarray, chosen: np.ndarray, time: float) -> None:
    """Add some flights, each in the cell that it is in at a time."""
    for item in range(len(chosen)):
        _insert_one(grid, flights[np.uint32(chosen[item])], time)


@bare_helper
def _insert_one(grid: Grid, flight: Record, time: float) -> None:
    x, y, z = position_at(flight, grid.gravity, time)
    x, y, z = np.floor(x * grid.scale), np.floor(y * grid.scale), np.floor(z * grid.scale)
    bucket, tiles = np.uint64(_bucket(grid, int(x), int(y), int(z))), grid.tiles
    tile = grid.heads[_NOW, bucket]
    if tile < grid.used[_MARKED] or grid.links[tile, _FILLED] == WIDTH:
        before, tile = tile, grid.used[_NOW]
        grid.heads[_NOW, bucket], grid.used[_NOW] = tile, tile + 1
        grid.links[tile, _NEXT], grid.links[tile, _FILLED] = before, 0
        for row in range(_TILE_ROWS):
            store(tiles, tile * _TILE_ROWS + row, 0, splat(0.0))
    top, lane = tile * _TILE_ROWS, np.uint32(grid.links[tile, _FILLED])
    grid.links[tile, _FILLED] += 1
    start, falls = position_at(flight, grid.gravity, 0.0), np.float32(not flight.is_resting)
    tiles[np.uint64(top + _RADIUS), lane] = flight.radius
    tiles[np.uint64(top + _FALLS), lane] = falls
    for axis in range(3):
        gained = falls * grid.gravity[axis] * flight.time
        tiles[np.uint64(top + _POSITION + axis), lane] = start[axis]
        tiles[np.uint64(top + _VELOCITY + axis), lane] = flight.velocity[axis] - gained


@bare_helper
def _cells(grid: Grid, at: float) -> tuple[int, int]:
    """Return the cell that a coordinate is in, and the step to the nearer one beside it."""
    cell = np.floor(at * grid.scale)
    return int(cell), 1 if at * grid.scale - cell > 0.5 else -1


@bare_helper
def overlaps(grid: Grid, flight: Record) -> tuple[bool, bool]:
    """Return whether a flight starts in another, and whether the one that was found is resting."""
    time, at, tiles = flight.time, flight.position, grid.tiles
    point, fall = vec(at[0], at[1], at[2]), triple(grid.gravity) * (0.5 * time * time)
    (x, dx), (y, dy), (z, dz) = _cells(grid, at[0]), _cells(grid, at[1]), _cells(grid, at[2])
    for corner in range(8):
        cell = x + dx * (corner & 1), y + dy * (corner >> 1 & 1), z + dz * (corner >> 2)
        tile = grid.heads[_NOW, np.uint64(_bucket(grid, cell[0], cell[1], cell[2]))]
        while tile >= 0:
            top = tile * _TILE_ROWS
            falls = load(tiles, top + _FALLS, 0)
            offset = load_vec(tiles, top + _POSITION, 0) - point
            offset += load_vec(tiles, top + _VELOCITY, 0) * time + fall * falls
            contact = load(tiles, top + _RADIUS, 0) + flight.radius
            is_real = lane_numbers() < grid.links[tile, _FILLED]
            hits = bits(is_real & (dot(offset, offset) < contact * contact))
            if hits:
                return True, hits & bits(falls == 0.0) != 0
            tile = grid.links[tile, _NEXT]
    return False, False
