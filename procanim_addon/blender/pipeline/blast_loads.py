"""Finds the momentum that a shock gives each rigid body, by its shape, its mass and its shelter."""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ...core.physics.gas_wind.shock import CLEARANCE, Shock
from ..base import units
from ..base.bulk import column
from ..base.scenes import scene_of
from ..sampling.mesh_proxy import vertices_of
from ..scene import colliders
from ..scene.roles import WITH_FACES

#: A ray goes on this many metres past a face that it has met.
_STEP = 1e-3
#: A path that lets less than this through is closed.
_CLOSED = 0.02


@dataclass(frozen=True)
class Load:
    """What a shock does to one free body, in metres and kilograms."""

    obj: bpy.types.Object
    momentum: np.ndarray
    #: Its momentum for each m/s of the air, in the open.
    inertia: float


def is_free(obj: bpy.types.Object, graph: bpy.types.Depsgraph) -> bool:
    """Return whether forces move the object on the frame that `graph` has."""
    body = obj.evaluated_get(graph).rigid_body
    return bool(body and body.type == "ACTIVE" and body.enabled and not body.kinematic)


def loads(
    explosion: bpy.types.Object,
    charges: list[bpy.types.Object],
    shock: Shock,
    graph: bpy.types.Depsgraph,
) -> list[Load]:
    """Return the load on each free body, as things stand in `graph`. Charges shelter nothing."""
    bodies = [obj for obj in scene_of(explosion).objects if obj.rigid_body]
    walls = [each.obj for each in colliders.acting_on(explosion) if each.obj.type in WITH_FACES]
    unit = units.of(explosion)
    shapes = {obj: _triangles(obj, graph) * unit - shock.centre for obj in bodies + walls}
    shapes = {obj: corners for obj, corners in shapes.items() if len(corners)}
    boxes = {obj: np.array([c.min(axis=(0, 1)), c.max(axis=(0, 1))]) for obj, c in shapes.items()}
    shares = {}
    for obj in (obj for obj in shapes if is_free(obj, graph)):
        area = _presented(shapes[obj], _outward(boxes[obj].mean(axis=0)))
        shares[obj] = float(shock.share(area / obj.evaluated_get(graph).rigid_body.mass))
    # Neither a charge nor a loose keg round it holds the blast in.
    kegs = [obj for obj in shares if (boxes[obj][0] <= 0).all() and (boxes[obj][1] >= 0).all()]
    shelter = _Shelter(shock, {o: c for o, c in shapes.items() if o not in charges + kegs}, shares)
    found = []
    for obj, share in shares.items():
        middle, inertia = boxes[obj].mean(axis=0), share * obj.evaluated_get(graph).rigid_body.mass
        speed = shock.air_speed(np.linalg.norm(middle, axis=0)) * shelter.exposure(obj, middle)
        found.append(Load(obj, inertia * speed * _outward(middle), inertia))
    return found


def _outward(offset: np.ndarray) -> np.ndarray:
    """Return the way that the air blows at an offset from the charge. At the charge, that is up."""
    length = np.linalg.norm(offset)
    return offset / length if length > _STEP else np.array([0.0, 0.0, 1.0])


def _triangles(obj: bpy.types.Object, graph: bpy.types.Depsgraph) -> np.ndarray:
    """Return the (n, 3, 3) corners of an object's triangles in the world."""
    shown = obj.evaluated_get(graph)
    mesh = shown.to_mesh()
    if mesh is None:
        return np.zeros((0, 3, 3))
    points, corners = vertices_of(mesh), column(mesh.loop_triangles, "vertices", "i4", 3)
    shown.to_mesh_clear()
    matrix = np.array(shown.matrix_world)
    return (points @ matrix[:3, :3].T + matrix[:3, 3])[corners]


def _presented(corners: np.ndarray, direction: np.ndarray) -> float:
    """Return the area that triangles show along a direction. A sheet has only one side."""
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) @ direction / 2
    return float(max(areas.clip(0).sum(), -areas.clip(None, 0).sum()))


class _Shelter:
    """The things that stand in a shock's way, measured from its charge.

    A fixed one stops it. A free one passes on the share of the air's speed that it gets itself.
    """

    def __init__(
        self,
        shock: Shock,
        shapes: dict[bpy.types.Object, np.ndarray],
        shares: dict[bpy.types.Object, float],
    ) -> None:
        points = np.concatenate([np.zeros((0, 3, 3)), *shapes.values()]).reshape(-1, 3)
        faces = np.arange(len(points)).reshape(-1, 3)
        self._tree = BVHTree.FromPolygons(points.tolist(), faces.tolist(), all_triangles=True)
        self._owners = [obj for obj, corners in shapes.items() for _ in range(len(corners))]
        self._shares = shares
        start, paths = shock.ways_round()
        origin = Vector(start[:, 0])
        self._waypoints = []
        for path in map(Vector, paths.T):
            reach = self._tree.ray_cast(origin, path.normalized(), path.length)[3]
            share = 1 if reach is None else CLEARANCE * reach / path.length
            self._waypoints.append(origin + path * share)

    def exposure(self, obj: bpy.types.Object, middle: np.ndarray) -> float:
        """Return the share of the shock that reaches a body."""
        return float(np.mean([self._passed(at, Vector(middle), obj) for at in self._waypoints]))

    def _passed(self, start: Vector, end: Vector, target: bpy.types.Object) -> float:
        direction, left = (end - start).normalized(), (end - start).length
        passed, met = 1.0, set()
        while passed > _CLOSED:
            point, _, face, distance = self._tree.ray_cast(start, direction, max(left, 0))
            if point is None or (owner := self._owners[face]) == target:
                return passed
            if owner not in met:
                met.add(owner)
                passed *= self._shares.get(owner, 0)
            start, left = point + direction * _STEP, left - distance - _STEP
            if left <= 0:
                return passed
        return 0.0
