"""Keeps the gas's window round the particles, and the particles in the window's space."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_kernel
from ...compute.lanes import WIDTH, load, maximum, reduce_max, splat, where
from ...physics.gas.domain import Domain
from ...physics.gas.fluid import Gas
from ...physics.gas.layout import make_grid
from ...physics.gas.window import corners
from .particle_rows import DEAD, GAS_CELL, HELD, POSITION, STATE, VELOCITY


def reach(particles: np.ndarray, count: int, seconds: float, domain: Domain) -> np.ndarray:
    """Return world points round the free particles, now and after so long at their speeds."""
    bounds = np.empty((2, 3))
    _bounds(particles, count, np.float32(seconds), bounds)
    return corners(domain, *bounds) if (bounds[0] <= bounds[1]).all() else np.zeros((0, 3))


@bare_kernel
def _bounds(particles: np.ndarray, count: int, seconds: np.float32, bounds: np.ndarray) -> None:
    for axis in range(3):
        below = above = splat(-1e30)
        for n in range(0, count, WIDTH):
            state, now = load(particles, STATE, n), load(particles, POSITION + axis, n)
            free = (state > DEAD) & (state < HELD)
            later = now + load(particles, VELOCITY + axis, n) * seconds
            below = maximum(where(free, maximum(-now, -later), below), below)
            above = maximum(where(free, maximum(now, later), above), above)
        bounds[0, axis], bounds[1, axis] = -reduce_max(below), reduce_max(above)


def shift(particles: np.ndarray, count: int, old: Domain, gas: Gas) -> None:
    """Move the particles from the space and the cells of the `old` window to the gas's."""
    new = gas.domain
    particles[:3, :count] += (old.corner - new.corner).astype(np.float32)[:, None]
    cells = particles.view(np.int32)[GAS_CELL, :count]
    known, grid = np.flatnonzero(cells), make_grid(old.shape, old.cell, old.open)
    i, rest = np.divmod(cells[known] - grid["first"], grid["stride"][0])
    indices = np.array([i, *np.divmod(rest, grid["stride"][1])]).T + old.first - new.first
    inside = ((indices >= 0) & (indices < new.shape)).all(axis=1)
    cells[known] = gas.offsets(indices.T) * inside
