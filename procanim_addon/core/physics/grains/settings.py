"""The settings of particles that collide with each other. No Numba."""

from __future__ import annotations

from ...base.settings import Setting, Values, number

_GRAIN: Values = {"group": "Grains", "needs": ("collide",)}

# fmt: off
SETTINGS = (
    Setting("collide", "bool", False,
            "Make the particles grains that collide with each other, pile up and roll",
            group="Grains", title="Self Collision"),
    number("friction", 0.5,
           "Friction coefficient between grains, and the least that they have on a collider. "
           "More makes a steeper pile", maximum=10, soft_maximum=1, **_GRAIN),
    number("rolling_friction", 0.25,
           "Resistance to rolling, as the steepest slope on which a grain lies still. "
           "Marbles have about 0.01, and sand 0.25", maximum=2, soft_maximum=0.5, **_GRAIN),
    number("cohesion", 0.0,
           "How strongly grains that touch stick together. 0.1 is wet sand, and at 1, for "
           "snowballs, one contact holds 100 grains", maximum=10, soft_maximum=1, **_GRAIN),
    number("restitution", 0.2,
           "Fraction of the impact speed that is kept in a bounce between grains", maximum=1,
           **_GRAIN, title="Bounciness"),
)
# fmt: on
