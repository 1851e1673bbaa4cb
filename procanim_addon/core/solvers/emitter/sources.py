"""Samples the points of the source at which particles are born, in its own space."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import SAMPLES_PER_FRAME, Chunk, Job
from ...compute import randomness
from . import source_mesh
from .paint.painter import Painter
from .paint.settings import FORMULAS
from .settings import MATRIX
from .source_mesh import SourceMesh

#: The random streams that this module takes, from 0.
STREAMS = 5
#: The maximum number of vertices by which a deforming volume's motion is fitted.
_MAX_GUIDES = 256


@dataclass(frozen=True)
class SourceSamples:
    """Points on or in the source. Each array has a column a point."""

    positions: np.ndarray
    normals: np.ndarray | None  # Of any length; None for a direction at random.
    velocities: np.ndarray | None = None  # From the mesh's deformation, in metres a frame.
    colours: np.ndarray | None = None  # As `Painter.paint` gives them.
    #: For points on the mesh, the one or three vertices that they lie between, and their shares.
    corners: np.ndarray | None = None
    blend: np.ndarray | None = None
    #: Whether particles have been riding there, and so keep all of the source's velocity.
    rides: bool = False


class Birthplaces(Protocol):
    """What `Births` needs of a source."""

    def prepare(self, inputs: Chunk, frame: int) -> None: ...

    def sample(
        self, keys: np.ndarray, times: np.ndarray, points: np.ndarray | None = None
    ) -> SourceSamples: ...


class Source:
    """The shape that emits: a point, or a mesh's vertices, faces or volume.

    Times are fractions of the frame last given to `prepare`.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._kind = job, job.settings["source"]
        self._mesh = self._still = source_mesh.first(job)
        self._painter = Painter(job) if FORMULAS in job.static else None
        #: Whether, at some time in the frame, there is nowhere for a particle to be born.
        self.pauses = False
        #: The source's stretch, when it was last prepared.
        self._metric: np.ndarray | None = None
        #: The middle of the mesh.
        self.centre = self._still.centre

    def prepare(self, inputs: Chunk, frame: int, at_end: bool = False) -> None:
        """Get ready for the births from `frame` to the next, or only for those `at_end`."""
        mesh = source_mesh.during(self._still, inputs, frame, at_end)
        self.use(mesh, inputs.at(MATRIX, frame + 0.5)[:3, :3])

    def use(self, mesh: SourceMesh, linear: np.ndarray) -> None:
        """Get ready for births on a mesh, which a matrix (3, 3) turns and scales."""
        # Only stretching changes the relative areas. Rounded, so that turning does not.
        metric = linear.T @ linear
        metric = np.round(metric / max(np.trace(metric), 1e-300), 4)
        is_same = mesh is self._mesh and self._metric is not None
        if is_same and (self._kind == "volume" or (metric == self._metric).all()):
            return
        self._mesh, self._metric = mesh, metric
        self._weight_samples = None if mesh.weight_samples is None else mesh.weight_samples.clip(0)
        self.pauses = not len(
            mesh.triangles if self._kind in ("faces", "volume") else mesh.vertices
        )
        self._cdf = np.full((1, 1), float(not self.pauses))
        if self.pauses or self._kind == "point":
            return
        if self._kind != "volume":
            self._build_cdf(mesh, metric)
            return
        # Only here, since it takes a while to load.
        from ...physics.volume_sampler import VolumeSampler

        self._volume = VolumeSampler(mesh.vertices, mesh.triangles)
        if self._painter:
            from ...geometry.nearest import Nearest

            # With corners of its own, a triangle can be told from the vertices that are found.
            corners = mesh.vertices[mesh.triangles.ravel()]
            self._nearest = Nearest(corners, np.arange(len(corners)).reshape(-1, 3))

    def _build_cdf(self, mesh: SourceMesh, metric: np.ndarray) -> None:
        """Work out the normals, and the cumulative weights, of the faces or the vertices."""
        weights = np.ones(len(mesh.vertices)) if mesh.weights is None else mesh.weights.clip(0)
        # A row for each sample, or one for them all.
        weights = weights[None] if self._weight_samples is None else self._weight_samples
        if self._kind == "faces":
            a, b, c = mesh.vertices[mesh.triangles.T].astype(np.float64)
            self._normals = np.cross(b - a, c - a)
            squares = np.sum(self._normals @ _cofactors(metric) * self._normals, axis=1)
            painted = weights[:, mesh.triangles].sum(axis=2)
            weights = np.sqrt(np.maximum(squares, 0)) * painted
            if not weights.any():  # Squashed flat for now, or with no weight.
                weights = painted
        else:
            self._normals = mesh.vertex_normals(self.centre)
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
        return self._mesh.vertices, self._mesh.triangles

    def sample(
        self, keys: np.ndarray, times: np.ndarray, points: np.ndarray | None = None
    ) -> SourceSamples:
        """Return the birthplaces of particles born at `times`, when the source `is_emitting`.

        A volume takes them from `points` (3, n) in `mesh`, if those are given.
        """
        if self._kind == "point":
            return SourceSamples(np.zeros((3, len(keys)), np.float32), None)
        in_samples = times * SAMPLES_PER_FRAME
        row = np.minimum(in_samples.astype(int), SAMPLES_PER_FRAME - 1)
        if self._kind != "volume":
            return self._on_mesh(keys, row, in_samples - row)
        points = self._volume.points(self._job.settings["seed"], keys) if points is None else points
        if points is None:
            raise ProcAnimError(
                "its source has next to no volume to emit from. "
                "Close the mesh or give it some thickness, or set source to faces."
            )
        return self._in_volume(points, row, in_samples - row)

    def _in_volume(self, points: np.ndarray, row: np.ndarray, along: np.ndarray) -> SourceSamples:
        samples, colours = self._mesh.samples, None
        if self._painter:
            nearest = self._nearest.find(points.T)
            colours = self._colours(nearest.triangles[:, 0] // 3, nearest.weights.T)
        if samples is None:
            return SourceSamples(points, points - self.centre[:, None], None, colours)
        deformed = _deformed(points, samples)
        early, late = (deformed[row + step, :, np.arange(len(row))].T for step in (0, 1))
        middle = samples[SAMPLES_PER_FRAME // 2].mean(axis=0)
        positions, velocities = _moving(early, late, along)
        return SourceSamples(positions, points - middle[:, None], velocities, colours)

    def _on_mesh(self, keys: np.ndarray, row: np.ndarray, along: np.ndarray) -> SourceSamples:
        seed, mesh = self._job.settings["seed"], self._mesh
        randoms = randomness.uniforms(seed, keys, 0, STREAMS)
        if self._kind == "vertices" and mesh.weights is None:
            # In a scattered order that visits each once before any twice.
            count = len(mesh.vertices)
            strides = range(int(count * 0.618) + 1, 2 * count + 1)
            stride = next(s for s in strides if math.gcd(s, count) == 1)
            chosen = (keys.astype(np.int64) + seed) % count * stride % count
        else:
            chosen, sample = self._choose(randoms[0], row, along)
        if self._kind == "vertices":
            corners, blend = chosen[None], np.ones((1, len(keys)), np.float32)
        else:
            corners = mesh.triangles[chosen].T
            blend = _in_triangle(self._corner_weights(corners, sample), randoms[1:])

        def on(vertices: np.ndarray) -> np.ndarray:
            return np.einsum("cn,cna->an", blend, vertices)

        normals, velocities = self._normals[chosen].T.astype(np.float32), None
        if mesh.samples is None:
            positions = on(mesh.vertices[corners])
        else:
            early, late = (on(mesh.samples[row + step, corners]) for step in (0, 1))
            positions, velocities = _moving(early, late, along)
        colours = self._colours(chosen, blend)
        return SourceSamples(positions, normals, velocities, colours, corners, blend)

    def _colours(self, chosen: np.ndarray, blend: np.ndarray) -> np.ndarray | None:
        if self._painter is None or self._mesh.corners is None:
            return None
        return self._painter.paint(self._mesh.corners[chosen], blend)

    def _corner_weights(self, corners: np.ndarray, sample: np.ndarray) -> np.ndarray:
        if self._weight_samples is not None:
            return self._weight_samples[sample, corners]
        weights = self._mesh.weights
        return np.ones(corners.shape) if weights is None else weights[corners]


def _moving(
    early: np.ndarray, late: np.ndarray, along: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return positions `along` the way from one sample to the next, and their change a frame."""
    change = late - early
    return early + change * along, change * SAMPLES_PER_FRAME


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
