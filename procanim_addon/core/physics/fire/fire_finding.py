"""Finds the separate fires in a frame's grids, and how much of each is seen from outside."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...cache.glow import DENSITIES, Fire
from ...cache.grids import Voxels
from . import flame_look
from .look import DULL, FLAME_DEPTH, GAS_DEPTH

MAX_FIRES = 16
#: At most about so many voxels are sampled to find the fires, and then to measure one.
_SEARCHED, _MEASURED = 100_000, 8_000
#: Kelvin from which gas counts as fire. A raised Fire Heat makes even that glow.
_HOT = 0.7 * DULL
#: Clean gas turns opaque over these kelvin, as it starts to glow.
_ALIGHT = DULL, 1.25 * DULL
#: Each band of temperatures ends at this many times its start.
_BAND = 1.08
#: Boxes are one fire if the gap between them is under this share of the longer one's length.
_APART = 0.5
#: A fire is lit in stretches that are about this many times as long as it is high.
_STRETCH = 2.0


class LaterFires(Sequence[Fire]):
    """What `fires` returns, found when it is first read. So a writer's thread does that."""

    def __init__(self, grids: dict[str, Voxels], size: float, steady: bool) -> None:
        self._given = grids, size, steady

    @cached_property
    def _found(self) -> list[Fire]:
        return fires(*self._given)

    def __len__(self) -> int:
        return len(self._found)

    def __getitem__(self, index: Any) -> Any:
        return self._found[index]


def fires(grids: dict[str, Voxels], size: float, steady: bool = False) -> list[Fire]:
    """Return the fires in these grids, which are `size` metres wide.

    If `steady`, they are drawn as `flame_look` says, and otherwise as a fireball.
    """
    name, least = ("flame", flame_look.EDGE) if steady else ("temperature", _HOT)
    pieces = _pieces(grids[name])
    if not pieces:
        return []
    stride = _stride(sum(piece.values.size for piece in pieces), _SEARCHED)
    hot = np.vstack([_hot_points(piece, stride, least) for piece in pieces])
    if not len(hot):
        return []
    # The margin takes in what the search stepped over, and the soot that wraps the fire.
    margin = np.array([[-stride - 1], [stride + 2]])
    boxes = [box + margin for box in _merged(_islands(hot, stride))]
    most = MAX_FIRES // len(boxes)
    return [fire for box in boxes for fire in _measure(grids, box, size, most, steady)]


def seen_areas(density: np.ndarray, spacing: float) -> np.ndarray:
    """Return the area in m² that each voxel shows to the outside, averaged over four sides.

    A fireball is brightest on top, but what it lights is beside it.
    """
    depth = density * spacing
    passed = np.zeros_like(depth)
    for axis in range(2):
        through = np.cumsum(depth, axis)
        passed += np.exp(depth - through) + np.exp(through - through.take([-1], axis))
    return -np.expm1(-depth) * passed * (spacing**2 / 4)


def _pieces(grid: Voxels) -> list[Voxels]:
    return [piece for piece in (*grid.under, grid) if piece.values.size]


def _stride(voxels: float, samples: int) -> int:
    return int(np.ceil(np.cbrt(voxels / samples)))


def _hot_points(heat: Voxels, stride: int, least: float) -> np.ndarray:
    """Return the hot voxels among those whose indices are multiples of `stride`."""
    x, y, z = skipped = np.negative(heat.first) % stride
    hot = heat.values[x::stride, y::stride, z::stride] > least
    found = np.array(np.unravel_index(np.flatnonzero(hot), hot.shape))  # `argwhere` is slow.
    return (found * stride + (skipped + heat.first)[:, None]).T


def _sampled(grid: Voxels, heat: Voxels, axes: list[np.ndarray]) -> np.ndarray:
    """Return a grid's values at a lattice of the voxels of `heat`, whose axes it shares."""
    matrix = np.linalg.solve(grid.to_world, heat.to_world)
    indices = [np.rint(a * matrix[n, n] + matrix[n, 3]).astype(int) for n, a in enumerate(axes)]
    result = np.zeros([len(along) for along in axes], np.float32)
    for piece in _pieces(grid):
        spans = zip(indices, piece.first, piece.values.shape, strict=True)
        inside = tuple(slice(*a.searchsorted([low, low + count])) for a, low, count in spans)
        if (part := result[inside]).size:
            chosen = (
                a[within] - low for a, within, low in zip(indices, inside, piece.first, strict=True)
            )
            np.maximum(part, piece.values[np.ix_(*chosen)], out=part)
    return result


def _islands(points: np.ndarray, stride: int) -> list[np.ndarray]:
    """Return boxes round the points, cut apart wherever an empty plane runs between them."""
    waiting, boxes = [np.ascontiguousarray(points.T)], []
    for part in waiting:
        for along in part if len(waiting) < 4 * MAX_FIRES else ():
            steps = (along - along.min()) // stride
            if len(gaps := np.flatnonzero(np.bincount(steps) == 0)):
                waiting += [part[:, steps < gaps[0]], part[:, steps > gaps[0]]]
                break
        else:
            boxes.append(np.array([part.min(axis=1), part.max(axis=1)]))
    return boxes


def _merged(boxes: list[np.ndarray]) -> list[np.ndarray]:
    """Join the nearest boxes, such as a flame and its loose tips, until all are well apart."""
    while len(boxes) > 1:
        low, high = np.swapaxes(boxes, 0, 1)
        gaps = np.maximum(low[:, None] - high, low - high[:, None]).clip(0)
        lengths = (high - low).max(axis=1) + 1
        apart = np.linalg.norm(gaps, axis=2) / np.maximum.outer(lengths, lengths)
        np.fill_diagonal(apart, np.inf)
        if apart.min() > _APART and len(boxes) <= MAX_FIRES:
            break
        pair = list(np.unravel_index(apart.argmin(), apart.shape))
        both = np.array([low[pair].min(axis=0), high[pair].max(axis=0)])
        boxes = [box for n, box in enumerate(boxes) if n not in pair] + [both]
    return boxes


def _measure(
    grids: dict[str, Voxels], box: np.ndarray, size: float, most: int, steady: bool
) -> list[Fire]:
    """Return the fire in a box: as one, or in up to `most` stretches if it is long and low."""
    heat = grids["flame" if steady else "temperature"]
    stride = _stride(np.prod(box[1] - box[0], dtype=float), _MEASURED)
    # The lattice stays put as the box grows, or the light would flicker.
    axes = [np.arange(low - low % stride, high, stride) for low, high in box.T]
    kelvin, soot, flame = (
        _sampled(grids[name], heat, axes) for name in ("temperature", "density", "flame")
    )
    hot = flame > flame_look.EDGE if steady else kelvin > _HOT
    if not hot.any():
        return []
    clean, alight = (flame * FLAME_DEPTH + GAS_DEPTH) / size, np.interp(kelvin, _ALIGHT, (0, 1))
    spacing = stride * float(np.linalg.norm(heat.to_world[:3, 0]))
    areas = []
    for by in DENSITIES:
        opacity, radiance = (
            flame_look.light(flame, soot * by, size) if steady else (soot * by + clean * alight, 1)
        )
        areas.append((seen_areas(opacity, spacing) * radiance)[hot])
    rows = np.column_stack([np.where(steady, _HOT, kelvin[hot]), soot[hot], clean[hot], *areas])
    indices = np.argwhere(hot) * stride + [along[0] for along in axes]
    places = indices @ heat.to_world[:3, :3].T + heat.to_world[:3, 3]
    extent = np.ptp(places, axis=0) + spacing
    along = extent[:2].argmax()
    count = int(np.clip(extent[along] / (_STRETCH * max(extent[2], size / 2)) + 0.5, 1, most))
    parts = ((places[:, along] - places[:, along].min()) / extent[along] * count).astype(int)
    return [_summed(rows[parts == n], places[parts == n], steady) for n in np.unique(parts)]


def _summed(rows: np.ndarray, places: np.ndarray, steady: bool) -> Fire:
    seen = rows[:, 3 + DENSITIES.index(1)] + 1e-30
    weights = seen * (rows[:, 0] / DULL) ** 6  # About as steep as the material's radiance.
    centre = np.average(places, 0, weights)
    spread = np.average(np.linalg.norm(places - centre, axis=1), weights=weights)
    # Sooty and clean flame look unlike at one temperature, so they get bands of their own.
    band = 2 * (np.log(rows[:, 0] / _HOT) / np.log(_BAND)).astype(int) + (rows[:, 1] > rows[:, 2])
    total = np.bincount(band, seen)
    means = (np.bincount(band, seen * each)[total > 0] / total[total > 0] for each in rows.T[:3])
    sums = (np.bincount(band, each)[total > 0] for each in rows.T[3:])
    return Fire(centre, float(spread) / 2, np.column_stack([*means, *sums]), steady)
