"""Publishes a driver's followers to its USD, as their own nodes move them."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from .....core.base.errors import InputError
from ....base.bulk import column
from ....base.scenes import scene_of
from ....base.scratch import Helpers, go_to
from ....nodes import playback
from ....sampling.mesh_proxy import rendered_copy
from ....scene import followers, mesh_inputs
from ....usd import meshes, shading
from ....usd.attributes import identifiers, primvar, set_array
from ....usd.library import pxr
from ....usd.playback_copy import playback_copy
from ....usd.source import FrameWriter, Source

#: In frames: velocities are measured over this time.
_MOMENT = 1 / 16
#: In the follower's units: what Blender draws a hair with if it has no radius.
_DEFAULT_RADIUS = 0.005
_BYTES_PER_VECTOR = 12


def published(driver: Object) -> list[Object]:
    """Return the followers that render in the driver's scene."""
    present = scene_of(driver).objects
    return [
        obj
        for obj in followers.followers_of(driver)
        if obj in present.values()
        and not obj.hide_render
        and any(m.show_render and followers.is_marked(m, followers.FOLLOWS) for m in obj.modifiers)
    ]


def bytes_per_frame(driver: Object) -> int:
    """Return about how much a frame of the followers takes: positions, velocities and normals."""
    return _BYTES_PER_VECTOR * sum(
        2 * len(obj.data.vertices) + len(obj.data.loops)
        if obj.type == "MESH"
        else 2 * len(obj.data.points)
        for obj in published(driver)
    )


def define(source: Source) -> list[FrameWriter]:
    """Define a prim for each follower. Call it once the driver's own prims are defined."""
    originals, made, manifest = published(source.obj), source.made, source.manifest
    if not originals:
        return []
    own_prims = source.stage.GetPrimAtPath(source.root).GetChildren()
    scope = pxr.UsdGeom.Scope.Define(source.stage, source.path("Followers"))
    if source.obj.hide_render:
        scope.CreatePurposeAttr("render")
        for prim in own_prims:
            pxr.UsdGeom.Imageable(prim).CreatePurposeAttr("proxy")

    driver = _driver_copy(source.obj, made)
    copies = [_follower_copy(obj, driver, made) for obj in originals]
    depsgraph, unit = go_to(made.scene, manifest.frame_start), manifest.unit_scale
    paths = map(scope.GetPath().AppendChild, identifiers([obj.name for obj in originals]))
    prims = [
        _Prim(obj.name, copy.evaluated_get(depsgraph), source.stage, path, unit)
        for obj, copy, path in zip(originals, copies, paths, strict=True)
    ]

    def shown_at(frame: float) -> list[tuple[_Prim, Object]]:
        depsgraph = go_to(made.scene, frame)
        return list(zip(prims, (copy.evaluated_get(depsgraph) for copy in copies), strict=True))

    def write(frame: int) -> None:
        moment = _MOMENT if frame < manifest.frame_end else -_MOMENT
        nearby = [prim.positions(shown) for prim, shown in shown_at(frame + moment)]
        for (prim, shown), other in zip(shown_at(frame), nearby, strict=True):
            prim.write(shown, frame, other, moment / manifest.fps)

    return [write]


def _driver_copy(driver: Object, made: Helpers) -> Object:
    """Return a copy that shows the simulated vertices on the bake's own frames."""
    copy = rendered_copy(driver, made, played=True)
    finishing = mesh_inputs.finishing_modifiers(copy)
    kept = {m.name for m in copy.modifiers if m.show_render and m not in finishing}
    return playback_copy(copy, made, False, {"Draw": 0}, kept)


def _follower_copy(obj: Object, driver: Object, made: Helpers) -> Object:
    """Return a copy that follows `driver`, and keeps of the later modifiers those that shade."""
    copy = rendered_copy(obj, made, played=True)
    made.scene.collection.objects.link(copy)
    copy.hide_viewport = False
    stack, modifier = list(copy.modifiers), followers.modifier_of(copy)
    later = stack[stack.index(modifier) + 1 :]
    kept = shading.shading_modifiers(later)
    for other in [other for other in later if other.name not in kept]:
        copy.modifiers.remove(other)
    playback.set_inputs(modifier, {followers.DRIVER: driver})
    return copy


class _Prim:
    """The Mesh or BasisCurves of one follower, in world space and in metres."""

    def __init__(self, name: str, shown: Object, stage: Any, path: Any, unit: float) -> None:
        self._name, self._unit, self._count = name, unit, len(_local_positions(shown.data))
        linear, self._is_mesh = self._matrix(shown)[:, :3], shown.type == "MESH"
        define = _define_mesh if self._is_mesh else _define_hair
        self._prim, self._margin = define(stage, path, shown, linear)

    def _matrix(self, shown: Object) -> np.ndarray:
        return np.array(shown.matrix_world)[:3] * self._unit

    def positions(self, shown: Object) -> np.ndarray:
        local, matrix = _local_positions(shown.data), self._matrix(shown)
        if len(local) != self._count:
            raise InputError(
                f"its follower '{self._name}' gains or loses vertices as it plays. "
                "Move the modifier that does that below ProcAnim Follow."
            )
        return local @ matrix[:, :3].T + matrix[:, 3]

    def write(self, shown: Object, frame: int, other: np.ndarray, seconds: float) -> None:
        """Write a frame, given the `other` positions that it has `seconds` later."""
        positions = self.positions(shown)
        meshes.set_points(self._prim, positions, frame, self._margin)
        set_array(self._prim.CreateVelocitiesAttr(), (other - positions) / seconds, frame)
        if self._is_mesh:
            linear = meshes.invertible(self._matrix(shown)[:, :3])
            meshes.set_normals(self._prim, shown.data, linear, frame)


def _local_positions(data: bpy.types.Mesh | bpy.types.Curves) -> np.ndarray:
    stored = data.attributes.get("position")
    return column(stored.data, "vector", "f4", 3) if stored else np.zeros((0, 3))


def _define_mesh(stage: Any, path: Any, shown: Object, linear: np.ndarray) -> tuple[Any, float]:
    prim, mesh = meshes.define(stage, path), shown.data
    prim.CreateDoubleSidedAttr(True)
    meshes.set_faces(prim, mesh)
    meshes.set_uvs(prim, mesh)
    meshes.orient(prim, linear)
    prim.CreateNormalsAttr()
    if shown.modifiers[-1] != followers.modifier_of(shown):  # What is smooth may crease later.
        prim.SetNormalsInterpolation("faceVarying")
    return prim, 0.0


def _define_hair(stage: Any, path: Any, shown: Object, linear: np.ndarray) -> tuple[Any, float]:
    """Return the prim, and how far its strands reach beyond their points."""
    prim, hair = pxr.UsdGeom.BasisCurves.Define(stage, path), shown.data
    prim.CreateTypeAttr("linear")
    set_array(prim.CreateCurveVertexCountsAttr(), column(hair.curves, "points_length", "i4"))
    radius = hair.attributes.get("radius")
    radii = column(radius.data, "value", "f4") if radius else np.array([_DEFAULT_RADIUS])
    radii = radii * abs(np.linalg.det(linear)) ** (1 / 3)
    set_array(prim.CreateWidthsAttr(), 2 * radii)
    domain = radius.domain if radius else ""
    prim.SetWidthsInterpolation({"POINT": "vertex", "CURVE": "uniform"}.get(domain, "constant"))
    if roots := hair.attributes.get("surface_uv_coordinate"):
        uvs = column(roots.data, "vector", "f4", 2)
        set_array(primvar(prim, "st", "texCoord2f[]", "uniform"), uvs)
    return prim, float(radii.max(initial=0))
