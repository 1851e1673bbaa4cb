"""The emitter's settings that change only how it is drawn."""

from __future__ import annotations

from ..settings import LOOK, number

SETTINGS = (
    number("scale", 1.0, "Drawn size, as a multiple of the radius", group=LOOK, maximum=1e6),
)
