"""Initialises the source's new particles. Each starts where the source was at its birth."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, SETTING, Chunk
from ...compute import randomness
from ...compute.randomness import random_factor
from ...physics import track
from .extras import Rows
from .layout import AGE, KEY, LIFETIME, LINEAGE, MASS, POSITION, RADIUS, VELOCITY
from .paint.settings import COLOR
from .settings import MATRIX
from .sources import STREAMS, Birthplaces

MIN_LIFETIME = np.float32(1e-4)


class Births:
    """The source's motion and settings during one frame. Times are fractions of that frame."""

    def __init__(self, source: Birthplaces, inputs: Chunk, frame: int, origin: np.ndarray) -> None:
        self._source, self._inputs, self._frame = source, inputs, frame
        matrices = track.samples_of(inputs, MATRIX, frame)[:, :3]
        curves = track.polynomials(matrices.reshape(-1, 1, 12), cuts=True)
        curves[:, 0, 0, 3::4] -= origin
        self._curves = curves[:, :, 0].astype(np.float32)
        self._still = bool((matrices == matrices[0]).all())
        source.prepare(inputs, frame)

    def _pose(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the source's matrices (3, 4, n) and their change a frame; n is 1 if alike."""
        if self._still or times[0] == times[-1]:
            times = times[:1]
        sample = times * SAMPLES_PER_FRAME
        interval = np.minimum(sample.astype(int), SAMPLES_PER_FRAME - 1)
        value, slope = np.empty((2, 12, len(times)), np.float32)
        for which in range(interval[0], interval[-1] + 1):
            run = slice(*np.searchsorted(interval, [which, which + 1]))
            x = (sample[run] - which).astype(np.float32)
            total, change = self._curves[which, -1, :, None] + 0 * x, 0 * x
            for coefficient in self._curves[which, -2::-1, :, None]:
                total, change = total * x + coefficient, change * x + total
            value[:, run], slope[:, run] = total, change * SAMPLES_PER_FRAME
        return value.reshape(3, 4, -1), slope.reshape(3, 4, -1)

    def _setting(self, name: str, times: np.ndarray) -> Any:
        """Return a setting at each birth: () or (n,), and for a vector (3, 1) or (3, n)."""
        if SETTING + name not in self._inputs.arrays:
            value = np.array(self._inputs.job.settings[name], np.float32)
            return value[:, None] if value.ndim else value
        samples = track.samples_of(self._inputs, SETTING + name, self._frame)
        knots = np.linspace(0, 1, len(samples))
        values = np.apply_along_axis(lambda column: np.interp(times, knots, column), 0, samples)
        return values.T.astype(np.float32)

    def initialise(
        self, new: np.ndarray, keys: np.ndarray, times: np.ndarray, points: np.ndarray | None = None
    ) -> None:
        """Fill the columns `new` with the particles of those keys, born at rising `times`.

        `points` are as for `Source.sample`.
        """
        job = self._inputs.job

        def randoms(stream: int, count: int = 1) -> np.ndarray:
            return randomness.uniforms(job.settings["seed"], keys, STREAMS + stream, count)

        def factor(spread: str, stream: int) -> Any:
            share = setting(spread + "_random")
            return random_factor(randoms(stream)[0], share) if share.any() else np.float32(1)

        def setting(name: str) -> Any:
            return self._setting(name, times)

        def varied(name: str, spread: str, stream: int) -> Any:
            return setting(name) * factor(spread, stream)

        local, (matrix, change) = self._source.sample(keys, times, points), self._pose(times)
        linear = matrix[:, :3]
        new[POSITION : POSITION + 3] = _transform(linear, local.positions) + matrix[:, 3]

        aimed = _transform(_normalised(linear), setting("velocity"))
        aimed = _normalised(aimed) * np.linalg.norm(setting("velocity"), axis=0)
        velocity = aimed * factor("velocity", 0)
        if np.any(setting("normal_speed")):
            outward = randomness.directions(randoms(1, 2))
            if local.normals is not None:
                is_volume = job.settings["source"] == "volume"
                given = _transform(linear if is_volume else _normal_matrix(linear), local.normals)
                outward = np.where(given.any(axis=0), _normalised(given), outward)
            velocity = velocity + outward * varied("normal_speed", "normal_speed", 3)
        if np.any(setting("spread")):
            velocity = randomness.in_cone(velocity, setting("spread"), randoms(4, 2))
        if local.rides or np.any(setting("inherit_velocity")):
            inherited = _transform(change[:, :3], local.positions) + change[:, 3]
            if local.velocities is not None:
                inherited = inherited + _transform(linear, local.velocities)
            share = np.float32(1) if local.rides else varied("inherit_velocity", "inherit", 6)
            velocity = velocity + inherited * (share * np.float32(job.fps))
        new[VELOCITY : VELOCITY + 3] = velocity

        new[AGE] = times / -job.fps
        new[LIFETIME] = np.maximum(varied("lifetime", "lifetime", 7), MIN_LIFETIME)
        new[MASS] = varied("mass", "mass", 8)
        new[RADIUS] = varied("radius", "radius", 9)
        new[LINEAGE] = np.floor(randoms(10)[0] * 256)
        new[KEY].view(np.uint32)[:] = keys
        if local.colours is not None:  # The rows of the UV follow those of the colour.
            new[Rows(job)[COLOR].start :][: len(local.colours)] = local.colours


def _transform(linear: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return linear[:, 0] * vectors[0] + linear[:, 1] * vectors[1] + linear[:, 2] * vectors[2]


def _normalised(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=0), np.float32(1e-30))
    return vectors / np.maximum(np.sqrt(np.sum(vectors * vectors, axis=0)), np.float32(1))


def _normal_matrix(linear: np.ndarray) -> np.ndarray:
    """Return the inverse transpose, up to a positive factor."""
    cofactors = np.cross(np.roll(linear, -1, axis=1), np.roll(linear, -2, axis=1), axis=0)
    mirrored = np.sum(cofactors[:, 0] * linear[:, 0], axis=0) < 0
    return np.where(mirrored, -cofactors, cofactors)
