"""Hair's volume and hair-on-hair friction, through a coarse grid.

The points' masses and momenta are spread over the grid with quadratic B-splines. Friction draws
each point's velocity toward the mean around it, and where hair is denser than it was modelled, a
pressure pushes it apart. The grid is made afresh for each step.
"""

from __future__ import annotations

import math

import numpy as np

from ....base.settings import Values
from ....compute.jit import helper, kernel
from ..mesh import Mesh
from .rods import find_roots

#: Cells along an axis. Beyond this the grid wraps round, which bounds its memory.
_MAX_CELLS = 128
#: Cells along a typical strand. With more, neighbouring strands would not feel each other.
_MAX_CELLS_A_STRAND = 12
#: In 1/s: how fast velocities are evened out at a friction of 1.
_FRICTION_RATE = 100
#: In cells a second: the speed of pressure waves at a volume of 1. That is one cell in the longest
#: step, and the forces, which hold for a step, would be unstable at about twice as much.
_WAVE_SPEED = 96


class HairGrid:
    """Finds the accelerations that strands give each other."""

    def __init__(self, mesh: Mesh, masses: np.ndarray) -> None:
        roots = find_roots(mesh)
        self._masses, self._roots = masses / masses.mean(), roots
        strand_length = mesh.lengths(mesh.edges).sum() / len(roots)
        # As if the roots filled a disc.
        root_spacing = math.sqrt(2 * math.pi * mesh.points[roots].var(axis=0).sum() / len(roots))
        cell = max(strand_length / _MAX_CELLS_A_STRAND, min(root_spacing, strand_length / 4))
        #: In metres.
        self.cell = max(cell, mesh.spacing)
        self._rest_densities = self._sampled(mesh.points, np.zeros_like(mesh.points))[-1][:, 3]
        # Else a wisp that met the bulk of the hair would be under an enormous pressure.
        typical = np.average(self._rest_densities, weights=masses)
        self._scales = np.maximum(self._rest_densities, typical)

    def _sampled(self, positions: np.ndarray, velocities: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the positions in cells, the grid, and the momentum and density at each point."""
        # The grid moves with the roots, so hair that only travels does not pass through its cells.
        places = (positions - positions[self._roots].mean(axis=0)) / self.cell
        places -= np.floor(places.min(axis=0)) - 1
        grid = np.zeros((*np.minimum(places.max(axis=0) + 3, _MAX_CELLS).astype(int), 5), "f4")
        return places, grid, _spread_and_sample(places, velocities, self._masses, grid)

    def accelerations(
        self, positions: np.ndarray, velocities: np.ndarray, settings: Values, seconds: float
    ) -> np.ndarray:
        """Return (n, 3) in m/s², to hold for a step of `seconds`."""
        halfway = positions + velocities * (seconds / 2)
        if not np.isfinite(halfway).all():  # The end of the frame reports that.
            return np.zeros_like(halfway)
        places, grid, sampled = self._sampled(halfway, velocities)
        densities = sampled[:, 3]
        blend = -math.expm1(-settings["hair_friction"] * _FRICTION_RATE * seconds)
        found = (sampled[:, :3] / densities[:, None] - velocities) * (blend / seconds)
        if settings["hair_volume"]:
            excess = ((densities - self._rest_densities) / self._scales).clip(0, 1)
            stiffness = settings["hair_volume"] * min(_WAVE_SPEED, 1 / seconds) ** 2 * self.cell
            found -= _energy_gradient(places, self._masses, excess / self._scales, grid) * stiffness
        return found


@helper
def _stencil(
    place: np.ndarray, grid: np.ndarray, nodes: np.ndarray, weights: np.ndarray, slopes: np.ndarray
) -> None:
    """Fill, for each axis, the three nodes round a place, their weights and those ones' slopes."""
    for axis in range(3):
        nearest = int(place[axis] + 0.5)
        offset = place[axis] - nearest
        for i in range(3):
            nodes[axis, i] = (nearest - 1 + i) % grid.shape[axis]
        weights[axis, 0], slopes[axis, 0] = 0.5 * (offset - 0.5) ** 2, offset - 0.5
        weights[axis, 1], slopes[axis, 1] = 0.75 - offset**2, -2 * offset
        weights[axis, 2], slopes[axis, 2] = 0.5 * (offset + 0.5) ** 2, offset + 0.5


@kernel
def _spread_and_sample(
    places: np.ndarray, velocities: np.ndarray, masses: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    """Add momentum and mass to the grid's first four channels, and return them at each point."""
    nodes, weights, slopes = np.empty((3, 3), np.uint32), np.empty((3, 3)), np.empty((3, 3))
    sampled = np.zeros((len(places), 4))
    for spreading in (True, False):
        for point in range(len(places)):
            _stencil(places[point], grid, nodes, weights, slopes)
            for i in range(3):
                for j in range(3):
                    for k in range(3):
                        x, y, z = nodes[0, i], nodes[1, j], nodes[2, k]
                        weight = weights[0, i] * weights[1, j] * weights[2, k]
                        if spreading:
                            weight *= masses[point]
                            for axis in range(3):
                                grid[x, y, z, axis] += weight * velocities[point, axis]
                            grid[x, y, z, 3] += weight
                        else:
                            for channel in range(4):
                                sampled[point, channel] += weight * grid[x, y, z, channel]
    return sampled


@kernel
def _energy_gradient(
    places: np.ndarray, masses: np.ndarray, pressures: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    """Return the gradient of the energy by each point's place, over its mass.

    `pressures` are the slopes of each point's energy by its density. Moving a point changes its own
    density, and those of the others through the grid's last channel.
    """
    nodes, weights, slopes = np.empty((3, 3), np.uint32), np.empty((3, 3)), np.empty((3, 3))
    gradient = np.zeros((len(places), 3))
    for spreading in (True, False):
        for point in range(len(places)):
            if spreading and not pressures[point]:
                continue
            _stencil(places[point], grid, nodes, weights, slopes)
            for i in range(3):
                for j in range(3):
                    for k in range(3):
                        x, y, z = nodes[0, i], nodes[1, j], nodes[2, k]
                        a, b, c = weights[0, i], weights[1, j], weights[2, k]
                        if spreading:
                            grid[x, y, z, 4] += a * b * c * masses[point] * pressures[point]
                        else:
                            value = pressures[point] * grid[x, y, z, 3] + grid[x, y, z, 4]
                            gradient[point, 0] += slopes[0, i] * b * c * value
                            gradient[point, 1] += a * slopes[1, j] * c * value
                            gradient[point, 2] += a * b * slopes[2, k] * value
    return gradient
