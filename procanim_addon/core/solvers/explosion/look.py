"""The explosion's settings that change only how it is drawn."""

from __future__ import annotations

from ...base.settings import LOOK, Setting, number
from ...physics.fire.look import SHADING, SHOWN, VOLUME_MATERIAL

# fmt: off
SETTINGS = (
    Setting("show", "enum", "both",
            "Draw the volume, the points or both. "
            "If the bake has only one of them, that one is drawn", group=LOOK, choices=SHOWN),
    *SHADING,
    number("point_size", 1.0,
           "Multiplies the size of the points, which is set from the fireball's size and the "
           "particle count", group=LOOK, maximum=1000, soft_maximum=4),
    Setting("material", "material", None,
            "Material of the points. If empty, a built-in glowing one is used", group=LOOK,
            title="Point Material"),
    VOLUME_MATERIAL,
)
# fmt: on
