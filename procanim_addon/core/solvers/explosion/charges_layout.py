"""A charge's settings, and the names under which a job holds charges. No Numba here."""

from __future__ import annotations

import math

from ...base.settings import Setting, Values, number

SHAPES = ("sphere", "mesh", "jet")
SPHERE, MESH, JET = range(3)

_JET: Values = {"needs": ("shape", "jet")}
_WHEN: Values = {"unit": "s", "maximum": 1e6, "soft_maximum": 10, "keyable": False}

# fmt: off
SETTINGS = {setting.name: setting for setting in (
    Setting("shape", "enum", "sphere",
            "Where the fuel is: it fills a sphere, fills the object's mesh, or is sprayed as a "
            "jet along the Z axis", choices=SHAPES),
    Setting("trigger", "enum", "time",
            "What sets the charge off. Hot gas also sets off a timed charge early. "
            "A jet triggered by heat sprays unlit fuel", choices=("time", "heat")),
    number("time", 0.0,
           "When the charge goes off or starts to spray, counted from the start of the simulation",
           **_WHEN, title="Start Time"),
    number("strength", 1.0,
           "Amount of fuel. "
           "1 makes one fireball of the explosion's Size, and a jet sprays this much every second",
           maximum=1e4, soft_maximum=4, keyable=False),
    number("duration", 0.0, "How long the jet sprays. 0 means that it never stops", **_WHEN,
           **_JET),
    number("throttle", 1.0, "Fraction of the jet's full flow. Animate it to get bursts", maximum=1,
           **_JET),
    number("speed", 10.0, "Speed of the spray", unit="m/s", maximum=300, soft_maximum=40, **_JET),
    number("spread", 0.1, "Largest angle between the spray and the jet's axis", unit="rad",
           maximum=math.pi, **_JET),
)}
# fmt: on

# A job with no charges has none of these arrays. There are n charges and s samples.
#: Static, (n, 2) int: an index into SHAPES, and 1 if its trigger is heat.
KINDS = "charge.kinds"
SHAPE, BY_HEAT = range(2)
#: Animated, (s, n, 4, 4): to the world from a mesh's own space, or from a ball of radius 1.
MATRICES = "charge.matrices"
#: Animated, (s, n, len(NUMBERS)).
VALUES = "charge.values"
#: Static, (n, len(NUMBERS)): the same on the first frame.
FIRST_VALUES = "charge.first_values"
NUMBERS = ("time", "strength", "duration", "throttle", "speed", "spread")
TIME, STRENGTH, DURATION, THROTTLE, SPEED, SPREAD = range(len(NUMBERS))


def vertices(index: int) -> str:
    """Return the name of a mesh charge's vertices: static, (v, 3) float32."""
    return f"charge.{index}.vertices"


def triangles(index: int) -> str:
    """Return the name of a mesh charge's triangles: static, (t, 3) int32."""
    return f"charge.{index}.triangles"
