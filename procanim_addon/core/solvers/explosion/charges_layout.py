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
            "Fuel fills a ball or the object's mesh, or is sprayed from a ball along its Z axis",
            choices=SHAPES),
    Setting("trigger", "enum", "time",
            "What sets it off. Hot gas also sets off a timed charge early; a jet that waits for "
            "heat sprays unlit fuel", choices=("time", "heat")),
    number("time", 0.0, "When it goes off or starts to spray, from the start of the simulation",
           **_WHEN),
    number("strength", 1.0, "Its fuel, in fireballs of the explosion's size; for a jet, a second",
           maximum=1e4, soft_maximum=4, keyable=False),
    number("duration", 0.0, "How long it sprays; 0 for ever", **_WHEN, **_JET),
    number("throttle", 1.0, "Share of its full flow; key it for bursts", maximum=1, **_JET),
    number("speed", 10.0, "Speed of the spray", unit="m/s", maximum=300, soft_maximum=40, **_JET),
    number("spread", 0.1, "The most that the spray strays from its axis", unit="rad",
           maximum=math.pi, **_JET),
)}
# fmt: on

# A job with no charges has none of these arrays. There are n charges and s samples.
#: Static, (n, 2) int: an index into SHAPES, and 1 if its trigger is heat.
KINDS = "charge.kinds"
#: Animated, (s, n, 4, 4): to the world from a mesh's own space, or from a ball of radius 1.
MATRICES = "charge.matrices"
#: Animated, (s, n, len(NUMBERS)).
VALUES = "charge.values"
#: Static, (n, len(NUMBERS)): the same on the first frame.
FIRST_VALUES = "charge.first_values"
NUMBERS = ("time", "strength", "duration", "throttle", "speed", "spread")
TIME, STRENGTH, DURATION, THROTTLE, SPEED, SPREAD = range(len(NUMBERS))


def vertices(index: int) -> str:
    """Static, (v, 3) float32."""
    return f"charge.{index}.vertices"


def triangles(index: int) -> str:
    """Static, (t, 3) int32."""
    return f"charge.{index}.triangles"
