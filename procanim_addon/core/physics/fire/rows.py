"""The rows of a gas's fields that hold smoke, fuel and colour."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from ..gas.layout import HEAT
from .matter import Contents

#: Extinction, in 1/m.
SMOKE = HEAT + 1
#: The fuel of charges, if the gas carries any, in kg/m³.
FUEL = HEAT + 2


class Rows(NamedTuple):
    """Where the other rows are. 0 is for one that the gas does not carry."""

    charges: int
    fuel: int  # Of sources, in kg/m³, that is alight.
    unlit: int  # And that is not.
    #: The first of two. The lit fuel times how much faster it burns than that of the largest
    #: source; and times how much faster it heats and swells. Both are 0 for that source's fuel.
    pace: int
    #: The first of four: red, green and blue times a weight, and that weight. It is the smoke that
    #: is there or that the fuel will make, but has its own row to share the colour's errors.
    color: int


def rows_of(contents: Contents) -> Rows:
    firsts = itertools.accumulate(contents.widths, initial=SMOKE + 1)
    return Rows(*(first * bool(n) for first, n in zip(firsts, contents.widths, strict=False)))
