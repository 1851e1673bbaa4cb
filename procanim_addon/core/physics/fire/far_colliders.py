"""Parks the colliders that stay clear of a gas's window, so that they cost nothing.

A parked collider stands still and far away, whatever the window. So it asks for no steps, and is
neither refitted nor voxelised again.
"""

from __future__ import annotations

import numpy as np

from ...base.job import Chunk
from ...geometry import mesh_series
from ..colliders.settings import KINDS, MATRICES, MESH, mesh, vertices
from ..gas.domain import Domain

#: Cells. A collider that comes this near to the window can make a cell of it solid.
_MARGIN = 3
#: Its vertices are shrunk to a point, a long way outside any window.
_PARKED = np.array([[1e-3, 0, 0, -1e5], [0, 1e-3, 0, -1e5], [0, 0, 1e-3, -1e5], [0, 0, 0, 1]])


class FarColliders:
    """Tells which of a job's colliders come near a window during a chunk."""

    def __init__(self, first: Chunk) -> None:
        static = first.job.static
        shapes, container, endless = static.get(KINDS, np.zeros((0, 5), int))[:, :3].T
        self._unbounded = (container | endless) > 0
        self._meshes = np.flatnonzero(shapes == MESH).tolist()
        #: Each one's low and high corner in its own space, at rest and in the chunk last seen.
        self._rest = np.tile([[-1.0], [1.0]], (len(shapes), 1, 3))
        for index in self._meshes:
            self._rest[index] = _bounds(static[vertices(index)])
        self._seen: tuple[int, np.ndarray] | None = None

    def _own_bounds(self, inputs: Chunk) -> np.ndarray:
        if self._seen is None or self._seen[0] != inputs.index:
            self._seen = inputs.index, self._rest.copy()
            for index in self._meshes:
                if vertices(index) in inputs.arrays:
                    self._seen[1][index] = _bounds(inputs.arrays[vertices(index)])
                elif mesh_series.is_in(inputs, mesh(index)):
                    self._seen[1][index] = _bounds(mesh_series.all_vertices(inputs, mesh(index)))
        return self._seen[1]

    def parked(self, inputs: Chunk, window: Domain) -> tuple[Chunk, bool]:
        """Park the far ones in a chunk in the window's space. Also say whether any is near."""
        if not len(self._rest) or window.parent is None:
            return inputs, len(self._rest) > 0
        matrices, bounds = inputs.arrays[MATRICES], self._own_bounds(inputs)
        linear, halves = matrices[..., :3, :3], np.ptp(bounds, axis=1)[..., None] / 2
        centres = (linear @ bounds.mean(axis=1)[..., None])[..., 0] + matrices[..., :3, 3]
        reach = (np.abs(linear) @ halves)[..., 0] + _MARGIN * window.cell
        clear = ((centres + reach).max(axis=0) < 0) | ((centres - reach).min(axis=0) > window.size)
        far = clear.any(axis=1) & ~self._unbounded
        dropped = {vertices(index) for index in np.flatnonzero(far)}
        for index in np.flatnonzero(far):
            dropped.update(mesh_series.names(inputs.arrays, mesh(index)))
        arrays = {name: array for name, array in inputs.arrays.items() if name not in dropped}
        arrays[MATRICES] = np.where(far[:, None, None], _PARKED, matrices)
        return Chunk(inputs.job, inputs.index, arrays), not far.all()


def _bounds(points: np.ndarray) -> np.ndarray:
    return np.array([(points[..., axis].min(), points[..., axis].max()) for axis in range(3)]).T
