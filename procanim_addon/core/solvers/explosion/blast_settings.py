"""The settings of what a detonation does beyond its fire."""

from __future__ import annotations

from ...base.settings import Setting, Values, number

_BLAST: Values = {"group": "Blast", "keyable": False}

# fmt: off
SETTINGS = (
    number("shock", 1.0,
           "How hard a detonation hits the simulations that have this explosion as their Gas. "
           "At 0 they feel only its wind", maximum=100, soft_maximum=4, **_BLAST),
    number("dust", 0.0, "Thickness of the ring of dust that a charge near the ground raises",
           maximum=10, soft_maximum=3, **_BLAST),
    Setting("debris", "int", 0,
            "Number of pieces that a charge on the ground throws. Each leaves a trail of smoke",
            maximum=2000, soft_maximum=100, **_BLAST),
)
# fmt: on
