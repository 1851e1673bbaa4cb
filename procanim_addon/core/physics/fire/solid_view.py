"""Makes the grid by which Solid view shows shaded smoke and where the fire is.

Workbench draws one grid of a volume, without light. Of a vector grid v, it takes the mean of the
three parts as the density, and `v / mean(v)` times a quarter of the material's viewport colour as
the colour. That leaves two degrees of freedom for three channels. With `look.SOLID_TINT` as the
viewport colour, red and green are free, and blue takes up the rest: it stays nearly the same in
smoke, like light from the sky, and falls to nothing in fire.
"""

from __future__ import annotations

import numpy as np

from ...cache.grids import Voxels
from ...compute.jit import bare_kernel, kernel, parallel
from ..gas.domain import Domain
from . import flame_look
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
#: The fewest voxels that are worth a thread.
_GRAIN = 100_000


def grid(grids: dict[str, Voxels], domain: Domain, size: float, steady: bool = False) -> Voxels:
    """Return that grid at the cells of `domain`, for a fireball or steady flames `size` m wide."""
    names = [name for name in ("density", "temperature", "flame") if grids[name].values.size]
    to_world = domain.voxels_to_world(domain.cell)
    if not names:
        return Voxels(np.zeros((0, 0, 0, 3), np.float32), (0, 0, 0), to_world)
    corners = np.vstack([_cells_of(grids[name], domain) for name in names])
    low, high = corners.min(axis=0), corners.max(axis=0)
    means = np.zeros((6, *high - low), np.float32)
    for row, name in enumerate(("density", "temperature", "flame")):
        _add_means(grids[name], grids[name].values, domain, low, means[row])
    if color := grids.get("color"):
        for part in range(3):
            _add_means(color, color.values[..., part], domain, low, means[3 + part])
    result = np.zeros((*high - low, 3), np.float32)
    args = means, domain.cell, size, steady, np.ones(means.shape[2:]), result
    parallel(_shade, means.shape[2], *args, grain=_GRAIN // (8 * means[0, :, 0].size) + 1)
    x, y, z = low.tolist()
    # Beside such coarse smoke it would be most of the file. On fire the rounding would show.
    density = grids["density"]
    rounded = density.rounded and _upres(density, domain) == 1 and not grids["flame"].values.size
    return Voxels(result, (x, y, z), to_world, boxes_of(result, low), rounded=rounded)


def _upres(voxels: Voxels, domain: Domain) -> int:
    return round(domain.cell / float(np.linalg.norm(voxels.to_world[:3, 0])))


def _cells_of(voxels: Voxels, domain: Domain) -> np.ndarray:
    """Return the low and the high corner of the cells that a grid's box touches."""
    last = np.add(voxels.first, voxels.values.shape[:3]) - 1
    return np.array([voxels.first, last]) // _upres(voxels, domain) + [[0], [1]]


def _add_means(
    voxels: Voxels, values: np.ndarray, domain: Domain, low: np.ndarray, means: np.ndarray
) -> None:
    """Add the mean of a grid's `values` in each cell to `means`, which starts at cell `low`."""
    upres = _upres(voxels, domain)
    whole = np.array([[(0, 0, 0), values.shape]])
    wanted = np.zeros(values.shape[:2], bool)
    # Boxes may overlap, so only their outline from above is used.
    for (a, b, _), (c, d, _) in (whole if voxels.boxes is None else voxels.boxes).tolist():
        wanted[a:c, b:d] = True
    args = values, wanted, np.subtract(voxels.first, low * upres), upres, means
    parallel(_sum_cells, len(means), *args, grain=_GRAIN // (means[0].size * upres**3) + 1)


@kernel
def _sum_cells(
    start: int,
    stop: int,
    values: np.ndarray,
    wanted: np.ndarray,
    first: np.ndarray,
    upres: int,
    means: np.ndarray,
) -> None:
    """Fill some slabs of `means`. `values` starts at the voxel `first` of those."""
    share, (x, y, z) = np.float32(1 / upres**3), values.shape
    # A column of cells is summed across first, in whole rows, which is most of the work.
    column = np.empty(means.shape[2] * upres, np.float32)
    low, high = max(-first[2], 0), min(len(column) - first[2], z)
    for a in range(start, stop):
        for b in range(means.shape[1]):
            column[:], found = 0, False
            for i in range(max(a * upres - first[0], 0), min((a + 1) * upres - first[0], x)):
                for j in range(max(b * upres - first[1], 0), min((b + 1) * upres - first[1], y)):
                    found |= wanted[i, j]
                    for k in range(np.uint64(low), np.uint64(high if wanted[i, j] else 0)):
                        column[k + np.uint64(first[2])] += values[i, j, k]
            for part in range(np.uint64(upres if found else 0)):
                for c in range(np.uint64(means.shape[2])):
                    means[a, b, c] += share * column[c * np.uint64(upres) + part]


@bare_kernel
def _shade(
    start: int,
    stop: int,
    means: np.ndarray,
    cell: float,
    size: float,
    steady: bool,
    from_side: np.ndarray,
    result: np.ndarray,
) -> None:
    """Fill some rows along Y of `result` from the cells' density, temperature, flame and colour."""
    _, x, _, z = means.shape
    for i in range(x):
        for j in range(start, stop):
            from_above = 1.0
            for k in range(z - 1, -1, -1):
                soot, flame = means[0, i, j, k], means[2, i, j, k] * (FLAME_DEPTH / size)
                if soot + flame <= 0:
                    continue
                light = _FROM_ABOVE * from_above + (1 - _FROM_ABOVE) * from_side[j, k]
                passed = np.exp(-soot * cell / _REACH)
                from_above *= passed
                from_side[j, k] *= passed
                red = _SHADED[0] + (_LIT[0] - _SHADED[0]) * light
                green = _SHADED[1] + (_LIT[1] - _SHADED[1]) * light
                most = max(means[3, i, j, k], means[4, i, j, k], means[5, i, j, k])
                if most > 0:
                    # Blue is fixed, so what has little of it is made brighter instead.
                    gain = (2 - means[5, i, j, k] / most) / most
                    red, green = red * means[3, i, j, k] * gain, green * means[4, i, j, k] * gain
                kelvin = means[1, i, j, k] * (_SOOTY_HEAT + 2 * CLEAN_GAIN * flame / (soot + flame))
                glow = min(max((kelvin - DULL) / (1.35 * _WARM - DULL), 0.0), 1.0)
                bright = min(max((kelvin - _WARM) / (_HOT - _WARM), 0.0), 1.0)
                if steady:
                    glow = min(max((means[2, i, j, k] - _FAINT) / (_WHOLE - _FAINT), 0.0), 1.0)
                    bright = (means[1, i, j, k] - _FLAME_DULL) / (_FLAME_WHITE - _FLAME_DULL)
                    bright, flame = min(max(bright, 0.0), 1.0), _SHEET_DEPTH / size
                red += glow * (_DULL_FIRE[0] + (_BRIGHT_FIRE[0] - _DULL_FIRE[0]) * bright - red)
                green += glow * (_DULL_FIRE[1] + (_BRIGHT_FIRE[1] - _DULL_FIRE[1]) * bright - green)
                density, out = min(soot + flame * glow, 1e4), result[i, j, k]
                out[0], out[1] = 4 * density * red / _RED, 4 * density * green / _GREEN
                out[2] = 3 * density - out[0] - out[1]
