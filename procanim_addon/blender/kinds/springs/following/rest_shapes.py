"""Samples a driver and a follower at rest, and finds the pose in which they lie together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree
from mathutils.kdtree import KDTree

from .....core.solvers.springs.strands.runs import strand_offsets
from ....base import dependencies, timeline
from ....base.overrides import override
from ....base.scenes import scene_of
from ....base.scratch import Helpers, go_to, helpers, temporary_scene, transform_proxy
from ....nodes.builder import Builder, Value
from ....sampling import own_geometry
from ....sampling.mesh_proxy import MeshProxy, edges_of, rendered_copy, surface_of
from ....scene import followers, mesh_inputs, simulation

#: These animate a shape that has been modelled.
_ANIMATING = {"ARMATURE", "CLOTH", "SOFT_BODY", "MESH_CACHE", "WAVE", "SURFACE_DEFORM"}
#: These may do that, or may be a part of the modelling.
_LED = {"HOOK", "LATTICE", "MESH_DEFORM", "CURVE", "WARP", "CAST"}
#: The follower's points by which a pose is judged.
_PROBES = 300
#: A less likely pose is chosen only if the follower's distance from it is under this fraction.
_CLEARLY_NEARER = 0.7


@dataclass(frozen=True)
class Shape:
    """An object's geometry in one pose, in Blender units."""

    points: np.ndarray  # (n, 3), with `matrix` applied.
    edges: np.ndarray
    triangles: np.ndarray
    matrix: np.ndarray  # (4, 4), from the object's own space.

    def placed(self, matrix: np.ndarray) -> Shape:
        """Return the shape under another matrix."""
        change = matrix @ np.linalg.pinv(self.matrix)
        return replace(self, points=self.points @ change[:3, :3].T + change[:3, 3], matrix=matrix)

    @property
    def size(self) -> float:
        return float(np.linalg.norm(np.ptp(self.points, axis=0)))

    @property
    def strand_offsets(self) -> np.ndarray | None:
        return strand_offsets(len(self.points), self.edges)


#: A driver's shape, and its follower's matrix beside it.
Pose = tuple[Shape, np.ndarray]


def add_attribute(data: Any, name: str, data_type: str, domain: str, values: np.ndarray) -> None:
    key = "vector" if data_type == "FLOAT_VECTOR" else "value"
    flat = np.asarray(values, "i4" if data_type == "INT" else "f4").ravel()
    data.attributes.new(name, data_type, domain).data.foreach_set(key, flat)


def kd_tree(points: np.ndarray) -> KDTree:
    tree = KDTree(len(points))
    for index, point in enumerate(points.tolist()):
        tree.insert(point, index)
    tree.balance()
    return tree


def is_posing(modifier: bpy.types.Modifier) -> bool:
    """Return whether a modifier animates its object's shape, and so is no part of the rest pose."""
    if modifier.type in _LED:
        leaders = (block for block, _ in dependencies.named_by(modifier))
        return any(map(dependencies.changes, dependencies.closure(leaders, shape=True)))
    if modifier.type == "NODES":
        return _follows_scalp(modifier.node_group)
    return modifier.type in _ANIMATING


def _follows_scalp(tree: bpy.types.NodeTree | None) -> bool:
    # Only a group that does little else, as Blender's own: the artist's may also make the hair.
    kinds = {node.bl_idname for node in tree.nodes} if tree else set()
    return "GeometryNodeDeformCurvesOnSurface" in kinds and "GeometryNodeGroup" not in kinds


def _reader(obj: bpy.types.Object, kept: list[bpy.types.Modifier], made: Helpers) -> MeshProxy:
    """Return a proxy of the object with only some of its modifiers."""
    twin, names = rendered_copy(obj, made, refined=False, played=True), {m.name for m in kept}
    for modifier in [modifier for modifier in twin.modifiers if modifier.name not in names]:
        twin.modifiers.remove(modifier)

    def build(nodes: Builder) -> Value:
        fetched = nodes.node("GeometryNodeObjectInfo", twin)["Geometry"]
        return own_geometry.parts(nodes, {"Geometry": nodes.geo("RealizeInstances", fetched)})[
            "Wire"
        ]

    return MeshProxy(MeshProxy.stand_in(build, made), weighted=False)


def _read(reader: MeshProxy, depsgraph: bpy.types.Depsgraph) -> Shape:
    mesh = reader.mesh(depsgraph)
    surface = surface_of(mesh)
    return Shape(surface.vertices.astype(float), edges_of(mesh), surface.triangles, np.eye(4))


def _rigs(objects: list[bpy.types.Object]) -> Iterator[bpy.types.Armature]:
    """Yield the armatures whose bones carry these objects."""
    for obj in filter(lambda each: each.parent, objects):
        if obj.parent_type == "BONE":
            yield obj.parent.data
        yield from _rigs([obj.parent])


def sample(follower: bpy.types.Object, driver: bpy.types.Object) -> tuple[Shape, list[Pose]]:
    """Return the follower's unposed shape in its own space, and the poses that it may be made for.

    Those are the rest pose, the first frame, and the present frame as the driver shows it.
    """
    scene, pair = scene_of(driver), [driver, follower]
    first, now = simulation.frame_range(driver)[0], timeline.key_frame(scene, scene.frame_current)
    ahead, stack = mesh_inputs.modifiers(driver), list(follower.modifiers)
    own = followers.modifier_of(follower)
    stack = stack[: stack.index(own)] if own else stack
    with temporary_scene(scene) as scratch, helpers(scratch) as made:
        fine = _reader(follower, [m for m in stack if not is_posing(m)], made)
        unposed = _reader(driver, [m for m in ahead if not is_posing(m)], made)
        shown = _reader(driver, list(driver.modifiers)[: len(ahead) + 1], made)
        proxies = [made.link(transform_proxy(obj)) for obj in pair]

        def pose(reader: MeshProxy, frame: float) -> Pose:
            depsgraph = go_to(scratch, frame)
            coarse, beside = (np.array(p.evaluated_get(depsgraph).matrix_world) for p in proxies)
            # About the driver's own origin, so that float32 suffices anywhere.
            beside[:3, 3] -= coarse[:3, 3]
            coarse[:3, 3] = 0
            return _read(reader, depsgraph).placed(coarse), beside

        with ExitStack() as cleanup:
            for rig in _rigs(pair):
                override(cleanup, rig, pose_position="REST")
            poses = [pose(unposed, first)]
        shape = _read(fine, go_to(scratch, first))
        poses += [pose(shown, first), pose(shown, now)]
    return shape, [each for each in poses if len(each[0].points) == len(poses[0][0].points)]


def _distance_to(shape: Shape) -> Callable[[Any], float]:
    if len(shape.triangles):
        tree = BVHTree.FromPolygons(shape.points.tolist(), shape.triangles.tolist())
        return lambda point: tree.find_nearest(point)[3]
    points = kd_tree(shape.points)
    return lambda point: points.find(point)[2]


def distances(fine: Shape, pose: Pose) -> np.ndarray:
    """Return how far some of the follower's points are from the driver."""
    coarse, matrix = pose
    chosen = np.random.default_rng(0).integers(len(fine.points), size=_PROBES)
    probes = replace(fine, points=fine.points[chosen]).placed(matrix).points
    return np.array(list(map(_distance_to(coarse), probes.tolist())))


def best_pose(fine: Shape, poses: Iterable[Pose]) -> Pose:
    """Return the first pose, unless the follower lies clearly nearer to the driver in another."""
    best, *others = poses
    to_beat = _CLEARLY_NEARER * distances(fine, best).mean() - 1e-5 * best[0].size
    for pose in others:
        if (distance := distances(fine, pose).mean()) < to_beat:
            best, to_beat = pose, _CLEARLY_NEARER * distance
    return best
