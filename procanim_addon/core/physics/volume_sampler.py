"""Points spread evenly through the inside of a mesh."""

from __future__ import annotations

import numpy as np

from ..compute import randomness
from ..compute.jit import bare_kernel
from ..compute.lanes import scratch, splat, splat_vec
from ..geometry import bvh_build
from ..geometry.watertight import is_closed, is_oriented
from .colliders import layout
from .colliders.meshes import encloses

#: For each point. A mesh that fills less of its box than a few in this many is refused.
_TRIES = 50_000
_FIRST_STREAM = 1000


class Volume:
    def __init__(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        self._record = np.zeros(1, layout.COLLIDER)
        record, indices = self._record[0], bvh_build.ordered(vertices, triangles)
        record["count"], record["closed"] = len(triangles), is_closed(vertices, triangles)
        record["oriented"] = is_oriented(vertices, triangles)
        record["low"], record["high"] = vertices.min(axis=0), vertices.max(axis=0)
        self._tables = bvh_build.tables([record])
        bvh_build.refit(record, np.ascontiguousarray(vertices, np.float32), indices, *self._tables)

    def points(self, seed: int, keys: np.ndarray) -> np.ndarray | None:
        """(3, n), or None if the mesh has no inside to speak of."""
        points = np.empty((3, len(keys)), np.float32)
        return points if _fill(self._record, *self._tables, seed, keys, points) else None


@bare_kernel
def _fill(
    records: np.ndarray,
    triangles: np.ndarray,
    boxes: np.ndarray,
    seed: int,
    keys: np.ndarray,
    points: np.ndarray,
) -> bool:
    mesh, work = records[0], scratch()
    for i in range(len(keys)):
        for attempt in range(_TRIES):
            for axis in range(3):
                stream = randomness.stream(seed, _FIRST_STREAM + 3 * attempt + axis)
                size = mesh.high[axis] - mesh.low[axis]
                work[axis, 0] = mesh.low[axis] + size * randomness.uniform(stream, keys[i])
                points[axis, i] = work[axis, 0]
            point = splat_vec(work, 0, 0)
            # Through a hole, all that lies behind the mesh would seem inside; so look both ways.
            if encloses(mesh, triangles, boxes, point, splat(0.0), 1.0) and (
                mesh.closed or encloses(mesh, triangles, boxes, point, splat(0.0), -1.0)
            ):
                break
        else:
            return False
    return True
