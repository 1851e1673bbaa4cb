"""Throws fuel in clumps: Voronoi cells of three sizes, each of which swells into a lobe."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute import randomness
from ...compute.jit import aligned, bare_kernel
from ...compute.lanes import WIDTH, dot, load_vec, minimum, scratch, splat, splat_vec, store, where
from ...compute.padding import padded
from .charges import Charge, transformed


class _Octave(NamedTuple):
    """One size of clump: how many there are, and how much they differ."""

    clumps: int
    outward: float  # In their speed outward, as a share of the throw speed.
    aside: float  # In their speed in any direction, likewise.
    grain: float  # In the size of their grains, in doublings.


_OCTAVES = (
    _Octave(14, 0.45, 0.25, 0.45),
    _Octave(70, 0.6, 0.3, 0.6),
    _Octave(250, 0.35, 0.25, 0.7),
)
#: How much the grains of single particles differ, in doublings.
_GRAIN_VARIATION = 0.35
_FIRST_STREAM = 4


class Burst:
    """The clumps of a charge that goes off at `matrix`."""

    def __init__(self, charge: Charge, matrix: np.ndarray, clumping: float) -> None:
        samples = transformed(matrix, charge.first_points(512))
        centre = samples.mean(axis=1, keepdims=True)
        radius = max(float(np.sqrt(np.sum((samples - centre) ** 2, axis=0).mean() * 5 / 3)), 1e-9)
        clumps, ends = [], np.cumsum([octave.clumps for octave in _OCTAVES])
        for end, octave in zip(ends, _OCTAVES, strict=True):
            seeds = (samples[:, end - octave.clumps : end] - centre) / radius
            numbers = charge.uniforms(np.arange(end - octave.clumps, end), _FIRST_STREAM, 4)
            extra = seeds * (2 * numbers[2] ** 2 - 2 / 3) * octave.outward * 2
            extra += randomness.directions(numbers) * octave.aside
            grains = clumping * octave.grain * (2 * numbers[3] - 1)
            clumps.append(np.vstack([seeds, clumping * extra, grains]))
        self._charge, self._centre, self._radius = charge, centre.astype(np.float32), radius
        self._clumps = np.ascontiguousarray(np.hstack(clumps), np.float32)
        self._ends = np.asarray(ends, np.int64)

    def of(self, points: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the velocities (3, n), in throw speeds, and grain sizes of fuel at `points`."""
        table = aligned(4, padded(points.shape[1]))
        velocities, doublings = table[:3, : points.shape[1]], table[3, : points.shape[1]]
        np.subtract(points, self._centre, out=velocities)
        velocities /= self._radius
        doublings[:] = grain_variation(self._charge, keys)
        _add_nearest(table, self._clumps, self._ends)
        return velocities, np.exp2(doublings)


def grain_variation(charge: Charge, keys: np.ndarray) -> np.ndarray:
    """Return each key's random change of grain size, in doublings."""
    return np.float32(_GRAIN_VARIATION) * (2 * charge.uniforms(keys, 3, 1)[0] - 1)


def jet_noise(charge: Charge, periods: np.ndarray, lap: float = 0.0) -> np.ndarray:
    """Return four value noises (4, n) from -1 to 1, which change once a period.

    With `lap`, they repeat after so many periods, and change a whole number of times in those.
    """
    count = max(round(lap), 1) if lap else 2**32
    periods = periods * (count / lap) if lap else periods
    whole = np.floor(periods)
    keys = ((whole.astype(np.int64) + n) % count for n in (0, 1))
    early, late = (charge.uniforms(each, _FIRST_STREAM, 4) for each in keys)
    t = periods - whole
    return 2 * (early + (late - early) * t * t * (3 - 2 * t)) - 1


@bare_kernel
def _add_nearest(table: np.ndarray, clumps: np.ndarray, ends: np.ndarray) -> None:
    """Add to each velocity and grain in `table` those of its nearest clump of each size."""
    work = scratch()
    for n in range(0, table.shape[1], WIDTH):
        point, first = load_vec(table, 0, n), 0
        for end in ends:
            best, nearest = splat(np.inf), splat(first)
            for clump in range(first, end):
                away = point - splat_vec(clumps, 0, clump)
                square = dot(away, away)
                best, nearest = minimum(square, best), where(square < best, clump, nearest)
            store(work, 0, 0, nearest)
            for lane in range(WIDTH):
                for row in range(4):
                    table[row, n + lane] += clumps[3 + row, int(work[0, lane])]
            first = end
