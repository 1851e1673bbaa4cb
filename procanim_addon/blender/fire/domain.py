"""A gas's box."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.base.settings import Values
from ..base import units
from ..base.placement import world_matrix
from ..sampling import gas_domain
from ..sampling.mesh_proxy import vertices_of
from ..scene import simulation

DEFAULT_SIZE = (8.0, 8.0, 8.0)


def to_world(obj: bpy.types.Object) -> Matrix:
    """Return the matrix to the world from a cube of -0.5 to 0.5 on X and Y, and 0 to 1 on Z."""
    vertices = vertices_of(obj.data) if len(obj.data.vertices) else np.zeros((1, 3))
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    foot = (*(low + high)[:2] / 2, low[2])
    return world_matrix(obj) @ Matrix.LocRotScale(foot, None, high - low)


def contains(obj: bpy.types.Object, position: Vector) -> bool:
    """Return whether a position in the world is inside the box."""
    x, y, z = to_world(obj).inverted_safe() @ position
    return max(abs(x), abs(y)) < 0.5 and 0 < z < 1


def place(obj: bpy.types.Object) -> None:
    """Give an empty mesh the default box. The object stays at the cursor."""
    if not len(obj.data.vertices):
        gas_domain.give_box(obj, DEFAULT_SIZE)


def lay_out(obj: bpy.types.Object, scene: Values) -> Matrix:
    """Give an empty mesh a preset's box. Return the matrix from the preset's metres to the world.

    In the artist's own box, each position stays where it is relative to the box's size.
    """
    layout = {"size": DEFAULT_SIZE, "location": (0, 0, 0)} | scene.get("domain", {})
    if not any(simulation.stored_value(obj, name) for name in ("adaptive", "dissolve")):
        # Every cell then costs, and the smoke needs no headroom. Older presets are tuned for this.
        layout["size"] = layout.get("tight_size", layout["size"])
    if not len(obj.data.vertices):
        gas_domain.give_box(obj, layout["size"])
        obj.location += Vector(layout["location"]) / units.of(obj)
    return to_world(obj) @ Matrix.LocRotScale(layout["location"], None, layout["size"]).inverted()


def shrink(obj: bpy.types.Object, into_box: Matrix) -> float:
    """Return the factor on a preset's sizes that fits them to the box, given `lay_out`'s matrix."""
    return min(1, *(abs(scale) * units.of(obj) for scale in into_box.to_scale())) or 1
