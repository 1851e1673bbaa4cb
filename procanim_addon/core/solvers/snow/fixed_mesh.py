"""The settled snow as one mesh of fixed topology, which is what colliders and emitters need.

A frame's own mesh has a quad for each cell with snow, so it gains and loses vertices. The fixed
mesh has a quad for each cell that ever has snow. While a cell is bare, its quad lies on the ground.
Cells are matched between frames by their positions, which are exactly equal on still ground.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...cache import ply
from .columns import FOOT

#: An odd 64-bit multiplier that spreads a height's bits over a cell's key.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _columns(cells: np.ndarray) -> np.ndarray:
    """Return a key for each cell that the cells above and below it share."""
    x, y = (cells[axis].view(np.uint32).astype(np.uint64) for axis in "xy")
    return x << np.uint64(32) | y


def _keys(cells: np.ndarray) -> np.ndarray:
    return _columns(cells) ^ cells["z"].view(np.uint32).astype(np.uint64) * _MIXER


class SurfaceFile:
    """One frame's surface file, with each quad traced to its cell."""

    def __init__(self, path: Path) -> None:
        elements = ply.read_elements(path)
        self.vertices, self.cells = elements["vertex"], elements["cell"]
        self.quads = np.stack([elements["face"][corner] for corner in "abcd"], axis=1)
        #: False for the quads of skirts, each of which follows the top that it hangs from.
        self.is_top = self.vertices["rim"][self.quads[:, 2]] < FOOT
        deepest = np.argsort(-self.cells["depth"], kind="stable")[: self.is_top.sum()]
        #: The cell of each top.
        self.snowy = self.cells[np.sort(deepest)]

    def ground_positions(self) -> np.ndarray:
        """Return each vertex lowered to the ground under it, (v, 3) in metres."""
        rows = self.vertices
        return np.stack([rows["x"], rows["y"], rows["z"] - rows["depth"]], axis=1)

    def is_unsupported(self, cells: np.ndarray) -> np.ndarray:
        """Return which of another frame's cells are in mid-air in this one.

        Those lay on a collider that has moved. A cell that a collider only covers is gone too, but
        there is then none below it.
        """
        unsupported = ~np.isin(_keys(cells), _keys(self.cells))
        if unsupported.any() and len(self.cells):
            by_column = self.cells[np.lexsort((self.cells["z"], _columns(self.cells)))]
            found = np.searchsorted(_columns(by_column), _columns(cells))
            lowest = by_column[found.clip(max=len(by_column) - 1)]
            unsupported &= (_columns(lowest) == _columns(cells)) & (lowest["z"] < cells["z"])
        return unsupported


@dataclass(frozen=True)
class FixedMesh:
    ground: np.ndarray  # (v, 3) float32: the vertices with no snow, in metres in the world.
    triangles: np.ndarray  # (t, 3) int32.
    keys: np.ndarray  # (n,) the key of each cell, in rising order.
    tops: np.ndarray  # (n, 4) the vertices of each cell's quad.

    def positions(self, file: SurfaceFile, shown: np.ndarray) -> np.ndarray:
        """Return the vertices at a frame, given where playback shows that frame's own vertices."""
        positions, keys = self.ground.copy(), _keys(file.snowy)
        if len(self.keys):
            rows = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
            known = self.keys[rows] == keys
            positions[self.tops[rows[known]]] = shown[file.quads[file.is_top][known]]
        return positions


def build(paths: list[Path]) -> FixedMesh:
    """Join the snowy cells of these surface files, but for those that lie on moving colliders."""
    # The fullest frame first, so that most of the mesh is one piece with shared vertices.
    files = sorted(map(SurfaceFile, paths), key=lambda file: -len(file.snowy))
    ground, quads = np.zeros((0, 3), np.float32), np.zeros((0, 4), np.int32)
    keys, tops = np.zeros(0, np.uint64), quads
    for file in files:
        new = np.flatnonzero(~np.isin(_keys(file.snowy), keys))
        for other in files:
            if len(new) and not np.array_equal(_keys(other.cells), _keys(file.cells)):
                new = new[~other.is_unsupported(file.snowy[new])]
        taken = np.isin(np.cumsum(file.is_top) - 1, new)
        used, numbers = np.unique(file.quads[taken], return_inverse=True)
        added = (numbers.reshape(-1, 4) + len(ground)).astype(np.int32)
        ground = np.concatenate([ground, file.ground_positions()[used]])
        quads = np.concatenate([quads, added])
        tops = np.concatenate([tops, added[file.is_top[taken]]])
        keys = np.concatenate([keys, _keys(file.snowy[new])])
    order = np.argsort(keys)
    return FixedMesh(ground, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), keys[order], tops[order])
