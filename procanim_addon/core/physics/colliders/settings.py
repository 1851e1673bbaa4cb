"""A collider's settings, and the names under which a job holds colliders."""

from __future__ import annotations

from ...base.settings import Setting, number

SHAPES = ("plane", "sphere", "cylinder", "box", "mesh")
PLANE, SPHERE, CYLINDER, BOX, MESH = range(5)

# fmt: off
SETTINGS = {setting.name: setting for setting in (
    Setting("shape", "enum", "auto",
            "Shape used for collisions. "
            "Auto uses a simple shape if one fits the object, and the mesh otherwise",
            choices=("auto", *SHAPES)),
    Setting("container", "bool", False,
            "Keep particles and boids inside the shape instead of outside it",
            needs=("shape", "auto", "sphere", "cylinder", "box", "mesh")),
    Setting("endless", "bool", False,
            "Extend the plane without limit, and treat everything below it as solid",
            needs=("shape", "plane")),
    number("restitution", 0.5,
           "Fraction of the impact speed that is kept in a bounce", maximum=1,
           title="Bounciness"),
    number("friction", 0.0,
           "Friction coefficient. 0 is like ice, and 1 stops sliding on a slope of 45 degrees",
           maximum=100, soft_maximum=1),
    Setting("stick", "bool", False, "Particles stick where they hit, and move with the surface"),
    Setting("kill", "bool", False, "Particles die when they hit the collider",
            title="Kill Particles"),
)}
# fmt: on

# A job with no colliders has none of these arrays. There are n colliders and s samples.
#: Static, (n, 5) int: an index into SHAPES, then the FLAGS.
KINDS = "collider.kinds"
FLAGS = ("container", "endless", "stick", "kill")
#: Static, (n,) bool, only with `Kind.plans_routes`: whether it may ever move or deform.
ANIMATED = "collider.animated"
#: Animated, (s, n, 4, 4): to the world from a mesh's own space, or from a primitive that spans -1
#: to 1 on each axis. A cylinder's axis and a plane's normal are Z; a plane's Z column is unused.
#: A job with no chunks has it static, with one sample.
MATRICES = "collider.matrices"
#: Animated, (s, n, 2): restitution and friction.
SURFACES = "collider.surfaces"


def mesh(index: int) -> str:
    """Return the name of a mesh's `mesh_series`, in the chunks in which its topology differs.

    A mesh with no faces still has two vertices, so that it has bounds.
    """
    return f"collider.{index}"


def vertices(index: int) -> str:
    """Return the array name of a mesh's vertices.

    It is static, (v, 3) float32; and also animated, (s, v, 3), in the chunks in which it differs.
    """
    return f"collider.{index}.vertices"


def triangles(index: int) -> str:
    """Return the array name of a mesh's triangles: static, (t, 3) int32, counter-clockwise."""
    return f"collider.{index}.triangles"
