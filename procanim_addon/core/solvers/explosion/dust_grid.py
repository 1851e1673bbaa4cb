"""Makes the grid `dust`: the share of the smoke that is dust, by which the material colours it."""

from __future__ import annotations

import math

import numpy as np

from ...cache.grids import Voxels
from ...physics.gas.domain import Domain
from .particle_rows import DEAD, HELD, PUFF, SOOT, STATE

#: Passes of a blur over three cells. The grid must reach as far as the particles' splats do.
_BLURS = 3
#: The weight of each pass after the first. They are only to fill in where no particle is near.
_FURTHER = 0.1 / 27
MIN_SHARE = 0.01


def dust_shares(particles: np.ndarray, domain: Domain, soot_area: float) -> Voxels:
    """Return the dust's share of the smoke round each cell. `soot_area` is a particle's, in m²."""
    free = (particles[STATE] > DEAD) & (particles[STATE] < HELD)
    puffs = (particles[PUFF] * (particles[STATE] == SOOT))[free]
    is_dust, areas = puffs > 0, np.where(puffs == 0, soot_area, np.abs(puffs))
    to_world = domain.voxels_to_world(domain.cell)
    if not is_dust.any():
        return Voxels(np.zeros((0, 0, 0), np.float32), (0, 0, 0), to_world)
    cells = np.array([(row[free] * (1 / domain.cell)).astype(np.int32) for row in particles[:3]])
    np.clip(cells, 0, np.reshape(domain.shape, (3, 1)) - 1, out=cells)
    low = np.maximum(cells[:, is_dust].min(axis=1) - _BLURS, 0)
    shape = np.minimum(cells[:, is_dust].max(axis=1) + _BLURS + 1, domain.shape) - low
    cells -= low[:, None]
    inside = ((cells >= 0) & (cells < shape[:, None])).all(axis=0)
    flat = (cells[0] * shape[1] + cells[1]) * shape[2] + cells[2]
    dust, total = (
        _blurred(
            np.bincount(flat[chosen], areas[chosen], minlength=math.prod(shape)).reshape(shape)
        )
        for chosen in (is_dust, inside)
    )
    shares = dust / np.maximum(total, np.float32(1e-30))
    x, y, z = low.tolist()
    return Voxels(shares * (shares > MIN_SHARE), (x, y, z), to_world)


def _blurred(counts: np.ndarray) -> np.ndarray:
    values, total = counts.astype(np.float32), np.zeros(counts.shape, np.float32)
    for _ in range(_BLURS):
        for axis in range(3):
            along = np.moveaxis(values, axis, 0)
            before = along.copy(order="K")
            along[1:] += before[:-1]
            along[:-1] += before[1:]
        total += values
        values *= _FURTHER
    return total
