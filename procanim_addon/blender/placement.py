"""Where an object is just now, without waiting for Blender to evaluate it."""

from __future__ import annotations

import bpy
from mathutils import Matrix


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
