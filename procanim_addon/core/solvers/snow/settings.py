"""The snow's settings."""

from __future__ import annotations

import math
from dataclasses import replace

from ...base.settings import LOOK, Setting, Values, number, vector
from ...physics import field_settings
from ...physics.gas import settings as gas

#: One cm/h, in m/s.
CM_AN_HOUR = 0.01 / 3600

_DRIFTS: Values = {"group": "Drifts"}
_FLAKES: Values = {"group": "Flakes"}

# fmt: off
SETTINGS = (
    gas.RESOLUTION,
    number("snowfall", 2.0,
           "Depth of snow that open ground gains in an hour. 1 is light snow, and 5 is a blizzard",
           unit="cm/h", maximum=1e4, soft_maximum=10),
    vector("wind", (0, 0, 0), "Velocity of the wind outside the domain", unit="m/s"),
    number("time_lapse", 1800.0,
           "Snow builds up and drifts this many times faster than in real life, while flakes fall "
           "at their natural speed. 3600 is one hour per second", minimum=1e-3, maximum=1e7,
           soft_maximum=20_000, title="Time-Lapse"),
    Setting("flake_count", "int", 10_000,
            "Number of flakes in the air for each cm/h of snowfall. "
            "More flakes give smoother drifts, not more snow", minimum=1, soft_maximum=500_000,
            title="Flakes"),
    Setting("detail", "int", 2, "Number of snow surface cells along each side of a wind cell",
            minimum=1, maximum=8, title="Upres Factor"),

    number("fall_speed", 1.0, "Falling speed of a typical flake in still air", unit="m/s",
           minimum=0.05, maximum=50, soft_maximum=3, keyable=False, **_FLAKES),
    number("fall_random", 0.25, "How much flakes vary in falling speed, as a fraction", maximum=0.9,
           keyable=False, **_FLAKES, title="Speed Random"),
    number("turbulence", 0.0, "Speed of the swirling air that makes flakes flutter", unit="m/s",
           maximum=100, soft_maximum=3, **_FLAKES),
    number("turbulence_size", 1.5, "Width of the largest swirls", unit="m", minimum=1e-3,
           maximum=1e5, soft_maximum=10, keyable=False, needs=("turbulence",), **_FLAKES),
    Setting("start_full", "bool", True,
            "Start with the air already full of flakes on the first frame", **_FLAKES),

    number("start_depth", 0.0,
           "Depth of the snow that already lies on uncovered surfaces at the start", unit="m",
           maximum=1e4, soft_maximum=1, keyable=False, **_DRIFTS),
    number("repose", math.radians(45), "Snow slides down slopes that are steeper than this",
           unit="rad", minimum=math.radians(5), maximum=math.radians(85), title="Angle of Repose",
           **_DRIFTS),
    number("cohesion", 0.0,
           "Depth of snow that can stand upright at an edge, such as on a roof or a post", unit="m",
           maximum=100, soft_maximum=0.5, **_DRIFTS),
    number("lift_speed", 4.0, "Wind faster than this lifts settled snow", unit="m/s", minimum=0.01,
           maximum=1e4, soft_maximum=15, **_DRIFTS),
    number("erosion", 2.0, "How fast a wind of 1.4 times Lift Speed removes settled snow",
           unit="cm/h", maximum=1e4, soft_maximum=30, **_DRIFTS),
    number("stickiness", 0.5,
           "Fraction of landing snow that stays put when the wind is at Lift Speed. "
           "In still air all of it stays", minimum=0.05, maximum=1, **_DRIFTS),
    number("hop_height", 0.5, "How high a typical lifted flake is thrown", unit="m", maximum=100,
           soft_maximum=2, **_DRIFTS),
    number("creep", 1.0, "How fast the wind smooths the settled snow", maximum=100, soft_maximum=4,
           **_DRIFTS),
    number("blown_in", 1.0,
           "Amount of loose snow that the wind brings from outside the domain while it snows. "
           "1 is all that it would lift there. At 0 the upwind ground is blown bare", maximum=1,
           **_DRIFTS),

    *field_settings.SETTINGS,
    *gas.OPENINGS,
    replace(gas.CFL, default=2.0),

    Setting("show_flakes", "bool", True, "Draw the falling snow", group=LOOK),
    number("flake_size", 0.01, "Width of a typical flake", group=LOOK, unit="m", maximum=100,
           soft_maximum=0.1),
    number("size_random", 0.5, "How much flakes vary in size, as a fraction", group=LOOK,
           maximum=1),
    number("lifted_size", 0.6, "Size of flakes lifted by the wind, as a fraction of Flake Size",
           group=LOOK, maximum=100, soft_maximum=2),
    Setting("crystals", "bool", False,
            "Draw flakes as star meshes instead of points, for a material of your own",
            group=LOOK),
    Setting("flake_material", "material", None,
            "Material of the flakes. If empty, a built-in one is used", group=LOOK),
    Setting("show_surface", "bool", True, "Draw the settled snow", group=LOOK),
    number("smoothing", 2.0,
           "Number of smoothing passes, which round off the edges of the settled snow", group=LOOK,
           maximum=50, soft_maximum=8),
    number("lumps", 0.0, "Height of small bumps on the settled snow, finer than the simulation",
           group=LOOK, unit="m", maximum=10, soft_maximum=0.1),
    number("dusting", 0.01, "The ground shows through snow that is thinner than this", group=LOOK,
           unit="m", maximum=10, soft_maximum=0.1),
    number("edge_fade", 0.0,
           "Thin out the snow near the domain's sides, so that it meets the ground outside. "
           "This is a fraction of the distance to the middle", group=LOOK, maximum=1),
    Setting("surface_material", "material", None,
            "Material of the settled snow. If empty, a built-in one is used", group=LOOK),
)
# fmt: on
