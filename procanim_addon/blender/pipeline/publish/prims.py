"""The prims of each kind of bake. Each function defines some, and returns what writes a frame."""

from __future__ import annotations

import functools
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ....core.cache import ply
from ....core.cache.bake_folder import Bake, Manifest
from ....core.solvers import registry
from ....core.solvers.motion import quaternions
from ...bake import usd_readers
from ...bake.usd_rewiring import SERIES, SURFACE
from ...base.bulk import column
from ...base.scratch import Helpers, go_to, helpers
from ...kinds.explosion.playback import POINT_RADIUS
from ...kinds.flock.playback import RANDOM_ATTRIBUTE
from ...kinds.snow.playback import COVER, DEPTH
from ...kinds.springs import rest_data
from ...nodes import playback
from ...sampling.mesh_proxy import floats_of, vertices_of
from ...sampling.own_geometry import BodyProxy, has_bevel
from ...scene import mesh_inputs, simulation
from . import meshes, twins, usd
from .shading import Shaded
from .usd import FrameWriter, primvar, put, pxr

#: Of a frame's arrays, those that USD has attributes of its own for.
_NOT_PRIMVARS = ("position", "velocity", "id", "rotation", "radius")
_PRIMVAR_TYPES = {"f": "float[]", "b": "bool[]", "u": "int[]", "i": "int[]"}


@dataclass
class Source:
    obj: bpy.types.Object
    bake: Bake
    manifest: Manifest
    made: Helpers
    stage: Any
    root: Any  # The path of the file's default prim.

    def path(self, name: str) -> Any:
        return self.root.AppendChild(name)

    def look(self, name: str) -> float:
        """As it plays, and so at the bake's own Unit Scale."""
        label = simulation.kind_of(self.obj).settings[name].label
        return playback.get_input(playback.require_modifier(self.obj), label)

    def points(self, frame: int) -> Arrays:
        """In the order of their ids, since programs blend two frames of one count row by row."""
        arrays = registry.read_frame(self.bake, self.manifest, frame)
        arrays = {k: v for k, v in arrays.items() if np.ndim(v) and k != "depth"}
        if np.all(arrays["id"][1:] > arrays["id"][:-1]):
            return arrays
        order = np.argsort(arrays["id"])
        return {name: values[order] for name, values in arrays.items()}


def _put_points(prim: Any, points: Arrays, widths: np.ndarray, frame: int) -> None:
    meshes.put_points(prim, points["position"], frame, float(widths.max(initial=0)) / 2)
    put(prim.CreateIdsAttr(), points["id"], frame)
    put(prim.CreateVelocitiesAttr(), points["velocity"], frame)
    put(prim.CreateWidthsAttr(), widths, frame)
    if "rotation" in points:
        put(primvar(prim, "orientations", "quatf[]"), points["rotation"], frame)
    for name, values in points.items():
        if name not in _NOT_PRIMVARS:
            put(primvar(prim, name, _PRIMVAR_TYPES[values.dtype.kind]), values, frame)


def _cloud(source: Source, name: str, width: float) -> FrameWriter:
    prim = pxr.UsdGeom.Points.Define(source.stage, source.path(name))
    prim.SetWidthsInterpolation("constant")
    return lambda frame: _put_points(prim, source.points(frame), np.array([width]), frame)


def bare_points(source: Source) -> list[FrameWriter]:
    """For a kind that has no prims of its own."""
    return [_cloud(source, "Points", 0.01)]


def flock(source: Source) -> list[FrameWriter]:
    """The same boids twice over: as bare points, and with their models for a render."""
    cloud = pxr.UsdGeom.Points.Define(source.stage, source.path("Points"))
    boids = pxr.UsdGeom.PointInstancer.Define(source.stage, source.path("Boids"))
    cloud.CreatePurposeAttr("proxy")
    boids.CreatePurposeAttr("render")
    drawn = twins.Flock(source.obj, source.made, retimed=False)
    models = pxr.UsdGeom.Scope.Define(source.stage, boids.GetPath().AppendChild("Prototypes"))
    reach = 0.0
    for index, mesh in enumerate(drawn.poses):
        path, places = models.GetPath().AppendChild(f"Pose_{index:03}"), vertices_of(mesh)
        meshes.still(source.stage, path, mesh)
        boids.CreatePrototypesRel().AddTarget(path)
        reach = np.linalg.norm(places, axis=1).max(initial=reach)

    def write(frame: int) -> None:
        points, shown = source.points(frame), drawn.at(frame)
        points["rotation"] = quaternions.unit(points["rotation"])
        _put_points(cloud, points, shown.scale, frame)
        put(boids.CreatePositionsAttr(), points["position"], frame)
        put(boids.CreateIdsAttr(), points["id"], frame)
        put(boids.CreateVelocitiesAttr(), points["velocity"], frame)
        put(boids.CreateOrientationsAttr(), points["rotation"], frame)
        put(boids.CreateScalesAttr(), shown.scale[:, None].repeat(3, axis=1), frame)
        put(boids.CreateProtoIndicesAttr(), shown.pose, frame)
        put(primvar(boids, RANDOM_ATTRIBUTE, "float[]"), shown.random, frame)
        usd.put_extent(boids, points["position"], reach * shown.scale.max(), frame)

    return [write]


def emitter(source: Source) -> list[FrameWriter]:
    prim = pxr.UsdGeom.Points.Define(source.stage, source.path("Points"))

    def write(frame: int) -> None:
        points = source.points(frame)
        points["rotation"] = _headings(points["velocity"])
        _put_points(prim, points, 2 * source.look("scale") * points["radius"], frame)

    return [write]


def _headings(velocity: np.ndarray) -> np.ndarray:
    """Quaternions that put +X along each velocity, and +Z as near to up as that allows."""
    x, y, z = velocity.T
    yaw, pitch = np.arctan2(y, x) / 2, np.arctan2(-z, np.hypot(x, y)) / 2
    (cy, sy), (cp, sp) = ((np.cos(half), np.sin(half)) for half in (yaw, pitch))
    return np.column_stack([cy * cp, -sy * sp, cy * sp, sy * cp])


def explosion(source: Source) -> list[FrameWriter]:
    settings, outputs, writers = source.manifest.settings, source.manifest.outputs, []
    if "points" in outputs:
        spacing = settings["size"] * max(settings["particle_count"], 1000) ** (-1 / 3)
        width = 2 * POINT_RADIUS * spacing * source.look("point_size")
        writers.append(_cloud(source, "Points", width))
    if "volume" in outputs:
        volume = pxr.UsdVol.Volume.Define(source.stage, source.path("Volume"))
        for name in outputs["volume"]["grids"]:
            field = pxr.UsdVol.OpenVDBAsset.Define(source.stage, volume.GetPath().AppendChild(name))
            field.CreateFieldNameAttr(name)
            volume.CreateFieldRelationship(name, field.GetPath())
            writers.append(functools.partial(_put_volume, source.bake, field))
    return writers


def _put_volume(bake: Bake, field: Any, frame: int) -> None:
    path = f"./{usd.volume_folder(bake.folder.name)}/{bake.frame_path('volume', frame).name}"
    field.CreateFilePathAttr().Set(path, frame)


def snow(source: Source) -> list[FrameWriter]:
    """The surface is the one that Blender draws: smoothed, with its lumps and skirts."""
    prim = meshes.define(source.stage, source.path("Surface"))
    twin = twins.twin(source.obj, source.made, False, {"Show Flakes": False, "Show Surface": True})
    nothing = source.made.keep(bpy.data.meshes.new("ProcAnim Nothing"))

    def put_surface(mesh: bpy.types.Mesh, frame: int) -> None:
        meshes.put_faces(prim, mesh, frame)
        meshes.put_points(prim, vertices_of(mesh), frame)
        meshes.put_normals(prim, mesh, time=frame)
        for name in (DEPTH, COVER):
            put(primvar(prim, name, "float[]"), floats_of(mesh, name), frame)

    def write(frame: int) -> None:
        for each in go_to(source.made.scene, frame).object_instances:
            mesh = each.object.data
            drawn = each.is_instance and each.parent.original == twin
            if drawn and isinstance(mesh, bpy.types.Mesh) and DEPTH in mesh.attributes:
                return put_surface(mesh, frame)
        return put_surface(nothing, frame)

    return [_cloud(source, "Flakes", source.look("flake_size")), write]


def springs(source: Source) -> list[FrameWriter]:
    """What was simulated: faces as a mesh, bare edges as strands, and with neither, points."""
    with helpers(source.made.scene) as made:
        proxy = BodyProxy(source.obj, (), made)
        depsgraph = go_to(made.scene, source.manifest.frame_start)
        surface, mesh, parts = proxy.surface(depsgraph), proxy.mesh(depsgraph), []
        if not rest_data.fit(source.bake, surface):
            raise InputError(
                "its vertices or edges are not those that were baked. Bake again, or undo the edit."
            )
        width, put_normals = 2 * source.look("strand_radius"), None
        if len(mesh.polygons):
            skin = meshes.define(source.stage, source.path("Mesh"))
            skin.CreateDoubleSidedAttr(True)
            meshes.put_faces(skin, mesh)
            meshes.put_uvs(skin, mesh)
            turn = np.array(source.obj.matrix_world)[:3, :3]
            below = list(source.obj.modifiers)[len(mesh_inputs.modifiers(source.obj)) + 1 :]
            shaded = Shaded(source.obj, below, mesh, source.made)
            put_normals = meshes.deforming_normals(skin, shaded, turn)
            parts.append((skin, np.arange(len(mesh.vertices)), 0.0))
        loose = np.delete(surface.edges, column(mesh.loops, "edge_index", "i4"), axis=0)
    if strands := _chains(loose):
        if has_bevel(source.obj):
            width = 2 * source.obj.data.bevel_depth * source.manifest.unit_scale or width
        curves = pxr.UsdGeom.BasisCurves.Define(source.stage, source.path("Strands"))
        curves.CreateTypeAttr("linear")
        put(curves.CreateCurveVertexCountsAttr(), list(map(len, strands)))
        put(curves.CreateWidthsAttr(), [width])
        curves.SetWidthsInterpolation("constant")
        rows = np.concatenate(strands)
        put(primvar(curves, "vertex", "int[]"), rows)
        parts.append((curves, rows, width / 2))

    def write(frame: int) -> None:
        points = source.points(frame)
        for prim, rows, margin in parts:
            meshes.put_points(prim, points["position"][rows], frame, margin)
            put(prim.CreateVelocitiesAttr(), points["velocity"][rows], frame)
        if put_normals:
            put_normals(points["position"], frame)

    return [write if parts else _cloud(source, "Points", width)]


def _chains(edges: np.ndarray) -> list[list[int]]:
    """Runs of vertices that cover each edge once, and end only at tips and forks."""
    left = defaultdict(list)
    for a, b in edges.tolist():
        left[a].append(b)
        left[b].append(a)
    ends = {vertex for vertex, others in left.items() if len(others) != 2}
    chains = []
    for start in [*sorted(ends), *sorted(left)]:  # What remains after the ends is rings.
        while left[start]:
            chain = [start]
            while left[chain[-1]] and (len(chain) == 1 or chain[-1] not in ends):
                chain.append(left[chain[-1]].pop(0))
                left[chain[-1]].remove(chain[-2])
            chains.append(chain)
    return chains


def playable(source: Source) -> list[FrameWriter]:
    """The cache's own columns, for `readers`. Under a class, other programs pass them over."""
    source.stage.CreateClassPrim(usd_readers.ROOT)

    def define(name: str) -> Any:
        create = meshes.define if name == SURFACE else pxr.UsdGeom.Points.Define
        return create(source.stage, f"{usd_readers.ROOT}/{name}")

    def write(prim: Any, stem: str, frame: int) -> None:
        for attribute in _put_file(prim, source.bake.frame_path(stem, frame), frame):
            for side in (-2, 2):  # USD blends towards a sample, but not towards a block.
                attribute.Set(pxr.Sdf.ValueBlock(), frame + side * usd_readers.HOLD)

    for name in source.manifest.statics():
        _put_file(define(name), source.bake.static_path(name), None)
    stems = (stem for stem in SERIES if stem in source.manifest.outputs)
    return [functools.partial(write, define(stem), stem) for stem in stems]


def _put_file(prim: Any, path: Path, time: int | None) -> list[Any]:
    """What the Import PLY node would make of a file. Returns the attributes that it set."""
    elements = ply.read_elements(path)
    rows = elements["vertex"]
    values = [(prim.CreatePointsAttr(), np.column_stack([rows[axis] for axis in "xyz"]))]
    values += [
        (primvar(prim, name, "float[]"), rows[name]) for name in (rows.dtype.names or ())[3:]
    ]
    if "face" in elements:
        quads = np.column_stack([elements["face"][corner] for corner in "abcd"])
        values.append((prim.CreateFaceVertexCountsAttr(), elements["face"]["count"]))
        values.append((prim.CreateFaceVertexIndicesAttr(), quads.ravel()))
    for attribute, value in values:
        put(attribute, value, time)
    return [attribute for attribute, _ in values]
