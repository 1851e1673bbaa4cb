"""The settings that change only how fire and smoke are drawn."""

from __future__ import annotations

from ...base.settings import LOOK, Setting, number

#: The node group and the volume's drivers know them by these positions.
SHOWN = ("volume", "points", "both")

#: Kelvin at the two ends of the colour ramp, which is even in 1/K, as a black body's colour is.
DULL, WHITE = 1000.0, 4000.0
#: Optical depths across one fireball or source, of flame and of hot gas, which glow without soot.
FLAME_DEPTH, GAS_DEPTH = 4.0, 0.5
#: Flame without soot lies this much further along the ramp, as if exposed for its own light.
CLEAN_GAIN = 0.36
#: The grid of `solid_view`. Solid view starts with the grid whose name sorts first.
SOLID_GRID = "appearance"
#: The viewport colour that a material needs for that grid.
SOLID_TINT = (2.0, 2.0, 0.23)

# fmt: off
FIRE_COLOR = Setting("fire_color", "gradient",
                     ((0.0, 1.0, 0.015, 0.0, 1.0), (0.25, 1.0, 0.06, 0.0, 1.0),
                      (0.5, 1.0, 0.18, 0.0, 1.0), (0.7, 1.0, 0.33, 0.0, 1.0),
                      (0.85, 1.0, 0.44, 0.004, 1.0), (1.0, 1.0, 0.56, 0.04, 1.0)),
                     "Colour of the fire, from its dull edges on the left to its hottest parts on "
                     "the right. Hotter fire is also brighter", group=LOOK)
SHADING = (
    number("fire_brightness", 1.0, "Multiplies the light that the fire emits", group=LOOK,
           maximum=1e6, soft_maximum=10),
    number("fire_heat", 1.0,
           "Multiplies the temperature that is shown. "
           "Above 1, more of the fire glows and it is more yellow", group=LOOK, maximum=10,
           soft_maximum=2),
    FIRE_COLOR,
    Setting("firelight", "bool", True,
            "Give each fire a lamp that follows it, since in EEVEE fire itself lights nothing. "
            "The lamps are dark in Cycles", group=LOOK),
    number("smoke_density", 1.0, "Multiplies the opacity of the smoke", group=LOOK, maximum=1e4,
           soft_maximum=4),
    Setting("smoke_color", "vector", (0.2, 0.19, 0.18),
            "Colour of the smoke, as the fraction of light that it scatters", group=LOOK,
            unit="RGB", maximum=1),
)
VOLUME_MATERIAL = Setting("volume_material", "material", None,
                          "Material of the volume. If empty, a built-in one shows fire and smoke",
                          group=LOOK)
# fmt: on
