"""Puts the `ground` of any kind that has one into its job, or a like setting such as `perch`.

A ground is still: it is taken as it stands on the job's first frame.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from bpy.types import Object
from mathutils.bvhtree import BVHTree

from ...core.base.errors import InputError
from ...core.base.job import Arrays
from ...core.physics.ground import layout
from ..base import dependencies
from ..scene import mesh_inputs, simulation
from ..scene.products import has_baked_surface
from ..scene.roles import WITH_FACES
from .samples import Request, Samples


def surfaces(obj: Object, name: str = layout.GROUND) -> list[Object]:
    """Return the objects that make up the ground.

    A collection's lights, rigs and simulations are left out, and so is what a rig wears.
    """
    chosen = simulation.objects_of(obj, name)
    if not isinstance(getattr(simulation.stored(obj), name), Object):
        chosen = [each for each in chosen if _is_scenery(each, obj)]
    return [each for each in chosen if each.type in WITH_FACES or mesh_inputs.instanced(each)]


def _is_scenery(member: Object, obj: Object) -> bool:
    if simulation.is_simulation(member):
        return has_baked_surface(member)
    is_skinned = any(modifier.type == "ARMATURE" for modifier in member.modifiers)
    parent = member.parent
    while parent and parent != obj and parent.type != "ARMATURE":
        parent = parent.parent
    return not is_skinned and parent is None


def request(obj: Object, name: str = layout.GROUND) -> Request:
    parts = surfaces(obj, name)
    return Request(parts, dict.fromkeys(parts, ""))


def static(obj: Object, samples: Samples, name: str = layout.GROUND) -> Arrays:
    """Return the ground's arrays, or none if the setting is empty. Raises if it has no faces."""
    if not (chosen := getattr(simulation.stored(obj), name)):
        return {}
    points, triangles, count = [], [], 0
    for part in surfaces(obj, name):
        mesh, matrix = samples.meshes[part], samples.matrices[part][0]
        if len(mesh.triangles):
            points.append(mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3])
            if not np.isfinite(points[-1]).all():
                raise InputError(
                    f"its {name} '{part.name}' is not at a finite place. "
                    "Check its modifiers, keys and constraints."
                )
            triangles.append(mesh.triangles + count)
            count += len(mesh.vertices)
    if not points:
        raise InputError(
            f"its {name} '{chosen.name}' has no faces to stand on. "
            "Choose a mesh, or a collection with meshes in it."
        )
    return layout.arrays(np.vstack(points), np.vstack(triangles), name)


def heights_of(static: Arrays, name: str = layout.GROUND) -> Callable[[np.ndarray], np.ndarray]:
    """Return a `footing.levels.Heights` of a job's ground for Blender, which has no probe.

    It gives the nearest face below each point, or else above it.
    """
    origin, points, triangles = layout.stored(static, name)
    tree = BVHTree.FromPolygons(points.tolist(), triangles.tolist(), all_triangles=True)

    def height(point: list[float]) -> float:
        hit = tree.ray_cast(point, (0, 0, -1))[0] or tree.ray_cast(point, (0, 0, 1))[0]
        return hit.z + origin[2] if hit else math.nan

    def heights(places: np.ndarray) -> np.ndarray:
        rows = (places - origin).reshape(-1, 3).tolist()
        return np.array(list(map(height, rows))).reshape(places.shape[:-1])

    return heights


def notices(obj: Object, name: str = layout.GROUND) -> list[str]:
    """Return a sentence if part of the ground is animated."""
    for part in surfaces(obj, name):
        if dependencies.can_move(part) or has_baked_surface(part) or mesh_inputs.can_deform(part):
            return [
                f"Its {name} is taken as it stands on the first frame. "
                f"If '{part.name}' moves after that, nothing follows it."
            ]
    return []
