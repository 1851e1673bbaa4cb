"""The settings of what a detonation does beyond its fire."""

from __future__ import annotations

from ...base.settings import Values, number

_BLAST: Values = {"group": "Blast", "keyable": False}

# fmt: off
SETTINGS = (
    number("shock", 1.0,
           "How hard a detonation hits the simulations that have this explosion as their Gas. "
           "At 0 they feel only its wind", maximum=100, soft_maximum=4, **_BLAST),
)
# fmt: on
