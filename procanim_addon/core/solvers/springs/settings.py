"""The springs' settings."""

from __future__ import annotations

import numpy as np

from ...base.settings import Setting, Values, number, vector
from ...physics import integrators
from ...physics.gas_wind import settings as gas
from . import look

TOPOLOGIES = ("edges", "cloth", "all_pairs", "solid", "strands")
#: In m/s². `hold` and `bend_length` say what droops under this, whatever the scene's gravity.
EARTH_GRAVITY = 9.81

# Names in a job. The mesh has v vertices, and a chunk s samples.
#: Animated, (s, 4, 4): the object's world matrix.
MATRIX = "mesh.matrix"
#: Static, (v, 3), in the object's own space; also animated, (s, v, 3), where it differs.
VERTICES = "mesh.vertices"
#: Static, (e, 2) and (t, 3) int32: its real edges, loose ones too, and its faces' triangles.
EDGES, TRIANGLES = "mesh.edges", "mesh.triangles"
#: Static, (v,), each only if its vertex group is set.
PINS, LIMITS = "mesh.pins", "mesh.limits"
STIFFNESS, BENDING, SHRINK = "mesh.stiffness", "mesh.bending", "mesh.shrink"
#: Static, (v, 3), in the object's own space: the rest shape, if a shape key gives it.
REST_VERTICES = "mesh.rest_vertices"
WEAKNESS = "mesh.weakness"

#: One vertex in a cache file, in world space. Its row number is its index in the mesh.
POINT = np.dtype([(name, "<f4") for name in ("x", "y", "z", "vx", "vy", "vz")])
#: One spring, in the file that a bake writes once: its two vertices' indices and its rest length.
SPRING = np.dtype([(name, "<f4") for name in ("x", "y", "z")])

_SHEET: Values = {"needs": ("topology", "cloth", "solid")}
_DRESSMAKING: Values = {"group": "Dressmaking", "needs": ("topology", "cloth")}
_HAIR: Values = {"needs": ("topology", "strands")}
_FORCES: Values = {"group": "Forces"}
_FLUID: Values = {"group": "Electricity and Buoyancy", "needs": ("fluid_density",)}
_CHARGED: Values = {"group": "Electricity and Buoyancy", "needs": ("charge",)}
_FLOCKING: Values = {"group": "Flocking", "needs": ("flock_range",), "soft_maximum": 10}

# fmt: off
SETTINGS = (
    Setting("topology", "enum", "cloth", "How the vertices are connected by springs",
            choices=TOPOLOGIES),
    number("stiffness", 1000.0,
           "Resistance to stretching. The unit is N/m per spring for Edges and All Pairs, N/m for "
           "Cloth, Pa for Solid, and N for Strands", minimum=1e-6, soft_maximum=10_000),
    number("max_stretch", 0.0,
           "The most that edges may stretch, however low Stiffness is: 0.05 is 5%. "
           "0 sets no limit. Cloth that can tear has none", maximum=100, soft_maximum=0.5,
           keyable=False, needs=("integrator", "xpbd")),
    number("damping", 0.0,
           "How strongly stretching motion is slowed. The unit is that of Stiffness times seconds",
           soft_maximum=10),
    number("mass", 1.0, "Mass of the whole object", unit="kg", minimum=1e-9, soft_maximum=100,
           keyable=False),
    number("area_density", 0.0,
           "Mass of one square metre of cloth. If above 0, it is used instead of Mass",
           unit="kg/m²", soft_maximum=2, keyable=False, needs=("topology", "cloth"),
           title="Fabric Weight"),
    number("shear", 0.05,
           "Stiffness along the diagonals of quads, as a fraction of Stiffness. Use 1 for rubber",
           maximum=10, soft_maximum=1, needs=("topology", "cloth")),
    number("bend_length", 0.04,
           "Resistance to bending: about how far the sheet can stick out over an edge before it "
           "droops", unit="m", maximum=1000, soft_maximum=0.5, **_SHEET, title="Bending Length"),
    number("hold", 1.5,
           "How well strands keep their shape. 0 hangs like a chain, 0.5 droops, and 2 is stiff",
           maximum=100, soft_maximum=3, needs=("topology", "strands")),
    number("bend_damping", 0.02, "Damping of bending motion. Higher values make it settle sooner",
           unit="s", maximum=100, soft_maximum=0.2, needs=("topology", "cloth", "solid", "strands"),
           title="Bending Damping"),

    Setting("guides", "int", 0,
            "Simulate only this many of the strands, which carry the others. 0 simulates them all",
            maximum=1_000_000, soft_maximum=5000, **_HAIR, title="Guide Hairs"),
    number("hair_volume", 0.0,
           "How strongly strands resist being packed more tightly than they were modelled",
           maximum=1, **_HAIR),
    number("hair_friction", 0.0, "How strongly neighbouring strands drag each other along",
           maximum=1, **_HAIR, title="Internal Friction"),

    Setting("pin_group", "text", "",
            "Vertex group of pinned vertices, which follow the animation. "
            "Weight 1 follows it exactly", group="Pins"),
    Setting("pin_roots", "bool", True, "Pin the first point of each strand, if no pin group is set",
            group="Pins", needs=("topology", "strands")),
    number("pin_strength", 10.0,
           "How fast a vertex with a pin weight of 0.5 is pulled back to its animated position",
           group="Pins", unit="1/s", maximum=1e4, soft_maximum=50, needs=("pin_group",),
           title="Pin Stiffness"),
    Setting("limit_group", "text", "",
            "Vertex group that limits how far each vertex may move away from the animated mesh",
            group="Pins"),
    number("limit_distance", 0.5,
           "How far a vertex with a weight of 1 may move away from the animated mesh. "
           "At weight 0 it cannot move away", group="Pins", unit="m", maximum=1e6, soft_maximum=2,
           needs=("limit_group",)),

    number("tear_strain", 0.0,
           "How far the cloth can stretch before it tears, as a fraction of its length. "
           "0 never tears", group="Tearing", maximum=100, soft_maximum=1,
           needs=("topology", "cloth"), title="Tear At"),
    Setting("tear_group", "text", "",
            "Vertex group of weak places. At weight 1, the cloth tears at a tenth of the strain",
            group="Tearing", needs=("topology", "cloth"), title="Weakness Group"),

    Setting("sew", "bool", True,
            "Pull loose edges between faces shut as seams, and weld them", **_DRESSMAKING,
            title="Sewing"),
    Setting("rest_shape_key", "text", "",
            "Shape key that holds the relaxed shape. If empty, the starting shape is relaxed",
            group="Dressmaking", needs=("topology", "cloth", "solid", "edges", "all_pairs")),
    number("shrink", 0.0,
           "Fraction by which the cloth shrinks in length and width. Below 0 it grows",
           minimum=-1, maximum=0.9, soft_maximum=0.5, **_DRESSMAKING, title="Shrink Factor"),
    Setting("shrink_group", "text", "",
            "Vertex group that multiplies Shrink Factor. If empty, all of the cloth shrinks",
            **_DRESSMAKING),
    Setting("stiffness_group", "text", "",
            "Vertex group that makes parts of the cloth harder or easier to stretch",
            **_DRESSMAKING),
    number("stiffness_factor", 10.0,
           "What Stiffness is multiplied by where the Stiffness Group has weight 1",
           group="Dressmaking", minimum=1e-4, maximum=1000, soft_maximum=20, keyable=False,
           needs=("stiffness_group",)),
    Setting("bend_group", "text", "",
            "Vertex group that makes parts of the cloth harder or easier to bend", **_DRESSMAKING,
            title="Bending Group"),
    number("bend_factor", 3.0,
           "What Bending Length is multiplied by where the Bending Group has weight 1",
           group="Dressmaking", minimum=0.01, maximum=100, soft_maximum=5, keyable=False,
           needs=("bend_group",), title="Bending Factor"),

    vector("gravity", (0, 0, -9.81), "Acceleration due to gravity, in world space", **_FORCES,
           unit="m/s²"),
    number("drag", 0.0,
           "Air resistance of the whole object, as force for each m/s of speed through the air",
           **_FORCES, unit="N·s/m", soft_maximum=10),
    vector("wind", (0, 0, 0),
           "Velocity of the wind. It pushes and lifts faces, and also acts through Drag", **_FORCES,
           unit="m/s"),
    number("gusts", 0.0, "How much the wind varies from place to place, as a fraction of its speed",
           **_FORCES, maximum=10, soft_maximum=1),
    Setting("air_resistance", "bool", False,
            "Let the air slow the faces even when there is no wind", **_FORCES),
    number("air_density", 1.2, "Density of the air that pushes on faces", **_FORCES, unit="kg/m³",
           maximum=20_000, soft_maximum=5),
    number("turbulence", 0.0,
           "Strength of swirling air, as the typical acceleration that it causes", **_FORCES,
           unit="m/s²", maximum=1e6, soft_maximum=50),
    number("turbulence_size", 1.0, "Width of the largest swirls and gusts", **_FORCES, unit="m",
           minimum=1e-4, soft_maximum=20, keyable=False),
    number("turbulence_time", 2.0, "How long a swirl or gust lasts", **_FORCES, unit="s",
           minimum=1e-3, soft_maximum=20, keyable=False),
    number("pressure", 0.0, "Pushes faces along their normals, or outward on a closed mesh",
           **_FORCES, unit="Pa", minimum=-1e9, soft_maximum=100),
    number("field_weight", 1.0,
           "Multiplies the effect of Blender's force fields on the whole object", **_FORCES,
           minimum=-1e9, soft_maximum=2),
    Setting("fields", "collection", None,
            "Use only the force fields in this collection. If empty, all in the scene are used",
            **_FORCES, title="Effector Collection"),

    *gas.SETTINGS,

    number("thickness", 0.0, "Distance kept from colliders. 0 fits it to the object's size",
           group="Collision", unit="m", maximum=100, soft_maximum=0.1),
    Setting("auto_thickness", "bool", True,
            "While Thickness is 0, use one that fits the object's size: 2 mm for most clothes",
            group="Collision", title="Fit to Size"),
    number("friction", 0.0,
           "Friction against colliders. If a collider's own friction is higher, that is used",
           group="Collision", maximum=100, soft_maximum=1),
    Setting("self_collision", "bool", True,
            "Keep the object's faces from passing through each other. It starts on for cloth",
            group="Collision"),
    number("self_thickness", 0.0,
           "Distance kept from itself and from other objects with springs. "
           "0 uses 1.5 times the thickness, or a third of an edge if that is less",
           group="Collision", unit="m", maximum=100, soft_maximum=0.05, keyable=False),
    number("self_friction", 0.4, "Friction against itself and against other objects with springs",
           group="Collision", maximum=100, soft_maximum=1),
    Setting("together", "bool", True,
            "Collide with the scene's other objects that have springs, and bake together with "
            "them. Turn it off to set this one apart", group="Collision",
            title="Meet Others"),
    Setting("layer", "int", 0,
            "Order among the objects that meet: a higher layer lies outside a lower one. "
            "Objects with the same number keep the order in which they start", group="Collision",
            maximum=1000, soft_maximum=10, needs=("together",)),

    number("run_in", 0.0,
           "Time in which armatures ease from their rest pose into their first pose, and the "
           "object settles on them. It comes before the first frame and any Pre-roll",
           group="Start", unit="s", maximum=60, soft_maximum=3, keyable=False, title="Run-in"),
    vector("velocity", (0, 0, 0), "Starting velocity, in world space", group="Start", unit="m/s"),
    vector("spin", (0, 0, 0), "Starting spin around the centre of mass, in world space",
           group="Start", unit="rad/s", title="Angular Velocity"),

    number("charge", 0.0, "Electric charge of the whole object", group="Electricity and Buoyancy",
           unit="C", minimum=-1e9, soft_maximum=10, title="Electric Charge"),
    vector("electric_field", (0, 0, 0),
           "Electric field, which pushes a charged object along its direction", unit="V/m",
           **_CHARGED),
    vector("magnetic_field", (0, 0, 0),
           "Magnetic field, which makes a moving charged object circle", unit="T", **_CHARGED),
    number("fluid_density", 0.0,
           "Density of a liquid for the object to float in. Water is 1,000, and 0 means no liquid",
           group="Electricity and Buoyancy", unit="kg/m³", soft_maximum=2000),
    number("density", 500.0, "Density of the object. It floats if this is lower than Fluid Density",
           unit="kg/m³", minimum=1e-3, soft_maximum=2000, **_FLUID),
    number("fluid_level", 0.0, "Height of the liquid's surface, in world space", unit="m",
           minimum=-1e9, **_FLUID),
    number("fluid_drag", 0.0, "Extra drag on the whole object below the liquid's surface",
           unit="N·s/m", soft_maximum=10, **_FLUID),

    number("flock_range", 0.0,
           "Separate parts of the mesh flock with other parts within this distance. "
           "0 turns flocking off", group="Flocking", unit="m", maximum=1e6, soft_maximum=20,
           title="Range"),
    number("avoidance", 6.0, "Acceleration away from another part that is one metre away",
           unit="m²/s²", **_FLOCKING, title="Separation"),
    number("alignment", 2.0,
           "Acceleration for each m/s of difference from the neighbours' velocity", unit="1/s",
           maximum=50, **_FLOCKING),
    number("cohesion", 2.0, "Acceleration for each metre from the neighbours' centre", unit="1/s²",
           maximum=1000, **_FLOCKING),

    Setting("integrator", "enum", "xpbd",
            "Method of advancing the vertices. XPBD is stable at any stiffness. "
            "The others are explicit, and need more steps for stiffer springs", group="Advanced",
            choices=(*integrators.NAMES, "xpbd"), title="Integration"),
    *look.SETTINGS,
)
# fmt: on
