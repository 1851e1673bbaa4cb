"""Fuel is thrown and burns in clumps, large and small. Each swells into a lobe of the fireball."""

from __future__ import annotations

import numpy as np

from ...compute import randomness
from ...compute.jit import aligned, bare_kernel, parallel
from ...compute.lanes import WIDTH, dot, load_vec, minimum, scratch, splat, splat_vec, store, where
from ...compute.padding import padded
from .charges import Charge, placed

#: For each size of clump: how many there are, and how much they differ in their speed outward and
#: aside, as shares of the throw, and in the size of their grains, in doublings.
_CLUMPS = ((14, 0.45, 0.25, 0.45), (70, 0.6, 0.3, 0.6), (250, 0.35, 0.25, 0.7))
#: The same for the grains of single particles.
_OWN_GRAIN = 0.35
_FIRST_STREAM = 4


def burst(
    charge: Charge, matrix: np.ndarray, points: np.ndarray, keys: np.ndarray, clumping: float
) -> tuple[np.ndarray, np.ndarray]:
    """For particles at `points`: velocities (3, n) as shares of the throw, and sizes of grain."""
    samples = placed(matrix, charge.first_points(512))
    centre = samples.mean(axis=1, keepdims=True)
    reach = max(float(np.sqrt(np.sum((samples - centre) ** 2, axis=0).mean() * 5 / 3)), 1e-9)
    table = aligned(4, padded(points.shape[1]))
    arms, doublings = table[:3, : points.shape[1]], table[3, : points.shape[1]]
    np.subtract(points, centre.astype(np.float32), out=arms)
    arms /= reach
    doublings[:] = own_grain(charge, keys)
    clumps, ends = [], np.cumsum([count for count, *_ in _CLUMPS])
    for end, (count, outward, aside, grain) in zip(ends, _CLUMPS, strict=True):
        seeds = (samples[:, end - count : end] - centre) / reach
        numbers = charge.numbers(np.arange(end - count, end), _FIRST_STREAM, 4)
        extra = seeds * (2 * numbers[2] ** 2 - 2 / 3) * outward * 2
        extra += randomness.directions(numbers) * aside
        clumps.append(np.vstack([seeds, clumping * extra, clumping * grain * (2 * numbers[3] - 1)]))
    joined = np.ascontiguousarray(np.hstack(clumps), np.float32)
    parallel(_follow_nearest, table.shape[1] // WIDTH, table, joined, ends, grain=500)
    return arms, np.exp2(doublings)


def own_grain(charge: Charge, keys: np.ndarray) -> np.ndarray:
    return np.float32(_OWN_GRAIN) * (2 * charge.numbers(keys, 3, 1)[0] - 1)


def wobble(charge: Charge, beats: np.ndarray) -> np.ndarray:
    """A jet's clumps: four smooth noises (4, n) from -1 to 1, which change once a beat."""
    whole = np.floor(beats)
    early, late = (charge.numbers(whole.astype(np.int64) + n, _FIRST_STREAM, 4) for n in (0, 1))
    share = beats - whole
    return 2 * (early + (late - early) * share * share * (3 - 2 * share)) - 1


@bare_kernel
def _follow_nearest(
    start: int, stop: int, table: np.ndarray, clumps: np.ndarray, ends: np.ndarray
) -> None:
    """To each place and grain in `table`, add what its nearest clump of each size has."""
    work = scratch()
    for n in range(start * WIDTH, stop * WIDTH, WIDTH):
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
