"""Puts a crowd's start areas and goals into its job (see `core.solvers.crowd.areas`)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from bpy.types import Object

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ....core.solvers.crowd import areas
from ...sampling.samples import Request, Samples
from ...scene import mesh_inputs, simulation
from ...scene.roles import WITH_FACES

_TITLES = {areas.SPAWN: "start area", areas.GOAL: "goal"}
_SIZE = "empty_display_size"
#: The empties that are drawn with an extent. Any other is a point.
_SHAPED = ("CIRCLE", "SPHERE", "CUBE")


def _objects(obj: Object, setting: str) -> dict[int, Object]:
    """Return a setting's areas by their numbers in it. A collection's lights are none."""
    members = dict(enumerate(simulation.objects_of(obj, setting)))
    if isinstance(getattr(simulation.stored(obj), setting), Object):
        return members
    return {n: each for n, each in members.items() if each.type in (*WITH_FACES, "EMPTY")}


def _all(obj: Object) -> list[Object]:
    return [each for setting in _TITLES for each in _objects(obj, setting).values()]


def _shape_of(area: Object) -> str:
    """Return "MESH", one of `_SHAPED`, or "" for a point."""
    if simulation.is_simulation(area):
        return ""
    if area.type in WITH_FACES or mesh_inputs.instanced(area):
        return "MESH"
    is_shaped = area.type == "EMPTY" and area.empty_display_type in _SHAPED
    return area.empty_display_type if is_shaped else ""


def request(obj: Object) -> Request:
    meshes = {each: "" for each in _all(obj) if _shape_of(each) == "MESH"}
    sizes = [(each, _SIZE) for each in _all(obj) if _shape_of(each) in _SHAPED]
    return Request(_all(obj), meshes, sizes)


def describe(obj: Object) -> Any:
    chosen = [list(_objects(obj, setting).values()) for setting in _TITLES]
    each = _all(obj)
    return [[(_shape_of(area), each.index(area)) for area in own] for own in chosen]


def static(obj: Object, samples: Samples) -> Arrays:
    arrays: Arrays = {}
    for setting, title in _TITLES.items():
        members, chosen = _objects(obj, setting), getattr(simulation.stored(obj), setting)
        if chosen and not members and not isinstance(chosen, Object):
            raise InputError(
                f"its {title} '{chosen.name}' has no meshes or empties in it. "
                "Put one into that collection, or clear the setting."
            )
        shapes = {n: _triangles(area, samples, title) for n, area in members.items()}
        growing = [n for n, area in members.items() if _shape_of(area) != "MESH"]
        growing += [n for n, (points, _) in shapes.items() if len(points) == 1]
        arrays |= areas.arrays(setting, shapes, growing)
    return arrays


def animated(obj: Object, samples: Samples) -> Arrays:
    return {
        areas.matrices(setting): np.stack([samples.matrices[each] for each in members], axis=1)
        for setting in _TITLES
        if (members := _objects(obj, setting).values())
    }


def _triangles(area: Object, samples: Samples, title: str) -> tuple[np.ndarray, np.ndarray]:
    """Return an area's points and triangles in its own space."""
    if not (shape := _shape_of(area)):
        return areas.POINT
    if shape != "MESH":
        return _drawn(shape, samples.values[area, _SIZE][0], samples.matrices[area][0])
    mesh = samples.meshes[area]
    if not np.isfinite(mesh.vertices).all():
        raise InputError(
            f"its {title} '{area.name}' has vertices that are not finite. Check its modifiers."
        )
    if len(mesh.triangles):
        return mesh.vertices, mesh.triangles
    # An outline with no face, as Add > Circle makes, stands for what it encloses.
    return _fan(mesh.vertices, mesh.edges) if len(mesh.edges) else areas.POINT


def _drawn(shape: str, size: float, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an empty's outline through its centre, in whichever of its planes is most level."""
    count, radius = (4, size * math.sqrt(2)) if shape == "CUBE" else (32, size)
    angles = (np.arange(count) + 0.5) * math.tau / count
    upright = np.abs(matrix[2, :3]) / np.maximum(np.linalg.norm(matrix[:3, :3], axis=0), 1e-30)
    ring = np.insert(radius * np.c_[np.cos(angles), np.sin(angles)], upright.argmax(), 0, axis=1)
    return _fan(ring, np.c_[np.arange(count), (np.arange(count) + 1) % count])


def _fan(points: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.vstack([points, points.mean(axis=0)]), np.c_[edges, np.full(len(edges), len(points))]
