"""The commands that only report: `presets` and `info`."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

import bpy

from .. import api
from ..blender.bake import groups
from ..blender.bake.status import OUT_OF_DATE
from ..blender.base import user_folders
from ..blender.kinds import adapters
from ..blender.scene import simulation
from ..core.base.errors import InputError
from ..core.base.resources import format_size
from ..core.pipeline import presets as preset_files


def presets(_: Namespace) -> str:
    lines = []
    for name, path in preset_files.paths(user_folders.presets()).items():
        try:
            about = preset_files.load(name, user_folders.presets()).description or str(path)
        except InputError as error:
            about = str(error)
        lines.append(f"{name:<16} {path.parent.name:<8} {about}")
    return "\n".join(lines)


def describe(obj: bpy.types.Object, stale: bool = False) -> str:
    """Return a line on its bake. `stale` is for one that is up to date only in this copy."""
    state = api.status(obj)
    text = f"{obj.name} ({obj.procanim.kind}): {OUT_OF_DATE if stale else state.state}, "
    text += f"{state.frames_done} of frames {state.frame_start}-{state.frame_end}"
    return f"{text}, {format_size(state.size)} in {state.folder}" if state.folder else text


def _remarks(obj: bpy.types.Object) -> list[str]:
    result = adapters.result_of(obj)
    remarks = [*result.playback_warnings(obj), *result.remarks(obj)]
    if partners := groups.partners(obj):
        remarks.append(f"It is solved together with {groups.listed(p.name for p in partners)}.")
    if take := api.status(obj).offered_take:
        remarks.append(f"A finished bake was never saved. To play it: procanim takes --use {take}")
    return [f"  {remark}" for remark in remarks]


def info(options: Namespace) -> str:
    scene = bpy.context.scene
    found = api.simulations(scene)
    if not options.json:
        lines = (line for obj in found for line in (describe(obj), *_remarks(obj)))
        return "\n".join(lines) or "No ProcAnim simulations."
    report = {
        "file": bpy.data.filepath,
        "scene": scene.name,
        "fps": simulation.frame_rate(scene),
        "frame_start": scene.frame_start,
        "frame_end": scene.frame_end,
        "simulations": [
            {"name": obj.name, "kind": obj.procanim.kind}
            | asdict(api.status(obj))
            | {"settings": api.settings(obj)}
            | adapters.result_of(obj).details(obj)
            for obj in found
        ],
    }
    return json.dumps(report, indent=1, default=lambda v: str(v) if isinstance(v, Path) else v.name)
