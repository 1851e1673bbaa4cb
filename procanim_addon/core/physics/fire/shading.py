"""Scales soot, heat and burning into the density, temperature and flame grids of a volume."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from ..gas.domain import Domain
from .flame_model import FlameModel
from .model import FireModel

#: The greatest value in a grid, which is stored as float16.
MAX_VALUE = np.float32(6e4)
#: `fade` is a share of at most so many cells, or in a huge domain it would hide whole sources.
_FADED_CELLS = 256


class Shading(NamedTuple):
    """The scales and minima of a volume's grids. A voxel under a grid's minimum is left empty."""

    density_scale: np.float32
    flame_scale: np.float32
    min_density: np.float32  # 1/m.
    min_heat: np.float32  # K above the ambient air.
    min_flame: np.float32
    ambient: np.float32  # K.


def shading_of(model: FireModel | FlameModel, density_scale: float, flame_scale: float) -> Shading:
    return Shading(
        np.float32(density_scale),
        np.float32(flame_scale),
        min_density=np.float32(0.02 / model.length_scale),
        min_heat=np.float32(250),
        min_flame=np.float32(0.01),
        ambient=np.float32(model.ambient),
    )


def fade_shares(domain: Domain, fade: float) -> np.ndarray:
    """Return the share of the whole domain along each axis over which smoke fades out."""
    return fade * np.minimum(_FADED_CELLS / np.array(domain.whole.shape), 1)


def edge_fades(domain: Domain, fade: float, upres: int) -> list[np.ndarray]:
    """Return, for each axis and voxel, a factor that falls from 1 to 0 toward an open side.

    Those are the whole domain's sides, not a window's. See `fade_shares` for how far it reaches.
    """
    result, whole, shares = [], domain.whole, fade_shares(domain, fade).tolist()
    for axis, sides in enumerate(whole.open.tolist()):
        first, fades = domain.first[axis], _fades(whole.shape[axis] * upres, shares[axis], *sides)
        result.append(fades[first * upres : (first + domain.shape[axis]) * upres].copy())
    return result


@functools.lru_cache(8)
def _fades(voxels: int, share: float, low_open: bool, high_open: bool) -> np.ndarray:
    along = np.linspace(0, 1, voxels)
    near = np.minimum(along if low_open else 1, 1 - along if high_open else np.ones_like(along))
    t = np.minimum(near / share, 1) if share else np.ones_like(along)
    return (t * t * (3 - 2 * t)).astype(np.float32)
