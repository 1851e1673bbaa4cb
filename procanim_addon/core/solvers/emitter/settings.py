"""The emitter's settings."""

from __future__ import annotations

import math
from typing import Any

from ...base.settings import Setting, Values, number, vector
from ...physics import integrators
from ...physics.gas_wind import settings as gas
from ...physics.grains import settings as grains
from ...physics.guides import layout as guides
from . import goal_settings, look
from .packing import settings as packing
from .paint import settings as paint
from .release import settings as release

SOURCES = ("point", "vertices", "faces", "volume")

# Names in a job.
#: Animated, (s, 4, 4): the source's world matrix.
MATRIX = "source.matrix"
#: Static, (v, 3); also animated, (s, v, 3), in the chunks in which it differs.
MESH_VERTICES = "source.vertices"
MESH_TRIANGLES, MESH_WEIGHTS = "source.triangles", "source.weights"
#: In place of those, in the chunks in which its topology differs: a `mesh_series`.
MESH = "source.mesh"

_SECONDS: Values = {"unit": "s", "minimum": 1e-3, "maximum": 60_000, "soft_maximum": 20}
_SPEED: Values = {"unit": "m/s", "maximum": 1e6, "soft_maximum": 50}
_SIGNED: Values = {"minimum": -1e9}
_WHEN: Values = {"group": "Emission", "unit": "s", "soft_maximum": 20, "keyable": False}
_CHILD: Values = {"group": "Children", "keyable": False}
_TRAIL: Values = {**_CHILD, "needs": ("trail_rate",)}
_PAIRS: Values = {"group": "Between Particles", "unit": "m", "minimum": 1e-5, "maximum": 1e6}
_FLUID: Values = {"group": "Electricity and Buoyancy", "needs": ("fluid_density",)}
_CHARGED: Values = {"group": "Electricity and Buoyancy", "needs": ("charge",)}


def _random(name: str, what: str, **details: Any) -> Setting:
    tooltip = f"Random variation of {what}. 0.3 gives 0.7 to 1.3 times the value"
    usual = {"group": "Randomness", "maximum": 1, "title": name.replace("_", " ").title()}
    return number(f"{name}_random", 0.0, tooltip, **usual | details)


# fmt: off
SETTINGS = (
    Setting("source", "enum", "point", "Where on the object particles are born", choices=SOURCES,
            title="Emit From"),
    Setting("source_object", "object", None, "Emit from this object instead of the emitter itself"),
    Setting("density_group", "text", "",
            "Vertex group that controls where particles are born. Higher weights emit more",
            needs=("source", "vertices", "faces")),
    *packing.SETTINGS,
    *paint.SETTINGS,
    number("rate", 100.0, "Number of particles born per second", unit="1/s", soft_maximum=100_000),
    Setting("burst", "int", 0, "Number of particles born all at once when emission starts",
            soft_maximum=100_000),
    number("lifetime", 2.0, "How long a particle lives", **_SECONDS),
    vector("velocity", (0, 0, 0), "Starting velocity, along the source object's local axes",
           unit="m/s"),
    number("spread", 0.0, "Largest random angle by which a particle's starting direction is turned",
           unit="rad", maximum=math.pi),
    number("radius", 0.02, "Radius of a particle, for both drawing and collisions", unit="m",
           maximum=10_000, soft_maximum=0.5),

    number("normal_speed", 0.0,
           "Starting speed away from the surface, or outward from a point source", group="Emission",
           **_SPEED, minimum=-1e6),
    number("inherit_velocity", 0.0,
           "Fraction of the source's own movement and spin that particles start with",
           group="Emission", minimum=-100, maximum=100, soft_maximum=1, title="Object Velocity"),
    number("mass", 1.0, "Mass of a particle. Heavier particles react less to drag and other forces",
           group="Emission", unit="kg", minimum=1e-12, soft_maximum=10),
    number("delay", 0.0, "Time from the start of the simulation to the first birth", **_WHEN,
           title="Start Time"),
    number("duration", 0.0, "How long emission lasts. 0 means that it never stops", **_WHEN),
    number("burst_interval", 0.0, "Time between bursts. 0 gives a single burst", **_WHEN,
           needs=("burst",)),

    *release.SETTINGS,

    _random("lifetime", "lifetime"),
    _random("velocity", "starting speed"),
    _random("normal_speed", "normal speed"),
    _random("inherit", "inherited velocity", title="Object Velocity"),
    _random("radius", "size"),
    _random("mass", "mass", maximum=0.95),

    vector("gravity", (0, 0, -9.81), "Acceleration due to gravity, in world space", group="Forces",
           unit="m/s²"),
    number("drag", 0.0,
           "Air resistance, as force for each m/s of speed through the air. "
           "A particle loses most of its speed in Mass / Drag seconds", group="Forces",
           unit="N·s/m", soft_maximum=10),
    vector("wind", (0, 0, 0), "Velocity of the wind. It moves particles only if Drag is above 0",
           group="Forces", unit="m/s", needs=("drag",)),
    number("turbulence", 0.0,
           "Strength of swirling air, as the typical acceleration that it causes", group="Forces",
           unit="m/s²", maximum=1e6, soft_maximum=50),
    number("turbulence_size", 1.0, "Width of the largest swirls", group="Forces", unit="m",
           minimum=1e-4, soft_maximum=20, keyable=False, needs=("turbulence",)),
    number("turbulence_time", 2.0, "How long a swirl lasts", group="Forces", **_SECONDS,
           keyable=False, needs=("turbulence",)),
    number("field_weight", 1.0, "Multiplies the effect of Blender's force fields", group="Forces",
           **_SIGNED, soft_maximum=2),
    Setting("fields", "collection", None,
            "Use only the force fields in this collection. If empty, all in the scene are used",
            group="Forces", title="Effector Collection"),
    *guides.for_riders("particles", "takes each particle to the end within its life"),

    *goal_settings.SETTINGS,

    *gas.SETTINGS,
    *grains.SETTINGS,

    number("repulsion", 0.0,
           "Force between two particles that are one metre apart. Negative values attract",
           group="Between Particles", unit="N·m²", **_SIGNED, soft_maximum=1),
    number("repulsion_range", 0.5, "Particles further apart than this do not affect each other",
           **_PAIRS, soft_maximum=5, needs=("repulsion",), title="Range"),
    number("softening", 0.02,
           "Below this distance the force fades out, so that it never becomes infinite", **_PAIRS,
           soft_maximum=1, needs=("repulsion",)),

    number("charge", 0.0, "Electric charge of a particle", group="Electricity and Buoyancy",
           unit="C", **_SIGNED, soft_maximum=10, title="Electric Charge"),
    vector("electric_field", (0, 0, 0),
           "Electric field, which pushes charged particles along its direction", unit="V/m",
           **_CHARGED),
    vector("magnetic_field", (0, 0, 0),
           "Magnetic field, which makes moving charged particles circle", unit="T", **_CHARGED),
    number("fluid_density", 0.0,
           "Density of a liquid for particles to float in. Water is 1,000, and 0 means no liquid",
           group="Electricity and Buoyancy", unit="kg/m³", soft_maximum=2000),
    number("fluid_level", 0.0, "Height of the liquid's surface, in world space", unit="m",
           **_SIGNED, **_FLUID),
    number("fluid_drag", 0.0, "Extra drag on particles below the liquid's surface", unit="N·s/m",
           soft_maximum=10, **_FLUID),

    Setting("death_burst", "int", 0, "Number of children that a particle emits when it dies",
            group="Children", maximum=1_000_000, soft_maximum=500),
    Setting("hit_burst", "int", 0,
            "Number of children that a particle emits when it hits a collider", group="Children",
            maximum=1_000_000, soft_maximum=20),
    number("hit_speed", 1.0, "Hits slower than this emit no children", **_SPEED, **_CHILD,
           needs=("hit_burst",)),
    Setting("generations", "int", 1,
            "Generations of children. "
            "At 1 children emit no children of their own, at 2 they do, and so on",
            group="Children", minimum=1, maximum=100, soft_maximum=4),
    number("child_speed", 2.0, "Speed at which children fly apart", **_SPEED, **_CHILD),
    _random("child_speed", "the children's speed", **_CHILD, title="Speed Random"),
    number("child_inherit", 0.5, "Fraction of the parent's velocity that a child starts with",
           **_CHILD, maximum=1, title="Parent Velocity"),
    number("child_lifetime", 1.0, "How long a child lives", **_SECONDS, **_CHILD),
    number("child_size", 0.5, "Radius of a child, as a fraction of its parent's", **_CHILD,
           maximum=100, soft_maximum=1),
    number("child_mass", 1.0,
           "Mass of a child, as a fraction of its parent's. Drag slows lighter children sooner",
           **_CHILD, minimum=1e-3, maximum=100, soft_maximum=1),
    number("trail_rate", 0.0,
           "Number of trail particles that each particle leaves behind per second", unit="1/s",
           **_CHILD, maximum=100_000, soft_maximum=200),
    number("trail_lifetime", 0.5, "How long a trail particle lives", **_SECONDS, **_TRAIL),
    number("trail_speed", 0.2, "Speed at which trail particles scatter", **_SPEED, **_TRAIL),
    number("trail_size", 0.6, "Radius of a trail particle, as a fraction of its parent's", **_TRAIL,
           maximum=100, soft_maximum=1),

    Setting("integrator", "enum", "symplectic",
            "Method of advancing the particles. Euler and Symplectic are first order, Midpoint is "
            "second order, and RK4 is fourth order", group="Advanced", choices=integrators.NAMES,
            title="Integration"),
    *look.SETTINGS,
)
# fmt: on
