"""Builds the walkable height grid of a scene."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import parallel
from ..ground import layout, probe
from ..ground.probe import Ground
from . import storeys, walls
from .grid import FAR, Grid, Lattice
from .scenery import Part, Walker, joined

#: The columns that a grid has where the cell's size is free, and the most that it ever has.
USUAL_COLUMNS, MAX_COLUMNS = 100_000, 4_000_000
#: The cell's size in walkers' radii: the finest, and the coarsest among walls and with none.
#: At the second, a door of 4 radii stays open at any angle.
_FINEST, _COARSEST, _COARSEST_IN_THE_OPEN = 0.4, 1.4, 4.0
#: The lattice lies off round numbers by this share of a cell, so that no edge is just on it.
_OFFSET = (0.3719, 0.2137)
#: Slopes are measured over this share of the walker's height each way.
_STRIDE = 0.2
#: Columns that are worth a thread.
_GRAIN = 16384


def lattice_over(
    box: np.ndarray, walker: Walker, is_open: bool = False, fields: int = 1
) -> Lattice:
    """Return a lattice over a box (2, 2), as fine as is needed and as memory allows."""
    size = box[1] - box[0]
    area = float(size.prod())
    coarsest = _COARSEST_IN_THE_OPEN if is_open else _COARSEST
    cell = math.sqrt(area * math.sqrt(fields) / USUAL_COLUMNS)
    cell = min(max(cell, _FINEST * walker.radius), coarsest * walker.radius)
    most = MAX_COLUMNS / max(fields / 8, 1)
    cell = max(cell, math.sqrt(area / most), 4 * float(size.sum()) / most)
    (x, y), (nx, ny) = box[0] - np.multiply(_OFFSET, cell), (size / cell).astype(int) + 2
    return Lattice(float(x), float(y), cell, int(nx), int(ny))


def floor_of(ground: list[Part], colliders: list[Part], walker: Walker) -> Ground:
    """Return a probe for all that can be stood on.

    Colliders give only their gentle faces, so that nobody who brushes one is lifted to its top.
    """
    floor = joined([*ground, *(part.tops(walker.max_grade) for part in colliders)])
    if not len(floor.triangles):
        return probe.level(math.nan)
    found = probe.of(layout.arrays(floor.points, floor.triangles))
    assert found
    return found


def build(lattice: Lattice, scene: Part, floor: Ground, walker: Walker) -> Grid:
    """Return the grid for the ground and the colliders, joined as `scene`."""
    first, heights, faces = hits = storeys.crossings(lattice, scene.points, scene.triangles)
    columns = np.empty(len(heights), np.int32)
    given = hits, scene.points, scene.triangles, scene.solid, walker.height, columns
    parallel(storeys.find_room, len(first) - 1, *given, grain=_GRAIN)
    has_room, steep = columns >= 0, scene.steep(walker.max_grade)
    grid = _linked(lattice, walker, floor, *_only(has_room, first, columns, heights))
    on_steep = np.flatnonzero(steep[faces[has_room]] if steep.any() else [])
    del first, heights, faces, hits, columns, given
    # A steep face that is too small to make the ground steep is a cobble or a bevel.
    is_lone = (grid.links[on_steep] < 0).any(axis=1)
    if len(slides := on_steep[(grid.grade[on_steep] > walker.max_grade) | is_lone]):
        holds = np.ones(len(grid.z), bool)
        holds[slides] = False
        grid = _linked(lattice, walker, floor, *_only(holds, grid.first, grid.column, grid.z))

    lines = np.zeros((len(grid.z), 4), np.float32)
    reach = 1.01 * lattice.cell
    walls.trace_walls(grid, scene.points, scene.triangles[steep], reach, grid.clearance, lines)
    walls.trace_drops(grid, floor, grid.clearance, lines)
    beside = np.flatnonzero(grid.clearance < FAR)
    grid.wall[beside] = np.arange(len(beside))
    points = grid.points(beside)
    segments = np.c_[lines[beside] + points[:, [0, 1, 0, 1]], points[:, 2]]
    grid = grid._replace(segments=np.ascontiguousarray(segments))
    if len(beside):
        walls.spread_walls(grid, grid.first[:: lattice.nx].copy())
    return grid


def covered(grid: Grid, part: Part) -> np.ndarray:
    """Return the nodes on which the walker would touch something that the grid does not hold."""
    distances = np.full(len(grid.z), FAR, np.float32)
    reach = max(grid.walker.radius, grid.lattice.cell)
    lines = np.empty((len(grid.z), 4), np.float32)
    walls.trace_walls(grid, part.points, part.triangles, reach, distances, lines)
    return np.flatnonzero(distances < FAR)


def _only(
    kept: np.ndarray, first: np.ndarray, column: np.ndarray, z: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a `Grid`'s first three arrays for the nodes in a mask."""
    if kept.all():
        return first, column, z
    before = np.zeros(len(kept) + 1, np.int32)
    np.cumsum(kept, out=before[1:])
    return before.take(first), column[kept], z[kept]


def _linked(
    lattice: Lattice,
    walker: Walker,
    floor: Ground,
    first: np.ndarray,
    column: np.ndarray,
    z: np.ndarray,
) -> Grid:
    """Return a grid of these nodes, with no walls yet."""
    count = len(z)
    grid = Grid(
        lattice,
        walker,
        first,
        column,
        z,
        links=np.full((count, 4), -1, np.int32),
        grade=np.empty(count, np.float32),
        segments=np.zeros((0, 5)),
        wall=np.full(count, -1, np.int32),
        clearance=np.full(count, FAR, np.float32),
    )
    parallel(storeys.link, len(first) - 1, grid, floor, grain=_GRAIN)
    stride = math.ceil(_STRIDE * walker.height / lattice.cell)
    parallel(storeys.measure_grades, count, grid, stride, grain=_GRAIN)
    return grid
