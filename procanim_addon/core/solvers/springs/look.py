"""The springs' settings that change only how they are drawn."""

from __future__ import annotations

from ...base.settings import LOOK, Setting, Values, number

#: The node group knows these by their positions.
DRAWINGS = ("surface", "lines", "tubes", "flaws")
STRAND_SHAPES = ("tubes", "blades", "wires")

_SPRINGS: Values = {"group": LOOK, "needs": ("draw", "lines", "tubes")}
_STRANDS: Values = {"group": LOOK, "needs": ("strand_shape", "tubes", "blades")}

# fmt: off
SETTINGS = (
    Setting("draw", "enum", "surface",
            "Draw the object itself, or its springs coloured by how much they stretch. Flaws marks "
            "the object in red where it crosses something, and in yellow where it is overstretched",
            group=LOOK, choices=DRAWINGS),
    number("spring_radius", 0.008,
           "Radius of the springs when drawn as tubes. Lines use a quarter of it", unit="m",
           maximum=1000, soft_maximum=0.1, **_SPRINGS),
    number("strain_range", 0.1,
           "Fraction by which a spring must stretch to be fully red, or compress to be fully blue",
           minimum=1e-6, maximum=1000, soft_maximum=1, **_SPRINGS),
    Setting("strand_shape", "enum", "tubes",
            "How to draw loose edges and curves that have no bevel. Wires leaves them unchanged",
            group=LOOK, choices=STRAND_SHAPES, needs=("topology", "strands")),
    number("strand_radius", 0.01, "Radius of a tube at its root, or half the width of a blade",
           unit="m", maximum=1000, soft_maximum=0.2, **_STRANDS),
    number("taper", 0.5, "How much thinner a strand is at its tip. At 1 it ends in a point",
           maximum=1, **_STRANDS),
    Setting("material", "material", None,
            "Material of strands and drawn springs. If empty, strands use the object's material, "
            "and springs use a built-in one that shows strain", group=LOOK),
)
# fmt: on
