"""The snow's settings."""

from __future__ import annotations

import math
from dataclasses import replace

from ...base.settings import LOOK, Setting, Values, number, vector
from ...physics.gas import settings as gas

#: One cm/h, in m/s.
CM_AN_HOUR = 0.01 / 3600

_DRIFTS: Values = {"group": "Drifts"}
_FLAKES: Values = {"group": "Flakes"}

# fmt: off
SETTINGS = (
    gas.RESOLUTION,
    number("snowfall", 2.0, "Depth that open ground gains in an hour: 1 is light, 5 a blizzard",
           unit="cm/h", maximum=1e4, soft_maximum=10),
    vector("wind", (0, 0, 0), "Velocity of the air outside the domain", unit="m/s"),
    number("time_lapse", 1800.0,
           "Snow builds and drifts this many times faster than life, while flakes fall at their "
           "natural speed; 3600 is an hour each second",
           minimum=1e-3, maximum=1e7, soft_maximum=20_000, title="Time-Lapse"),
    Setting("flake_count", "int", 10_000,
            "Flakes in the air for each cm/h of snowfall. More lay no more snow, but finer drifts",
            minimum=1, soft_maximum=500_000, title="Flakes"),
    Setting("detail", "int", 2, "Surface cells along each cell of the wind", minimum=1, maximum=8),

    number("fall_speed", 1.0, "Of a typical flake in still air", unit="m/s", minimum=0.05,
           maximum=50, soft_maximum=3, keyable=False, **_FLAKES),
    number("fall_random", 0.25, "How much flakes differ in fall speed", maximum=0.9, keyable=False,
           title="Randomness", **_FLAKES),
    number("turbulence", 0.0, "Speed of the eddies that flakes dance in", unit="m/s", maximum=100,
           soft_maximum=3, **_FLAKES),
    number("turbulence_size", 1.5, "Width of the largest eddies", unit="m", minimum=1e-3,
           maximum=1e5, soft_maximum=10, keyable=False, needs=("turbulence",), **_FLAKES),
    Setting("start_full", "bool", True, "It is already snowing on the first frame", **_FLAKES),

    number("start_depth", 0.0, "Snow that lies under the open sky from the start", unit="m",
           maximum=1e4, soft_maximum=1, keyable=False, **_DRIFTS),
    number("repose", math.radians(45), "Snow that is steeper than this slides", unit="rad",
           minimum=math.radians(5), maximum=math.radians(85), title="Angle of Repose", **_DRIFTS),
    number("cohesion", 0.0, "Depth that can stand upright on an edge, such as eaves or a post",
           unit="m", maximum=100, soft_maximum=0.5, **_DRIFTS),
    number("lift_speed", 4.0, "Wind above this speed lifts snow that has settled", unit="m/s",
           minimum=0.01, maximum=1e4, soft_maximum=15, **_DRIFTS),
    number("erosion", 2.0, "How fast snow is lifted by a wind of 1.4 times Lift Speed",
           unit="cm/h", maximum=1e4, soft_maximum=30, **_DRIFTS),
    number("stickiness", 0.5,
           "Share of what lands that stays, in a wind of Lift Speed; in still air all of it does",
           minimum=0.05, maximum=1, **_DRIFTS),
    number("hop_height", 0.5, "How high a typical lifted flake is thrown", unit="m", maximum=100,
           soft_maximum=2, **_DRIFTS),
    number("creep", 1.0, "How fast the wind smooths the settled snow", maximum=100, soft_maximum=4,
           **_DRIFTS),
    number("blown_in", 1.0, "While it snows, the wind also brings this share of the snow that it "
           "lifts from the land upwind; 0 blows the windward ground bare", maximum=1, **_DRIFTS),

    *gas.OPENINGS,
    replace(gas.CFL, default=2.0),

    Setting("show_flakes", "bool", True, "Draw the falling snow", group=LOOK),
    number("flake_size", 0.01, "Width of a typical flake", group=LOOK, unit="m", maximum=100,
           soft_maximum=0.1),
    number("size_random", 0.5, "How much flakes differ in size", group=LOOK, maximum=1),
    number("lifted_size", 0.6, "Flakes that the wind has lifted are this much of the size",
           group=LOOK, maximum=100, soft_maximum=2),
    Setting("crystals", "bool", False, "Draw tumbling six-armed stars for close-ups, not balls",
            group=LOOK),
    Setting("flake_material", "material", None, "With none, a ready material is used", group=LOOK),
    Setting("show_surface", "bool", True, "Draw the snow that has settled", group=LOOK),
    number("smoothing", 2.0, "Rounds of smoothing, which round the edges of the settled snow",
           group=LOOK, maximum=50, soft_maximum=8),
    number("lumps", 0.0, "Unevenness of the settled snow, finer than the simulation", group=LOOK,
           unit="m", maximum=10, soft_maximum=0.1),
    number("dusting", 0.01, "The ground shows through snow that is thinner than this", group=LOOK,
           unit="m", maximum=10, soft_maximum=0.1),
    number("edge_fade", 0.0, "The snow thins out over this share of the way in from the domain's "
           "sides, to meet the ground beyond", group=LOOK, maximum=1),
    Setting("surface_material", "material", None, "With none, a ready material is used",
            group=LOOK),
)
# fmt: on
