"""Thins smoke out, unevenly, before it reaches an open side of the domain.

An even fade is not enough: thick smoke stays opaque until the last of it, and so ends in a plane.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ...cache.grids import Voxels
from ...compute.jit import aligned, parallel
from ...compute.padding import padded
from ..gas.domain import Domain
from ..gas.window import slices
from .deposit import sample_noise
from .looping.timing import repeating
from .shading import fade_shares

#: It starts so many times as far away as the even fade, but within this share of the box: from a
#: side, and from the top, which whole clouds rise into and sources seldom come near.
_SIDE, _TOP = (2.0, 0.16), (6.0, 0.36)
#: The logarithm of how much thinner the smoke is at the side. Opacity is exponential in density.
_THINNING = 8.0
#: The share of that depth by which the end of the smoke is ragged.
_RAGGED = 0.4
#: Seconds in which the pattern changes, where that depth is 1 m.
_LIFETIME = 1.0
#: Less than this share of a voxel's smoke is dropped.
_GONE = 1e-3
#: The fewest voxels that are worth a thread.
_GRAIN = 50_000


def dissolve(
    density: Voxels, domain: Domain, fade: float, seconds: float, lap: float = 0.0
) -> None:
    """Thin out a grid on the whole domain's voxels, in place. A loop repeats after `lap` s."""
    whole, voxel = domain.whole, float(np.linalg.norm(density.to_world[:3, 0]))
    counts = np.rint(whole.size / voxel).astype(int).tolist()
    sides, tops = (
        fade_shares(whole, max(fade, min(reach * fade, limit))).tolist()
        for reach, limit in (_SIDE, _TOP)
    )
    for axis, side in np.argwhere(whole.open).tolist() if fade and density.values.size else ():
        count, first = counts[axis], density.first[axis]
        depth = (tops if (axis, side) == (2, 1) else sides)[axis] * count
        low, high = (count - int(depth), count) if side else (0, int(depth))
        low, high = max(low, first), min(high, first + density.values.shape[axis])
        if low >= high:
            continue
        box = np.array([density.first, np.add(density.first, density.values.shape)])
        box[:, axis] = low, high
        along = np.arange(*box[:, axis], dtype=np.float32) + np.float32(0.5)
        inward = (np.float32(count) - along if side else along) / np.float32(depth)
        lifetime = _LIFETIME * (depth * voxel) ** 0.5
        noise = repeating(partial(_noise, np.delete(box, axis, 1), depth, lifetime), seconds, lap)
        end = _RAGGED * (0.5 + 0.5 * np.tanh(1.5 * noise))[..., None]
        values = np.moveaxis(density.values[slices(box, density.first)], axis, -1)
        parallel(_thin, len(values), values, inward, end, grain=_GRAIN // values[0].size + 1)


def _thin(start: int, stop: int, values: np.ndarray, inward: np.ndarray, end: np.ndarray) -> None:
    shown = np.exp(-_THINNING * np.square((1 - inward) / (1 - end[start:stop])))
    shown[shown < _GONE] = 0
    values[start:stop] *= shown


def _noise(box: np.ndarray, width: float, lifetime: float, seconds: float) -> np.ndarray:
    """Return noise over a box (2, 2) of voxels, in patches that are so many wide."""
    shape = box[1] - box[0]
    points = aligned(3, padded(int(shape.prod())))
    points[:2, : shape.prod()] = (np.indices(shape).reshape(2, -1) + box[0, :, None]) / width
    sample_noise(points, seconds / lifetime)
    return points[0, : shape.prod()].reshape(shape)
