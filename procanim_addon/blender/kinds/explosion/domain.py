"""An explosion's box, and the sizes and positions that suit it."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.base.settings import Values
from ...base import units
from ...base.placement import world_matrix
from ...sampling import gas_domain
from ...sampling.mesh_proxy import vertices_of
from ...scene import simulation

DEFAULT_SIZE = (8.0, 8.0, 8.0)
#: A charge's radius as a share of its fireball's width, and that as a share of the domain's.
_RADIUS, _FIREBALL = 1 / 8, 3 / 8


def to_world(obj: bpy.types.Object) -> Matrix:
    """Return the matrix to the world from a cube of -0.5 to 0.5 on X and Y, and 0 to 1 on Z."""
    vertices = vertices_of(obj.data) if len(obj.data.vertices) else np.zeros((1, 3))
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    foot = (*(low + high)[:2] / 2, low[2])
    return world_matrix(obj) @ Matrix.LocRotScale(foot, None, high - low)


def default_radius(obj: bpy.types.Object) -> float:
    """Return a new charge's radius, in Blender's units."""
    return _RADIUS * simulation.stored(obj).size


def default_location(obj: bpy.types.Object) -> Vector:
    """Return a new charge's position: low in the middle, so that the fireball can rise."""
    return to_world(obj) @ Vector((0, 0, 0.15))


def contains(obj: bpy.types.Object, position: Vector) -> bool:
    """Return whether a position in the world is inside the box."""
    x, y, z = to_world(obj).inverted_safe() @ position
    return max(abs(x), abs(y)) < 0.5 and 0 < z < 1


def suggest(obj: bpy.types.Object, settings: Values) -> Values:
    """Return a smaller `size` if the fireball would fill the box."""
    width = max(map(abs, to_world(obj).to_scale()[:2])) * units.of(obj)
    too_small = 0.01 < width < settings["size"] / (2 * _FIREBALL)
    return {"size": round(_FIREBALL * width, 4)} if too_small else {}


def place(obj: bpy.types.Object) -> None:
    """Give an empty mesh the default box. The object stays at the cursor."""
    if not len(obj.data.vertices):
        gas_domain.give_box(obj, DEFAULT_SIZE)
