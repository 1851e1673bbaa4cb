"""From an artist's words to physical quantities. No Numba here.

The constants in the settings are those of a fireball 3 m wide. Another size is a scale model of
that one, in which times go as the root of lengths, so that it looks the same but for its pace.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...base.job import Chunk, Job
from ...base.settings import Values
from ...physics.gas.domain import Domain
from . import charges_layout as charge

AIR_DENSITY, AIR_HEAT_CAPACITY, FUEL_DENSITY = 1.2, 718.0, 800.0
_MODEL_SIZE = 3.0
#: Of the ball that `size` names, the share that is new gas. The rest is air that it folds in.
_NEW_GAS = 0.55
#: Kilograms of fuel for each cubic metre of that.
_LOADING = 0.06
#: The least share of the new gas that comes from the detonation, and not from burning.
_LEAST_BLAST = 0.15
#: At a violence of 1: when the detonation peaks, in s, and how fast it throws its fuel, in m/s.
_BLAST_TIME, _THROW = 0.03, 15.0
#: m²/kg: how much light soot stops.
_EXTINCTION = 5500.0


@dataclass(frozen=True)
class Recipe:
    """All amounts are for a charge of strength 1."""

    settings: Values

    @property
    def length(self) -> float:
        return self.settings["size"] / _MODEL_SIZE

    @property
    def time(self) -> float:
        return math.sqrt(self.length)

    @property
    def volume(self) -> float:
        return _NEW_GAS * math.pi / 6 * self.settings["size"] ** 3

    @property
    def fuel_mass(self) -> float:
        return _LOADING * self.volume * max(self.settings["fuel"], 1e-6)

    @property
    def burn_time(self) -> float:
        return self.settings["burn_time"] * self.time * math.sqrt(max(self.settings["fuel"], 0.1))

    @property
    def blast_volume(self) -> float:
        burnt = self.fuel_mass * self.settings["gas_yield"]
        rest = max(self.volume - burnt, _LEAST_BLAST * self.volume)
        return rest * min(self.settings["violence"], 1)

    @property
    def blast_time(self) -> float:
        return _BLAST_TIME * self.time / math.sqrt(max(self.settings["violence"], 0.1))

    @property
    def throw(self) -> float:
        return _THROW * self.time * self.settings["violence"]

    @property
    def span(self) -> float:
        """From the ambient temperature to the greatest."""
        return self.settings["max_temperature"] - self.settings["ambient_temperature"]

    @property
    def ignition(self) -> float:
        """Above the ambient temperature."""
        return self.settings["ignition_temperature"] - self.settings["ambient_temperature"]

    @property
    def diffusion(self) -> float:
        return self.settings["diffusion"] * self.length**2 / self.time

    @property
    def drag(self) -> float:
        """A whole grain's deceleration over its speed squared, in 1/m."""
        return self.settings["grain_drag"] * self._area_a_kilogram / self.length

    @property
    def exchange(self) -> float:
        """A whole grain's conductance over its mass, in W/kg·K."""
        return self.settings["heat_exchange"] * self._area_a_kilogram / self.time

    @property
    def _area_a_kilogram(self) -> float:
        return 3 / (4 * math.pi * FUEL_DENSITY * self.settings["grain_radius"])

    @property
    def darkness(self) -> float:
        """The area that the soot of a kilogram of burnt fuel blacks out, in m²."""
        return _EXTINCTION / self.length * self.settings["soot"] * self.settings["soot_yield"]

    @property
    def blaze(self) -> float:
        """The fuel that burns a second in a cubic metre of full flame, in kg."""
        return _LOADING / (self.settings["burn_time"] * self.time)


def with_charges(inputs: Chunk, domain: Domain) -> tuple[np.ndarray, Chunk]:
    """The charges' kinds, and the chunk with them in the domain's space; at least one."""
    job, arrays = inputs.job, dict(domain.localised(inputs).arrays)
    if charge.KINDS in job.static:
        arrays[charge.MATRICES] = domain.matrices(arrays[charge.MATRICES])
        return job.static[charge.KINDS], Chunk(job, inputs.index, arrays)
    size, samples = job.settings["size"], len(job.sample_frames(inputs.index))
    matrix = np.diag([*[min(size / 8, domain.size.min() / 4)] * 3, 1])
    matrix[:3, 3] = *domain.size[:2] / 2, min(0.45 * size, 0.3 * domain.size[2])
    arrays[charge.MATRICES] = np.tile(matrix, (samples, 1, 1, 1))
    values = [charge.SETTINGS[name].default for name in charge.NUMBERS]
    arrays[charge.VALUES] = np.tile(values, (samples, 1, 1))
    return np.array([[charge.SPHERE, 0]]), Chunk(job, inputs.index, arrays)


def portions(kinds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each charge's fuel, in charges of strength 1. A jet's is that of its first second."""
    duration = values[:, charge.DURATION]
    lasting = np.where((kinds[:, 0] == charge.JET) & (duration > 0), np.minimum(duration, 1), 1)
    return values[:, charge.STRENGTH] * lasting


def has_particles(job: Job) -> bool:
    return job.settings["particle_count"] > 0
