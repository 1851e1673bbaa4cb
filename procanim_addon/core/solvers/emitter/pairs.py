"""Attraction and repulsion between particles, found through a tree of boxes."""

from __future__ import annotations

import numpy as np

from ...base.settings import Values
from ...compute.jit import aligned, kernel, parallel
from ...compute.lanes import WIDTH, load, load_vec, splat_vec, sqrt, store, vec, where
from ...compute.vectors import Record
from ...geometry.neighbours import QUERY, Tree, padded, search, work_space


def pair_forces(positions: np.ndarray, settings: Values) -> np.ndarray:
    """k d / (d² + softening²)^1.5 from every other point in range, for (3, n) positions."""
    count = positions.shape[1]
    table = aligned(4, padded(count))
    table[:3, :count], table[:3, count:] = positions, positions[:, -1:]
    table[3].view(np.int32)[:count] = np.arange(count)
    tree = Tree(count, len(table))
    table = tree.rebuild(table)
    query = np.zeros(1, QUERY)[0]
    query["count"], query["range"], query["sight"] = count, settings["repulsion_range"], -1
    forces = np.empty((3, count), np.float32)
    law = float(settings["repulsion"]), float(settings["softening"]) ** 2
    parallel(_sum, tree.leaves, table, tree.boxes, tree.levels, query, *law, forces, grain=32)
    return forces


@kernel
def _sum(
    start: int,
    stop: int,
    table: np.ndarray,
    boxes: np.ndarray,
    levels: np.ndarray,
    query: Record,
    strength: float,
    softness: float,
    forces: np.ndarray,
) -> None:
    found, squares, best, stack = work_space(query)
    columns, all_round = table[3].view(np.int32), vec(0.0, 0.0, 0.0)
    for leaf in range(start, stop):
        position, force = load_vec(table, 0, leaf * WIDTH), vec(0.0, 0.0, 0.0)
        for row in range(
            search(table, boxes, levels, leaf, all_round, query, found, squares, best, stack)
        ):
            square = load(squares, row, 0) + softness
            away = position - splat_vec(table, 0, found[row])
            force += away * where(square < np.inf, strength / (square * sqrt(square)), 0.0)
        store(best, 0, 0, force)
        for lane in range(min(WIDTH, query.count - leaf * WIDTH)):
            for axis in range(3):
                forces[axis, columns[leaf * WIDTH + lane]] = best[axis, lane]
