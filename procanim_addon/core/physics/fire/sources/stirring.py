"""Gives the gas a source's velocity, and the volume that it blows out."""

from __future__ import annotations

import numpy as np

from ...gas.fluid import Gas
from ...gas.projection import EXPANSION

#: Gas that passes through a surface keeps e to the minus this of its own velocity.
_GRIP = 4.0


def cells_of(gas: Gas, position: np.ndarray) -> np.ndarray:
    """Return the offsets of the cells that hold points (3, n), which are all in the grid."""
    return gas.offsets((position / gas.domain.cell).astype(np.int64))


def drag(gas: Gas, position: np.ndarray, velocity: np.ndarray, exposure: np.ndarray) -> None:
    """Draw the gas towards the points' velocities (3, n). `exposure` is their m² times seconds.

    So a source that is thinner than a cell moves that much less air.
    """
    cells, which = np.unique(cells_of(gas, position), return_inverse=True)
    passes = exposure * np.linalg.norm(velocity, axis=0) * (_GRIP / gas.domain.cell**3)
    totals = np.bincount(which, passes)
    blend = -np.expm1(-totals)
    for axis, stride in enumerate(gas.grid["stride"]):
        target = np.bincount(which, passes * velocity[axis]) / np.maximum(totals, 1e-30)
        for faces in (cells, cells + stride):
            gas.fields[axis, faces] += blend * (target - gas.fields[axis, faces])


def expand(gas: Gas, position: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Add gas at the points, in m³/s. Return the cells whose expansion must be cleared later."""
    cells, which = np.unique(cells_of(gas, position), return_inverse=True)
    gas.pressure[EXPANSION, cells] += np.bincount(which, rates) / gas.domain.cell**3
    return cells
