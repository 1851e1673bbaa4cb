"""Splats particles into the grids of a volume.

Each particle is a smooth kernel as wide as `splat_sizes` says. Each thread owns some tiles of
voxels and adds the particles to them in order, so the sums do not depend on the threads.
"""

from __future__ import annotations

import math

import numpy as np

from ...cache.grids import Voxels
from ...compute import float4, pool
from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, bare_kernel, parallel
from ...compute.lane_math import fma
from ...compute.lane_memory import prefetch
from ...compute.lanes import (
    WIDTH,
    bits,
    floor,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    scratch,
    splat,
    store,
    vec,
    where,
)
from ...compute.padding import padded
from ...compute.recycling import Recycler
from ...compute.vectors import Lanes, Record, Vec, max_component, triple
from ...physics.fire.model import FireModel
from ...physics.fire.shading import MAX_VALUE, Shading, edge_fades, shading_of
from ...physics.fire.trimming import trimmed
from ...physics.gas.domain import Domain
from ...physics.gas.interpolation import flat_offsets
from .coupling import fetch_ahead, soot_pending
from .particle_rows import FUEL, FUSE, GRAIN, HEAT, POSITION, PUFF, STATE, UNBURNT
from .runs import RUN
from .splat_sizes import find_radii

#: Tiles for each thread; and their least and greatest side in voxels. Small ones share many splats.
_TILES, _MIN_TILE, _MAX_TILE = 3, 12, 64
#: A voxel sums its soot, weight, heat and flame side by side, so lanes hold this many along Z. Most
#: splats are no wider. They are added whole, for which a tile has a margin of as many voxels.
_NARROW = WIDTH // 4
#: Where `float4.scatter` puts each particle's four voxels, so that they are one row of lanes.
_LINE_ROWS = np.arange(_NARROW * WIDTH, dtype=np.int32).reshape(WIDTH, _NARROW).T.copy()
#: Added and taken away, it rounds a centre so that its offsets are exact from any tile's corner.
_SNAP = 128.0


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
    radii, bounds = find_radii(particles, opacity, inv_voxel, shape, gap)
    low = np.clip(bounds[0].min(axis=1, initial=1e9), 0, shape).astype(np.int64)
    high = np.clip(bounds[1].max(axis=1, initial=0) + 1, low, shape).astype(np.int64)

    loading = mass / voxel**3
    # Where particles are this sparse, half of their heat shows: the rest is cold air between them.
    thin = np.float32(max(model.settings["skin"], 1e-3) * (voxel / spacing) ** 3)
    shading = shading_of(model, 1 / voxel**3, loading / model.full_burn_rate)
    splatted = (
        particles,
        opacity,
        radii,
        bounds,
        inv_voxel,
        step,
        np.float32(mass * model.extinction),
    )
    x, y, z = (high - low).tolist()
    result = recycler.empty("splatted", 3, x, y, padded(z))
    marks = np.empty((3, x, y, padded(z) // WIDTH), np.uint32)
    fades = np.zeros((3, max(result.shape[1:])), np.float32)
    for axis, fade in enumerate(edge_fades(domain, model.settings["fade"], upres)):
        fades[axis, : high[axis] - low[axis]] = fade[low[axis] : high[axis]]
    side = min(max(math.isqrt(x * y // (_TILES * pool.threads_now())), _MIN_TILE), _MAX_TILE)
    corners = np.indices((-(-x // side), -(-y // side), min(z, 1))).reshape(3, -1).T * side
    # The middle has the most particles, and so goes first.
    corners = corners[np.argsort(np.square(2 * corners + side - (x, y, z)).sum(axis=1))]
    tiles = np.stack([low + corners, np.minimum(low + corners + (side, side, z), high)], axis=1)
    # One for each thread.
    size = side + 2 * _NARROW, side + 2 * _NARROW, 4 * (padded(z) + 3 * _NARROW)
    spare = list(recycler.zeros("sums", min(pool.THREADS, len(tiles)), *size))

    def fill(start: int, stop: int) -> None:
        sums = spare.pop()
        for tile in tiles[start:stop]:
            _splat(*splatted, tile, _LINE_ROWS, sums)
            _resolve(sums, shading, thin, fades, tile - low, result, marks)
        spare.append(sums)

    parallel(fill, len(tiles), grain=1)
    return trimmed(result[..., :z], low, domain.voxels_to_world(voxel), marks=marks)


@bare_helper
def _profile(offsets: Lanes, inv_radius: Lanes) -> Lanes:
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
    opacity: np.ndarray,
    radii: np.ndarray,
    bounds: np.ndarray,
    inv_voxel: np.float32,
    step: Record,
    area: np.float32,
    tile: np.ndarray,
    line_rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add every particle, in order, to the voxels between the two corners of a tile."""
    low, high, flat = triple(tile[0]), triple(tile[1]), sums.reshape(1, -1)
    strides, lines = (sums.shape[1] * sums.shape[2], sums.shape[2]), scratch()
    work = lines, lines.reshape(-1, 4), line_rows  # Reshaping is a call, so it is done only once.
    for run in range(bounds.shape[2]):
        if (bounds[1, 0, run] < tile[0, 0]) | (bounds[0, 0, run] > tile[1, 0]):
            continue
        if (bounds[1, 1, run] < tile[0, 1]) | (bounds[0, 1, run] > tile[1, 1]):
            continue
        for n in range(run * RUN, min((run + 1) * RUN, radii.shape[1]), WIDTH):
            fetch_ahead(particles, n, (0, 1, 2, HEAT, STATE, UNBURNT, GRAIN, FUSE))
            prefetch(radii, 0, n + 4 * WIDTH)
            prefetch(opacity, 0, n + 4 * WIDTH)
            radius = load(radii, 0, n)
            centre = load_vec(particles, POSITION, n) * inv_voxel + (_SNAP - 0.5) - _SNAP
            first, last = floor(centre - radius) + 1.0, floor(centre + radius) + 1.0
            widths = minimum(last, high) - maximum(first, low)
            drawn = (radius > 0.0) & (max_component(-widths) < 0.0)
            if not bits(drawn):
                continue
            values = _values(particles, n, load(opacity, 0, n), radius, step, area)
            spans = last - first
            is_narrow = max_component(spans) <= _NARROW
            narrow, least = bits(drawn & is_narrow), bits(maximum(spans.x, spans.y) < _NARROW)
            corner = where(is_narrow, first, maximum(first, low))
            within = (corner - low + _NARROW) * vec(1.0, 1.0, 4.0)
            shape = flat_offsets(0, strides[0], strides[1], within), corner - centre, 1.0 / radius
            if narrow:
                _add_narrow(flat, strides, narrow, least, shape, values, work)
            if narrow != bits(drawn):
                _add_wide(flat, strides, bits(drawn) & ~narrow, widths, shape, values, work[1])


@bare_helper
def _add_narrow(
    sums: np.ndarray,
    strides: tuple[int, int],
    lanes: int,
    least: int,
    shape: tuple,
    values: tuple,
    work: tuple,
) -> None:
    """Add the splats of some `lanes`, of which the `least` are narrower still along X and Y.

    The loops have fixed lengths, since one mispredicted end costs as much as a whole splat.
    """
    corners, offsets, inv_radius = shape
    (lines, voxels, line_rows), own = work, scratch()
    store(own, 2 * _NARROW, 0, corners)
    for m in range(_NARROW):
        weights = _profile(offsets + m, inv_radius)
        store(own, m, 0, weights.x)
        store(own, _NARROW + m, 0, weights.y)
        line = values[0] * weights.z, values[1] * weights.z
        float4.scatter(voxels, line_rows, m, 0, line[0], line[1])
    _add_cubes(sums, strides, lanes & least, _NARROW - 1, lines, own)
    _add_cubes(sums, strides, lanes & ~least, _NARROW, lines, own)


@bare_helper
def _add_cubes(
    sums: np.ndarray,
    strides: tuple[int, int],
    lanes: int,
    width: int,
    lines: np.ndarray,
    own: np.ndarray,
) -> None:
    while lanes:
        lane = np.uint64(trailing_zeros(lanes))
        lanes &= lanes - 1
        line, corner = load(lines, lane, 0), own.view(np.int32)[2 * _NARROW, lane]
        for n in range(width * width):
            a, b = n // width, n % width
            at, plane = corner + a * strides[0] + b * strides[1], line * own[a, lane]
            store(sums, 0, at, fma(plane, splat(own[_NARROW + b, lane]), load(sums, 0, at)))


@bare_helper
def _add_wide(
    sums: np.ndarray,
    strides: tuple[int, int],
    lanes: int,
    widths: Vec,
    shape: tuple,
    values: tuple,
    rows: np.ndarray,
) -> None:
    """Add so many voxels along each axis of the splats of some `lanes`."""
    corners, offsets, inv_radii = shape
    own, along_x, along_y = scratch(), scratch(), scratch()
    store(own, 0, 0, widths)
    store(own, 3, 0, offsets)
    store(own, 6, 0, inv_radii)
    store(own, 7, 0, corners)
    float4.store_rows(rows, 0, values[0], values[1])
    voxels = floor(lane_numbers() * 0.25)
    part = lane_numbers() - voxels * 4.0
    while lanes:
        lane = np.uint64(trailing_zeros(lanes))
        lanes &= lanes - 1
        inv_radius, value = own[6, lane], splat(rows[lane, 0])
        for other in range(1, 4):
            value = where(part == other, rows[lane, other], value)
        for m in range(0, int(max(own[0, lane], own[1, lane])), WIDTH):  # On into the next rows.
            along = lane_numbers() + np.float32(m)
            store(along_x, 0, m, _profile(along + own[3, lane], inv_radius))
            store(along_y, 0, m, _profile(along + own[4, lane], inv_radius))
        for m in range(0, int(own[2, lane]), _NARROW):
            line = value * _profile(voxels + np.float32(m) + own[5, lane], inv_radius)
            for a in range(int(own[0, lane])):
                at = own.view(np.int32)[7, lane] + a * strides[0] + 4 * m
                plane = line * along_x[0, np.uint64(a)]
                for b in range(int(own[1, lane])):
                    old, weight = load(sums, 0, at), splat(along_y[0, np.uint64(b)])
                    store(sums, 0, at, fma(plane, weight, old))
                    at += strides[1]


@bare_kernel
def _resolve(
    sums: np.ndarray,
    shading: Shading,
    thin: np.float32,
    fades: np.ndarray,
    tile: np.ndarray,
    result: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Turn a tile's sums into that part of the grids and their `marks`, and clear them."""
    rows, (_, x, y, z) = result.reshape(-1, result.shape[3]), result.shape
    voxels = sums.reshape(-1, 4)
    for a in range(sums.shape[0]):
        for b in range(sums.shape[1]):
            i, j, row = tile[0, 0] + a - _NARROW, tile[0, 1] + b - _NARROW, sums[a, b]
            is_own = tile[0, 0] <= i < tile[1, 0] and tile[0, 1] <= j < tile[1, 1]
            first = (a * sums.shape[1] + b) * (sums.shape[2] // 4) + _NARROW
            for k in range(0, z if is_own else 0, WIDTH):
                three, flame = float4.load_rows(voxels, first + k)
                shown, weight = load(fades, 2, k) * (fades[0, i] * fades[1, j]), three.y
                soot = three.x * shading.density_scale * shown
                heat = three.z * shown * weight / (weight * weight + thin * thin)
                flame = flame * shading.flame_scale * shown
                values = (
                    where(soot > shading.min_density, minimum(soot, MAX_VALUE), 0.0),
                    where(heat > shading.min_heat, minimum(heat + shading.ambient, MAX_VALUE), 0.0),
                    where(flame > shading.min_flame, minimum(flame, 1.0), 0.0),
                )
                for grid in range(3):
                    store(rows, (grid * x + i) * y + j, k, values[grid])
                    marks[grid, i, j, k // WIDTH] = bits(values[grid] > 0.0)
            for k in range(len(row)):
                row[k] = 0
