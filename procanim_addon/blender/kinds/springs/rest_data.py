"""The rest data that a bake keeps of its object, for playback. docs/cache.md has the format."""

from __future__ import annotations

import numpy as np
from mathutils.kdtree import KDTree

from ....core.base.job import KEPT, Arrays
from ....core.cache import ply
from ....core.cache.bake_folder import Bake
from ...sampling.samples import Bevel, Surface
from .topology_hash import COLUMN, same, vertex_hashes

REST, BEVEL, SPRINGS = "rest", "bevel", "springs"


def _table(positions: np.ndarray, **columns: np.ndarray) -> np.ndarray:
    layout = [(name, "<f4") for name in ("x", "y", "z", *columns)]
    rows = np.column_stack([positions, *columns.values()])
    return np.ascontiguousarray(rows, np.float32).view(layout)[:, 0]


def arrays(surface: Surface, pins: np.ndarray | None) -> Arrays:
    """Return the job's arrays that the bake stores: the rest shape, and any bevel."""
    count, edges = len(surface.vertices), surface.edges
    goes_on = np.zeros(count, bool)
    goes_on[edges.max(axis=1)[np.ptp(edges, axis=1) == 1]] = True
    rest = _table(
        surface.vertices,
        knot=vertex_hashes(count, edges),
        pin=np.zeros(count) if pins is None else pins,
        strand=np.cumsum(~goes_on),
    )
    bevel = {KEPT + BEVEL: _bound(surface.bevel, surface.vertices)} if surface.bevel else {}
    return {KEPT + REST: rest} | bevel


def _bound(bevel: Bevel, line: np.ndarray) -> np.ndarray:
    """Return, for each vertex of a bevel, its point of the curve and its offset from there."""
    tree = KDTree(len(line))
    for index, position in enumerate(line.tolist()):
        tree.insert(position, index)
    tree.balance()
    points = np.array([tree.find(position)[1] for position in bevel.collapsed.tolist()])
    sums = np.column_stack([np.bincount(points, column) for column in bevel.vertices.T])
    middles = sums[points] / np.bincount(points)[points, None]
    return _table(
        bevel.vertices - line[points],
        knot=vertex_hashes(len(points), bevel.edges),
        point=points,
        girth=np.linalg.norm(bevel.vertices - middles, axis=1),
    )


def matches(bake: Bake, surface: Surface) -> bool:
    """Return whether the surface has the baked topology, so that playback will deform it."""
    name, shown = (BEVEL, surface.bevel) if surface.bevel else (REST, surface)
    path = bake.static_path(name)
    return ply.is_whole(path) and same(
        ply.read(path)[COLUMN], vertex_hashes(len(shown.vertices), shown.edges)
    )
