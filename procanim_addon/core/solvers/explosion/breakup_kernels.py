"""The kernels of `breakup`.

A guide is float32 [3, x, y, z, 4]. Its first two layers hold the step in metres from a place to
each of its rest positions. After that, the first holds how bulky the smoke is, and the second a
weight that is 0 far from any particle. The third holds the direction out of the smoke, and then how
freely the noise may move it. These three run from 0 to 1.
"""

from __future__ import annotations

import numpy as np

from ...compute import float4
from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lanes import (
    WIDTH,
    bits,
    floor,
    lane_numbers,
    maximum,
    minimum,
    scratch,
    sqrt,
    store,
    vec,
    where,
)
from ...compute.vectors import Lanes, Record, Vec, clamp, fraction, triple
from ...physics.fire.shading import MAX_VALUE, Shading
from ...physics.gas.interpolation import flat_offsets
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
_HALF, _QUARTER = np.float32(0.5), np.float32(0.25)


@bare_kernel
def sum_offsets(
    particles: np.ndarray, corner: np.ndarray, origin: np.ndarray, scale: float, guide: np.ndarray
) -> None:
    """Add each particle's steps to its rest positions to the nearest node."""
    _, x, y, z, _ = guide.shape
    for n in range(particles.shape[1]):
        i = (particles[0, n] - origin[0]) * scale + _HALF
        j = (particles[1, n] - origin[1]) * scale + _HALF
        k = (particles[2, n] - origin[2]) * scale + _HALF
        if DEAD < particles[STATE, n] < HELD and 0 <= i < x and 0 <= j < y and 0 <= k < z:
            for layer in range(2):
                node = guide[layer, int(i), int(j), int(k)]
                for axis in range(3):
                    rest = particles[REST + 3 * layer + axis, n]
                    node[axis] += rest - corner[axis] - particles[axis, n]
                node[3] += 1


@bare_kernel
def blur(source: np.ndarray, stride: int, target: np.ndarray) -> None:
    """Blur each row by the weights 1, 2, 1, between values that lie `stride` apart."""
    for row in range(len(source)):
        values, out = source[row], target[row]
        before, own, after, middle = values, values[stride:], values[2 * stride :], out[stride:]
        for n in range(len(after)):
            middle[n] = _HALF * own[n] + _QUARTER * (before[n] + after[n])
        for n in range(stride):
            out[n] = values[n] + _QUARTER * (own[n] - values[n])
            out[-1 - n] = values[-1 - n] + _QUARTER * (values[-1 - n - stride] - values[-1 - n])


@bare_kernel
def finish_guide(guide: np.ndarray, max_step: float) -> None:
    """Turn the blurred sums into the way out, and mean steps that level off at `max_step`."""
    _, x, y, z, _ = guide.shape
    count = guide[0, :, :, :, 3]
    for i in range(x):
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
def _pair(table: np.ndarray, rows: np.ndarray, t: Lanes) -> tuple[Vec, Lanes]:
    """Interpolate between the rows of (n, 4) that `rows[0]` names and the next ones."""
    (a, p), (b, q) = float4.gather(table, rows, 0, 0), float4.gather(table[1:], rows, 0, 0)
    return a + (b - a) * t, p + (q - p) * t


@routine
def _trilinear(values: np.ndarray, at: Vec) -> tuple[Vec, Lanes]:
    """Interpolate [x, y, z, 4] at sixteen points, which lie below its last layers."""
    whole, (_, y, z, _), work = floor(at), values.shape, scratch()
    store(work, 0, 0, flat_offsets(0, y * z, z, whole))
    t, table, rows = at - whole, values.reshape(-1, 4), work.view(np.int32)
    (a, p), (b, q) = _pair(table, rows, t.z), _pair(table[z:], rows, t.z)
    (c, r), (d, s) = _pair(table[y * z :], rows, t.z), _pair(table[y * z + z :], rows, t.z)
    a, p, c, r = a + (b - a) * t.y, p + (q - p) * t.y, c + (d - c) * t.y, r + (s - r) * t.y
    return a + (c - a) * t.x, p + (r - p) * t.x


@bare_helper
def _noise_at(noise: np.ndarray, texels: Vec) -> tuple[Vec, Lanes]:
    return _trilinear(noise, clamp(fraction(texels * (1 / PERIOD)) * PERIOD, 0.0, PERIOD - 1e-3))


@bare_helper
def _find_column(layer: np.ndarray, x: float, y: float, column: np.ndarray) -> None:
    """Interpolate a layer of the guide between the four columns of nodes round (x, y)."""
    i, j, out = int(x), int(y), column.reshape(-1)
    s, t = np.float32(x - i), np.float32(y - j)
    a, b = layer[i, j].reshape(-1), layer[i, j + 1].reshape(-1)
    c, d = layer[i + 1, j].reshape(-1), layer[i + 1, j + 1].reshape(-1)
    for n in range(len(out)):
        low, high = a[n] + (b[n] - a[n]) * t, c[n] + (d[n] - c[n]) * t
        out[n] = low + (high - low) * s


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
    columns: np.ndarray,
    result: np.ndarray,
) -> None:
    """Fill slabs of `result` [3, x, y, z] from the displaced `fields` [x, y, z, 4].

    `columns` is work space, of the shape of one column of the guide.
    """
    work, depth = scratch(), result.shape[3]
    rows = work.view(np.int32)
    for i in range(start, stop):
        for j in range(result.shape[2]):
            x = i * warp.to_guide + warp.guide_origin[0]
            y = j * warp.to_guide + warp.guide_origin[1]
            _find_column(guide[1], x, y, columns[1])
            if not columns[1, :, 3].any():
                continue
            _find_column(guide[0], x, y, columns[0])
            _find_column(guide[2], x, y, columns[2])
            for k in range(0, depth, WIDTH):
                index = vec(i, j, minimum(lane_numbers() + k, depth - 1))
                z = index.z * warp.to_guide + warp.guide_origin[2]
                store(work, 0, 0, flat_offsets(0, 0, 0, vec(0.0, 0.0, z)))
                second, near = _pair(columns[1], rows, fraction(z))
                if not bits(near > 0.0):
                    continue
                # Nodes with no particle near them have no steps, and are left out of the mean.
                (first, bulk), scale = (
                    _pair(columns[0], rows, fraction(z)),
                    1.0 / maximum(near, 1e-6),
                )
                outward, free = _pair(columns[2], rows, fraction(z))
                place = index * warp.voxel + triple(warp.origin)
                a, p = _noise_at(noise, (place + first * scale) * warp.to_texels[0])
                b, q = _noise_at(noise, (place + second * scale) * warp.to_texels[1] + _APART)
                curl = a * warp.weights[0] + b * warp.weights[1]
                height = p * warp.weights[0] + q * warp.weights[1]
                shift = curl * warp.tear - outward * (height * bulk * warp.billow)
                at = index * warp.to_fields + triple(warp.fields_origin) + shift * (free * near)
                at = clamp(at, triple(warp.fields_low), triple(warp.fields_high))
                value, around = _trilinear(fields, at)
                if not bits(value.x + value.y + value.z > 0.0):
                    continue
                shaded = _shaded(value, around, height, bulk, warp, shading)
                store(work, 1, 0, shaded)
                filled = bits(shaded.x > 0.0), bits(shaded.y > 0.0), bits(shaded.z > 0.0)
                for grid in range(3):
                    if not filled[grid]:
                        continue
                    out = result[grid, i, j, k:]
                    for lane in range(min(WIDTH, depth - k)):
                        out[lane] = work[1 + grid, lane]
