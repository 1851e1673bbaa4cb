"""Estimates the light that leaves one baked frame of fire, from a coarse sample of its voxels."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.errors import InputError
from . import vdb
from .voxel_rows import to_world_of

#: About so many voxels are sampled, in the box round all that is hot.
_SAMPLES = 30_000
_NAMES = "density", "temperature", "flame"


class Sample(NamedTuple):
    """A fire's grids on a regular lattice, as [x, y, z]."""

    density: np.ndarray
    temperature: np.ndarray
    flame: np.ndarray
    positions: np.ndarray  # [x, y, z, 3], in metres.
    spacing: float


def sample(path: Path) -> Sample | None:
    """Return the hot part of a volume's file, or None if nothing in it is hot."""
    openable = vdb.openable(path)
    if openable is None:
        raise InputError(vdb.unopenable(path.parent))
    hot = vdb.load().read(str(openable), "temperature")
    if not hot.activeVoxelCount():
        return None
    low, high = np.array(hot.evalActiveVoxelBoundingBox())
    stride = int(np.ceil(np.cbrt(np.prod(high + 1.0 - low) / _SAMPLES)))
    # The lattice stays put as the box grows, or the light would flicker.
    axes = [range(a - a % stride, b + 1, stride) for a, b in zip(low, high, strict=True)]
    indices, shape = list(itertools.product(*axes)), tuple(map(len, axes))
    grids = (hot if n == "temperature" else vdb.load().read(str(openable), n) for n in _NAMES)
    density, temperature, flame = (
        np.reshape(list(map(grid.getConstAccessor().getValue, indices)), shape) for grid in grids
    )
    matrix = to_world_of(hot)
    positions = np.reshape(indices @ matrix[:3, :3].T + matrix[:3, 3], (*shape, 3))
    spacing = stride * float(np.linalg.norm(matrix[:3, 0]))
    return Sample(density, temperature, flame, positions, spacing)


def seen_areas(density: np.ndarray, spacing: float) -> np.ndarray:
    """Return the area in m² that each voxel shows to the outside, averaged over six directions."""
    depth, passed = density * spacing, np.zeros(density.shape)
    for axis in range(3):
        through = np.cumsum(depth, axis)
        passed += np.exp(depth - through) + np.exp(through - through.take([-1], axis))
    return -np.expm1(-depth) * passed * (spacing**2 / 6)
