"""Makes a perch's faces colliders of the flock that lands on it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ....base.job import Chunk, Job
from ....geometry import solids
from ....geometry.arrays import area_vectors
from ....physics.colliders import settings as names
from ....physics.colliders.scene import Colliders
from ....physics.ground import layout as ground
from .. import builds
from . import layout

#: A part whose girth is less than this share of a bird's spacing is a wire. Birds slip between
#: those, where they would shy from a collider.
_WIRE = 0.5


def colliders(job: Job, first: Chunk) -> Colliders | None:
    """Return the job's colliders and its perch, or None if that has nothing to fly round."""
    meshes = _meshes(job) if ground.is_in(job.static, layout.PERCH) else []
    return _WithPerch(job, first, meshes) if meshes else None


def _meshes(job: Job) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the perch's solids and its sheets. Apart, the solids still have an inside."""
    _, points, triangles = ground.stored(job.static, layout.PERCH)
    mended = solids.mend(points, triangles)
    faces = np.vstack([mended.triangles, mended.caps])
    is_solid = np.r_[mended.solid, np.ones(len(mended.caps), bool)]
    labels = solids.components(len(points), np.repeat(faces[:, 0], 2), faces[:, 1:].ravel())
    low, high = np.full((2, labels.max() + 1, 3), [[[np.inf]], [[-np.inf]]])
    np.minimum.at(low, labels, points)
    np.maximum.at(high, labels, points)
    areas = np.linalg.norm(area_vectors(points.astype(float), faces), axis=1) / 2
    part = labels[faces[:, 0]]
    least = _WIRE * layout.spacing(builds.stored(job.static)) * np.linalg.norm(high - low, axis=1)
    is_stout = (np.bincount(part, areas, len(least)) > least)[part]
    chosen = faces[is_stout & is_solid], faces[is_stout & ~is_solid]
    return [(points, each.astype(np.int32)) for each in chosen if len(each)]


class _WithPerch(Colliders):
    """Adds still meshes, which lie round the perch's origin, to a job and to each of its chunks."""

    def __init__(self, job: Job, first: Chunk, meshes: list[tuple[np.ndarray, np.ndarray]]) -> None:
        own = job.static.get(names.KINDS, np.zeros((0, 5), int))
        static = {names.KINDS: np.vstack([own, [[names.MESH, 0, 0, 0, 0]] * len(meshes)])}
        for index, (points, triangles) in enumerate(meshes, len(own)):
            static |= {names.vertices(index): points, names.triangles(index): triangles}
        matrix = np.eye(4)
        matrix[:3, 3] = ground.stored(job.static, layout.PERCH)[0]
        self._rows = {
            names.MATRICES: np.array([matrix] * len(meshes)),
            names.SURFACES: np.zeros((len(meshes), 2)),
        }
        self._last: tuple[Chunk, Chunk] | None = None
        whole = replace(job, static=job.static | static)
        super().__init__(whole, self._extended(first), job.static["origin"])
        if self.world.colliders["container"].any():  # A room may hold the birds and be their perch.
            self.world.colliders["closed"][len(own) :] = False

    def _extended(self, inputs: Chunk) -> Chunk:
        if self._last is None or self._last[0] is not inputs:
            arrays, samples = dict(inputs.arrays), len(inputs.job.sample_frames(inputs.index))
            for name, rows in self._rows.items():
                added = np.repeat(rows[None], samples, axis=0)
                arrays[name] = np.concatenate([arrays.get(name, added[:, :0]), added], axis=1)
            self._last = inputs, replace(inputs, arrays=arrays)
        return self._last[1]

    def steps_wanted(self, inputs: Chunk, frame: int) -> int:
        return super().steps_wanted(self._extended(inputs), frame)

    def move(self, inputs: Chunk, frame: int, start: float, end: float) -> None:
        super().move(self._extended(inputs), frame, start, end)

    def finish_frame(self, inputs: Chunk, *args: Any, **more: Any) -> None:
        super().finish_frame(self._extended(inputs), *args, **more)
