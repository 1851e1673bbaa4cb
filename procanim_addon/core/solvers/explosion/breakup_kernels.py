"""The kernels of `breakup`.

A guide is float32 [3, x, y, z, 4]. Its first two layers hold the step in metres from a place to
each of its rest positions. After that, the first holds a blurred count of the particles, and the
second how bulky the smoke is. The third holds the direction out of the smoke, and then how freely
the noise may move it. These two run from 0 to 1.
"""

from __future__ import annotations

import numpy as np

from ...compute import float4
from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, bare_kernel
from ...compute.lane_stores import stream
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
    sqrt,
    store,
    vec,
    where,
)
from ...compute.trilinear import trilinear
from ...compute.vectors import Lanes, Record, Vec, clamp, fraction, triple
from ...physics.fire.shading import MAX_VALUE, Shading
from ...physics.gas.layout import sum_lanes
from .breakup_noise import PERIOD
from .particle_rows import DEAD, HELD, REST, STATE

#: How one frame is resampled. Indices are those of the result's voxels.
WARP = np.dtype(
    [
        ("to_guide", "f4"),  # The guide's nodes a voxel.
        ("guide_origin", "f4", 3),  # Where the first voxel lies among them.
        ("voxel", "f4"),  # m.
        ("origin", "f4", 3),  # m: where the first voxel lies in the noise.
        ("to_texels", "f4", 2),  # 1/m, for each layer.
        ("to_fields", "f4"),  # Splatted voxels a voxel.
        ("fields_origin", "f4", 3),  # Where the first voxel lies among them.
        ("fields_low", "f4", 3),  # The range that may be looked up.
        ("fields_high", "f4", 3),
        ("weights", "f4", 2),  # Of the two layers. Their squares add up to 1.
        ("billow", "f4"),  # RMS displacements, in splatted voxels.
        ("tear", "f4"),
        ("cooling", "f4"),  # The share of its heat that a billow of RMS height loses.
        ("to_knee", "f4"),  # 1/K: the inverse of the heat at which it levels off.
        ("sharpness", "f4"),  # Of the smoke's edges. At 0 they stay as they were splatted.
        ("roughness", "f4"),  # How much a billow's height counts as an excess of soot.
        ("erosion", "f4"),  # The excess below which soot is thinned.
    ],
    align=True,
)

#: Where the particles thin out by less than this share a node, there is no way out.
_FLAT = np.float32(0.25)
#: A blurred count under this is over two nodes from a lone particle, where no smoke can show.
_FAR = np.float32(0.004)
#: The most that soot is multiplied by is 1, and this for each unit of sharpness.
_MAX_GAIN = 2.0
#: Texels between the two layers' patterns.
_APART = 23.0
#: Billows would pinch a thin trail into beads. Such smoke is known by the share of the nodes round
#: it that have particles. It keeps this much of its billows.
_THIN, _BULKY, _MIN_BULK = 0.2, 0.5, 0.04
#: Along an axis, the curl noise and the billows hardly ever pass so many times their RMS.
_MAX_CURL, _MAX_HEIGHT = 2.0, 3.5
#: The values of a node of the guide; and those of a voxel between its displacing and its shading.
_NODE_ROWS, _VOXEL_ROWS = 12, 5
#: Rows of voxels that are displaced before any is shaded, so that no look-up waits for the last.
_BATCH = 8


@bare_kernel
def sum_offsets(
    start: int,
    stop: int,
    particles: np.ndarray,
    count: int,
    corner: np.ndarray,
    origin: np.ndarray,
    scale: float,
    guide: np.ndarray,
    filled: np.ndarray,
) -> None:
    """Add each particle's steps to its rest positions to the nearest node, and mark that `filled`.

    Only the nodes of some slabs are cleared and added to.
    """
    own, (_, _, y, z, _) = scratch(), guide.shape
    first, last = np.uint64(start * y * z), np.uint64(stop * y * z)
    for n in range(first, last):
        filled.flat[n] = 0
    for layer in range(3):
        for n in range(np.uint64(4) * first, np.uint64(4) * last):
            guide[layer].flat[n] = 0
    for n in range(0, count, WIDTH):
        across = (load(particles, 0, n) - origin[0]) * scale + 0.5
        lanes = bits((across >= start) & (across < stop))
        if not lanes:
            continue
        position, state = load_vec(particles, 0, n), load(particles, STATE, n)
        at = (position - triple(origin)) * scale + 0.5
        inside = (minimum(at.y, at.z) >= 0.0) & (at.y < y) & (at.z < z)
        lanes &= bits(inside & (state > DEAD) & (state < HELD))
        store(own, 0, 0, load_vec(particles, REST, n) - triple(corner) - position)
        store(own, 3, 0, load_vec(particles, REST + 3, n) - triple(corner) - position)
        store(own, 6, 0, at)
        while lanes:
            lane = np.uint64(trailing_zeros(lanes))
            lanes &= lanes - 1
            i, j, k = np.uint32(own[6, lane]), np.uint32(own[7, lane]), np.uint32(own[8, lane])
            for row in range(6):
                guide[row // 3, i, j, k, row % 3] += own[row, lane]
            guide[0, i, j, k, 3] += 1
            filled[i, j, k] = 1


@bare_kernel
def finish_guide(
    start: int, stop: int, guide: np.ndarray, filled: np.ndarray, max_step: float
) -> None:
    """Turn the blurred sums into the way out, and mean steps that level off at `max_step`."""
    _, x, y, z, _ = guide.shape
    count, one = guide[0, :, :, :, 3], np.float32(1)
    for i in range(start, stop):
        for j in range(y):
            for k in range(z):
                bulk = (filled[i, j, k] - _THIN) * (1 / (_BULKY - _THIN))
                guide[1, i, j, k, 3], guide[2, i, j, k, 3] = min(max(bulk, _MIN_BULK), 1), 1
                if count[i, j, k] < _FAR:
                    for row in range(6):
                        guide[row // 3, i, j, k, row % 3] = 0
                    continue
                a = count[max(i - 1, 0), j, k] - count[min(i + 1, x - 1), j, k]
                b = count[i, max(j - 1, 0), k] - count[i, min(j + 1, y - 1), k]
                c = count[i, j, max(k - 1, 0)] - count[i, j, min(k + 1, z - 1)]
                flat = _FLAT * count[i, j, k]
                scale = one / np.sqrt(a * a + b * b + c * c + flat * flat)
                out = guide[2, i, j, k]
                out[0], out[1], out[2] = a * scale, b * scale, c * scale
                for layer in range(2):
                    step, scale = guide[layer, i, j, k], one / count[i, j, k]
                    a, b, c = step[0] * scale, step[1] * scale, step[2] * scale
                    square = (a * a + b * b + c * c) / (max_step * max_step)
                    scale = one / np.sqrt(np.sqrt(one + square * square))
                    step[0], step[1], step[2] = a * scale, b * scale, c * scale


@bare_kernel
def interleave(
    start: int,
    stop: int,
    values: np.ndarray,
    marks: np.ndarray,
    around: np.ndarray,
    fields: np.ndarray,
    filled: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Put some slabs of three grids and a fourth, `around`, side by side in `fields` (n, 4).

    The grids and their `marks` are flat. `filled` gets the marks of any, and `sums` the density.
    """
    size = around.shape[1]
    for i in range(start, stop):
        total = splat(0.0)
        for at in range(i * size, (i + 1) * size, WIDTH):
            group, three, fourth = at // WIDTH, vec(0.0, 0.0, 0.0), load(around, 0, at)
            filled[group] = marks[0, group] | marks[1, group] | marks[2, group]
            if filled[group]:
                three = load_vec(values, 0, at)
                total += three.x
            if filled[group] or bits(fourth > 0.0):
                float4.store_rows(fields, at, three, fourth)
            else:
                for part in range(4):
                    stream(fields, 0, 4 * at + part * WIDTH, splat(0.0))
        sums[i] = sum_lanes(total)


@bare_helper
def _noise_at(noise: np.ndarray, texels: Vec) -> tuple[Vec, Lanes]:
    return trilinear(noise, clamp(fraction(texels * (1 / PERIOD)) * PERIOD, 0.0, PERIOD - 1e-3))


@bare_helper
def _may_show(
    warp: Record, guide: np.ndarray, filled: np.ndarray, a: int, b: int, low: tuple, high: tuple
) -> bool:
    """Return whether smoke may be displaced into a box of voxels, next after the nodes (a, b)."""
    count = bulk = np.float32(0)
    bottom = int(low[2] * warp.to_guide + warp.guide_origin[2])
    top = min(int((high[2] - 1) * warp.to_guide + warp.guide_origin[2]) + 2, guide.shape[3])
    for corner in range(4):
        i, j = np.uint64(a + corner // 2), np.uint64(b + corner % 2)
        for k in range(np.uint64(bottom), np.uint64(top)):
            count, bulk = max(count, guide[0, i, j, k, 3]), max(bulk, guide[1, i, j, k, 3])
    if not count:
        return False
    reach = _MAX_CURL * warp.tear + _MAX_HEIGHT * warp.billow * bulk
    left, right = _reached(warp, np.int64(0), low[0], high[0], reach)
    front, back = _reached(warp, np.int64(1), low[1], high[1], reach)
    bottom, top = _reached(warp, np.int64(2), low[2], high[2], reach)
    for group in range(bottom // WIDTH, top // WIDTH + 1):
        below, above = max(bottom - group * WIDTH, 0), min(top - group * WIDTH, WIDTH - 1)
        for x in range(left, right + 1):
            for y in range(front, back + 1):
                if filled[np.uint64(x), np.uint64(y), np.uint64(group)] & (2 << above) - (
                    1 << below
                ):
                    return True
    return False


@bare_helper
def _reached(warp: Record, axis: int, low: int, high: int, reach: float) -> tuple[int, int]:
    """Return the first and the last splatted voxel that a range of voxels may look up."""
    least, most, origin = warp.fields_low[axis], warp.fields_high[axis], warp.fields_origin[axis]
    first = min(max(low * warp.to_fields + origin - reach, least), most)
    return int(first), int(min(max((high - 1) * warp.to_fields + origin + reach, least), most)) + 1


@bare_helper
def _find_columns(guide: np.ndarray, a: int, b: int, z: Lanes, columns: np.ndarray) -> None:
    """Interpolate the guide along Z, at the nodes (a, b) and (a + 1, b).

    In place of the count is a weight, which is 0 far from any particle.
    """
    below = floor(z)
    t = z - below
    for n in range(6):
        nodes, row = guide[n % 3, a + n // 3, b], b % 2 * 2 * _NODE_ROWS + 4 * n
        (low, p), (high, q) = float4.gather_at(nodes, below), float4.gather_at(nodes, below + 1.0)
        if n % 3 == 0:
            p, q = where(p < _FAR, 0.0, splat(1.0)), where(q < _FAR, 0.0, splat(1.0))
        store(columns, row, 0, low + (high - low) * t)
        store(columns, row + 3, 0, p + (q - p) * t)


@bare_helper
def _blend(edges: np.ndarray, row: int, t: np.float32) -> tuple[Vec, Lanes]:
    """Interpolate four rows between one node and the next."""
    a, b = load_vec(edges, row, 0), load_vec(edges, row + _NODE_ROWS, 0)
    p, q = load(edges, row + 3, 0), load(edges, row + 3 + _NODE_ROWS, 0)
    return a + (b - a) * t, p + (q - p) * t


@bare_helper
def _shaded(
    value: Vec, around: Lanes, height: Lanes, bulk: Lanes, warp: Record, shading: Shading
) -> Vec:
    """Return the density, temperature and flame, from the splatted ones at a billow's height."""
    # Soot is taken from where there is less than round about, and given to where there is more.
    excess = value.x / maximum(around, 1e-20) - 1.0
    excess = excess + (height * warp.roughness - warp.erosion) * bulk
    soot = value.x * maximum(minimum(excess, _MAX_GAIN) * warp.sharpness + 1.0, 0.0)
    # A core that is far hotter than the rest would burn out to a flat patch, and hide its billows.
    heat = value.y - shading.ambient
    square = heat * warp.to_knee * heat * warp.to_knee
    heat = heat / sqrt(sqrt(square * square + 1.0))
    kelvin = shading.ambient + heat * (1.0 - height * warp.cooling)
    return vec(
        where(soot > shading.min_density, minimum(soot, MAX_VALUE), 0.0),
        where(kelvin > shading.ambient + shading.min_heat, minimum(kelvin, MAX_VALUE), 0.0),
        where(value.z > shading.min_flame, value.z, 0.0),
    )


@bare_kernel
def resample(
    start: int,
    stop: int,
    warp: Record,
    shading: Shading,
    guide: np.ndarray,
    noise: np.ndarray,
    fields: np.ndarray,
    filled: np.ndarray,
    x_starts: np.ndarray,
    y_starts: np.ndarray,
    depth: int,
    result: np.ndarray,
    marks: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill `result` [grids, x, y, `depth` in whole lanes] from the displaced `fields`.

    It goes by the guide's cells, whose first voxels are the `starts`. A strip is one cell along X
    and one group of lanes along Z, and some strips are filled. `sums` gets their density,
    and `marks` the bits of the lanes that are not empty, as `filled` has them for the fields.
    """
    columns, edges, work, grids = scratch(), scratch(), scratch(), len(result)
    for strip in range(start, stop):
        a, k = strip // marks.shape[3], strip % marks.shape[3] * WIDTH
        along = minimum(lane_numbers() + k, depth - 1) * warp.to_guide + warp.guide_origin[2]
        total, found = splat(0.0), 0  # The columns have been found up to that node along Y.
        for b in range(len(y_starts) - 1):
            low = x_starts[a], y_starts[b], k
            high = x_starts[a + 1], y_starts[b + 1], min(k + WIDTH, depth)
            may_show = _may_show(warp, guide, filled, a, b, low, high)
            if may_show:
                for node in range(max(found, b), b + 2):
                    _find_columns(guide, a, node, along, columns)
                found = b + 2
            for i in range(low[0], high[0]):
                if may_show:
                    _find_edges(columns, b, i * warp.to_guide + warp.guide_origin[0] - a, edges)
                for j in range(low[1], high[1]):
                    shaded, row = vec(0.0, 0.0, 0.0), (j - low[1]) % _BATCH * _VOXEL_ROWS
                    if may_show:
                        for n in range(0 if row else min(high[1] - j, _BATCH)):
                            t = np.float32((j + n) * warp.to_guide + warp.guide_origin[1] - b)
                            index = vec(i, j + n, lane_numbers() + k)
                            _displace(warp, noise, edges, t, index, work, n * _VOXEL_ROWS)
                        value, around = trilinear(fields, load_vec(work, row, 0))
                        if bits(value.x + value.y + value.z > 0.0):
                            height, bulk = load(work, row + 3, 0), load(work, row + 4, 0)
                            shaded = _shaded(value, around, height, bulk, warp, shading)
                            shaded = where(lane_numbers() < depth - k, shaded, 0.0)
                            total += shaded.x
                    for grid, values in enumerate((shaded.x, shaded.y, shaded.z)):
                        if grid < grids:
                            stream(result[grid, i], j, k, values)
                        marks[grid, i, j, k // WIDTH] = bits(values > 0.0) if grid < grids else 0
        sums[strip] = sum_lanes(total)


@bare_helper
def _find_edges(columns: np.ndarray, b: int, t: np.float32, edges: np.ndarray) -> None:
    """Interpolate the columns along X, at the nodes b and b + 1 along Y."""
    for side in range(2):
        first = (b + side) % 2 * 2 * _NODE_ROWS
        for row in range(_NODE_ROWS):
            low, high = load(columns, first + row, 0), load(columns, first + _NODE_ROWS + row, 0)
            store(edges, side * _NODE_ROWS + row, 0, low + (high - low) * t)


@bare_helper
def _displace(
    warp: Record,
    noise: np.ndarray,
    edges: np.ndarray,
    t: np.float32,
    index: Vec,
    work: np.ndarray,
    row: int,
) -> None:
    """Store where sixteen voxels look up the fields, and then the billows' height and the bulk."""
    first, near = _blend(edges, np.int64(0), t)
    second, bulk = _blend(edges, np.int64(4), t)
    # Nodes with no particle near them have no steps, and are left out of the mean.
    scale = 1.0 / maximum(near, 1e-6)
    curl, height = _layered_noise(warp, noise, index, first * scale, second * scale)
    outward, free = _blend(edges, np.int64(8), t)
    shift = curl * warp.tear - outward * (height * bulk * warp.billow)
    at = index * warp.to_fields + triple(warp.fields_origin) + shift * (free * near)
    store(work, row, 0, clamp(at, triple(warp.fields_low), triple(warp.fields_high)))
    store(work, row + 3, 0, height)
    store(work, row + 4, 0, bulk)


@bare_helper
def _layered_noise(
    warp: Record, noise: np.ndarray, index: Vec, first: Vec, second: Vec
) -> tuple[Vec, Lanes]:
    """Return the curl noise and the billows' height, given the steps to both rest positions."""
    place = index * warp.voxel + triple(warp.origin)
    a, p = _noise_at(noise, (place + first) * warp.to_texels[0])
    b, q = _noise_at(noise, (place + second) * warp.to_texels[1] + _APART)
    return a * warp.weights[0] + b * warp.weights[1], p * warp.weights[0] + q * warp.weights[1]


@bare_kernel
def scale(start: int, stop: int, density: np.ndarray, marks: np.ndarray, gain: np.float32) -> None:
    """Multiply the marked lanes of some slabs."""
    for i in range(start, stop):
        for j in range(marks.shape[1]):
            for k in range(marks.shape[2]):
                if marks[i, j, k]:
                    values = load(density[i], j, k * WIDTH) * gain
                    store(density[i], j, k * WIDTH, minimum(values, MAX_VALUE))
