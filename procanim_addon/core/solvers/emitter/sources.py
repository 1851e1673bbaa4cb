"""Samples the points of the source at which particles are born, in its own space."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import SAMPLES_PER_FRAME, Chunk, Job
from ...compute import randomness
from ...physics import track
from .settings import MATRIX, MESH_TRIANGLES, MESH_VERTICES, MESH_WEIGHTS

#: The random streams that this module takes, from 0.
STREAMS = 5
#: The maximum number of vertices by which a deforming volume's motion is fitted.
_MAX_GUIDES = 256


@dataclass(frozen=True)
class SourceSamples:
    """Points on or in the source. Each array is (3, n)."""

    positions: np.ndarray
    normals: np.ndarray | None  # Of any length; None for a direction at random.
    velocities: np.ndarray | None = None  # From the mesh's deformation, in metres a frame.


class Source:
    """The shape that emits: a point, or a mesh's vertices, faces or volume.

    Times are fractions of the frame last given to `prepare`.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._kind = job, job.settings["source"]
        self._vertices = job.static.get(MESH_VERTICES, np.zeros((1, 3), np.float32))
        self._triangles = job.static.get(MESH_TRIANGLES, np.zeros((0, 3), np.int32))
        self._weights = job.static.get(MESH_WEIGHTS)
        self._samples: np.ndarray | None = None
        #: The weights at each of the frame's samples, while they are not those of the first frame.
        self._weight_samples: np.ndarray | None = None
        #: Whether there are weights and, at some time in the frame, none where a birth could be.
        self.pauses = False
        self._prepared: tuple[np.ndarray, np.ndarray] | None = None
        #: The middle of the mesh.
        self.centre = (self._vertices.min(axis=0) + self._vertices.max(axis=0)) / 2

    def prepare(self, inputs: Chunk, frame: int) -> None:
        """Get ready for the births from `frame` to the next."""
        deforms = MESH_VERTICES in inputs.arrays
        self._samples = track.samples_of(inputs, MESH_VERTICES, frame) if deforms else None
        shape = self._vertices if self._samples is None else self._samples[SAMPLES_PER_FRAME // 2]
        linear = inputs.at(MATRIX, frame + 0.5)[:3, :3]
        # Only stretching changes the relative areas. Rounded, so that turning does not.
        metric = linear.T @ linear
        metric = np.round(metric / max(np.trace(metric), 1e-300), 4)
        steady = self._weight_samples is None and MESH_WEIGHTS not in inputs.arrays
        alike = (
            self._prepared and shape is self._prepared[0] and (metric == self._prepared[1]).all()
        )
        if alike and steady:
            return
        self._weight_samples = None
        if MESH_WEIGHTS in inputs.arrays:
            self._weight_samples = track.samples_of(inputs, MESH_WEIGHTS, frame).clip(0)
        if self._kind == "volume" and not (self._prepared and shape is self._prepared[0]):
            # Only here, since it takes a while to load.
            from ...physics.volume_sampler import VolumeSampler

            self._volume = VolumeSampler(shape, self._triangles)
        elif self._kind in ("faces", "vertices"):
            self._build_cdf(shape, metric)
        self._prepared = shape, metric

    def _build_cdf(self, shape: np.ndarray, metric: np.ndarray) -> None:
        """Work out the normals, and the cumulative weights, of the faces or the vertices."""
        a, b, c = shape[self._triangles.T].astype(np.float64)
        self._normals = np.cross(b - a, c - a)
        weights = np.ones(len(shape)) if self._weights is None else self._weights.clip(0)
        # A row for each sample, or one for them all.
        weights = weights[None] if self._weight_samples is None else self._weight_samples
        if self._kind == "faces":
            squares = np.sum(self._normals @ _cofactors(metric) * self._normals, axis=1)
            painted = weights[:, self._triangles].sum(axis=2)
            weights = np.sqrt(np.maximum(squares, 0)) * painted
            if not weights.any():  # Squashed flat for now, or with no weight.
                weights = painted
        else:
            corners, each = self._triangles.ravel(), np.repeat(self._normals, 3, axis=0)
            summed = np.transpose([np.bincount(corners, axis, len(shape)) for axis in each.T])
            self._normals = np.where(summed.any(axis=1)[:, None], summed, shape - self.centre)
        self._cdf = np.cumsum(weights, axis=1, dtype=np.float64)
        self.pauses = not self._cdf[:, -1].all()

    def is_emitting(self, times: np.ndarray) -> np.ndarray:
        """Return whether any part of the source has weight, at each of those times."""
        return np.interp(times, np.linspace(0, 1, len(self._cdf)), self._cdf[:, -1]) > 0

    def _choose(
        self, randoms: np.ndarray, row: np.ndarray, along: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a face or vertex for each random number, and the sample whose weights chose it.

        Weights `along` the way from one sample to the next are a mixture of the two, so each birth
        draws from one of them, in proportion to its part in that mixture.
        """
        if self._weight_samples is None:
            return np.searchsorted(self._cdf[0], randoms * self._cdf[0, -1], "right"), row
        early, late = (1 - along) * self._cdf[row, -1], along * self._cdf[row + 1, -1]
        drawn = randoms * (early + late)
        is_late = drawn >= early
        within = (drawn - early * is_late) / np.where(is_late, late, early)
        chosen, sample = np.empty(len(randoms), int), row + is_late
        for index, totals in enumerate(self._cdf):
            selected = sample == index
            chosen[selected] = np.searchsorted(totals[:-1], within[selected] * totals[-1], "right")
        return chosen, sample

    @property
    def mesh(self) -> tuple[np.ndarray, np.ndarray]:
        """The vertices and triangles in the middle of the frame."""
        assert self._prepared
        return self._prepared[0], self._triangles

    def sample(
        self, keys: np.ndarray, times: np.ndarray, points: np.ndarray | None = None
    ) -> SourceSamples:
        """Return the birthplaces of particles born at `times`, when the source `is_emitting`.

        A volume takes them from `points` (3, n) in `mesh`, if those are given.
        """
        seed = self._job.settings["seed"]
        in_samples = times * SAMPLES_PER_FRAME
        row = np.minimum(in_samples.astype(int), SAMPLES_PER_FRAME - 1)

        def moving(early: np.ndarray, late: np.ndarray, normals: np.ndarray) -> SourceSamples:
            change = late - early
            return SourceSamples(
                early + change * (in_samples - row), normals, change * SAMPLES_PER_FRAME
            )

        if self._kind == "point":
            return SourceSamples(np.zeros((3, len(keys)), np.float32), None)
        if self._kind == "volume":
            points = self._volume.points(seed, keys) if points is None else points
            if points is None:
                raise ProcAnimError(
                    "its source has next to no volume to emit from. "
                    "Close the mesh or give it some thickness, or set source to faces."
                )
            if self._samples is None:
                return SourceSamples(points, points - self.centre[:, None])
            deformed = _deformed(points, self._samples)
            early, late = (deformed[row + step, :, np.arange(len(keys))].T for step in (0, 1))
            middle = self._samples[SAMPLES_PER_FRAME // 2].mean(axis=0)
            return moving(early, late, points - middle[:, None])

        randoms = randomness.uniforms(seed, keys, 0, STREAMS)
        if self._kind == "vertices" and self._weights is None:
            # In a scattered order that visits each once before any twice.
            count = len(self._vertices)
            strides = range(int(count * 0.618) + 1, 2 * count + 1)
            stride = next(s for s in strides if math.gcd(s, count) == 1)
            chosen = (keys.astype(np.int64) + seed) % count * stride % count
        else:
            chosen, sample = self._choose(randoms[0], row, in_samples - row)
        if self._kind == "vertices":
            corners, blend = chosen[None], np.ones((1, len(keys)), np.float32)
        else:
            corners = self._triangles[chosen].T
            blend = _in_triangle(self._corner_weights(corners, sample), randoms[1:])

        def on(vertices: np.ndarray) -> np.ndarray:
            return np.einsum("cn,cna->an", blend, vertices)

        normals = self._normals[chosen].T.astype(np.float32)
        if self._samples is None:
            return SourceSamples(on(self._vertices[corners]), normals)
        return moving(on(self._samples[row, corners]), on(self._samples[row + 1, corners]), normals)

    def _corner_weights(self, corners: np.ndarray, sample: np.ndarray) -> np.ndarray:
        if self._weight_samples is not None:
            return self._weight_samples[sample, corners]
        return np.ones(corners.shape) if self._weights is None else self._weights[corners]


def _in_triangle(weights: np.ndarray, randoms: np.ndarray) -> np.ndarray:
    """Draw barycentric coordinates (3, n), with a density that blends the corners' weights.

    Three cuts make four pieces of a unit length. Giving two of them to one corner favours it
    linearly, and picking that corner by weight sums the three such slopes.
    """
    pieces = np.diff(np.sort(randoms[:3], axis=0), axis=0, prepend=0, append=1)
    totals = np.cumsum(weights, axis=0)
    favoured = np.sum(totals[:2] <= randoms[3] * totals[2], axis=0)
    return (pieces[:3] + pieces[3] * (np.arange(3)[:, None] == favoured)).astype(np.float32)


def _deformed(points: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Return where points (3, n) inside the mid-frame mesh are at each sample: (samples, 3, n).

    They follow the best affine fit of the motion, plus its residual at the nearest of some
    vertices.
    """
    some = samples[:, :: -(-samples.shape[1] // _MAX_GUIDES)]
    guides = some[SAMPLES_PER_FRAME // 2]
    centre = guides.mean(axis=0)
    basis, own = (np.column_stack([x - centre, np.ones(len(x))]) for x in (guides, points.T))
    nearest = np.argmin(np.sum(basis**2, axis=1) - 2 * own @ basis.T, axis=1)
    fits = np.linalg.pinv(basis) @ (some - guides)
    displacements = some[:, nearest] - guides[nearest] + (own - basis[nearest]) @ fits
    return points + displacements.swapaxes(1, 2)


def _cofactors(matrix: np.ndarray) -> np.ndarray:
    return np.cross(np.roll(matrix, -1, axis=0), np.roll(matrix, -2, axis=0))
