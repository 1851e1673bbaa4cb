"""The shock of one detonation, and how hard it hits. No Numba here.

An incompressible gas has no shock, so this is a model beside it. docs/methods/blast.md has it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

#: Of the front, in m/s.
FRONT_SPEED = 340.0
#: Far from the charge, the push falls as this power of the distance.
_FALLOFF = 1.5
#: `Shock.air_load` for each metre of the fireball's radius, in kg/m³.
_AIR_LOAD = 200.0
#: The shock goes by way of this many points round the charge, which softens its shadows.
WAYPOINTS = 32
#: In radii of the fireball: how far out those are, and how far above the charge's centre the paths
#: to them start, so that a charge that is half sunk in the ground is above it.
_REACH, _LIFT = 0.5, 0.03
#: A path that meets a collider has its waypoint this share of the way there.
CLEARANCE = 0.8


class Shock(NamedTuple):
    """A front that leaves a charge. Bakes store these as rows of numbers, in this order."""

    frame: float  # Of the gas's bake, at which it leaves.
    x: float  # The charge's centre in the world, in m.
    y: float
    z: float
    radius: float  # Of the charge's fireball, in m.
    speed: float  # Of the air behind the front, at the centre, in m/s.
    duration: float  # Seconds for which that air blows.

    @property
    def centre(self) -> np.ndarray:
        return np.array([self.x, self.y, self.z])

    @property
    def air_load(self) -> float:
        """The impulse on a fixed square metre, over the air's speed, in kg/m²."""
        return _AIR_LOAD * self.radius

    def ways_round(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the start (3, 1) and the paths (3, n) to the waypoints, on a Fibonacci spiral."""
        steps = np.arange(WAYPOINTS) + 0.5
        z, azimuth = 1 - 2 * steps / WAYPOINTS, steps * np.pi * (3 - np.sqrt(5))
        ring = np.sqrt(1 - z * z)
        directions = np.array([ring * np.cos(azimuth), ring * np.sin(azimuth), z])
        return np.array([[0], [0], [_LIFT * self.radius]]), directions * (_REACH * self.radius)

    def air_speed(self, distance: np.ndarray) -> np.ndarray:
        """Return the speed of the air behind the front, in the open, in m/s."""
        return self.speed * (1 + (distance / self.radius) ** 2) ** (-_FALLOFF / 2)

    def share(self, area_per_mass: np.ndarray | float) -> np.ndarray:
        """Return how much of the air's speed a free body gets, by the m² it presents for each kg.

        A heavy one takes the whole impulse. A light one yields, and never outruns the air.
        """
        load = np.multiply(area_per_mass, self.air_load)
        return load / (1 + load)
