"""The object that releases particles: how far points are from it, during one frame."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ....base.job import Chunk, Job
from ....geometry import mesh_series
from ....geometry.arrays import unit
from ....geometry.solids import mend
from ....physics import track
from .settings import MATRIX, MESH, MESH_TRIANGLES, MESH_VERTICES, RELEASE, SHAPES

_TINY = 1e-9


class Empty:
    """A sphere, a box or all that lies behind an arrow, with the size and axes of its matrix.

    Points are (3, n), in the world less `origin`.
    """

    def __init__(self, shape: str, matrices: np.ndarray) -> None:
        self._shape, self._matrices = shape, matrices
        #: How far its surface may move in the frame.
        self.travel = float(np.linalg.norm(np.diff(matrices, axis=0), axis=1).sum())
        if shape == "half-space" and np.ptp(matrices[:, :, 2], axis=0).any():
            self.travel = np.inf  # It turns, and has no end.

    def is_within(self, points: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """Return a mask of at least the points that it comes within `reach` of in the frame."""
        return self.distances(points, 0)[0] <= 2 * (reach + self.travel)

    def distances(self, points: np.ndarray, sample: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the distances to its surface, negative inside, and directions away from it."""
        matrix = self._matrices[sample].astype(np.float32)
        axes, away = unit(matrix[:, :3].T), points - matrix[:, 3:]
        if not axes.any():  # Scaled to nothing.
            return np.linalg.norm(away, axis=0), away
        radii = np.maximum(np.linalg.norm(matrix[:, :3], axis=0), _TINY)[:, None].astype(float)
        own = np.einsum("fa,an->fn", axes, away)
        if self._shape == "half-space":
            return own[2], np.broadcast_to(axes[2][:, None], away.shape)
        if self._shape == "box":
            beyond = np.abs(own) - radii
            outside = np.maximum(beyond, 0)
            distances = np.linalg.norm(outside, axis=0) + np.minimum(beyond.max(axis=0), 0)
            return distances, np.einsum("fa,fn->an", axes, np.copysign(outside, own))
        # To first order for an ellipsoid, and exact for a sphere.
        level, slope = (np.linalg.norm(own / radii**power, axis=0) for power in (1, 2))
        distances = np.where(
            level > 0, level * (level - 1) / np.maximum(slope, 1e-300), -radii.min()
        )
        return distances, np.einsum("fa,fn->an", axes, own / radii**2)


class Solid:
    """A mesh, with the same methods. One that is not closed releases what it passes through."""

    def __init__(self, shapes: list[np.ndarray], triangles: np.ndarray) -> None:
        self._shapes, self._triangles = np.array(shapes, np.float32), triangles
        steps = np.linalg.norm(np.diff(self._shapes, axis=0), axis=2)
        self.travel = float(steps.max(axis=1).sum())

    @cached_property
    def _closed(self) -> np.ndarray:
        """The triangles of its solid parts, with their holes capped."""
        mended = mend(self._shapes[0], self._triangles)
        return np.vstack([mended.triangles[mended.solid], mended.caps])

    def is_within(self, points: np.ndarray, reach: np.ndarray) -> np.ndarray:
        low, high = self._shapes.min(axis=(0, 1)), self._shapes.max(axis=(0, 1))
        return np.maximum(low[:, None] - points, points - high[:, None]).max(axis=0) <= reach

    def distances(self, points: np.ndarray, sample: int) -> tuple[np.ndarray, np.ndarray]:
        from ....geometry.nearest import Nearest  # Only here, since it has kernels.

        vertices = self._shapes[sample]
        found = Nearest(vertices, self._triangles).find(points.T)
        held = np.zeros(points.shape[1], bool)
        if len(self._closed):
            solid = Nearest(vertices, self._closed)
            solid.bvh.mesh["oriented"] = True
            held = solid.holds(points.T)
        return np.where(held, -found.distances, found.distances), points - found.points.T


def during(job: Job, inputs: Chunk, frame: int, origin: np.ndarray) -> Empty | Solid | None:
    """Return the object from `frame` to the next, unless there is none or it has no faces now."""
    shape = SHAPES[job.static[RELEASE][0]]
    if shape == "none":
        return None
    matrices = track.samples_of(inputs, MATRIX, frame)[:, :3].copy()
    matrices[:, :, 3] -= origin
    if shape != "mesh":
        return Empty(shape, matrices)
    shapes, triangles = [job.static[MESH_VERTICES]] * len(matrices), job.static[MESH_TRIANGLES]
    if mesh_series.is_in(inputs, MESH):
        own = mesh_series.at(inputs, MESH, frame)
        shapes, triangles = [own["vertices"]] * len(matrices), own["triangles"]
    elif MESH_VERTICES in inputs.arrays:
        shapes = list(track.samples_of(inputs, MESH_VERTICES, frame))
    pairs = zip(shapes, matrices, strict=True)
    placed = [np.einsum("va,wa->vw", each, matrix[:, :3]) + matrix[:, 3] for each, matrix in pairs]
    return Solid(placed, triangles) if len(triangles) else None
