"""Copies armatures and all that follows them, so that they can be posed without touching them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import bpy
from bpy.types import Object

from ..base import compat, dependencies, rna
from ..base.scratch import Helpers
from ..scene import mesh_inputs

#: Blender resets these when their owner is pointed at another object.
_INVERSES = ("matrix_parent_inverse", "matrix_inverse", "inverse_matrix")


def inputs_of(objects: Iterable[Object]) -> list[Object]:
    """Return the objects, and all others that move or shape them."""
    blocks = mesh_inputs.walk(objects, peers=False).blocks
    return [block for block in blocks if isinstance(block, Object)]


def followers(objects: Iterable[Object], rigs: Iterable[Object]) -> list[Object]:
    """Return those of the objects that follow a rig and can be copied: a cache cannot be."""
    rigs = set(rigs)
    return [o for o in objects if rigs & set(inputs_of([o])) and not mesh_inputs.keeps_state(o)]


def copy_followers(
    objects: Iterable[Object], rigs: list[Object], helpers: Helpers
) -> dict[Object, Object]:
    """Return a copy of each rig, and of each input of `objects` that follows one.

    The copies follow each other. A rig's stands where the rig does, and its bones are free.
    """
    copies = {obj: helpers.keep(obj.copy()) for obj in followers(inputs_of(objects), rigs)}
    for copy in copies.values():
        for collection in copy.users_collection:  # A rigid body's copy joins the simulation.
            collection.objects.unlink(copy)
    for rig in rigs:
        _free_bones(copies[rig])
    for copy in copies.values():
        _redirect(copy, copies, helpers)
    for rig in rigs:
        place = copies[rig].constraints.new("COPY_TRANSFORMS")
        place.target = rig
        # One that hangs on another's bone goes with that. With a constraint it counts as moving.
        holders = [rig.parent, *(t for c in rig.constraints for t, _ in dependencies.named_by(c))]
        place.mute = any(holder in copies for holder in holders if holder != rig)
    return copies


def _free_bones(rig: Object) -> None:
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        for constraint in list(bone.constraints):
            bone.constraints.remove(constraint)


def _redirect(obj: Object, copies: Mapping[Object, Object], helpers: Helpers) -> None:
    """Point an object's parent, constraints, modifiers and drivers at the copies."""
    _point(obj, "parent", copies)
    for struct in [*obj.constraints, *mesh_inputs.modifiers(obj)]:
        for part in rna.parts(struct):
            for name in rna.layout(part).pointers:
                _point(part, name, copies)
    for modifier in mesh_inputs.modifiers(obj):
        for socket, owner, name, _ in mesh_inputs.node_inputs(modifier):
            value = owner.path_resolve(name) if name else None
            if isinstance(value, Object) and value in copies:
                compat.set_input(modifier, socket.identifier, copies[value])
    curves = dependencies.drivers(obj)
    if dependencies.drivers(getattr(obj.data, "shape_keys", None)):  # Corrective shape keys.
        obj.data = helpers.keep(obj.data.copy())
        curves += dependencies.drivers(obj.data.shape_keys)
    for curve in curves:
        for _, target in dependencies.driver_targets(curve):
            _point(target, "id", copies)


def _point(struct: Any, name: str, copies: Mapping[Object, Object]) -> None:
    target = getattr(struct, name)
    if isinstance(target, bpy.types.Object) and target in copies:
        kept = {each: getattr(struct, each).copy() for each in _INVERSES if hasattr(struct, each)}
        setattr(struct, name, copies[target])
        for each, matrix in kept.items():
            setattr(struct, each, matrix)
