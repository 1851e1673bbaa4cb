"""A crowd's USD export: its agents as points, and as instances of the poses that they show."""

from __future__ import annotations

import itertools
from typing import Any

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.cache.point_columns import unique_ids
from ....core.characters import quaternions
from ...base.bulk import column
from ...base.scratch import go_to
from ...sampling.mesh_proxy import vertices_of
from ...scene import simulation
from ...usd import meshes, points
from ...usd.attributes import identifiers, primvar, set_array, set_extent
from ...usd.library import pxr
from ...usd.source import FrameWriter, Source
from ..exporters import Exporter
from . import hidden, materials, poses
from .playback import hidden_agents

_POINT_WIDTH = 0.4
#: Of a vertex of a prototype: its position and its normal.
_VERTEX_BYTES = 24


class CrowdExporter(Exporter):
    def further_bytes(self, obj: bpy.types.Object) -> int:
        first, last = simulation.frame_range(obj)
        return _VERTEX_BYTES * poses.size(obj) // max(last + 1 - first, 1)

    def define(self, source: Source) -> list[FrameWriter]:
        """Define the agents twice: as bare points for a viewport, and posed for a render.

        An instancer cannot shear, so on a slope an agent leans with the ground.
        """
        poses.follow(source.obj, thorough=True)
        collection = hidden.held_by(source.obj, hidden.POSES)
        if not collection:
            raise InputError("it has no character to draw. Choose one, and bake again.")
        characters = sorted(collection.objects, key=lambda each: each.location.x)
        firsts = np.array([round(each.location.x) for each in characters])
        left_out, variation = hidden_agents(source.obj), source.look("color_variation")

        def agents(frame: int) -> dict[str, np.ndarray]:
            baked = source.points(frame)
            kept = ~np.isin(baked["id"], left_out)
            baked["row"] = firsts[baked["character"] % len(firsts)] + baked["pose"]
            return {name: values[kept] for name, values in baked.items()}

        used = np.zeros(0, int)
        for frame in source.manifest.frames:
            used = np.union1d(used, agents(frame)["row"])
        cloud = pxr.UsdGeom.Points.Define(source.stage, source.path("Points"))
        crowd = pxr.UsdGeom.PointInstancer.Define(source.stage, source.path("Agents"))
        cloud.CreatePurposeAttr("proxy")
        crowd.CreatePurposeAttr("render")
        reach = _define_prototypes(source, crowd, characters, used)

        def write(frame: int) -> None:
            baked = agents(frame)
            normal, shift, row = (baked.pop(name) for name in ("normal", "shift", "row"))
            rise = baked.pop("lift") - (shift * normal[:, :2]).sum(axis=1) / normal[:, 2]
            points.set_frame(cloud, baked, baked["size"] * _POINT_WIDTH, frame)
            positions = baked["position"] + np.column_stack([shift, rise])
            set_array(crowd.CreatePositionsAttr(), positions, frame)
            set_array(crowd.CreateIdsAttr(), unique_ids(baked), frame)
            set_array(crowd.CreateVelocitiesAttr(), baked["velocity"], frame)
            set_array(
                crowd.CreateOrientationsAttr(), _orientations(baked["heading"], normal), frame
            )
            set_array(crowd.CreateScalesAttr(), baked["size"][:, None].repeat(3, axis=1), frame)
            set_array(crowd.CreateProtoIndicesAttr(), np.searchsorted(used, row), frame)
            numbers = materials.numbers(baked["id"])
            set_array(primvar(crowd, materials.RANDOM, "float[]"), numbers[:, 0], frame)
            tints = (2 * numbers[:, 1:] - 1) * variation
            set_array(primvar(crowd, materials.TINT, "float3[]"), tints, frame)
            set_extent(crowd, positions, reach * baked["size"].max(initial=0), frame)

        return [write]


def _orientations(headings: np.ndarray, normals: np.ndarray) -> np.ndarray:
    turns = np.column_stack(
        [np.cos(headings / 2), np.zeros((len(headings), 2)), np.sin(headings / 2)]
    )
    return quaternions.product(quaternions.between(quaternions.UP, normals), turns)


def _define_prototypes(
    source: Source, crowd: Any, characters: list[bpy.types.Object], used: np.ndarray
) -> float:
    """Define a mesh for each row in use, and return how far they reach from their origin."""
    scope = pxr.UsdGeom.Scope.Define(source.stage, crowd.GetPath().AppendChild("Prototypes"))
    for character in characters:
        source.made.scene.collection.objects.link(character)
    rows = {each: itertools.count(round(each.location.x)) for each in characters}
    paths, reach, shapes = {}, 0.0, {}
    for instance in go_to(source.made.scene, source.manifest.frame_start).object_instances:
        character = instance.parent.original if instance.is_instance else None
        if character not in characters:
            continue
        row, mesh = next(rows[character]), instance.object.data
        if row not in used:
            continue
        if character not in shapes:
            path = source.path(f"Body_{characters.index(character)}")
            shapes[character] = _define_shared(source.stage, path, mesh)
        body, normals_of = shapes[character]
        paths[row] = scope.GetPath().AppendChild(f"Pose_{row:04}")
        prim, positions = meshes.define(source.stage, paths[row]), vertices_of(mesh)
        prim.GetPrim().GetReferences().AddInternalReference(body)
        meshes.set_points(prim, positions)
        set_array(
            prim.CreateNormalsAttr(), column(mesh.corner_normals, "vector", "f4", 3)[normals_of]
        )
        reach = np.linalg.norm(positions, axis=1).max(initial=reach)
    if len(paths) < len(used):
        raise InputError("its characters are not those that were baked. Bake again.")
    crowd.CreatePrototypesRel().SetTargets([paths[row] for row in used.tolist()])
    return reach


def _define_shared(stage: Any, path: Any, mesh: bpy.types.Mesh) -> tuple[Any, np.ndarray]:
    """Define what a character's poses have in common, as a class that they refer to.

    Returns its path, and the corners whose normals a pose stores: one a vertex, if that will do.
    """
    prim = meshes.define(stage, path)
    meshes.set_faces(prim, mesh)
    meshes.set_uvs(prim, mesh)
    slots = column(mesh.polygons, "material_index", "i4")
    paints = list(mesh.materials) or [None]
    slots = slots.clip(max=len(paints) - 1)
    colors = np.array([each.diffuse_color[:3] if each else (0.8,) * 3 for each in paints])
    set_array(prim.CreateDisplayColorPrimvar("uniform").GetAttr(), colors[slots])
    names = identifiers([materials.original_name(each) if each else "None" for each in paints])
    for slot in np.unique(slots).tolist():
        faces = pxr.Vt.IntArray.FromNumpy(np.flatnonzero(slots == slot).astype("i4"))
        pxr.UsdGeom.Subset.CreateGeomSubset(prim, names[slot], "face", faces, "materialBind")

    pxr.UsdGeom.Subset.SetFamilyType(prim, "materialBind", "partition")

    vertices = column(mesh.loops, "vertex_index", "i4")
    normals = column(mesh.corner_normals, "vector", "f4", 3)
    corners = np.zeros(len(mesh.vertices), int)
    corners[vertices] = np.arange(len(vertices))
    is_smooth = len(vertices) and np.abs(normals[corners][vertices] - normals).max() < 0.1
    prim.SetNormalsInterpolation("vertex" if is_smooth else "faceVarying")
    prim.GetPrim().SetSpecifier(pxr.Sdf.SpecifierClass)
    return path, corners if is_smooth else np.arange(len(vertices))


EXPORTER = CrowdExporter()
