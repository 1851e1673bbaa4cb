"""Where on the source a particle is born, in the source's own space."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import SAMPLES_PER_FRAME, Chunk, Job
from ...compute import randomness
from ...physics import track
from . import settings as names

#: The random streams that this module takes, from 0.
STREAMS = 5
_GUIDES = 256


@dataclass(frozen=True)
class Spots:
    """(3, n) each."""

    points: np.ndarray
    normals: np.ndarray | None  # Of any length; None for a direction at random.
    velocities: np.ndarray | None = None  # From the mesh's deformation, in a frame.


class Source:
    def __init__(self, job: Job) -> None:
        self._job, self._kind = job, job.settings["source"]
        self._vertices = job.static.get(names.MESH_VERTICES, np.zeros((1, 3), np.float32))
        self._triangles = job.static.get(names.MESH_TRIANGLES, np.zeros((0, 3), np.int32))
        self._weights = job.static.get(names.MESH_WEIGHTS)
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
        deforms = names.MESH_VERTICES in inputs.arrays
        self._samples = track.samples_of(inputs, names.MESH_VERTICES, frame) if deforms else None
        shape = self._vertices if self._samples is None else self._samples[SAMPLES_PER_FRAME // 2]
        linear = inputs.at(names.MATRIX, frame + 0.5)[:3, :3]
        # Only stretching changes the faces' shares of the area. Rounded, so that turning does not.
        metric = linear.T @ linear
        metric = np.round(metric / max(np.trace(metric), 1e-300), 4)
        steady = self._weight_samples is None and names.MESH_WEIGHTS not in inputs.arrays
        alike = (
            self._prepared and shape is self._prepared[0] and (metric == self._prepared[1]).all()
        )
        if alike and steady:
            return
        self._weight_samples = None
        if names.MESH_WEIGHTS in inputs.arrays:
            self._weight_samples = track.samples_of(inputs, names.MESH_WEIGHTS, frame).clip(0)
        if self._kind == "volume" and not (self._prepared and shape is self._prepared[0]):
            # Only here, since it takes a while to load.
            from ...physics.volume_sampler import VolumeSampler

            self._volume = VolumeSampler(shape, self._triangles)
        elif self._kind in ("faces", "vertices"):
            self._weigh(shape, metric)
        self._prepared = shape, metric

    def _weigh(self, shape: np.ndarray, metric: np.ndarray) -> None:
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
        self._totals = np.cumsum(weights, axis=1, dtype=np.float64)
        self.pauses = not self._totals[:, -1].all()

    def is_open(self, shares: np.ndarray) -> np.ndarray:
        """Whether anywhere has weight, at each of those shares of the frame."""
        return np.interp(shares, np.linspace(0, 1, len(self._totals)), self._totals[:, -1]) > 0

    def _drawn(
        self, numbers: np.ndarray, row: np.ndarray, along: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A face or vertex for each random number, and the sample by whose weights it was chosen.

        Weights `along` the way from one sample to the next are a mixture of the two, so each birth
        draws from one of them, as often as it has a share in that mixture.
        """
        if self._weight_samples is None:
            return np.searchsorted(self._totals[0], numbers * self._totals[0, -1], "right"), row
        early, late = (1 - along) * self._totals[row, -1], along * self._totals[row + 1, -1]
        drawn = numbers * (early + late)
        is_late = drawn >= early
        within = (drawn - early * is_late) / np.where(is_late, late, early)
        chosen, sample = np.empty(len(numbers), int), row + is_late
        for index, totals in enumerate(self._totals):
            its = sample == index
            chosen[its] = np.searchsorted(totals[:-1], within[its] * totals[-1], "right")
        return chosen, sample

    def spots(self, keys: np.ndarray, shares: np.ndarray) -> Spots:
        """For particles born at those shares of the frame, when the source `is_open`."""
        seed = self._job.settings["seed"]
        place = shares * SAMPLES_PER_FRAME
        row = np.minimum(place.astype(int), SAMPLES_PER_FRAME - 1)

        def moving(early: np.ndarray, late: np.ndarray, normals: np.ndarray) -> Spots:
            stride = late - early
            return Spots(early + stride * (place - row), normals, stride * SAMPLES_PER_FRAME)

        if self._kind == "point":
            return Spots(np.zeros((3, len(keys)), np.float32), None)
        if self._kind == "volume":
            points = self._volume.points(seed, keys)
            if points is None:
                raise ProcAnimError(
                    "its source has next to no volume to emit from. "
                    "Close the mesh or give it some thickness, or set source to faces."
                )
            if self._samples is None:
                return Spots(points, points - self.centre[:, None])
            carried = _carried(points, self._samples)
            early, late = (carried[row + step, :, np.arange(len(keys))].T for step in (0, 1))
            middle = self._samples[SAMPLES_PER_FRAME // 2].mean(axis=0)
            return moving(early, late, points - middle[:, None])

        numbers = randomness.uniforms(seed, keys, 0, STREAMS)
        if self._kind == "vertices" and self._weights is None:
            # In a scattered order that visits each once before any twice.
            count = len(self._vertices)
            strides = range(int(count * 0.618) + 1, 2 * count + 1)
            stride = next(s for s in strides if math.gcd(s, count) == 1)
            chosen = (keys.astype(np.int64) + seed) % count * stride % count
        else:
            chosen, sample = self._drawn(numbers[0], row, place - row)
        if self._kind == "vertices":
            corners, blend = chosen[None], np.ones((1, len(keys)), np.float32)
        else:
            corners = self._triangles[chosen].T
            blend = _in_triangle(self._corner_weights(corners, sample), numbers[1:])

        def on(vertices: np.ndarray) -> np.ndarray:
            return np.einsum("cn,cna->an", blend, vertices)

        normals = self._normals[chosen].T.astype(np.float32)
        if self._samples is None:
            return Spots(on(self._vertices[corners]), normals)
        return moving(on(self._samples[row, corners]), on(self._samples[row + 1, corners]), normals)

    def _corner_weights(self, corners: np.ndarray, sample: np.ndarray) -> np.ndarray:
        if self._weight_samples is not None:
            return self._weight_samples[sample, corners]
        return np.ones(corners.shape) if self._weights is None else self._weights[corners]


def _in_triangle(weights: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Barycentric weights (3, n), as dense as the corners' weights blended across the face.

    Three cuts make four pieces of a unit length. Giving two of them to one corner favours it
    linearly, and picking that corner by weight sums the three such slopes.
    """
    pieces = np.diff(np.sort(numbers[:3], axis=0), axis=0, prepend=0, append=1)
    totals = np.cumsum(weights, axis=0)
    favoured = np.sum(totals[:2] <= numbers[3] * totals[2], axis=0)
    return (pieces[:3] + pieces[3] * (np.arange(3)[:, None] == favoured)).astype(np.float32)


def _carried(points: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Where points (3, n) inside the mesh of mid-frame are at each sample, as (samples, 3, n).

    They follow the best affine fit of the motion, and what that misses at the nearest of some
    vertices.
    """
    some = samples[:, :: -(-samples.shape[1] // _GUIDES)]
    guides = some[SAMPLES_PER_FRAME // 2]
    centre = guides.mean(axis=0)
    basis, own = (np.column_stack([x - centre, np.ones(len(x))]) for x in (guides, points.T))
    nearest = np.argmin(np.sum(basis**2, axis=1) - 2 * own @ basis.T, axis=1)
    fits = np.linalg.pinv(basis) @ (some - guides)
    moves = some[:, nearest] - guides[nearest] + (own - basis[nearest]) @ fits
    return points + moves.swapaxes(1, 2)


def _cofactors(matrix: np.ndarray) -> np.ndarray:
    return np.cross(np.roll(matrix, -1, axis=0), np.roll(matrix, -2, axis=0))
