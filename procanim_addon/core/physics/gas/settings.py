"""The settings that every simulation on a gas grid has."""

from __future__ import annotations

from ...base.settings import Setting, Values, number

#: The low and high side along each of the domain's own axes.
SIDES = (("left", "right"), ("front", "back"), ("bottom", "top"))

# fmt: off
RESOLUTION = Setting("resolution", "int", 64,
                     "Number of simulation cells along the domain's longest side", minimum=4,
                     maximum=8192, soft_maximum=256)
OPENINGS = tuple(
    Setting(f"open_{side}", "bool", side != "bottom",
            f"Let air pass through the domain's {sign}{axis} side. If off, that side is a wall",
            group="Open Sides", title=f"{side.title()} ({sign}{axis})")
    for axis, pair in zip("XYZ", SIDES, strict=True) for sign, side in zip("-+", pair, strict=True)
)
ADAPTIVE = Setting("adaptive", "bool", True,
                   "Simulate only the air around the smoke, so that empty space costs nothing. "
                   "If off, the whole domain is simulated", group="Advanced",
                   title="Adaptive Domain")
CFL = number("cfl", 4.0,
             "Largest number of cells that the air may cross in one step. Used when Substeps is 0",
             group="Advanced", minimum=0.1, maximum=16, keyable=False, title="CFL Number")
# fmt: on


def openings(settings: Values) -> list[list[bool]]:
    """Return whether the low and the high side are open, for each of the domain's axes."""
    return [[bool(settings[f"open_{side}"]) for side in pair] for pair in SIDES]
