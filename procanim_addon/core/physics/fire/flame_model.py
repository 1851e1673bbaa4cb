"""Derives how the smoke and the steady flames of sources behave. No Numba here.

The constants are in widths of the largest source, and in the times of `matter.time_of`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from ...base.settings import Values
from .matter import rates, time_of

#: The volume in which a fuel of 1 burns. It is fitted, to make flames as tall as real ones.
_FLAME_VOLUME = 3.6
#: The time in which rich fuel burns down, and the rate at which a flame swells.
_RICH_TIME, _EXPANSION = 3.5, 0.6
#: The width of old smoke, and the temperature of the air in K.
_PLUME_WIDTH, _AMBIENT = 5.0, 293.0
#: A source narrower than this many cells stirs the gas as one that wide does.
_MIN_CELLS = 8
#: The constants hold for a source `_CELLS` wide. A fitted power law corrects other widths.
_FEW_CELLS, _CELLS, _MANY_CELLS, _MIXING_EXPONENT = 5.0, 10.0, 18.0, 0.5
#: The soot from a fuel of 1, as a value of smoke.
_SOOT = 0.4
#: K above the air: the gas in a flame, and its glowing soot at the edge and in the core.
_GAS_HEAT, _EDGE_HEAT, _CORE_HEAT = 800.0, 1030.0, 1900.0
#: The time in which gas in a flame gets hot.
_HEATING_TIME = 0.15
#: The fuel that shows half a flame, and half its heat.
_HALF_FLAME, _HALF_HEAT = 0.4, 1.1
#: The width and lifetime of the patches in which a source gives more, and how much they differ.
_PATCH_SIZE, _PATCH_TIME, _FLICKER = 0.2, 0.8, 2.3
#: No flame is narrower than this many cells, unless its source is under that share of it: a spark
#: must not burn as a torch.
_NARROWEST, _SPARK = 1.2, 0.25


def dilution(size: float, cell: float) -> float:
    """Return how much the cells thin a narrower source's fuel, which would else burn at once."""
    return min(max(size / (_NARROWEST * cell), _SPARK), 1.0) ** 3


@dataclass(frozen=True)
class FlameModel:
    """The physical quantities of what sources give."""

    settings: Values
    size: float  # The width of the largest source, in m.
    cell: float  # The side of the gas's cells, in m.
    #: The factor on the fuel's concentration in a flame. See `dilution`.
    diluted: float = 1.0

    @property
    def time(self) -> float:
        return time_of(self.size)

    @property
    def swirl_size(self) -> float:
        """The width of the source that the swirls are scaled to."""
        return max(self.size, _MIN_CELLS * self.cell)

    @property
    def swirl_time(self) -> float:
        return time_of(self.swirl_size)

    @property
    def _slowness(self) -> float:
        """The factor on the time that fuel takes to burn.

        Coarse cells mix fuel with air sooner, so they burn it more slowly to give as tall a flame.
        """
        cells = min(max(self.size / self.cell, _FEW_CELLS), _MANY_CELLS)
        return self.settings.get("flame_size", 1.0) * (_CELLS / cells) ** _MIXING_EXPONENT

    @property
    def length_scale(self) -> float:
        """The width of old smoke, which decides how thin it may be and still show."""
        return _PLUME_WIDTH * self.size

    @property
    def ambient(self) -> float:
        return self.settings.get("ambient_temperature", _AMBIENT)

    @property
    def burn_rate(self) -> float:
        """The fuel that burns a second in a cubic metre of flame, in kg."""
        volume = _FLAME_VOLUME * self.size**3 / self.diluted
        return rates(self.size).fuel / (volume * self._slowness)

    @property
    def rich_time(self) -> float:
        """The time in which rich fuel burns down, however much there is."""
        return _RICH_TIME * self.time * self._slowness

    @property
    def expansion(self) -> float:
        """φ in a flame, in 1/s."""
        return _EXPANSION / self.time

    @property
    def soot(self) -> float:
        """The area that the soot of a kilogram of fuel blacks out, in m²."""
        smoke, fuel, _ = rates(self.size)
        return _SOOT * self.settings["soot"] * smoke / fuel

    @property
    def heating(self) -> float:
        """The share of the way to `gas_heat` that burning 1 kg/m³ takes the gas, at first."""
        return 1 / (self.burn_rate * _HEATING_TIME * self.time)

    @property
    def half_fuels(self) -> tuple[float, float]:
        """The fuel in kg/m³ that shows half the greatest flame, and half the greatest heat."""
        unit = rates(self.size).fuel * self.time / self.size**3 * self.diluted
        return _HALF_FLAME * unit, _HALF_HEAT * unit

    gas_heat, edge_heat, core_heat = _GAS_HEAT, _EDGE_HEAT, _CORE_HEAT

    @property
    def flicker(self) -> float:
        return _FLICKER * self.settings.get("flicker", 1.0)

    @property
    def patch_time(self) -> float:
        return _PATCH_TIME * self.time

    @property
    def patch_size(self) -> float:
        return max(_PATCH_SIZE * self.size, 3 * self.cell)

    def smoke_left(self, seconds: float) -> float:
        """Return the share of the smoke that has not faded after so long."""
        life = self.settings["smoke_life"]
        return math.exp(-2 * seconds / life) if life else 1.0
