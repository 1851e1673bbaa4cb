"""Puts the `goal` of an emitter or a flock into its job, with the shapes that follow it."""

from __future__ import annotations

import re
from contextlib import ExitStack
from typing import Any

import numpy as np
from bpy.types import ID, Collection, Object

from ...core.base.errors import InputError
from ...core.base.job import Arrays
from ...core.geometry.arrays import area_vectors
from ...core.physics.goals import layout
from ..base import dependencies
from ..base.scenes import scene_of
from ..scene import mesh_inputs, simulation
from ..scene.products import has_baked_surface
from ..scene.roles import WITH_FACES
from . import series_arrays
from .reader import Needs, Reader
from .samples import Request, Samples, Surface

_SHAPED = (*WITH_FACES, "META", "CURVES")


def _by_name(block: ID) -> list[Any]:
    """Order as the Outliner does: whatever the case, and with 2 before 10."""
    pieces = re.split(r"(\d+)", block.name.lower())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def parts_of(shape: ID, obj: Object) -> list[Object]:
    """Return the objects that make up a shape, without a collection's lights and simulations."""
    members = [shape]
    is_group = isinstance(shape, Collection)
    # The root of an imported model stands for what hangs from it.
    if is_group or (shape.type in ("EMPTY", "ARMATURE") and not mesh_inputs.instanced(shape)):
        inside = shape.all_objects if is_group else shape.children_recursive
        others = (each for each in inside if each != obj)
        members = [m for m in others if not simulation.is_simulation(m) or has_baked_surface(m)]
    return [each for each in members if each.type in _SHAPED or mesh_inputs.instanced(each)]


def _shapes(obj: Object) -> list[ID]:
    """Return the goal, and then each shape that follows it."""
    goal, later = simulation.stored(obj).goal, simulation.stored(obj).goal_next
    if not goal or not isinstance(later, Collection):
        return [goal, *filter(None, [later])] if goal else []
    members = (each for each in (*later.objects, *later.children) if each not in (goal, obj))
    return [goal, *([m for m in sorted(members, key=_by_name) if parts_of(m, obj)] or [later])]


def _parts(obj: Object) -> list[Object]:
    return [part for shape in _shapes(obj) for part in parts_of(shape, obj)]


def request(obj: Object) -> Request:
    parts = _parts(obj)
    return Request(parts, dict.fromkeys(parts, ""), changing=frozenset(parts))


def describe(obj: Object) -> tuple[Any, ...]:
    """Return which of the requested objects make up each shape. Without a goal, nothing."""
    objects = list(dict.fromkeys(_parts(obj)))
    return tuple([objects.index(part) for part in parts_of(shape, obj)] for shape in _shapes(obj))


def _has_extent(mesh: Surface) -> bool:
    if len(mesh.triangles):
        return bool(area_vectors(mesh.vertices, mesh.triangles).any())
    return bool(np.diff(mesh.vertices[mesh.edges], axis=1).any())


def _appears(obj: Object, parts: list[Object]) -> bool:
    """Return whether parts that start with no surface may get one within the frame range."""
    parts, (first, last) = list(filter(mesh_inputs.can_deform, parts)), simulation.frame_range(obj)
    wanted = Request(parts, dict.fromkeys(parts, ""), changing=frozenset(parts))
    if not parts or any(map(has_baked_surface, parts)) or Needs(wanted).stepped:
        return bool(parts)  # Only the bake itself can run these.
    with ExitStack() as cleanup:
        reader = Reader(wanted, scene_of(obj), cleanup)
        start, _ = reader.start(first, last)
        reads = (reader.read(np.array([float(f)]), start) for f in range(last, first - 1, -1))
        return any(_has_extent(m.at_each(1)[0]) for each in reads for m in each.meshes.values())


def _loose_edges(mesh: Surface) -> np.ndarray:
    return mesh.edges[:0] if len(mesh.triangles) else mesh.edges


def static(obj: Object, samples: Samples) -> Arrays:
    """Return the shapes' meshes. Raises InputError for one with nothing to gather on."""
    arrays: Arrays = {}
    owners: list[int] = []
    for number, shape in enumerate(_shapes(obj)):
        parts = parts_of(shape, obj)
        if not any(_has_extent(samples.meshes[p]) for p in parts) and not _appears(obj, parts):
            raise InputError(
                f"its {'next shape' if number else 'goal'} '{shape.name}' has no surface to gather "
                "on. Choose a mesh with faces or edges, a curve, or a text that is not empty."
            )
        for part in parts:
            mesh, name = samples.meshes[part], layout.part(len(owners))
            arrays[name + layout.VERTICES] = mesh.vertices
            arrays[name + layout.TRIANGLES] = mesh.triangles
            arrays[name + layout.EDGES] = _loose_edges(mesh)
            owners.append(number)
    return arrays | {layout.SHAPES: np.array(owners)} if owners else {}


def animated(obj: Object, samples: Samples) -> Arrays:
    arrays = {}
    for index, part in enumerate(_parts(obj)):
        mesh, name = samples.meshes[part], layout.part(index)
        arrays[name + layout.MATRIX] = samples.matrices[part]
        if mesh.moving is not None:
            arrays[name + layout.VERTICES] = mesh.moving
        arrays |= series_arrays.packed(name, mesh, lambda each: {"edges": _loose_edges(each)})
    return arrays


def notices(obj: Object) -> list[str]:
    """Return a sentence if the next shapes are never reached."""
    path = simulation.data_path(obj, simulation.kind_of(obj).setting("goal_shape"))
    is_used = simulation.stored(obj).goal_shape or dependencies.is_animated(obj, path)
    if len(_shapes(obj)) > 1 and not is_used:
        return ["It stays on its goal. Key Shape, under Goal, to pass on to the next shapes."]
    return []
