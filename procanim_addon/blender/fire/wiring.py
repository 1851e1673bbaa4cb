"""The inputs of a gas's playback modifier, and the attributes by which materials read them."""

from __future__ import annotations

from ..nodes import playback
from ..results.volume import OWNER_ATTRIBUTE

#: By setting, the input that has the value which it was baked with.
AS_BAKED = {"size": "Baked Size", "particle_count": "Baked Count"}
#: By output, the input that says whether the bake has it.
IF_BAKED = {"points": "Has Points", "volume": "Has Volume"}
WIRING: playback.Wiring = {
    **dict.fromkeys(AS_BAKED.values(), ("Float", 1.0)),
    **dict.fromkeys(IF_BAKED.values(), ("Bool", False)),
    "Show": ("Int", 0),
    "Smoke Color": ("Vector", (0.0, 0.0, 0.0)),
    "Ready Material": ("Material", None),
}
#: The inputs that materials can read as Instancer attributes, on the points and the volume alike.
ATTRIBUTES = {
    "Fire Brightness": "fire_brightness",
    "Fire Heat": "fire_heat",
    "Smoke Density": "smoke_density",
    "Smoke Color": "smoke_color",
    "Baked Size": OWNER_ATTRIBUTE,
}
#: The points' temperature again, for materials: Cycles reads that name on volumes only.
KELVIN = "kelvin"
