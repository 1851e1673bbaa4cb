"""Derives the fire's physical quantities from the artist's settings. No Numba here.

The constants in the settings are those of a fireball 3 m wide. Any other size is a scale model of
that one, in which times go as the root of lengths (Froude scaling), so that it looks the same but
for its pace.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from ...base.settings import Values

AIR_DENSITY, AIR_HEAT_CAPACITY, FUEL_DENSITY = 1.2, 718.0, 800.0
_REFERENCE_SIZE = 3.0
#: Of the ball that `size` names, the share that is new gas. The rest is entrained air.
_NEW_GAS = 0.55
#: Kilograms of fuel for each cubic metre of that.
_LOADING = 0.06
#: The least share of the new gas that comes from the detonation, and not from burning.
_MIN_BLAST = 0.15
#: At a violence of 1: when the detonation peaks, in s, and how fast it throws its fuel, in m/s.
_BLAST_TIME, _THROW_SPEED = 0.03, 15.0
#: The mass extinction coefficient of soot, in m²/kg.
_EXTINCTION = 5500.0


@dataclass(frozen=True)
class FireModel:
    """The physical quantities of an explosion. All amounts are for a charge of strength 1."""

    settings: Values

    @property
    def length_scale(self) -> float:
        return self.settings["size"] / _REFERENCE_SIZE

    @property
    def time_scale(self) -> float:
        return math.sqrt(self.length_scale)

    @property
    def gas_volume(self) -> float:
        """The new gas that a charge makes, in m³."""
        return _NEW_GAS * math.pi / 6 * self.settings["size"] ** 3

    @property
    def fuel_mass(self) -> float:
        return _LOADING * self.gas_volume * max(self.settings["fuel"], 1e-6)

    @property
    def burn_time(self) -> float:
        return (
            self.settings["burn_time"]
            * self.time_scale
            * math.sqrt(max(self.settings["fuel"], 0.1))
        )

    @property
    def blast_volume(self) -> float:
        """The part of `gas_volume` that the detonation makes, and not the burning."""
        burnt = self.fuel_mass * self.settings["gas_yield"]
        rest = max(self.gas_volume - burnt, _MIN_BLAST * self.gas_volume)
        return rest * min(self.settings["violence"], 1)

    @property
    def blast_time(self) -> float:
        return _BLAST_TIME * self.time_scale / math.sqrt(max(self.settings["violence"], 0.1))

    @property
    def throw_speed(self) -> float:
        return _THROW_SPEED * self.time_scale * self.settings["violence"]

    @property
    def ambient(self) -> float:
        return self.settings["ambient_temperature"]

    @property
    def max_heat(self) -> float:
        """The greatest temperature, in K above the ambient air."""
        return self.settings["max_temperature"] - self.settings["ambient_temperature"]

    @property
    def ignition_heat(self) -> float:
        """The ignition temperature, in K above the ambient air."""
        return self.settings["ignition_temperature"] - self.settings["ambient_temperature"]

    @property
    def diffusion(self) -> float:
        return self.settings["diffusion"] * self.length_scale**2 / self.time_scale

    @property
    def drag(self) -> float:
        """A whole grain's deceleration over its speed squared, in 1/m."""
        return self.settings["grain_drag"] * self._area_per_kilogram / self.length_scale

    @property
    def conductance(self) -> float:
        """A whole grain's conductance over its mass, in W/kg·K."""
        return self.settings["heat_exchange"] * self._area_per_kilogram / self.time_scale

    @property
    def _area_per_kilogram(self) -> float:
        return 3 / (4 * math.pi * FUEL_DENSITY * self.settings["grain_radius"])

    @property
    def extinction(self) -> float:
        """The area that the soot of a kilogram of burnt fuel blacks out, in m²."""
        return _EXTINCTION / self.length_scale * self.settings["soot"] * self.settings["soot_yield"]

    @property
    def full_burn_rate(self) -> float:
        """The fuel that burns a second in a cubic metre of full flame, in kg."""
        return _LOADING / (self.settings["burn_time"] * self.time_scale)
