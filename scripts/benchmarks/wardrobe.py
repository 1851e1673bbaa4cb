"""Builds the dressed characters, from the files in the folder that PROCANIM_ASSETS names."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import measures

ASSETS, PINS = "PROCANIM_ASSETS", "Pins"

#: The skirt is pinned above this height, in metres.
_WAIST = 1.05
#: The frames over which the mannequin goes from the pose of its clothes into the jog.
_FADE = 10


@dataclass(frozen=True)
class Dressed:
    body: Any
    #: From the inside out. Each is modelled in world space, and has any pins in the group `PINS`.
    garments: list[Any]


def _asset(name: str) -> Path:
    return Path(os.environ[ASSETS], name)


def _mesh(name: str, points: Any, faces: Any, loose: Any = ()) -> Any:
    import bpy

    obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    obj.data.from_pydata(points.tolist(), [tuple(pair) for pair in loose], faces.tolist())
    bpy.context.scene.collection.objects.link(obj)
    return obj


def outfit(frames: int, _: Path) -> Dressed:
    """A shirt over a pinned skirt, skinned to a mannequin that breaks into a jog."""
    import bpy
    import numpy as np

    from procanim_addon.blender.assets import parts

    measures.empty_scene(frames, 24)
    bpy.ops.import_scene.gltf(filepath=str(_asset("AnimationLibrary_Godot_Standard.gltf")))
    rig, body = bpy.data.objects["Rig"], bpy.data.objects["Mannequin"]
    _fade_between(rig, bpy.data.actions["A_TPose"], bpy.data.actions["Jog_Fwd_Loop"], frames)
    stored, garments = np.load(_asset("outfit.npz")), []
    for name in ("skirt", "shirt"):
        garment = _mesh(name.title(), stored[f"{name}_vertices"], stored[f"{name}_faces"])
        for bone, weights in zip(stored[f"{name}_bones"], stored[f"{name}_weights"].T, strict=True):
            parts.add_group(garment, str(bone), weights)
        garment.modifiers.new("Armature", "ARMATURE").object = rig
        garments.append(garment)
    parts.add_group(garments[0], PINS, stored["skirt_vertices"][:, 2] > _WAIST)
    return Dressed(body, garments)


def _fade_between(rig: Any, still: Any, loop: Any, frames: int) -> None:
    """Key a rig from one action's first pose into another's loop.

    NLA strips would not do: they blend quaternions without choosing the shorter way round.
    """
    import numpy as np

    from procanim_addon.blender.base import compat

    def sampled(action: Any, times: Any) -> dict[str, Any]:
        columns: dict[str, list[Any]] = {}
        for curve in sorted(compat.action_fcurves(action), key=lambda curve: curve.array_index):
            columns.setdefault(curve.data_path, []).append([curve.evaluate(t) for t in times])
        return {path: np.transpose(values) for path, values in columns.items()}

    elapsed = np.arange(frames)
    starts, poses = sampled(still, [0]), sampled(loop, elapsed % loop.frame_range[1])
    share = (1 - np.cos(np.pi * np.minimum(elapsed / _FADE, 1)))[:, None] / 2
    rig.animation_data_clear()
    for path, values in poses.items():
        start = starts.get(path, values[:1])
        if path.endswith("quaternion"):
            turns = np.sum(np.vstack([start, values[:-1]]) * values, axis=1)
            values[np.cumsum(turns < 0) % 2 == 1] *= -1
        for index, column in enumerate((start + share * (values - start)).T):
            curve = compat.ensure_fcurve(rig, path, index)
            for frame, value in enumerate(column, start=1):
                curve.keyframe_points.insert(frame, value)


def dress(frames: int, folder: Path) -> Dressed:
    """A pleated dress of separate panels, with a loose edge for each stitch, on a dancer."""
    import numpy as np

    measures.empty_scene(frames, 25)
    stored = np.load(_asset("dress.npz"))
    poses = stored["body"].astype("<f4")
    body = _mesh("Dancer", poses[0], stored["body_faces"])
    header = np.array(
        (b"POINTCACHE2", 1, poses.shape[1], 0, 1, len(poses)), "S12, <i4, <i4, <f4, <f4, <i4"
    )
    (path := folder / "dance.pc2").write_bytes(header.tobytes() + poses.tobytes())
    player = body.modifiers.new("Dance", "MESH_CACHE")
    player.cache_format, player.frame_start, player.filepath = "PC2", 1, str(path)
    stitches = stored["stitches"].tolist()
    return Dressed(body, [_mesh("Dress", stored["draped"], stored["faces"], stitches)])
