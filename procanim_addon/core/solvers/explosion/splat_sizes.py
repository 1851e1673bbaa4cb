"""Finds how wide each particle's splat is: about as wide as the gaps round it.

So it is small in a dense fold, which stays sharp, and large in thin smoke, which would else look
like sand. The gaps follow from how many particles share a bin.
"""

from __future__ import annotations

import numpy as np

from ...compute import pool
from ...compute.jit import bare_kernel, parallel
from ...compute.lanes import (
    WIDTH,
    load,
    load_vec,
    maximum,
    minimum,
    reduce_max,
    splat,
    store,
    where,
)
from ...compute.vectors import triple
from ...physics.gas.interpolation import flat_offsets
from .particle_rows import HELD, POSITION, STATE
from .runs import RUN, key_range

#: A splat's radius, in gaps between particles; and its limits, in voxels and in nominal gaps.
_RADIUS, _MIN_RADIUS, _MAX_RADIUS, _MAX_GAPS = 2.1, 1.5, 15.0, 5.0
#: Particles are counted in bins this many nominal gaps wide.
_BIN_GAPS = 3.0
#: The fewest runs that are worth a thread.
_GRAIN = 30
#: The most ranges of bins that are counted apart. Each run would be gone through for many.
_MAX_RANGES = 32


def find_radii(
    particles: np.ndarray, opacity: np.ndarray, inv_voxel: np.float32, shape: np.ndarray, gap: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the radii in voxels, in the shape of `opacity`; 0 for a particle that is not drawn.

    Also returns the low and high corner, in voxels, of each run of particles, as (2, 3, runs).
    """
    bin_size = max(_BIN_GAPS * gap, 3.0)
    counts, runs = (shape / bin_size).astype(np.int64) + 1, -(-opacity.shape[1] // RUN)
    # At first each particle's bin is stored in place of its radius. Bin 0 is for those not drawn.
    radii, ranges = np.empty_like(opacity), np.empty((runs, 2), np.uint32)
    scale = np.float32(inv_voxel / bin_size)
    parallel(_find_bins, runs, particles, opacity, scale, counts, radii, ranges, grain=_GRAIN)
    bins = np.zeros(counts.prod() + 1, np.uint32)
    grain = max(len(bins) // min(pool.threads_now(), runs // _GRAIN + 1, _MAX_RANGES), 1)
    parallel(_count, len(bins), radii.view(np.uint32)[0], ranges, bins, grain=grain)

    widest = min(max(_MAX_GAPS * gap, _MIN_RADIUS), _MAX_RADIUS)
    numbers = np.arange(1, min((_RADIUS * bin_size / _MIN_RADIUS) ** 3, radii.size) + 2)
    by_count = np.clip(_RADIUS * bin_size / np.cbrt(numbers), _MIN_RADIUS, widest)
    by_count = np.append(0, by_count).astype(np.float32)
    bounds = np.empty((2, 3, runs), np.float32)
    parallel(_find_bounds, runs, particles, bins, by_count, inv_voxel, radii, bounds, grain=_GRAIN)
    return radii, bounds


@bare_kernel
def _find_bins(
    start: int,
    stop: int,
    particles: np.ndarray,
    opacity: np.ndarray,
    scale: float,
    counts: np.ndarray,
    keys: np.ndarray,
    ranges: np.ndarray,
) -> None:
    for run in range(start, stop):
        first, last = run * RUN, min((run + 1) * RUN, keys.shape[1])
        for n in range(first, last, WIDTH):
            index = maximum(load_vec(particles, POSITION, n) * scale, 0.0)
            index = minimum(index, triple(counts) - 1.0)
            drawn = (load(opacity, 0, n) > 0.0) & (load(particles, STATE, n) < HELD)
            key = flat_offsets(1, counts[1] * counts[2], counts[2], index)
            store(keys, 0, n, where(drawn, key, 0.0))
        ranges[run, 0], ranges[run, 1] = key_range(keys.view(np.uint32)[0, first:last])


@bare_kernel
def _count(start: int, stop: int, keys: np.ndarray, ranges: np.ndarray, bins: np.ndarray) -> None:
    """Count the particles in some bins, but for bin 0."""
    low, high = max(start, 1), stop
    for run in range(len(ranges)):
        if ranges[run, 0] < high and ranges[run, 1] >= low:
            for n in range(np.uint64(run * RUN), np.uint64(min((run + 1) * RUN, len(keys)))):
                if np.uint32(keys[n] - low) < np.uint32(high - low):
                    bins[keys[n]] += 1


@bare_kernel
def _find_bounds(
    start: int,
    stop: int,
    particles: np.ndarray,
    bins: np.ndarray,
    by_count: np.ndarray,
    inv_voxel: float,
    radii: np.ndarray,
    bounds: np.ndarray,
) -> None:
    keys, most = radii.view(np.uint32)[0], np.uint32(len(by_count) - 1)
    for run in range(start, stop):
        first, last = run * RUN, min((run + 1) * RUN, radii.shape[1])
        for index in range(np.uint64(first), np.uint64(last)):
            radii[0, index] = by_count[min(bins[keys[index]], most)]
        for axis in range(3):
            below = above = splat(-1e9)
            for n in range(first, last, WIDTH):
                radius, coordinate = load(radii, 0, n), load(particles, axis, n) * inv_voxel
                below = maximum(where(radius > 0.0, radius - coordinate, below), below)
                above = maximum(where(radius > 0.0, radius + coordinate, above), above)
            bounds[0, axis, run], bounds[1, axis, run] = -reduce_max(below), reduce_max(above)
