"""Scales soot, heat and burning into the density, temperature and flame grids of a volume."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..gas.domain import Domain
from .flame_model import FlameModel
from .model import FireModel

#: The greatest value in a grid, which is stored as float16.
MAX_VALUE = np.float32(6e4)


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


def edge_fades(domain: Domain, fade: float, upres: int) -> list[np.ndarray]:
    """Return, for each axis and voxel, a factor that falls from 1 to 0 toward an open side.

    It does so over the last share `fade` of the domain.
    """
    result = []
    for count, (low, high) in zip(domain.shape, domain.open, strict=True):
        along = np.linspace(0, 1, count * upres)
        near = np.minimum(along if low else 1, 1 - along if high else np.ones_like(along))
        t = np.minimum(near / fade, 1) if fade else np.ones_like(along)
        result.append((t * t * (3 - 2 * t)).astype(np.float32))
    return result
