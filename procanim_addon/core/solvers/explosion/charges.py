"""A charge's shape, the cells that it covers, and the time profile of its detonation."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Job
from ...compute import randomness
from ...physics.gas.fluid import Gas
from ...physics.gas.layout import HEAT
from ...physics.gas.projection import IS_GAS
from . import charges_layout
from .charges_layout import BY_HEAT, DURATION, MESH, SHAPE, SPEED, STRENGTH, TIME

#: Random streams of each charge. The particles' own streams lie below the first.
_FIRST_STREAM, _STREAMS = 100, 32
#: How many sample points find a footprint: for each cell that it covers, and the limits.
_POINTS_PER_CELL, _MIN_POINTS, _MAX_POINTS = 24, 2048, 500_000
_NUDGES = ((0, 0, 0), (0, 0, 1), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, -1))
#: In blast times, how long a detonation lasts; and the steepest slope of `blast_fraction`.
BLAST_TIMES, BLAST_PEAK = 14.0, 0.58


@dataclass(frozen=True)
class Footprint:
    """The cells of gas that a charge covers."""

    offsets: np.ndarray  # In a row of the gas's fields.
    weights: np.ndarray  # Of the charge in each; they add up to 1.

    def heat_to(self, gas: Gas, heat: float) -> None:
        """Raise the cells to at least `heat`, in K above the ambient air."""
        gas.fields[HEAT, self.offsets] = np.maximum(gas.fields[HEAT, self.offsets], heat)


class Charge:
    """One charge's shape, in its own space."""

    def __init__(
        self, job: Job, index: int, kind: np.ndarray, values: np.ndarray, matrix: np.ndarray
    ) -> None:
        self.index, self.shape = index, int(kind[SHAPE])
        self.by_heat = bool(kind[BY_HEAT])
        self.time, self.strength = float(values[TIME]), float(values[STRENGTH])
        #: As it was set. In a loop, `time` is that of the present lap.
        self.delay = self.time
        self.duration = float(values[DURATION]) or math.inf
        if job.period and self.duration >= job.period / job.fps:
            self.duration = math.inf
        self._seed, self._mesh = job.settings["seed"], None
        self._points = np.zeros((3, 0), np.float32)
        #: The last footprint's arguments, and its cells with their counts of points.
        self._covered: tuple[tuple, np.ndarray, np.ndarray] = (), self._points, self._points
        self._volume = 4 / 3 * math.pi
        if self.shape == MESH:
            # Only here, since it takes a while to load.
            from ...physics.volume_sampler import VolumeSampler

            vertices, triangles = (
                job.static[n(index)] for n in (charges_layout.vertices, charges_layout.triangles)
            )
            self._mesh = VolumeSampler(vertices, triangles)
            corners = (vertices - vertices.mean(axis=0))[triangles].astype(float)
            self._volume = abs(np.linalg.det(corners).sum()) / 6
        self.first_radius, self.first_speed = self.radius(matrix), float(values[SPEED])

    def uniforms(self, keys: np.ndarray, first: int, count: int) -> np.ndarray:
        """Return the keys' random numbers in some of this charge's streams, as (count, keys)."""
        stream = _FIRST_STREAM + self.index * _STREAMS + first
        return randomness.uniforms(self._seed, keys.astype(np.uint32), stream, count)

    def points(self, keys: np.ndarray) -> np.ndarray:
        """Return a point for each key, (3, n), uniformly distributed in the charge."""
        if self._mesh is None:
            numbers = self.uniforms(keys, 0, 3)
            return randomness.directions(numbers) * np.cbrt(numbers[2])
        points = self._mesh.points(self._seed, keys.astype(np.uint32))
        if points is None:
            raise ProcAnimError(
                "one of its charges has next to no volume to fill. "
                "Close that mesh or give it some thickness, or set its shape to sphere."
            )
        return points

    def first_points(self, count: int) -> np.ndarray:
        """Return the points of the keys from 0 up to `count`, which are kept for reuse."""
        if count > self._points.shape[1]:
            self._points = self.points(np.arange(count))
        return self._points[:, :count]

    def volume(self, matrix: np.ndarray) -> float:
        return max(self._volume * abs(np.linalg.det(matrix[:3, :3])), 1e-30)

    def radius(self, matrix: np.ndarray) -> float:
        """Return the radius of a sphere of the same volume."""
        return (self.volume(matrix) * 3 / 4 / math.pi) ** (1 / 3)

    def footprint(self, matrix: np.ndarray, gas: Gas, rough: bool = False) -> Footprint:
        """Find the cells of gas that the charge covers at `matrix`; if `rough`, by few points."""
        domain = gas.domain
        wanted = _POINTS_PER_CELL * self.volume(matrix) / domain.cell**3 * (not rough)
        count = int(np.clip(wanted, _MIN_POINTS, _MAX_POINTS))
        key = count, matrix.tobytes(), tuple(domain.shape), domain.cell
        if key != self._covered[0]:  # A blast asks for the same on each of its steps.
            points = transformed(matrix, self.first_points(count))
            self._covered = key, *_cells_of(points / domain.cell, domain.shape)
        _, indices, counts = self._covered
        # A small charge that rests on a collider can lie wholly in that one's solid cells.
        for nudge in _NUDGES:
            offsets = gas.offsets(np.clip(indices.T + nudge, 0, np.subtract(domain.shape, 1)).T)
            if (is_gas := gas.pressure[IS_GAS, offsets] > 0).any():
                break
        offsets, places = np.unique(offsets[is_gas], return_inverse=True)
        counts = np.bincount(places, counts[is_gas])
        return Footprint(offsets, counts / max(counts.sum(), 1))


def _cells_of(points: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices (3, n) of the cells that hold some points, and how many each has."""
    # Those outside fall in a rim, which is left out.
    cells = (np.clip(points, -1, np.reshape(shape, (3, 1))) + 1).astype(np.int32)
    low, size = cells.min(axis=1, keepdims=True), np.ptp(cells, axis=1) + 1
    x, y, z = cells - low
    keys = (x * np.int64(size[1]) + y) * size[2] + z
    if size.prod() < 4 * len(keys):  # Far quicker, but a thin slanted charge has a huge box.
        counts = np.bincount(keys)
        keys, counts = np.flatnonzero(counts), counts[counts > 0]
    else:
        keys, counts = np.unique(keys, return_counts=True)
    indices = np.array(np.unravel_index(keys, size)) + low - 1
    inside = ((indices >= 0) & (indices < np.reshape(shape, (3, 1)))).all(axis=0)
    return indices[:, inside], counts[inside]


def transformed(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return matrix[:3, :3] @ points + matrix[:3, 3:]


def blast_fraction(x: float) -> float:
    """Return the share of a detonation's gas that is out after x blast times.

    The rate peaks at x = 0.76, dips below zero at 4, and has settled by BLAST_TIMES.
    """
    x = min(max(x, 0), BLAST_TIMES)
    return 1 - math.exp(-x) * (1 + x - x * x / 2)
