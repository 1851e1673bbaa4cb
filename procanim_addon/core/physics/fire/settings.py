"""The settings that explosions and smoke share."""

from __future__ import annotations

from ...base.settings import Setting, Values, number, vector
from .. import field_settings
from ..guides import layout as guide_layout

FIXED: Values = {"keyable": False}
CONSTANT: Values = {"group": "Advanced", "keyable": False}

# fmt: off
MOTION = (
    number("swirl", 1.0, "How much the fire and smoke billow and curl", maximum=10, soft_maximum=3,
           title="Vorticity"),
    vector("wind", (0, 0, 0), "Velocity of the wind outside the domain", unit="m/s"),
)
FORCES = (*field_settings.SETTINGS, *guide_layout.SETTINGS)
SOLID_VIEW = Setting("solid_view", "bool", True,
                     "Also bake a small grid by which Solid view shows shaded smoke and the fire",
                     group="Volume", title="Solid View")
VELOCITY_GRID = Setting("volume_velocity", "bool", False,
                        "Also bake a velocity grid, which motion blur needs", group="Volume",
                        title="Velocity Grid")
EDGE_FADE = number("fade", 0.12,
                   "Smoke fades out near open sides, over this fraction of the domain",
                   group="Smoke", maximum=0.5, **FIXED, title="Edge Fade")
DISSOLVE = Setting("dissolve", "bool", True,
                   "Thin the smoke out unevenly, from well before the Edge Fade, so that even "
                   "thick smoke shows no side or ceiling", group="Smoke", title="Uneven Fade")
BUOYANCY = (
    vector("gravity", (0, 0, -9.81), "Acceleration due to gravity, in world space",
           group="Advanced", unit="m/s²"),
    number("buoyancy", 1.0, "How strongly hot gas rises", group="Advanced", maximum=100,
           soft_maximum=3),
)
# fmt: on
