"""What sources give to a gas, and how much of it for their size. No Numba here.

A source is a scale model of one that is 1 m wide: speeds and times go as the root of its width
(Froude scaling), so a match and a house look alike but for their pace.
"""

from __future__ import annotations

import math
from typing import NamedTuple

#: The gravity that the scaling assumes, in m/s².
_GRAVITY = 9.81
#: kg/s from a source 1 m wide: 1,110 kW at 30 MJ/kg, which is a Q* of 1 in Heskestad's correlation.
_FUEL_RATE = 0.037
#: From that source, in m²/s: enough to hide what is behind its plume.
_SMOKE_RATE = 4.5
#: And in K·m³/s: about a fifth of its fire's heat.
_HEAT_RATE = 200.0
#: Gas this many kelvin above the ambient air lights a source or its fuel, as it would wood.
IGNITION_HEAT = 300.0


class Rates(NamedTuple):
    """What a whole source gives in a second, at a value of 1."""

    smoke: float  # m²/s: the area that it blacks out.
    fuel: float  # kg/s.
    heat: float  # K·m³/s.


class Contents(NamedTuple):
    """What a gas carries besides heat and smoke. What it does not carry costs nothing."""

    charges: bool = False  # The fuel of charges, which burns only when it is hot.
    fuel: bool = False  # The fuel of sources.
    unlit: bool = False  # Some of that, which waits for heat.
    paces: bool = False  # How fast that burns, if the sources differ in size.
    color: bool = False

    @property
    def widths(self) -> tuple[int, ...]:
        """The rows that each of those takes."""
        return self.charges, self.fuel, self.unlit, 2 * self.paces, 4 * self.color

    @property
    def scalars(self) -> int:
        """The rows that it needs in the gas."""
        return 1 + sum(self.widths)


def size_of(area: float, extent: float) -> float:
    """Return a source's width: that of a ball with its area, but at most its longest side."""
    return min(math.sqrt(area / math.pi), extent)


def rates(size: float) -> Rates:
    """Return the rates of a source that is `size` metres wide."""
    return Rates(_SMOKE_RATE * size**1.5, _FUEL_RATE * size**2.5, _HEAT_RATE * size**2.5)


def time_of(size: float) -> float:
    """Return the time in which a source's gas rises about its own width, in s."""
    return math.sqrt(size / _GRAVITY)
