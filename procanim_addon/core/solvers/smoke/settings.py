"""The settings of smoke and fire."""

from __future__ import annotations

from ...base.settings import number
from ...physics.fire import look
from ...physics.fire.settings import CONSTANTS, FADING, FIXED, MOTION, VELOCITY_GRID
from ...physics.gas.settings import CFL, OPENINGS, RESOLUTION

# fmt: off
SETTINGS = (
    RESOLUTION,
    number("size", 3.0, "Width of the fire or the plume. It sets the pace and the size of swirls",
           unit="m", minimum=1e-3, maximum=1e5, soft_maximum=50, **FIXED),
    number("soot", 1.0, "Thickness of the smoke that fire leaves. At 0 it burns without smoke",
           maximum=100, soft_maximum=4, **FIXED),
    *MOTION,
    *OPENINGS,
    VELOCITY_GRID,
    *FADING,
    *CONSTANTS,
    CFL,
    *look.SHADING,
    look.VOLUME_MATERIAL,
)
# fmt: on
