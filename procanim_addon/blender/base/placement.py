"""Where an object is just now, without waiting for Blender to evaluate it."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Matrix, Vector


def to_parent(obj: bpy.types.Object) -> Matrix:
    """From the space of an object's own transform channels to the world."""
    if obj.parent is None:
        return Matrix()
    if obj.parent_type != "OBJECT":
        return obj.matrix_world @ obj.matrix_basis.inverted_safe()
    return world_matrix(obj.parent) @ obj.matrix_parent_inverse


def world_matrix(obj: bpy.types.Object) -> Matrix:
    """`matrix_world` lags behind a script's changes, and is never updated on a hidden object."""
    if any(constraint.enabled for constraint in obj.constraints):
        return obj.matrix_world.copy()
    return to_parent(obj) @ obj.matrix_basis


def world_bounds(objects: list[bpy.types.Object]) -> tuple[np.ndarray, np.ndarray] | None:
    """The corners of the box round the meshes that they show or instance, if there are any."""
    corners = [
        each.matrix_world @ Vector(corner)
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if (each.parent or each.object).original in objects
        and each.object.type == "MESH"
        and len(each.object.data.polygons)
        for corner in each.object.bound_box
    ]
    return (np.min(corners, axis=0), np.max(corners, axis=0)) if corners else None
