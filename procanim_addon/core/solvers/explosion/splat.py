"""Splats particles into the grids of a volume.

Each particle is a smooth kernel about as wide as the gaps round it: small in a dense fold, which
stays sharp, and large in thin smoke, which would else look like sand. Each thread owns some slabs
of voxels and adds the particles to them in order, so the sums do not depend on the threads.
"""

from __future__ import annotations

import numpy as np

from ...cache.grids import Voxels
from ...compute import float4
from ...compute.bits import trailing_zeros
from ...compute.jit import aligned, bare_helper, bare_kernel, kernel, parallel
from ...compute.lane_math import fma
from ...compute.lanes import (
    WIDTH,
    bits,
    floor,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    reduce_max,
    scratch,
    splat,
    store,
    vec,
    where,
)
from ...compute.padding import padded
from ...compute.recycling import Recycler
from ...compute.vectors import Lanes, Record, max_component, triple
from ...physics.fire.model import FireModel
from ...physics.fire.shading import MAX_VALUE, Shading, edge_fades, shading_of
from ...physics.fire.trimming import trimmed
from ...physics.gas.domain import Domain
from ...physics.gas.interpolation import flat_offsets
from .coupling import soot_pending
from .particle_rows import FUEL, FUSE, GRAIN, HEAT, HELD, POSITION, PUFF, STATE, UNBURNT

#: A splat's radius, in gaps between particles; and its limits, in voxels and in nominal gaps.
_RADIUS, _MIN_RADIUS, _MAX_RADIUS, _MAX_GAPS = 2.1, 1.5, 15.0, 5.0
#: Particles are counted in bins this many nominal gaps wide.
_BIN_GAPS = 3.0
#: Slabs of voxels that one thread fills at a time, and particles that share a pair of bounds.
_SLABS, _RUN = 16, 256

# What a voxel sums, side by side.
_SOOT, _WEIGHT, _HEAT, _FLAME = range(4)
_RADII, _OPACITIES = range(2)
_ONE = np.float32(1)


def grids(
    particles: np.ndarray,
    opacity: np.ndarray,
    domain: Domain,
    step: Record,
    model: FireModel,
    mass: float,
    spacing: float,
    upres: int,
    recycler: Recycler,
) -> dict[str, Voxels]:
    """Return the density, temperature and flame grids of the particles.

    `mass` is a whole particle's, and `spacing` the gap between them in a fresh fireball. A cell
    is `upres` voxels wide.
    """
    voxel, shape = domain.cell / upres, np.array(domain.shape) * upres
    gap = spacing / voxel / max(step["soot_count"], 1) ** (1 / 3)
    inv_voxel = np.float32(1 / voxel)
    sizes = aligned(2, padded(len(opacity)))
    sizes[_OPACITIES, : len(opacity)] = opacity
    bounds = _find_radii(particles, sizes, len(opacity), inv_voxel, shape, gap)
    low = np.clip(bounds[:, 0].min(axis=0, initial=1e9), 0, shape).astype(np.int64)
    high = np.clip(bounds[:, 1].max(axis=0, initial=0) + 1, low, shape).astype(np.int64)

    loading = mass / voxel**3
    # Where particles are this sparse, half of their heat shows: the rest is cold air between them.
    thin = max(model.settings["skin"], 1e-3) * (voxel / spacing) ** 3
    shading = shading_of(model, 1 / voxel**3, loading / model.full_burn_rate)
    area = np.float32(mass * model.extinction)
    result = recycler.zeros("splatted", 3, *high - low)
    pieces = -(-result.shape[1] // _SLABS)
    fades = tuple(
        fade[first:]
        for fade, first in zip(edge_fades(domain, model.settings["fade"], upres), low, strict=True)
    )
    pitch = 4 * result.shape[3] + WIDTH

    def fill(start: int, stop: int) -> None:
        sums, work = aligned(_SLABS * result.shape[2], pitch), aligned(3, 4 * WIDTH)
        for piece in range(start, stop):
            first = low + np.array([piece * _SLABS, 0, 0])
            last = np.minimum(high, [first[0] + _SLABS, *high[1:]])
            _splat(particles, sizes, bounds, inv_voxel, step, area, first, last, sums, work)
            _resolve(sums, shading, np.float32(thin), fades, piece * _SLABS, result)

    parallel(fill, pieces if result.size else 0, grain=1)
    return trimmed(result, low, domain.voxels_to_world(voxel))


def _find_radii(
    particles: np.ndarray,
    sizes: np.ndarray,
    count: int,
    inv_voxel: np.float32,
    shape: np.ndarray,
    gap: float,
) -> np.ndarray:
    """Fill in the radii, in voxels, from how many particles share a bin; 0 for one not drawn.

    Returns the low and high corner, in voxels, of each run of particles.
    """
    bin_size = max(_BIN_GAPS * gap, 3.0)
    counts, runs = (shape / bin_size).astype(np.int64) + 1, -(-count // _RUN)
    # At first each particle's bin is stored in place of its radius. Bin 0 is for those not drawn.
    parallel(
        _find_bins, runs, particles, sizes, np.float32(inv_voxel / bin_size), counts, grain=200
    )
    radii = _histogram(sizes.view(np.uint32)[_RADII], counts.prod() + 1)
    filled, widest = np.flatnonzero(radii), min(max(_MAX_GAPS * gap, _MIN_RADIUS), _MAX_RADIUS)
    radii[filled] = np.clip(_RADIUS * bin_size / np.cbrt(radii[filled]), _MIN_RADIUS, widest)
    radii[0], bounds = 0, np.empty((runs, 2, 3), np.float32)
    parallel(_find_bounds, runs, particles, sizes, radii, inv_voxel, bounds, grain=200)
    return bounds


@bare_kernel
def _find_bins(
    start: int,
    stop: int,
    particles: np.ndarray,
    sizes: np.ndarray,
    scale: float,
    counts: np.ndarray,
) -> None:
    for n in range(start * _RUN, min(stop * _RUN, sizes.shape[1]), WIDTH):
        index = minimum(
            maximum(load_vec(particles, POSITION, n) * scale, 0.0), triple(counts) - 1.0
        )
        drawn = (load(sizes, _OPACITIES, n) > 0.0) & (load(particles, STATE, n) < HELD)
        key = flat_offsets(1, counts[1] * counts[2], counts[2], index)
        store(sizes, _RADII, n, where(drawn, key, 0.0))


@kernel
def _histogram(keys: np.ndarray, bins: int) -> np.ndarray:
    counts = np.zeros(bins, np.uint32)
    for key in keys:
        counts[key] += 1
    return counts.astype(np.float32)


@bare_kernel
def _find_bounds(
    start: int,
    stop: int,
    particles: np.ndarray,
    sizes: np.ndarray,
    radii: np.ndarray,
    inv_voxel: float,
    bounds: np.ndarray,
) -> None:
    keys = sizes.view(np.uint32)[_RADII]
    for run in range(start, stop):
        first, last = run * _RUN, min((run + 1) * _RUN, sizes.shape[1])
        for index in range(np.uint64(first), np.uint64(last)):
            sizes[_RADII, index] = radii[keys[index]]
        for axis in range(3):
            below = above = splat(-1e9)
            for n in range(first, last, WIDTH):
                radius, coordinate = load(sizes, _RADII, n), load(particles, axis, n) * inv_voxel
                below = maximum(where(radius > 0.0, radius - coordinate, below), below)
                above = maximum(where(radius > 0.0, radius + coordinate, above), above)
            bounds[run, 0, axis], bounds[run, 1, axis] = -reduce_max(below), reduce_max(above)


@bare_helper
def _profile(offsets: Lanes, inv_radius: np.float32) -> Lanes:
    """Return the quartic kernel along one axis. It sums to nearly 16/15 of the radius."""
    out = offsets * inv_radius
    weight = maximum(1.0 - out * out, 0.0)
    return weight * weight


@bare_helper
def _values(
    particles: np.ndarray, n: int, opacity: Lanes, radius: Lanes, step: Record, area: np.float32
) -> tuple:
    """Return what sixteen particles add at their centres: (soot, weight, heat), and flame.

    The soot is in m², of which a whole particle of fuel makes `area`.
    """
    fuel, unburnt = load(particles, STATE, n) == FUEL, load(particles, UNBURNT, n)
    soot = where(fuel, soot_pending(step, unburnt), 1 / max(step.soot_count, 1))
    weight, burning = where(fuel, soot + unburnt, soot), fuel & (load(particles, FUSE, n) == 0.0)
    flame = where(burning, step.burn_rate / load(particles, GRAIN, n), 0.0)
    scale = opacity * (15 / 16) ** 3 / (radius * radius * radius)
    puff = where(fuel, 0.0, load(particles, PUFF, n))
    soot = where(puff == 0.0, soot * area, maximum(puff, -puff))
    return vec(soot, weight, weight * load(particles, HEAT, n) * opacity) * scale, flame * scale


@bare_kernel
def _splat(
    particles: np.ndarray,
    sizes: np.ndarray,
    bounds: np.ndarray,
    inv_voxel: np.float32,
    step: Record,
    area: np.float32,
    low: np.ndarray,
    high: np.ndarray,
    sums: np.ndarray,
    work: np.ndarray,
) -> None:
    """Add every particle, in order, to the voxels from `low` up to `high`."""
    deep, own = high[1] - low[1], scratch()
    values = work[2].reshape(-1, 4)
    voxels = floor(lane_numbers() * 0.25)  # Four sums to each.
    part = lane_numbers() - voxels * 4.0
    for run in range(len(bounds)):
        if bounds[run, 1, 0] < low[0] or bounds[run, 0, 0] > high[0]:
            continue
        for n in range(run * _RUN, min((run + 1) * _RUN, sizes.shape[1]), WIDTH):
            radius = load(sizes, _RADII, n)
            centre = load_vec(particles, POSITION, n) * inv_voxel - 0.5 - triple(low)
            first = maximum(-floor(radius - centre), 0.0)
            last = minimum(floor(centre + radius) + 1.0, triple(high) - triple(low))
            waiting = bits((radius > 0.0) & (max_component(first - last) < 0.0))
            if not waiting:
                continue
            store(own, 0, 0, first)
            store(own, 3, 0, last - first)
            store(own, 6, 0, first - centre)
            store(own, 9, 0, 1.0 / radius)
            three, fourth = _values(particles, n, load(sizes, _OPACITIES, n), radius, step, area)
            float4.store_rows(values, 0, three, fourth)
            while waiting:
                lane = np.uint64(trailing_zeros(waiting))
                waiting &= waiting - 1
                inv_radius, value = own[9, lane], splat(values[lane, 0])
                for other in range(1, 4):
                    value = where(part == other, values[lane, other], value)
                for axis in range(2):
                    for m in range(0, int(own[3 + axis, lane]), WIDTH):
                        offsets = lane_numbers() + (own[6 + axis, lane] + np.float32(m))
                        store(work, axis, m, _profile(offsets, inv_radius))
                corner = int(own[0, lane]) * deep + int(own[1, lane])
                for m in range(0, int(own[5, lane]), WIDTH // 4):
                    column = 4 * (int(own[2, lane]) + m)
                    line = value * _profile(voxels + (own[8, lane] + np.float32(m)), inv_radius)
                    for a in range(int(own[3, lane])):
                        row, plane = corner + a * deep, line * work[0, np.uint64(a)]
                        for b in range(int(own[4, lane])):
                            old = load(sums, row + b, column)
                            new = fma(plane, splat(work[1, np.uint64(b)]), old)
                            store(sums, row + b, column, new)


@bare_kernel
def _resolve(
    sums: np.ndarray,
    shading: Shading,
    thin: np.float32,
    fades: tuple[np.ndarray, ...],
    first: int,
    result: np.ndarray,
) -> None:
    """Turn the sums into the grids' slabs from `first` on, and clear them."""
    for i in range(min(_SLABS, result.shape[1] - first)):
        for j in range(result.shape[2]):
            row = sums[i * result.shape[2] + j]
            fade, fade_z = fades[0][first + i] * fades[1][j], fades[2]
            for k in range(np.uint64(result.shape[3])):
                column = np.uint64(4) * k
                weight = row[column + np.uint64(_WEIGHT)]
                if not weight:
                    continue
                shown = fade * fade_z[k]
                soot = row[column + np.uint64(_SOOT)] * shading.density_scale * shown
                heat = row[column + np.uint64(_HEAT)] * shown
                heat = heat * weight / (weight * weight + thin * thin)
                flame = row[column + np.uint64(_FLAME)] * shading.flame_scale * shown
                if soot > shading.min_density:
                    result[0, first + i, j, k] = min(soot, MAX_VALUE)
                if heat > shading.min_heat:
                    result[1, first + i, j, k] = min(heat + shading.ambient, MAX_VALUE)
                if flame > shading.min_flame:
                    result[2, first + i, j, k] = min(flame, _ONE)
            row[:] = 0
