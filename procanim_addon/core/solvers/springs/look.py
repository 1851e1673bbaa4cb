"""The springs' settings that change only how they are drawn."""

from __future__ import annotations

from ...base.settings import LOOK, Setting, Values, number

#: The node group knows these by their positions.
DRAWINGS = ("surface", "lines", "tubes")
STRAND_SHAPES = ("tubes", "blades", "wires")

_SPRINGS: Values = {"group": LOOK, "needs": ("draw", "lines", "tubes")}
_STRANDS: Values = {"group": LOOK, "needs": ("strand_shape", "tubes", "blades")}

# fmt: off
SETTINGS = (
    Setting("draw", "enum", "surface", "The object itself, or its springs coloured by strain",
            group=LOOK, choices=DRAWINGS),
    number("spring_radius", 0.008, "Of the springs' tubes; lines have a quarter of it", unit="m",
           maximum=1000, soft_maximum=0.1, **_SPRINGS),
    number("strain_range", 0.1, "The stretch that is full red, and the squeeze that is full blue",
           minimum=1e-6, maximum=1000, soft_maximum=1, **_SPRINGS),
    Setting("strand_shape", "enum", "tubes",
            "What loose edges and curves with no bevel become; wires leaves them as they are",
            group=LOOK, choices=STRAND_SHAPES, needs=("topology", "strands")),
    number("strand_radius", 0.01, "Of a tube at its root, or half the width of a blade", unit="m",
           maximum=1000, soft_maximum=0.2, **_STRANDS),
    number("taper", 0.5, "How much thinner a strand is at its tip; 1 is a point", maximum=1,
           **_STRANDS),
    Setting("material", "material", None,
            "With none, strands have the object's own and springs a ready one that shows strain",
            group=LOOK),
)
# fmt: on
