"""Objects' current transforms and bounds in world space."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Matrix, Vector


def to_parent(obj: bpy.types.Object) -> Matrix:
    """Return the matrix from the space of an object's transform channels to the world."""
    if obj.parent is None:
        return Matrix()
    if obj.parent_type != "OBJECT":
        return obj.matrix_world @ obj.matrix_basis.inverted_safe()
    return world_matrix(obj.parent) @ obj.matrix_parent_inverse


def world_matrix(obj: bpy.types.Object) -> Matrix:
    """Return an object's world matrix without waiting for Blender to evaluate it.

    `matrix_world` lags behind a script's changes, and is never updated on a hidden object.
    """
    if any(constraint.enabled for constraint in obj.constraints):
        return obj.matrix_world.copy()
    return to_parent(obj) @ obj.matrix_basis


def world_bounds(objects: list[bpy.types.Object]) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the min and max corner of the meshes that the objects show or instance, or None."""
    corners = [
        each.matrix_world @ Vector(corner)
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if (each.parent or each.object).original in objects
        and each.object.type == "MESH"
        and len(each.object.data.polygons)
        for corner in each.object.bound_box
    ]
    return (np.min(corners, axis=0), np.max(corners, axis=0)) if corners else None
