"""Attraction and repulsion between particles, found by the neighbour search."""

from __future__ import annotations

import numpy as np

from ...base.settings import Values
from ...compute.jit import aligned, kernel, parallel
from ...compute.lanes import WIDTH, load, load_vec, scratch, splat_vec, sqrt, store, vec, where
from ...compute.padding import padded
from ...compute.vectors import Record
from ...geometry.neighbours import new_query, new_workspace, search
from ...geometry.point_bvh import PointBvh, Points


def pair_forces(positions: np.ndarray, settings: Values) -> np.ndarray:
    """Return k d / (d² + softening²)^1.5 summed over the points in range of (3, n) positions."""
    count = positions.shape[1]
    table = aligned(4, padded(count))
    table[:3, :count], table[:3, count:] = positions, positions[:, -1:]
    table[3].view(np.int32)[:count] = np.arange(count)
    bvh = PointBvh(count, len(table))
    points, query = bvh.rebuild(table), new_query(settings["repulsion_range"])
    forces = np.empty((3, count), np.float32)
    strength, softening = float(settings["repulsion"]), float(settings["softening"])
    parallel(_sum_forces, bvh.leaves, points, query, strength, softening**2, forces, grain=32)
    return forces


@kernel
def _sum_forces(
    start: int,
    stop: int,
    points: Points,
    query: Record,
    strength: float,
    softening_squared: float,
    forces: np.ndarray,
) -> None:
    work, result = new_workspace(points, query), scratch()
    table, found, squares = points.table, work.found, work.squares
    indices, no_heading = table[3].view(np.int32), vec(0.0, 0.0, 0.0)
    for leaf in range(start, stop):
        position, force = load_vec(table, 0, leaf * WIDTH), vec(0.0, 0.0, 0.0)
        for row in range(search(points, leaf, no_heading, query, work)):
            square = load(squares, row, 0) + softening_squared
            away = position - splat_vec(table, 0, found[row])
            force += away * where(square < np.inf, strength / (square * sqrt(square)), 0.0)
        store(result, 0, 0, force)
        for lane in range(min(WIDTH, points.tree.count - leaf * WIDTH)):
            for axis in range(3):
                forces[axis, indices[leaf * WIDTH + lane]] = result[axis, lane]
