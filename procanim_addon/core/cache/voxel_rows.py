"""Reads a frame's OpenVDB file back as a table, with a row for each active voxel."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.job import Arrays
from . import vdb

#: The grids whose active voxels are the rows.
_SCALARS = ("density", "temperature", "flame")
#: Voxels along each side of what is copied at once. A long trail's whole box would not fit.
_BLOCK = 128


def read(path: Path, ambient: float) -> Arrays:
    """Return `position` (n, 3) in metres, a column for each grid, and the scalar `voxel_size`.

    A file holds no temperature where the gas is too cool to glow, so those rows get `ambient`.
    Smoke that has no colour is white.
    """
    openable = vdb.openable(path)
    if openable is None:
        raise InputError(vdb.unopenable(path.parent))
    grids = {grid.name: grid for grid in vdb.load().readAll(str(openable))[0]}
    to_world = to_world_of(grids["density"])
    alike = [grids[n] for n in _SCALARS if n in grids and (to_world_of(grids[n]) == to_world).all()]
    positions = [indices @ to_world[:3, :3].T + to_world[:3, 3] for indices in _active(alike)]
    rows = {"position": np.concatenate(positions)}
    count = len(rows["position"])
    rows |= {name: np.zeros(count, np.float32) for name in _SCALARS}
    rows["color"] = np.zeros((count, 3), np.float32)
    for name, grid in grids.items():
        rows[name] = np.concatenate([_nearest(grid, block) for block in positions])
    rows["temperature"][rows["temperature"] == 0] = ambient
    rows["color"][(rows["density"] == 0) | ("color" not in grids)] = 1
    return rows | {"voxel_size": np.linalg.norm(to_world[:3, 0], axis=0)}


def to_world_of(grid: Any) -> np.ndarray:
    """Return the (4, 4) matrix from a grid's indices to its voxels' centres."""
    origin, *ends = np.array([grid.transform.indexToWorld(i) for i in np.eye(4, 3, -1).tolist()])
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([*(ends - origin), origin])
    return matrix


def _active(grids: list[Any]) -> list[np.ndarray]:
    """Return the (n, 3) indices of the voxels that are not empty in some grid, block by block."""
    blocks = [np.zeros((0, 3), int)]
    boxes = [grid.evalActiveVoxelBoundingBox() for grid in grids if grid.activeVoxelCount()]
    if not boxes:
        return blocks
    low, high = np.min(boxes, axis=(0, 1)), np.max(boxes, axis=(0, 1)) + 1
    for first in itertools.product(*map(range, low, high, [_BLOCK] * 3)):
        shape = np.minimum(high - first, _BLOCK)
        used = np.logical_or.reduce([_dense(grid, np.array(first), shape) != 0 for grid in grids])
        blocks.append(np.argwhere(used) + first)
    return blocks


def _dense(grid: Any, first: np.ndarray, shape: np.ndarray) -> np.ndarray:
    values = np.zeros((*shape, *np.shape(grid.background)), np.float32)
    grid.copyToArray(values, tuple(first.tolist()))
    return values


def _nearest(grid: Any, positions: np.ndarray) -> np.ndarray:
    """Return a grid's values at some positions that lie close together."""
    if not len(positions):
        return np.zeros((0, *np.shape(grid.background)), np.float32)
    to_index = np.linalg.inv(to_world_of(grid))
    indices = np.rint(positions @ to_index[:3, :3].T + to_index[:3, 3]).astype(int)
    first = indices.min(axis=0)
    return _dense(grid, first, np.ptp(indices, axis=0) + 1)[tuple((indices - first).T)]
