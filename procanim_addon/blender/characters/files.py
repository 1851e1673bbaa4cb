"""Reads the animations in a file through Blender's importers, and deletes all that they made."""

from __future__ import annotations

import io
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.base import text_files
from ...core.base.errors import InputError
from ...core.characters.importing import bvh
from ...core.characters.importing.takes import Take
from ..base import key_arrays
from ..base.placement import world_matrix
from . import actions, channels, rig
from .operator_scene import operator_scene

FORMATS = {".bvh": "BVH", ".fbx": "FBX", ".glb": "glTF", ".gltf": "glTF"}

#: Blender's importers put a glTF file's keys on the frames of a scene at this rate.
_GLTF_RATE = 120


def listed(source: Any) -> list[Path]:
    """Return the files that one path or several stand for, each once."""
    is_one = isinstance(source, str | bytes | os.PathLike) or not isinstance(source, Iterable)
    found: list[Path] = []
    for given in [source] if is_one else source:
        if not isinstance(given, str | os.PathLike) or not os.fspath(given):
            raise InputError(f"{given!r} is not a path. Give a folder, a file or a list of files.")
        path = Path(os.path.expanduser(bpy.path.abspath(os.fspath(given)))).absolute()
        found += _in_folder(path) if os.path.isdir(path) else [path]
    if not found:
        raise InputError("No files were given. Give a folder, a file or a list of files.")
    return list(dict.fromkeys(found))


def _in_folder(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"'{folder}' cannot be read ({error.strerror}). Choose another.") from None
    found = [p for p in paths if p.suffix.lower() in FORMATS and not p.name.startswith(".")]
    if not found:
        raise InputError(
            f"'{folder}' holds no BVH, FBX or glTF files. Choose the folder that they are in; "
            "its subfolders are not searched."
        )
    return found


def takes_in(path: Path, fps: float) -> list[Take]:
    """Return a file's animations. One that has only a few keys is sampled at `fps`."""
    kind = FORMATS.get(path.suffix.lower())
    if not os.path.exists(path):
        raise InputError(f"there is no such file or folder in '{path.parent}'. Check its name.")
    if kind is None:
        raise InputError("it is not a BVH, FBX or glTF file, going by its name. Choose another.")
    text_files.require_file(path)
    with _leaving_nothing() as old, operator_scene() as scene:
        rate = _import(path, kind, scene, fps)
        armatures = [o for o in bpy.data.objects if o not in old and o.type == "ARMATURE"]
        if not armatures:
            raise InputError("it holds no armature. Export it again with its skeleton.")
        made = [action for action in bpy.data.actions if action not in old]
        played = [(obj, action) for action in made if (obj := _player(armatures, action))]
        if not played:
            raise InputError("it holds no animation of its bones. Export it again with that.")
        names = [_take_name(*pair) for pair in played] if len(played) > 1 else [path.stem]
        return [
            _take(name, obj, action, rate, fps, is_bvh=kind == "BVH")
            for name, (obj, action) in zip(names, played, strict=True)
        ]


def _blocks() -> set[bpy.types.ID]:
    kinds = [p.identifier for p in bpy.data.bl_rna.properties if p.type == "COLLECTION"]
    # Shape keys go with their mesh, and cannot be removed by themselves.
    kinds = [kind for kind in kinds if kind not in ("shape_keys", "all_ids")]
    return {block for kind in kinds for block in getattr(bpy.data, kind)}


@contextmanager
def _leaving_nothing() -> Iterator[set[bpy.types.ID]]:
    old = _blocks()
    try:
        yield old
    finally:
        bpy.data.batch_remove(_blocks() - old)


def _import(path: Path, kind: str, scene: bpy.types.Scene, fps: float) -> float:
    """Import a file into the scene, and return the frame rate of the actions that this made."""
    scene.render.fps, scene.render.fps_base = _GLTF_RATE, 1
    if kind == "glTF":
        _run(bpy.ops.import_scene.gltf, kind, path, disable_bone_shape=True)
    elif kind == "FBX":
        _run(bpy.ops.import_scene.fbx, kind, path, use_image_search=False, use_custom_props=False)
    else:
        lines, rate = bvh.checked(path, fps, actions.MAX_FRAMES)
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "clip.bvh")
            with copy.open(
                "w", errors="replace"
            ) as file:  # The importer reads the system's encoding.
                file.writelines(f"{line}\n" for line in lines)
            as_it_is = {"axis_forward": "Y", "axis_up": "Z", "rotate_mode": "QUATERNION"}
            _run(bpy.ops.import_anim.bvh, kind, copy, **as_it_is)
        return rate
    return scene.render.fps  # The FBX importer sets this, and leaves fps_base out of its keys.


def _run(importer: Any, kind: str, path: Path, **options: Any) -> None:
    try:
        importer.get_rna_type()
    except KeyError:
        raise InputError(
            f"Blender's {kind} importer is switched off. Enable it in Preferences > Add-ons."
        ) from None
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            importer(filepath=str(path), **options)
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line and "Location:" not in line]
        cause = re.sub(r"^Error: |Couldn't open file .*?' ", "", lines[-1]).strip("(). ")
        raise InputError(
            f"it is cut short or is no {kind} file that Blender can read ({cause[:160]}). "
            "Export or download it again."
        ) from None
    finally:
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")


def _player(armatures: list[bpy.types.Object], action: bpy.types.Action) -> bpy.types.Object | None:
    """Return the armature that an action was made for. Several may have the same bones."""

    def fit(obj: bpy.types.Object) -> tuple[bool, bool, int]:
        bones = {channels.prefix(bone.name) for bone in obj.data.bones}
        paths = (path.rpartition(".")[0] + "." for path, _ in channels.curves_of(obj, action))
        count = sum(path in bones for path in paths)
        own = action in actions.assigned(obj) or action.name.startswith(f"{obj.name}|")
        return count > 0, own, count

    best = max(armatures, key=fit)
    return best if fit(best)[0] else None


def _take_name(obj: bpy.types.Object, action: bpy.types.Action) -> str:
    """Return the file's name for an action, without the armature and layer that importers add."""
    name, owner = (re.sub(r"\.\d{3}(?=\||$)", "", block.name) for block in (action, obj))
    parts = [part for part in name.split("|") if part != owner]
    named = [part for part in parts if not re.fullmatch(r"(Base ?)?Layer ?\d*", part)]
    return (named or [name])[-1].removesuffix(f"_{obj.name}").removesuffix(f"_{owner}")


def _take(
    name: str,
    obj: bpy.types.Object,
    action: bpy.types.Action,
    rate: float,
    fps: float,
    is_bvh: bool,
) -> Take:
    """Sample an imported action at the rate of its own keys."""
    rest, curves = rig.rest_of(obj), channels.curves_of(obj, action)
    first, last = channels.span(action, curves.values())
    densest = max(curves.values(), key=lambda curve: len(curve.keyframe_points))
    gaps = np.diff(key_arrays.read(densest, "co")[:, 0])
    step = float(np.median(gaps)) if len(gaps) else np.inf
    count = round((last - first) / (step if is_bvh or step < rate / 9 else rate / fps))
    if abs(count - len(gaps)) < 0.01 * count:  # Far from frame 0, the gaps are rounded.
        count = len(gaps)
    if max(count, (last - first) / rate * fps) > actions.MAX_FRAMES:
        raise InputError(f"it is over {actions.MAX_FRAMES:,} frames long. Split it into clips.")
    frames, bones = np.linspace(first, last, count + 1), list(range(len(rest.names)))
    positions, orientations = channels.played(obj, rest, curves, frames, bones, posed=not is_bvh)
    positions += world_matrix(obj).translation
    own_rate = rate * count / (last - first) if count else rate
    bones_at_rest = (rest.names, rest.parents, rest.heads, rest.tails)
    return Take(name, *bones_at_rest, positions, orientations, own_rate, is_bvh)
