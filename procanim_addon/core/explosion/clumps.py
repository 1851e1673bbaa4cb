"""Fuel is thrown and burns in clumps, large and small. Each swells into a lobe of the fireball."""

from __future__ import annotations

import numpy as np

from .. import randomness
from ..jit import kernel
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
    arms = ((points - centre) / reach).astype(np.float32)
    velocity, doublings = arms.copy(), own_grain(charge, keys)
    for level, (count, outward, aside, grain) in enumerate(_CLUMPS):
        seeds = ((samples[:, 128 * level :][:, :count] - centre) / reach).astype(np.float32)
        numbers = charge.numbers(np.arange(count) + 1000 * level, _FIRST_STREAM, 4)
        extra = seeds * (2 * numbers[2] ** 2 - 2 / 3) * outward * 2
        extra += randomness.directions(numbers) * aside
        own = _nearest(arms, seeds)
        velocity += (clumping * extra)[:, own]
        doublings += (clumping * grain * (2 * numbers[3] - 1))[own]
    return velocity, np.exp2(doublings)


def own_grain(charge: Charge, keys: np.ndarray) -> np.ndarray:
    return np.float32(_OWN_GRAIN) * (2 * charge.numbers(keys, 3, 1)[0] - 1)


def wobble(charge: Charge, beats: np.ndarray) -> np.ndarray:
    """A jet's clumps: four smooth noises (4, n) from -1 to 1, which change once a beat."""
    whole = np.floor(beats)
    early, late = (charge.numbers(whole.astype(np.int64) + n, _FIRST_STREAM, 4) for n in (0, 1))
    share = beats - whole
    return 2 * (early + (late - early) * share * share * (3 - 2 * share)) - 1


@kernel
def _nearest(points: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    nearest, best = np.zeros(points.shape[1], np.int32), np.empty(1024, np.float32)
    for first in range(0, len(nearest), len(best)):
        own = nearest[first : first + len(best)]
        x, y, z = points[0, first:], points[1, first:], points[2, first:]
        best[:] = np.inf
        for seed in range(seeds.shape[1]):
            a, b, c = seeds[0, seed], seeds[1, seed], seeds[2, seed]
            for n in range(len(own)):
                square = (x[n] - a) * (x[n] - a) + (y[n] - b) * (y[n] - b) + (z[n] - c) * (z[n] - c)
                own[n] = seed if square < best[n] else own[n]
                best[n] = min(square, best[n])
    return nearest
