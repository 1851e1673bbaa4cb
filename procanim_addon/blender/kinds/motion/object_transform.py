"""The armature object's own transform, which must keep still while its bones travel."""

from __future__ import annotations

from collections.abc import Iterable

import bpy
import numpy as np

from ....core.base.errors import InputError
from ...base import dependencies, key_arrays, timeline, units
from ...base.scenes import scene_of
from ...base.scratch import Helpers, go_to, transform_proxy
from ...sampling.input_walk import InputWalk

#: How many frames of the range are looked at for movement.
_LOOKS = 50


def matrices(
    obj: bpy.types.Object, made: Helpers, frames: Iterable[int], unit: float
) -> np.ndarray:
    """Return an object's matrices to the world at these frames, in metres."""
    proxy = made.link(transform_proxy(obj))
    found = [proxy.evaluated_get(go_to(made.scene, f)).matrix_world.copy() for f in frames]
    return units.in_metres(found, unit)


def _curves(obj: bpy.types.Object) -> list[bpy.types.FCurve]:
    curves = dependencies.keyed_curves(obj) + dependencies.drivers(obj)
    return [
        curve
        for curve in curves
        if curve.data_path.startswith(dependencies.TRANSFORM_PATHS) and not curve.mute
    ]


def carriers(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the object's parent, and the targets of its own constraints."""
    targets = (getattr(constraint, "target", None) for constraint in obj.constraints)
    return list(filter(None, [obj.parent, *targets]))


def origin(obj: bpy.types.Object, made: Helpers, first: int, last: int) -> np.ndarray:
    """Return the object's position in the world. Raise InputError unless it is constant."""
    frames = [timeline.now(scene_of(obj))]
    if _curves(obj) or obj.constraints or any(map(dependencies.can_move, carriers(obj))):
        frames += np.linspace(first, last, _LOOKS).round().astype(int).tolist()
    found = matrices(obj, made, frames, units.of(obj))
    if not np.isfinite(found).all():
        raise InputError("its transform is not a finite number. Check its drivers and its parent.")
    if not np.allclose(found, found[0], rtol=1e-6, atol=1e-5):
        cause = "keys or drivers on its transform" if _curves(obj) else "its parent or a constraint"
        raise InputError(
            f"the armature object is moved by {cause}, and the character would slide. Take that "
            "animation off: the bake moves the root bone, and the object stands still."
        )
    return found[0, :3, 3]


def moving_curves(obj: bpy.types.Object) -> list[bpy.types.FCurve]:
    """Return the curves that move the object itself. Keys that hold it still do not count."""
    return [curve for curve in _curves(obj) if curve.driver or not _is_flat(curve)]


def describe(obj: bpy.types.Object, walk: InputWalk) -> None:
    """Add the object's own transform to the fingerprint."""
    moving = moving_curves(obj)
    for curve in moving:
        walk.read(obj, curve.data_path)
    walk.add(bool(moving) or (np.array(obj.matrix_basis).round(6) + 0.0).tolist())
    if obj.parent:
        walk.add(walk.follow(obj, "parent", obj.parent), walk.text(obj.parent_bone, True))
        for name in ("parent_type", "parent_vertices", "matrix_parent_inverse"):
            walk.read(obj, name)
    walk.add(list(map(walk.visit, obj.constraints)))


def _is_flat(curve: bpy.types.FCurve) -> bool:
    keys = key_arrays.read(curve, "co")
    return not curve.modifiers and np.allclose(keys[:, 1], keys[:1, 1], rtol=1e-6, atol=1e-5)
