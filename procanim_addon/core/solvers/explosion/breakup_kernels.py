"""The kernels of `breakup`.

A guide is float32 [3, x, y, z, 4]. Its first two layers hold the step in metres from a place to
each of its rest positions. After that, the first holds how bulky the smoke is, and the second a
weight that is 0 far from any particle. The third holds the direction out of the smoke, and then how
freely the noise may move it. These three run from 0 to 1.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import (
    WIDTH,
    bits,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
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
#: The values of a node of the guide.
PLANE_ROWS = 12
_HALF, _QUARTER = np.float32(0.5), np.float32(0.25)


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
) -> None:
    """Add each particle's steps to its rest positions in some layers to the nearest node."""
    _, x, y, z, _ = guide.shape
    for n in range(np.uint64(count)):
        i = (particles[0, n] - origin[0]) * scale + _HALF
        j = (particles[1, n] - origin[1]) * scale + _HALF
        k = (particles[2, n] - origin[2]) * scale + _HALF
        if DEAD < particles[STATE, n] < HELD and 0 <= i < x and 0 <= j < y and 0 <= k < z:
            for layer in range(np.uint64(start), np.uint64(stop)):
                node = guide[layer, np.uint32(i), np.uint32(j), np.uint32(k)]
                for axis in range(3):
                    rest = particles[REST + 3 * np.int64(layer) + axis, n]
                    node[axis] += rest - corner[axis] - particles[axis, n]
                node[3] += 1


@bare_kernel
def blur(rows: np.ndarray, stride: int, passes: int, spare: np.ndarray) -> None:
    """Blur each row an even number of times by 1, 2, 1, between values that lie `stride` apart."""
    for turn in range(passes * len(rows)):
        values, out = rows[turn % len(rows)], spare[turn % len(rows)]
        if turn // len(rows) % 2:
            values, out = out, values
        before, own, after, middle = values, values[stride:], values[2 * stride :], out[stride:]
        for n in range(len(after)):
            middle[n] = _HALF * own[n] + _QUARTER * (before[n] + after[n])
        for n in range(stride):
            out[n] = values[n] + _QUARTER * (own[n] - values[n])
            out[-1 - n] = values[-1 - n] + _QUARTER * (values[-1 - n - stride] - values[-1 - n])


@bare_kernel
def finish_guide(start: int, stop: int, guide: np.ndarray, max_step: float) -> None:
    """Turn the blurred sums into the way out, and mean steps that level off at `max_step`."""
    _, x, y, z, _ = guide.shape
    count = guide[0, :, :, :, 3]
    for i in range(start, stop):
        for j in range(y):
            for k in range(z):
                if count[i, j, k] < _FAR:
                    continue
                a = count[max(i - 1, 0), j, k] - count[min(i + 1, x - 1), j, k]
                b = count[i, max(j - 1, 0), k] - count[i, min(j + 1, y - 1), k]
                c = count[i, j, max(k - 1, 0)] - count[i, j, min(k + 1, z - 1)]
                scale = 1 / np.sqrt(a * a + b * b + c * c + (_FLAT * count[i, j, k]) ** 2)
                out = guide[2, i, j, k]
                out[0], out[1], out[2] = a * scale, b * scale, c * scale
                for layer in range(2):
                    step, scale = guide[layer, i, j, k], 1 / count[i, j, k]
                    a, b, c = step[0] * scale, step[1] * scale, step[2] * scale
                    scale = (1 + ((a * a + b * b + c * c) / max_step**2) ** 2) ** -0.25
                    step[0], step[1], step[2] = a * scale, b * scale, c * scale
                guide[1, i, j, k, 3] = 1


@bare_helper
def _noise_at(noise: np.ndarray, texels: Vec) -> tuple[Vec, Lanes]:
    return trilinear(noise, clamp(fraction(texels * (1 / PERIOD)) * PERIOD, 0.0, PERIOD - 1e-3))


@bare_helper
def _find_plane(warp: Record, guide: np.ndarray, i: int, depth: int, plane: np.ndarray) -> None:
    """Interpolate the guide along X and Z, which leaves only whole rows of `plane` to blend."""
    x, last = i * warp.to_guide + warp.guide_origin[0], guide.shape[2] - 1
    for node in range(last + 1):
        for k in range(0, depth, WIDTH):
            z = minimum(lane_numbers() + k, depth - 1) * warp.to_guide + warp.guide_origin[2]
            for layer in range(3):
                three, fourth = trilinear(guide[layer], vec(x, min(node, last * (1 - 1e-6)), z))
                store(plane, node * PLANE_ROWS + 4 * layer, k, three)
                store(plane, node * PLANE_ROWS + 4 * layer + 3, k, fourth)


@bare_helper
def _blend(plane: np.ndarray, row: int, k: int, t: np.float32) -> tuple[Vec, Lanes]:
    """Interpolate four rows of a plane between one node and the next."""
    a, b = load_vec(plane, row, k), load_vec(plane, row + PLANE_ROWS, k)
    p, q = load(plane, row + 3, k), load(plane, row + 3 + PLANE_ROWS, k)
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
    plane: np.ndarray,
    depth: int,
    result: np.ndarray,
    marks: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill slabs of `result` [3, x, y, `depth` in whole lanes] from the displaced `fields`.

    `marks` gets the bits of the lanes that are not empty, and `sums` each slab's density. `plane`
    is work space, with PLANE_ROWS for each node of the guide along Y.
    """
    for i in range(start, stop):
        _find_plane(warp, guide, i, depth, plane)
        sums[i] = 0
        for j in range(result.shape[2]):
            y, total = j * warp.to_guide + warp.guide_origin[1], splat(0.0)
            row, t = int(y) * PLANE_ROWS, np.float32(y - int(y))
            for k in range(0, depth, WIDTH):
                shaded, (second, near) = vec(0.0, 0.0, 0.0), _blend(plane, row + 4, k, t)
                if bits(near > 0.0):
                    index = vec(i, j, lane_numbers() + k)
                    (first, bulk), (outward, free) = (
                        _blend(plane, row, k, t),
                        _blend(plane, row + 8, k, t),
                    )
                    # Nodes with no particle near them have no steps, and are left out of the mean.
                    scale = 1.0 / maximum(near, 1e-6)
                    curl, height = _layered_noise(warp, noise, index, first * scale, second * scale)
                    shift = curl * warp.tear - outward * (height * bulk * warp.billow)
                    at = index * warp.to_fields + triple(warp.fields_origin) + shift * (free * near)
                    at = clamp(at, triple(warp.fields_low), triple(warp.fields_high))
                    value, around = trilinear(fields, at)
                    if bits(value.x + value.y + value.z > 0.0):
                        shaded = _shaded(value, around, height, bulk, warp, shading)
                        shaded = where(index.z < depth, shaded, 0.0)
                total += shaded.x
                for grid, values in enumerate((shaded.x, shaded.y, shaded.z)):
                    store(result[grid, i], j, k, values)
                    marks[grid, i, j, k // WIDTH] = bits(values > 0.0)
            sums[i] += sum_lanes(total)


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
