"""The explosion's settings that change only how it is drawn."""

from __future__ import annotations

from ...base.settings import LOOK, Setting, number

#: The node group and the volume's drivers know them by these positions.
SHOWN = ("volume", "points", "both")

# fmt: off
SETTINGS = (
    Setting("show", "enum", "both", "What is drawn; a bake that has only one of the two shows that",
            group=LOOK, choices=SHOWN),
    number("fire_brightness", 1.0, "Multiplies the light that the fire gives off", group=LOOK,
           maximum=1e6, soft_maximum=10),
    number("fire_heat", 1.0, "Multiplies the temperature: over 1 more glows, and more yellow",
           group=LOOK, maximum=10, soft_maximum=2),
    number("smoke_density", 1.0, "Multiplies how much the smoke hides", group=LOOK, maximum=1e4,
           soft_maximum=4),
    Setting("smoke_color", "vector", (0.2, 0.19, 0.18), "Share of the light that smoke sends on",
            group=LOOK, unit="RGB", maximum=1),
    number("point_size", 1.0, "Multiplies a size that suits the fireball and the particle count",
           group=LOOK, maximum=1000, soft_maximum=4),
    Setting("material", "material", None, "For the points; with none, a ready one glows",
            group=LOOK, title="Point Material"),
    Setting("volume_material", "material", None,
            "For the volume; with none, a ready one shows fire and smoke", group=LOOK),
)
# fmt: on
