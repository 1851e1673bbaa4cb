"""The source's newborn particles: each starts from where the source was at its own time."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, SETTING, Chunk
from ...compute import randomness
from ...compute.randomness import random_factor
from ...physics import track
from . import layout as at
from . import settings as names
from .sources import STREAMS, Source

SHORTEST_LIFE = np.float32(1e-4)


class Births:
    """Those from one frame to the next."""

    def __init__(self, source: Source, inputs: Chunk, frame: int, origin: np.ndarray) -> None:
        self._source, self._inputs, self._frame = source, inputs, frame
        matrices = track.samples_of(inputs, names.MATRIX, frame)[:, :3]
        curves = track.polynomials(matrices.reshape(-1, 1, 12), cuts=True)
        curves[:, 0, 0, 3::4] -= origin
        self._curves = curves[:, :, 0].astype(np.float32)
        self._still = bool((matrices == matrices[0]).all())
        source.prepare(inputs, frame)

    def _pose(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The source's matrices (3, 4, n) and their change in a frame; n is 1 if they are alike."""
        if self._still or shares[0] == shares[-1]:
            shares = shares[:1]
        place = shares * SAMPLES_PER_FRAME
        interval = np.minimum(place.astype(int), SAMPLES_PER_FRAME - 1)
        value, slope = np.empty((2, 12, len(shares)), np.float32)
        for which in range(interval[0], interval[-1] + 1):
            run = slice(*np.searchsorted(interval, [which, which + 1]))
            x = (place[run] - which).astype(np.float32)
            total, change = self._curves[which, -1, :, None] + 0 * x, 0 * x
            for coefficient in self._curves[which, -2::-1, :, None]:
                total, change = total * x + coefficient, change * x + total
            value[:, run], slope[:, run] = total, change * SAMPLES_PER_FRAME
        return value.reshape(3, 4, -1), slope.reshape(3, 4, -1)

    def _setting(self, name: str, shares: np.ndarray) -> Any:
        """A setting at each birth: () or (n,) for a number, and (3, 1) or (3, n) for a vector."""
        if SETTING + name not in self._inputs.arrays:
            value = np.array(self._inputs.job.settings[name], np.float32)
            return value[:, None] if value.ndim else value
        samples = track.samples_of(self._inputs, SETTING + name, self._frame)
        knots = np.linspace(0, 1, len(samples))
        values = np.apply_along_axis(lambda column: np.interp(shares, knots, column), 0, samples)
        return values.T.astype(np.float32)

    def fill(self, columns: np.ndarray, keys: np.ndarray, shares: np.ndarray) -> None:
        """Start the state's `columns` as particles born at rising shares of the frame."""
        job = self._inputs.job
        numbers = randomness.uniforms(job.settings["seed"], keys, STREAMS, 11)

        def setting(name: str) -> Any:
            return self._setting(name, shares)

        def varied(name: str, spread: str, stream: int) -> Any:
            return setting(name) * random_factor(numbers[stream], setting(spread + "_random"))

        spots, (matrix, change) = self._source.spots(keys, shares), self._pose(shares)
        linear = matrix[:, :3]
        columns[at.POSITION : at.POSITION + 3] = _times(linear, spots.points) + matrix[:, 3]

        aimed = _times(_unit(linear), setting("velocity"))
        aimed = _unit(aimed) * np.linalg.norm(setting("velocity"), axis=0)
        velocity = aimed * random_factor(numbers[0], setting("velocity_random"))
        if np.any(setting("normal_speed")):
            outward = randomness.directions(numbers[1:3])
            if spots.normals is not None:
                is_volume = job.settings["source"] == "volume"
                given = _times(linear if is_volume else _for_normals(linear), spots.normals)
                outward = np.where(given.any(axis=0), _unit(given), outward)
            velocity += outward * varied("normal_speed", "normal_speed", 3)
        if np.any(setting("spread")):
            velocity = randomness.in_cone(velocity, setting("spread"), numbers[4:6])
        if np.any(setting("inherit_velocity")):
            own = _times(change[:, :3], spots.points) + change[:, 3]
            if spots.velocities is not None:
                own = own + _times(linear, spots.velocities)
            velocity += own * (varied("inherit_velocity", "inherit", 6) * np.float32(job.fps))
        columns[at.VELOCITY : at.VELOCITY + 3] = velocity

        columns[at.AGE] = shares / -job.fps
        columns[at.LIFETIME] = np.maximum(varied("lifetime", "lifetime", 7), SHORTEST_LIFE)
        columns[at.MASS], columns[at.RADIUS] = (
            varied("mass", "mass", 8),
            varied("radius", "radius", 9),
        )
        columns[at.LINEAGE] = np.floor(numbers[10] * 256)
        columns[at.KEY].view(np.uint32)[:] = keys


def _times(linear: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return linear[:, 0] * vectors[0] + linear[:, 1] * vectors[1] + linear[:, 2] * vectors[2]


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=0), np.float32(1e-30))
    return vectors / np.maximum(np.sqrt(np.sum(vectors * vectors, axis=0)), np.float32(1))


def _for_normals(linear: np.ndarray) -> np.ndarray:
    """The inverse transpose, but for a positive factor."""
    cofactors = np.cross(np.roll(linear, -1, axis=1), np.roll(linear, -2, axis=1), axis=0)
    mirrored = np.sum(cofactors[:, 0] * linear[:, 0], axis=0) < 0
    return np.where(mirrored, -cofactors, cofactors)
