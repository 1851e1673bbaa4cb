"""A jointless mannequin, skinned to an armature. It faces +X and is 1.8 m tall."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from ....assets import parts, solids, surfaces

HIP, THIGH, SHIN = 0.96, 0.44, 0.44

#: Each bone's parent, head and tail, then its flesh: radii from head to tail.
_Bone = tuple[str, tuple[float, ...], tuple[float, ...], tuple[float, ...]]
_TRUNK: dict[str, _Bone] = {
    "Hips": ("", (0, 0, HIP), (0, 0, 1.16), (0.115, 0.108, 0.096)),
    "Chest": ("Hips", (0, 0, 1.16), (0, 0, 1.39), (0.096, 0.118, 0.115)),
    "Neck": ("Chest", (0, 0, 1.5), (0.01, 0, 1.6), (0.055, 0.047)),
    "Head": ("Neck", (0.035, 0, 1.65), (0.015, 0, 1.715), (0.07, 0.096)),
}
_LEFT: dict[str, _Bone] = {
    "Shoulder": ("Chest", (0, 0.04, 1.45), (0, 0.185, 1.43), (0.07, 0.06)),
    "Arm": ("Shoulder", (0, 0.195, 1.43), (0, 0.3, 1.16), (0.06, 0.053, 0.04)),
    "Forearm": ("Arm", (0, 0.3, 1.16), (0, 0.33, 0.86), (0.04, 0.046, 0.036, 0.028, 0.044)),
    "Thigh": ("Hips", (0, 0.095, HIP), (0, 0.115, HIP - THIGH), (0.09, 0.082, 0.055)),
    "Shin": ("Thigh", (0, 0.115, HIP - THIGH), (0, 0.115, 0.08), (0.055, 0.062, 0.044, 0.036)),
    "Foot": ("Shin", (0, 0.115, 0.08), (0.17, 0.115, 0.035), (0.05, 0.045, 0.034)),
}


def _bones() -> dict[str, _Bone]:
    bones = dict(_TRUNK)
    for side, sign in ((".L", 1), (".R", -1)):
        for name, (parent, head, tail, radii) in _LEFT.items():
            ends = [(x, sign * y, z) for x, y, z in (head, tail)]
            bones[name + side] = (parent + side * (parent in _LEFT), ends[0], ends[1], radii)
    return bones


def add(obj: bpy.types.Object) -> tuple[bpy.types.Object, bpy.types.Object]:
    """Add an armature, and the body that it deforms."""
    bones, rig = _bones(), parts.helper_object(obj, "Rig", bpy.data.armatures.new("Rig"))
    with _in_view(rig):
        _add_bones(rig, bones)
    flesh = {name: _flesh(name, bone) for name, bone in bones.items()}
    paint = surfaces.mottled("Figure", ["#2a2c3a", "#363a4c"], 4, gloss=0.35)
    ball = solids.ball(1, 6)
    balls = (solids.moved(ball, row[:3], scale=row[3]) for row in np.vstack([*flesh.values()]))
    body = parts.prop(obj, "Body", paint, *balls)
    _melt(body)
    skin(body)
    bind(body, rig)
    return rig, body


def skin(obj: bpy.types.Object, names: tuple[str, ...] = ()) -> None:
    """Give a mesh a vertex group for each bone, or for those named, by how near their flesh is."""
    bones, points = _bones(), np.array([vertex.co for vertex in obj.data.vertices])
    flesh = {name: _flesh(name, bones[name]) for name in names or bones}
    gaps = np.array([_gaps(points, rows).min(axis=1) for rows in flesh.values()])
    weights = np.exp((gaps.min(axis=0) - gaps) / 0.012)
    for name, row in zip(flesh, weights / weights.sum(axis=0), strict=True):
        parts.add_group(obj, name, row.round(2))


def kept_clear(points: np.ndarray, clearance: float) -> np.ndarray:
    """Return points (n, 3), with those nearer to the figure at rest than this moved outward."""
    balls = np.vstack([_flesh(name, bone) for name, bone in _bones().items()])
    gaps = _gaps(points, balls)
    away = points - balls[gaps.argmin(axis=1), :3]
    short = np.maximum(clearance - gaps.min(axis=1), 0)
    return points + away * (short / np.linalg.norm(away, axis=1))[:, None]


def _gaps(points: np.ndarray, balls: np.ndarray) -> np.ndarray:
    """Return the distance of each point from each sphere's surface."""
    return np.linalg.norm(points[:, None] - balls[:, :3], axis=2) - balls[:, 3]


def bind(obj: bpy.types.Object, rig: bpy.types.Object) -> None:
    obj.parent, obj.location = rig, (0, 0, 0)
    parts.modifier_before(obj, "Armature", "ARMATURE").object = rig


def _flesh(name: str, bone: _Bone) -> np.ndarray:
    """Return spheres along a bone, as rows of x, y, z and radius. The trunk is two abreast."""
    _, head, tail, radii = bone
    sizes = np.interp(np.linspace(0, 1, 16), np.linspace(0, 1, len(radii)), radii)
    rows = np.column_stack([np.linspace(head, tail, 16), sizes])
    if name not in ("Hips", "Chest"):
        return rows
    apart = np.outer(np.interp(rows[:, 2], (HIP, 1.14, 1.39), (0.045, 0.03, 0.06)), (0, 1, 0, 0))
    return np.vstack([rows + apart, rows - apart])


def _melt(body: bpy.types.Object) -> None:
    """Turn overlapping balls into one smooth skin."""
    remesh = body.modifiers.new("Remesh", "REMESH")
    remesh.voxel_size, remesh.use_smooth_shade = 0.022, True
    body.modifiers.new("Smooth", "SMOOTH").iterations = 3
    balls = body.data
    with _in_view(body):
        melted = body.evaluated_get(bpy.context.evaluated_depsgraph_get())
        body.data = bpy.data.meshes.new_from_object(melted)
    body.modifiers.clear()
    bpy.data.meshes.remove(balls)


@contextmanager
def _in_view(obj: bpy.types.Object) -> Iterator[None]:
    """Put objects in view for a while. Blender neither edits nor evaluates hidden ones."""
    root = bpy.context.scene.collection
    is_guest = root not in obj.users_collection
    if is_guest:
        root.objects.link(obj)
    bpy.context.view_layer.update()
    try:
        yield
    finally:
        if is_guest:
            root.objects.unlink(obj)


def _add_bones(rig: bpy.types.Object, bones: dict[str, _Bone]) -> None:
    """Add the bones. That needs Edit Mode, which acts on the active and selected objects."""
    objects = bpy.context.view_layer.objects
    active, selected = objects.active, list(objects.selected)
    for other in selected:
        other.select_set(False)
    objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name, (parent, head, tail, _) in bones.items():
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = head, tail, rig.data.edit_bones.get(parent)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.select_set(False)
    objects.active = active
    for other in selected:
        other.select_set(True)
