"""The explosion's settings that change only how it is drawn."""

from __future__ import annotations

from ...base.settings import LOOK, Setting, number

#: The node group and the volume's drivers know them by these positions.
SHOWN = ("volume", "points", "both")

# fmt: off
SETTINGS = (
    Setting("show", "enum", "both",
            "Draw the volume, the points or both. "
            "If the bake has only one of them, that one is drawn", group=LOOK, choices=SHOWN),
    number("fire_brightness", 1.0, "Multiplies the light that the fire emits", group=LOOK,
           maximum=1e6, soft_maximum=10),
    number("fire_heat", 1.0,
           "Multiplies the temperature that is shown. "
           "Above 1, more of the fire glows and it is more yellow", group=LOOK, maximum=10,
           soft_maximum=2),
    number("smoke_density", 1.0, "Multiplies the opacity of the smoke", group=LOOK, maximum=1e4,
           soft_maximum=4),
    Setting("smoke_color", "vector", (0.2, 0.19, 0.18),
            "Colour of the smoke, as the fraction of light that it scatters", group=LOOK,
            unit="RGB", maximum=1),
    number("point_size", 1.0,
           "Multiplies the size of the points, which is set from the fireball's size and the "
           "particle count", group=LOOK, maximum=1000, soft_maximum=4),
    Setting("material", "material", None,
            "Material of the points. If empty, a built-in glowing one is used", group=LOOK,
            title="Point Material"),
    Setting("volume_material", "material", None,
            "Material of the volume. If empty, a built-in one shows fire and smoke", group=LOOK),
)
# fmt: on
