"""Keeps the gas's window round the particles, and the particles in the window's space."""

from __future__ import annotations

import numpy as np

from ...compute.blocks import BLOCK
from ...compute.jit import bare_kernel, parallel
from ...compute.lanes import WIDTH, load, load_vec, maximum, reduce_max, vec, where
from ...physics.gas.domain import Domain
from ...physics.gas.fluid import Gas
from ...physics.gas.layout import make_grid
from ...physics.gas.window import corners
from .particle_rows import DEAD, GAS_CELL, HELD, POSITION, STATE, VELOCITY


def reach(particles: np.ndarray, count: int, seconds: float, domain: Domain) -> np.ndarray:
    """Return world points round the free particles, now and after so long at their speeds."""
    bounds = np.empty((-(-count // BLOCK), 2, 3))
    parallel(_bounds, len(bounds), particles, count, np.float32(seconds), bounds, grain=1)
    low, high = bounds[:, 0].min(axis=0, initial=1e30), bounds[:, 1].max(axis=0, initial=-1e30)
    return corners(domain, low, high) if (low <= high).all() else np.zeros((0, 3))


@bare_kernel
def _bounds(
    start: int,
    stop: int,
    particles: np.ndarray,
    count: int,
    seconds: np.float32,
    bounds: np.ndarray,
) -> None:
    for block in range(start, stop):
        below = above = vec(-1e30, -1e30, -1e30)
        for n in range(block * BLOCK, min((block + 1) * BLOCK, count), WIDTH):
            state, now = load(particles, STATE, n), load_vec(particles, POSITION, n)
            free = (state > DEAD) & (state < HELD)
            later = now + load_vec(particles, VELOCITY, n) * seconds
            below = maximum(where(free, maximum(-now, -later), below), below)
            above = maximum(where(free, maximum(now, later), above), above)
        for axis, ends in enumerate(((below.x, above.x), (below.y, above.y), (below.z, above.z))):
            bounds[block, 0, axis], bounds[block, 1, axis] = (
                -reduce_max(ends[0]),
                reduce_max(ends[1]),
            )


def shift(particles: np.ndarray, count: int, old: Domain, gas: Gas) -> None:
    """Move the particles from the space and the cells of the `old` window to the gas's."""
    new = gas.domain
    change = (old.corner - new.corner).astype(np.float32)[:, None]
    grid = make_grid(old.shape, old.cell, old.open)

    def shift_some(start: int, stop: int) -> None:
        particles[:3, start:stop] += change
        cells = particles.view(np.int32)[GAS_CELL, start:stop]
        if not cells.any():  # As without colliders.
            return
        known = np.flatnonzero(cells)
        i, rest = np.divmod(cells[known] - grid["first"], grid["stride"][0])
        indices = np.array([i, *np.divmod(rest, grid["stride"][1])]).T + old.first - new.first
        inside = ((indices >= 0) & (indices < new.shape)).all(axis=1)
        cells[known] = gas.offsets(indices.T) * inside

    parallel(shift_some, count, grain=16 * BLOCK)
