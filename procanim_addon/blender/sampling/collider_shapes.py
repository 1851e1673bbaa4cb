"""Decides which shape a collider has, and where a primitive lies in its object's space."""

from __future__ import annotations

import numpy as np

from ...core.base.errors import InputError
from ...core.geometry.watertight import is_closed
from ...core.physics.colliders import fit
from ...core.physics.colliders.fit import Fit
from ..scene import colliders
from ..scene.colliders import Collider
from .samples import Surface


def refusal(collider: Collider, text: str) -> InputError:
    return InputError(f"the collider '{collider.obj.name}' {text}")


def choose(collider: Collider, surface: Surface | None) -> Fit | None:
    """Return the shape of a collider, or None for one that is left out.

    A bare empty has no surface, and is sized by its display.
    """
    settings = colliders.values(collider.owner)
    chosen = _shape(collider, settings["shape"], surface)
    if chosen and settings["container"]:
        if chosen.shape == "plane":
            raise refusal(collider, "is a plane, which has no inside. Turn Container off.")
        is_mesh = chosen.shape == "mesh"
        has_faces = is_mesh and surface and len(surface.triangles)
        if has_faces and surface and not is_closed(surface.vertices, surface.triangles):
            raise refusal(
                collider, "is an open mesh, which has no inside. Close it, or turn Container off."
            )
    return chosen


def _shape(collider: Collider, wanted: str, surface: Surface | None) -> Fit | None:
    obj, is_member = collider.obj, collider.owner != collider.obj
    if surface is None:
        if wanted == "mesh" and not is_member:
            raise refusal(collider, "is an empty, which has no faces. Choose another shape.")
        shown = "box" if obj.empty_display_type == "CUBE" else "sphere"
        return Fit(shown if wanted in ("auto", "mesh") else wanted, np.zeros(3), np.ones(3))
    is_awaited = not len(surface.vertices) and not surface.may_be_empty
    if is_awaited and wanted in ("auto", "mesh") and colliders.can_deform(obj):
        return Fit("mesh", np.zeros(3), np.ones(3))  # As under a Build modifier.
    if not len(surface.triangles) and (surface.may_be_empty or (is_member and obj.type != "MESH")):
        return None  # Such as a path that something in the collection follows.
    if not len(surface.triangles if wanted in ("auto", "mesh") else surface.vertices):
        raise refusal(collider, "has no faces. Give it some, or remove the collider.")
    if not np.isfinite(surface.vertices).all():
        raise refusal(collider, "has vertices that are not finite. Check its modifiers.")
    if wanted != "mesh" and not colliders.can_deform(obj):
        exact = fit.primitive(surface.vertices, surface.triangles)
        if exact and wanted in ("auto", exact.shape):
            return exact
    if wanted in ("auto", "mesh"):
        return Fit("mesh", np.zeros(3), np.ones(3))
    centre, half = fit.bounds(surface.vertices)
    flat = fit.flat_axes(half)[: 2 if wanted == "plane" else 3]
    if flat.any():
        raise refusal(
            collider,
            f"is flat along its own {'XYZ'[flat.argmax()]} axis, so no {wanted} fits it. "
            "Give it depth there, or set its shape to auto.",
        )
    return Fit(wanted, centre, half)


def to_world(shape: str, matrices: np.ndarray, centre: np.ndarray, half: np.ndarray) -> np.ndarray:
    """Return the (s, 4, 4) matrices from a shape's own space to the world.

    `centre` and `half` are (3,) or (s, 3).
    """
    local = np.tile(np.eye(4), (len(matrices), 1, 1))
    local[:, range(3), range(3)], local[:, :3, 3] = half, centre
    world = matrices @ local
    if shape == "plane":
        normals = np.cross(world[:, :3, 0], world[:, :3, 1])
        lengths = np.linalg.norm(normals, axis=1, keepdims=True)
        world[:, :3, 2] = normals / np.maximum(lengths, 1e-300)
    return world


def facing(shape: str, matrix: np.ndarray) -> np.ndarray:
    """Return signs for a shape's axes, so that a mirrored plane's X cross Y is still its own Z."""
    mirrored = shape == "plane" and np.linalg.det(matrix[:3, :3]) < 0
    return np.array([-1.0 if mirrored else 1.0, 1.0, 1.0])
