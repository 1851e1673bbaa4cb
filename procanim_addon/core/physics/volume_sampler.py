"""Draws points uniformly from the inside of a mesh, by rejection sampling."""

from __future__ import annotations

import numpy as np

from ..compute import randomness
from ..compute.jit import bare_kernel
from ..compute.lanes import scratch, splat, splat_vec
from ..compute.vectors import Record
from ..geometry import triangle_bvh
from ..geometry.mesh_queries import contains
from ..geometry.watertight import is_closed, is_oriented

#: For each point. A mesh that fills less of its box than a few in this many is refused.
_MAX_TRIES = 50_000
_FIRST_STREAM = 1000


class VolumeSampler:
    """The inside of a mesh with `vertices` (n, 3) and `triangles` (m, 3)."""

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        self._bvh = triangle_bvh.build(vertices, triangles)
        self._bvh.mesh["closed"] = is_closed(vertices, triangles)
        self._bvh.mesh["oriented"] = is_oriented(vertices, triangles)
        self._low = vertices.min(axis=0).astype(np.float32)
        self._high = vertices.max(axis=0).astype(np.float32)

    def points(self, seed: int, keys: np.ndarray) -> np.ndarray | None:
        """Return a point for each key as (3, n), or None if the mesh has next to no inside."""
        points = np.empty((3, len(keys)), np.float32)
        mesh, triangles, boxes, _ = self._bvh
        found = _fill(mesh, triangles, boxes, self._low, self._high, seed, keys, points)
        return points if found else None


@bare_kernel
def _fill(
    mesh: Record,
    triangles: np.ndarray,
    boxes: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    seed: int,
    keys: np.ndarray,
    points: np.ndarray,
) -> bool:
    work = scratch()
    for i in range(len(keys)):
        for attempt in range(_MAX_TRIES):
            for axis in range(3):
                stream = randomness.stream(seed, _FIRST_STREAM + 3 * attempt + axis)
                size = high[axis] - low[axis]
                work[axis, 0] = low[axis] + size * randomness.uniform(stream, keys[i])
                points[axis, i] = work[axis, 0]
            point = splat_vec(work, 0, 0)
            # Through a hole, all that lies behind the mesh would seem inside; so look both ways.
            if contains(mesh, triangles, boxes, point, splat(0.0), 1.0) and (
                mesh.closed or contains(mesh, triangles, boxes, point, splat(0.0), -1.0)
            ):
                break
        else:
            return False
    return True
