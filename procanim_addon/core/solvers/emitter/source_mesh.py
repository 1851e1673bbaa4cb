"""The source's mesh during one frame, whether it is still, deforms or changes its topology."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, Chunk, Job
from ...geometry import mesh_series
from ...physics import track
from .paint.settings import CORNERS
from .settings import MESH, MESH_TRIANGLES, MESH_VERTICES, MESH_WEIGHTS

#: The time of each of a frame's samples, as a fraction of it.
FRACTIONS = np.linspace(0, 1, SAMPLES_PER_FRAME + 1, dtype=np.float32)


@dataclass(frozen=True)
class SourceMesh:
    """A mesh in the source's own space."""

    vertices: np.ndarray  # (v, 3), in the middle of the frame.
    triangles: np.ndarray
    weights: np.ndarray | None  # (v,).
    corners: np.ndarray | None  # See `paint.settings.CORNERS`.
    #: The vertices and the weights at each of the frame's samples, where they change.
    samples: np.ndarray | None = None
    weight_samples: np.ndarray | None = None

    @property
    def centre(self) -> np.ndarray:
        """The middle of its box."""
        if not len(self.vertices):
            return np.zeros(3, np.float32)
        return (self.vertices.min(axis=0) + self.vertices.max(axis=0)) / 2

    def at(self, sample: int) -> np.ndarray:
        """Return the vertices at one of the frame's samples."""
        return self.vertices if self.samples is None else self.samples[sample]

    def vertex_normals(self, centre: np.ndarray) -> np.ndarray:
        """Return normals of any length. That of a vertex with no faces points from `centre`."""
        a, b, c = self.vertices[self.triangles.T].astype(np.float64)
        corners, each = self.triangles.ravel(), np.repeat(np.cross(b - a, c - a), 3, axis=0)
        summed = np.transpose([np.bincount(corners, axis, len(self.vertices)) for axis in each.T])
        return np.where(summed.any(axis=1)[:, None], summed, self.vertices - centre)


def first(job: Job) -> SourceMesh:
    """Return the mesh at the job's first frame. A point is a mesh of one vertex."""
    vertices = job.static.get(MESH_VERTICES, np.zeros((1, 3), np.float32))
    triangles = job.static.get(MESH_TRIANGLES, np.zeros((0, 3), np.int32))
    return SourceMesh(vertices, triangles, job.static.get(MESH_WEIGHTS), job.static.get(CORNERS))


def during(still: SourceMesh, inputs: Chunk, frame: int, at_end: bool = False) -> SourceMesh:
    """Return the mesh from `frame` to the next, which is `still` itself if it is as that.

    One that changes its topology has that of `frame`, or with `at_end` that of the next.
    """
    if mesh_series.is_in(inputs, MESH):
        return _of_series(inputs, frame, at_end)
    samples, weights = (
        track.samples_of(inputs, name, frame) if name in inputs.arrays else None
        for name in (MESH_VERTICES, MESH_WEIGHTS)
    )
    if samples is None and weights is None:
        return still
    middle = still.vertices if samples is None else samples[SAMPLES_PER_FRAME // 2]
    return SourceMesh(middle, still.triangles, still.weights, still.corners, samples, weights)


def of_frame(inputs: Chunk, frame: int) -> SourceMesh:
    """Return a mesh that changes its topology, held still as it is on one frame."""
    own = mesh_series.at(inputs, MESH, frame)
    return SourceMesh(own["vertices"], own["triangles"], own.get("weights"), own.get("corners"))


def _of_series(inputs: Chunk, frame: int, at_end: bool) -> SourceMesh:
    from ...geometry import surface_flow  # Only here, since it has kernels.

    own, other = (of_frame(inputs, frame + step) for step in ((1, 0) if at_end else (0, 1)))
    ends = own.vertices
    if not mesh_series.jumps(inputs, MESH, frame):
        ends = surface_flow.ends(own.vertices, own.triangles, other.vertices, other.triangles)
    samples = own.vertices + (ends - own.vertices).astype(np.float32) * FRACTIONS[:, None, None]
    samples = samples[::-1] if at_end else samples
    middle = samples[SAMPLES_PER_FRAME // 2]
    return SourceMesh(middle, own.triangles, own.weights, own.corners, samples)
