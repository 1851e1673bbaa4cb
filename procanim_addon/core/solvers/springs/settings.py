"""The springs' settings."""

from __future__ import annotations

import numpy as np

from ...base.settings import Setting, Values, number, vector
from ...physics import integrators
from ...physics.gas_wind import settings as gas
from . import look

TOPOLOGIES = ("edges", "cloth", "all_pairs", "solid", "strands")

# Names in a job. The mesh has v vertices, and a chunk s samples.
#: Animated, (s, 4, 4): the object's world matrix.
MATRIX = "mesh.matrix"
#: Static, (v, 3), in the object's own space; also animated, (s, v, 3), where it differs.
VERTICES = "mesh.vertices"
#: Static, (e, 2) and (t, 3) int32: its real edges, loose ones too, and its faces' triangles.
EDGES, TRIANGLES = "mesh.edges", "mesh.triangles"
#: Static, (v,), each only if its vertex group is set.
PINS, LIMITS = "mesh.pins", "mesh.limits"

#: One vertex in a cache file, in world space. Its row number is its index in the mesh.
POINT = np.dtype([(name, "<f4") for name in ("x", "y", "z", "vx", "vy", "vz")])
#: One spring, in the file that a bake writes once: its two vertices' indices and its rest length.
SPRING = np.dtype([(name, "<f4") for name in ("x", "y", "z")])

_SHEET: Values = {"needs": ("topology", "cloth", "solid")}
_FORCES: Values = {"group": "Forces"}
_FLUID: Values = {"group": "Charge and Buoyancy", "needs": ("fluid_density",)}
_CHARGED: Values = {"group": "Charge and Buoyancy", "needs": ("charge",)}
_FLOCKING: Values = {"group": "Flocking", "needs": ("flock_range",), "soft_maximum": 10}
_SELF: Values = {"group": "Collision", "needs": ("self_collision",)}

# fmt: off
SETTINGS = (
    Setting("topology", "enum", "cloth", "Which springs join the vertices", choices=TOPOLOGIES),
    number("stiffness", 1000.0,
           "N/m a spring for edges and all pairs; N/m for cloth, Pa for a solid, N for strands",
           minimum=1e-6, soft_maximum=10_000),
    number("damping", 0.0, "Force for the speed of stretching: the stiffness's unit times seconds",
           soft_maximum=10),
    number("mass", 1.0, "Of the whole object", unit="kg", minimum=1e-9, soft_maximum=100,
           keyable=False),
    number("area_density", 0.0, "Mass of a square metre of cloth, used in place of Mass unless 0",
           unit="kg/m²", soft_maximum=2, keyable=False, needs=("topology", "cloth"),
           title="Weight"),
    number("shear", 0.05, "Stiffness along the quads' diagonals, as a share; 1 for rubber",
           maximum=10, soft_maximum=1, needs=("topology", "cloth")),
    number("bend_length", 0.04, "About how far a sheet sticks out over an edge before it droops",
           unit="m", maximum=1000, soft_maximum=0.5, **_SHEET),
    number("hold", 1.5, "How well strands keep their shape: 0 is a chain, 0.5 droops, 2 is stiff",
           maximum=100, soft_maximum=3, needs=("topology", "strands")),
    number("bend_damping", 0.02, "Bending's damping, as a time; more settles sooner", unit="s",
           maximum=100, soft_maximum=0.2, needs=("topology", "cloth", "solid", "strands"),
           title="Calm"),

    Setting("pin_group", "text", "", "A vertex group that follows the animation: 1 holds fast",
            group="Pins", title="Pins"),
    Setting("pin_roots", "bool", True, "With no pin group, hold the first point of each strand",
            group="Pins", needs=("topology", "strands")),
    number("pin_strength", 10.0, "How fast a vertex of weight 0.5 swings back to its place",
           group="Pins", unit="1/s", maximum=1e4, soft_maximum=50, needs=("pin_group",),
           title="Strength"),
    Setting("limit_group", "text", "",
            "A vertex group that says how far each vertex may stray from the animated mesh",
            group="Pins", title="Limit"),
    number("limit_distance", 0.5, "That distance at weight 1; at weight 0 it is none", group="Pins",
           unit="m", maximum=1e6, soft_maximum=2, needs=("limit_group",), title="Distance"),

    vector("gravity", (0, 0, -9.81), "Acceleration, in world space", **_FORCES, unit="m/s²"),
    number("drag", 0.0, "Force on the whole object for each m/s against the air", **_FORCES,
           unit="N·s/m", soft_maximum=10),
    vector("wind", (0, 0, 0), "Velocity of the air, which pushes and lifts faces and acts by drag",
           **_FORCES, unit="m/s"),
    number("gusts", 0.0, "How much the wind varies from place to place, as a share", **_FORCES,
           maximum=10, soft_maximum=1),
    Setting("air_resistance", "bool", False, "Faces feel the air even with no wind", **_FORCES),
    number("air_density", 1.2, "Of the air that faces feel", **_FORCES, unit="kg/m³",
           maximum=20_000, soft_maximum=5),
    number("turbulence", 0.0, "Typical acceleration from swirling air", **_FORCES, unit="m/s²",
           maximum=1e6, soft_maximum=50),
    number("turbulence_size", 1.0, "Width of the largest swirls and gusts", **_FORCES, unit="m",
           minimum=1e-4, soft_maximum=20, keyable=False, title="Swirl Size"),
    number("turbulence_time", 2.0, "How long a swirl or gust lasts", **_FORCES, unit="s",
           minimum=1e-3, soft_maximum=20, keyable=False, title="Swirl Time"),
    number("pressure", 0.0, "Pushes faces the way that they face, or out of a closed mesh",
           **_FORCES, unit="Pa", minimum=-1e9, soft_maximum=100),
    number("field_weight", 1.0, "How strongly Blender's force fields act on the whole object",
           **_FORCES, minimum=-1e9, soft_maximum=2),
    Setting("fields", "collection", None, "Only the force fields in this collection act",
            **_FORCES),

    *gas.SETTINGS,

    number("thickness", 0.005, "The gap that vertices keep to colliders", group="Collision",
           unit="m", maximum=100, soft_maximum=0.1),
    number("friction", 0.0, "Friction on colliders, where it is above their own", group="Collision",
           maximum=100, soft_maximum=1),
    Setting("self_collision", "bool", False, "Faces keep clear of each other", group="Collision"),
    number("self_thickness", 0.0, "The gap between layers; 0 takes a quarter of an edge", **_SELF,
           unit="m", maximum=100, soft_maximum=0.05, keyable=False, title="Gap"),
    number("self_friction", 0.4, "Friction between layers", **_SELF, maximum=100, soft_maximum=1),

    vector("velocity", (0, 0, 0), "Starting velocity, in world space", group="Start", unit="m/s"),
    vector("spin", (0, 0, 0), "Starting spin about the centre of mass, in world space",
           group="Start", unit="rad/s"),

    number("charge", 0.0, "Electric charge of the whole object", group="Charge and Buoyancy",
           unit="C", minimum=-1e9, soft_maximum=10),
    vector("electric_field", (0, 0, 0), "Pushes a charge along", unit="V/m", **_CHARGED,
           title="Electric"),
    vector("magnetic_field", (0, 0, 0), "Turns a charge in circles", unit="T", **_CHARGED,
           title="Magnetic"),
    number("fluid_density", 0.0, "Density of a liquid to float in; water is 1,000 and 0 is none",
           group="Charge and Buoyancy", unit="kg/m³", soft_maximum=2000),
    number("density", 500.0, "Density of the object, which floats if this is the lower",
           unit="kg/m³", minimum=1e-3, soft_maximum=2000, **_FLUID),
    number("fluid_level", 0.0, "Height of the liquid's surface", unit="m", minimum=-1e9, **_FLUID),
    number("fluid_drag", 0.0, "Further drag on the whole object under the surface", unit="N·s/m",
           soft_maximum=10, **_FLUID),

    number("flock_range", 0.0, "Separate parts flock with those this near; 0 for no flocking",
           group="Flocking", unit="m", maximum=1e6, soft_maximum=20, title="Range"),
    number("avoidance", 6.0, "Acceleration away from a part one metre off", unit="m²/s²",
           **_FLOCKING),
    number("alignment", 2.0, "Acceleration for a difference in velocity", unit="1/s", maximum=50,
           **_FLOCKING),
    number("cohesion", 2.0, "Acceleration for distance from the others' centre", unit="1/s²",
           maximum=1000, **_FLOCKING),

    Setting("integrator", "enum", "xpbd", "Xpbd is stable at any stiffness; the rest are explicit",
            group="Advanced", choices=(*integrators.NAMES, "xpbd")),
    *look.SETTINGS,
)
# fmt: on
