"""The rows of a gas's fields that hold smoke, fuel and colour."""

from __future__ import annotations

from typing import NamedTuple

from ..gas.layout import HEAT

#: Extinction, in 1/m.
SMOKE = HEAT + 1
#: The fuel of charges, if the gas carries any, in kg/m³.
FUEL = HEAT + 2


class Rows(NamedTuple):
    """Where the other rows are. 0 is for one that the gas does not carry."""

    charges: int
    fuel: int  # Of sources, in kg/m³.
    #: The first of four: red, green and blue times a weight, and that weight. It is the smoke that
    #: is there or that the fuel will make, but has its own row to share the colour's errors.
    color: int


def rows_of(charges: bool, fuel: bool, color: bool) -> Rows:
    return Rows(FUEL * charges, (FUEL + charges) * fuel, (FUEL + charges + fuel) * color)
