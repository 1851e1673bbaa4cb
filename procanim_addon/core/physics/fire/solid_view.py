"""Makes the grid by which Solid view shows shaded smoke and where the fire is.

Workbench draws one grid of a volume, without light. Of a vector grid v, it takes the mean of the
three parts as the density, and `v / mean(v)` times a quarter of the material's viewport colour as
the colour. That leaves two degrees of freedom for three channels. With `look.SOLID_TINT` as the
viewport colour, red and green are free, and blue takes up the rest: it stays nearly the same in
smoke, like light from the sky, and falls to nothing in fire.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...cache.grids import Voxels
from ...compute.addresses import floats_at
from ...compute.jit import bare_helper, kernel, parallel
from ...compute.lane_math import power
from ...compute.lanes import WIDTH, load, load_vec, maximum, minimum, splat, store, vec, where
from ...compute.recycling import Recycler
from ...compute.vectors import Lanes, Vec, clamp, max_component
from ..gas.domain import Domain
from ..gas.filling import map_pages
from . import flame_look
from .grid_sizes import upres_of
from .look import CLEAN_GAIN, DULL, FLAME_DEPTH, SOLID_TINT
from .trimming import boxes_of

#: The red and green that are shown of smoke in shadow and in full light.
_SHADED, _LIT = (0.108, 0.112), (0.18, 0.17)
#: Likewise of fire that is dull and bright, and the kelvin between which it brightens.
_DULL_FIRE, _BRIGHT_FIRE, _WARM, _HOT = (0.85, 0.13), (1.0, 0.62), 1250.0, 2500.0
#: The share of its temperature that sooty fire shows.
_SOOTY_HEAT = 0.74
#: Light comes from above and one side. It passes this many times as far as the density allows.
_FROM_ABOVE, _REACH = 0.65, 3.5
#: Steady flame shows from the first of these means of `flame` in a cell, and fully at the second.
_FAINT, _WHOLE = 0.8 * flame_look.EDGE, flame_look.SHEET
_FLAME_DULL, _FLAME_WHITE, _SHEET_DEPTH = flame_look.DULL, flame_look.WHITE, flame_look.DEPTH
_RED, _GREEN = SOLID_TINT[:2]
#: The least light. Less would end in denormal numbers, which are slow.
_DARK = np.float32(1e-9)
#: The fewest cells that are worth a thread.
_GRAIN = 10_000
#: A grid of float32: where it is in memory, and its voxels counted from the result's corner.
_SOURCE = np.dtype(
    [("address", "i8"), ("strides", "i8", 3), ("first", "i8", 3), ("end", "i8", 3), ("upres", "i8")]
)
#: The rows of a column of cells: the grids' means, the light, and the result.
_SOOT, _KELVIN, _FLAME, _COLOR, _PASSED, _ABOVE, _SHOWN, _ROWS = 0, 1, 2, 3, 6, 7, 8, 11


def grid(
    grids: dict[str, Voxels],
    domain: Domain,
    size: float,
    steady: bool = False,
    recycler: Recycler | None = None,
) -> Voxels:
    """Return that grid at the cells of `domain`, for a fireball or steady flames `size` m wide."""
    given = [grids[name] for name in ("density", "temperature", "flame")]
    to_world = domain.voxels_to_world(domain.cell)
    if not (corners := [_cells_of(each, domain) for each in given if each.values.size]):
        return Voxels(np.zeros((0, 0, 0, 3), np.float32), (0, 0, 0), to_world)
    ends = np.array(corners)
    low, high = ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)
    arrays = [
        np.asarray(each.values, np.float32) for each in given
    ]  # The sources point into these.
    if color := grids.get("color"):
        given += [color] * 3
        arrays += list(np.moveaxis(np.asarray(color.values, np.float32), 3, 0))
    sources, boxes = np.empty(len(given), _SOURCE), []
    for row, (each, values) in enumerate(zip(given, arrays, strict=True)):
        upres = upres_of(each, domain.cell)
        first = each.first - low * upres
        sources[row] = values.ctypes.data, values.strides, first, first + values.shape, upres
        own = np.array([[(0, 0, 0), values.shape]]) if each.boxes is None else each.boxes
        rows = np.empty((len(own), 7), np.int64)
        rows[:, 0], rows[:, 1:4] = row, (own[:, 0] + first) // upres
        rows[:, 4:] = (own[:, 1] + (first + (upres - 1))) // upres
        boxes.append(rows)
    cells = np.concatenate(boxes)
    cells[:, 1:] = np.minimum(np.maximum(cells[:, 1:], 0), 2 * (high - low).tolist())
    result = (recycler or Recycler()).empty("appearance", *high - low, 3)
    map_pages(result)
    args = sources, cells, domain.cell, float(size), steady, result
    parallel(_fill, result.shape[1], *args, grain=_GRAIN // result[:, 0, :, 0].size + 1)
    x, y, z = low.tolist()
    # Beside such coarse smoke it would be most of the file. On fire the rounding would show.
    density = grids["density"]
    is_coarse = upres_of(density, domain.cell) == 1
    rounded = density.rounded and is_coarse and not grids["flame"].values.size
    return Voxels(result, (x, y, z), to_world, boxes_of(result, low), rounded=rounded)


def _cells_of(voxels: Voxels, domain: Domain) -> list[tuple[int, int]]:
    """Return the range of the cells that a grid's box touches along each axis."""
    upres = upres_of(voxels, domain.cell)
    spans = zip(voxels.first, voxels.values.shape, strict=True)
    return [(first // upres, -(-(first + count) // upres)) for first, count in spans]


@kernel
def _fill(
    start: int,
    stop: int,
    sources: np.ndarray,
    boxes: np.ndarray,
    cell: float,
    size: float,
    steady: bool,
    result: np.ndarray,
) -> None:
    """Fill some rows along Y of `result`.

    Each of `boxes` is a source's index, and two corners of cells outside which that one is empty.
    """
    x, _, z, _ = result.shape
    column, from_side = (
        np.empty((_ROWS, z + WIDTH), np.float32),
        np.empty((1, z + WIDTH), np.float32),
    )
    finest = 1
    for row in range(len(sources)):
        finest = max(finest, sources[row].upres)
    voxels = np.empty(z * finest, np.float32)
    spans = np.empty((x, len(sources), 2), np.int64)
    for j in range(start, stop):
        _find_spans(boxes, j, z, spans)
        for k in range(z + WIDTH):
            from_side[0, k] = 1
        for i in range(x):
            low, high, out = z, 0, result[i, j]
            for row in range(len(sources)):
                low, high = min(low, spans[i, row, 0]), max(high, spans[i, row, 1])
            for k in range(low, high, WIDTH):
                for row in range(_PASSED):
                    store(column, row, k, splat(0.0))
            for row in range(len(sources)):
                _add_means(sources[row], i, j, spans[i, row], voxels, column[row])
            for k in range(low, high, WIDTH):
                depth = load(column, _SOOT, k) * (-cell / _REACH)
                store(column, _PASSED, k, power(splat(math.e), maximum(depth, -20.0)))
            from_above = np.float32(1)
            for k in range(high - 1, low - 1, -1):
                column[_ABOVE, k] = from_above
                from_above = max(from_above * column[_PASSED, k], _DARK)
            for k in range(low, high, WIDTH):
                side = load(from_side, 0, k)
                store(from_side, 0, k, maximum(side * load(column, _PASSED, k), _DARK))
                light = load(column, _ABOVE, k) * _FROM_ABOVE + side * (1 - _FROM_ABOVE)
                store(column, _SHOWN, k, _shaded(column, k, light, size, steady))
            for k in range(z):
                out[k, 0] = out[k, 1] = out[k, 2] = 0
            for n in range(np.uint64(low), np.uint64(high)):
                for part in range(3):
                    out[n, part] = column[_SHOWN + part, n]


@bare_helper
def _find_spans(boxes: np.ndarray, j: int, height: int, spans: np.ndarray) -> None:
    """Find the range along Z that each source may fill, in each column of a row along X."""
    for i in range(spans.shape[0]):
        for row in range(spans.shape[1]):
            spans[i, row, 0], spans[i, row, 1] = height, 0
    for n in range(len(boxes)):
        for i in range(boxes[n, 1], boxes[n, 4] if boxes[n, 2] <= j < boxes[n, 5] else 0):
            span = spans[i, boxes[n, 0]]
            span[0], span[1] = min(span[0], boxes[n, 3]), max(span[1], boxes[n, 6])


@bare_helper
def _add_means(
    source: Any, i: int, j: int, span: np.ndarray, voxels: np.ndarray, means: np.ndarray
) -> None:
    """Add a source's mean in each cell of a column's `span`. `voxels` is work space."""
    upres, first, end, strides = source.upres, source.first, source.end, source.strides
    low, high = max(span[0] * upres, first[2]), min(span[1] * upres, end[2])
    if low >= high:
        return
    for k in range(np.uint64(span[0] * upres), np.uint64(span[1] * upres)):
        voxels[k] = 0
    # It is summed across first, in whole rows, which is most of the work.
    for a in range(max(i * upres, first[0]), min((i + 1) * upres, end[0])):
        for b in range(max(j * upres, first[1]), min((j + 1) * upres, end[1])):
            skipped = (a - first[0]) * strides[0] + (b - first[1]) * strides[1]
            values = floats_at(source.address + skipped + (low - first[2]) * strides[2])
            if strides[2] == 4:  # Only this is vectorised.
                for k in range(np.uint64(high - low)):
                    voxels[np.uint64(low) + k] += values[k]
            else:
                for n in range(high - low):
                    voxels[low + n] += values[n * strides[2] // 4]
    share = np.float32(1 / (upres * upres * upres))
    for part in range(np.uint64(upres)):
        for k in range(np.uint64(span[0]), np.uint64(span[1])):
            means[k] += share * voxels[k * np.uint64(upres) + part]


@bare_helper
def _shaded(column: np.ndarray, k: int, light: Lanes, size: float, steady: bool) -> Vec:
    """Return the grid's values for sixteen cells of a column, in that much `light`."""
    soot, heat, burning = load(column, _SOOT, k), load(column, _KELVIN, k), load(column, _FLAME, k)
    flame, color = burning * (FLAME_DEPTH / size), load_vec(column, _COLOR, k)
    is_filled, most = soot + flame > 0.0, max_component(color)
    # Blue is fixed, so what has little of it is made brighter instead.
    tint = where(most > 0.0, color / most * (2.0 - color.z / most), 1.0)
    red = (light * (_LIT[0] - _SHADED[0]) + _SHADED[0]) * tint.x
    green = (light * (_LIT[1] - _SHADED[1]) + _SHADED[1]) * tint.y
    if steady:
        glow = (burning - _FAINT) * (1 / (_WHOLE - _FAINT))
        bright = (heat - _FLAME_DULL) * (1 / (_FLAME_WHITE - _FLAME_DULL))
        flame = splat(_SHEET_DEPTH / size)
    else:
        kelvin = heat * (flame / (soot + flame) * (2 * CLEAN_GAIN) + _SOOTY_HEAT)
        glow = (kelvin - DULL) * (1 / (1.35 * _WARM - DULL))
        bright = (kelvin - _WARM) * (1 / (_HOT - _WARM))
    glow, bright = clamp(glow, 0.0, 1.0), clamp(bright, 0.0, 1.0)
    red += glow * (bright * (_BRIGHT_FIRE[0] - _DULL_FIRE[0]) + _DULL_FIRE[0] - red)
    green += glow * (bright * (_BRIGHT_FIRE[1] - _DULL_FIRE[1]) + _DULL_FIRE[1] - green)
    density = minimum(soot + flame * glow, 1e4)
    red, green = density * red * (4 / _RED), density * green * (4 / _GREEN)
    return where(is_filled, vec(red, green, density * 3.0 - red - green), 0.0)
