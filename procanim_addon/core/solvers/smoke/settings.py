"""The settings of smoke and fire."""

from __future__ import annotations

from ...base.settings import Setting, number
from ...physics.fire import flame_look, look
from ...physics.fire.settings import (
    BUOYANCY,
    CONSTANT,
    DISSOLVE,
    EDGE_FADE,
    FIXED,
    FORCES,
    MOTION,
    SOLID_VIEW,
    VELOCITY_GRID,
)
from ...physics.fire.sources.layout import SOURCES
from ...physics.gas.settings import ADAPTIVE, CFL, OPENINGS, RESOLUTION

# fmt: off
SETTINGS = (
    RESOLUTION,
    SOURCES,
    number("flame_size", 1.0,
           "Multiplies the room that the flames take. Larger flames burn their fuel more slowly",
           minimum=0.01, maximum=100, soft_maximum=4, **FIXED),
    number("soot", 1.0, "Thickness of the smoke that fire leaves. At 0 it burns without smoke",
           maximum=100, soft_maximum=4, **FIXED, title="Flame Smoke"),
    *MOTION,
    *FORCES,
    *OPENINGS,
    Setting("upres", "int", 1,
            "Number of volume voxels along each side of a simulation cell. "
            "Above 1, fine swirls are added to the smoke and the flames",
            group="Volume", minimum=1, maximum=8, soft_maximum=4, title="Upres Factor"),
    Setting("markers", "int", 0,
            "Number of particles born per second, which carry the smoke. They keep thin ribbons "
            "sharp, at a high Upres Factor. At 0 the grid carries it, which suits thick smoke",
            group="Volume", maximum=10_000_000, soft_maximum=500_000, unit="1/s"),
    VELOCITY_GRID,
    SOLID_VIEW,
    number("smoke_life", 0.0, "Time in which the smoke fades away. At 0 it never does",
           group="Smoke", unit="s", maximum=1e5, soft_maximum=30, **FIXED, title="Dissolve Time"),
    number("weight", 0.0, "How heavy the smoke is. At 1, smoke that has cooled sinks and pools",
           group="Smoke", minimum=-10, maximum=10, soft_maximum=2),
    EDGE_FADE,
    DISSOLVE,
    *BUOYANCY,
    number("cooling", 1.0, "Multiplies how fast hot gas cools", maximum=100, soft_maximum=4,
           **CONSTANT),
    number("flicker", 1.0, "How unevenly the sources give fuel and heat. At 0 flames are calm",
           maximum=3, **CONSTANT),
    number("size", 0.0,
           "Width of a typical source, which sets the pace of burning and the size of swirls. "
           "At 0 each source burns at its own pace, and the largest sets the swirls",
           unit="m", maximum=1e5, soft_maximum=10, **CONSTANT),
    ADAPTIVE,
    CFL,
    *flame_look.FLAME_SHADING,
    look.VOLUME_MATERIAL,
)
# fmt: on
