"""The commands `bake` and `render`."""

from __future__ import annotations

from argparse import Namespace

import bpy

from .. import api
from ..assignments import apply
from ..blender import order
from ..blender.blends import save
from ..blender.render_request import request
from ..core.errors import InputError
from ..terminal import note
from .reports import describe, eclipsed


def bake(options: Namespace) -> str:
    everything = api.simulations()
    names = options.object or [obj.name for obj in everything if not obj.library]
    if not names:
        raise InputError(f"{bpy.data.filepath} has no ProcAnim simulation to bake. Add one first.")
    apply(options.set, [bpy.data.objects[n] for n in names if n in bpy.data.objects])

    def bakes() -> list[api.Status]:
        return [api.status(name) for name in names]

    before = [state.folder for state in bakes()]
    try:
        for obj in order.in_order(bpy.data.objects[name] for name in names):
            api.bake(obj, options.resume, options.frames, options.progress, note)
    except BaseException:
        # What did get baked is worth keeping; a bare refusal leaves the file as it was.
        if [state.folder for state in bakes()] != before or any(s.can_resume for s in bakes()):
            save(bpy.data.filepath)
        raise
    save(bpy.data.filepath)
    return "\n".join(describe(bpy.data.objects[name]) for name in names)


def render(options: Namespace) -> str:
    # First, so that no note promises a render that is then refused.
    request(bpy.context.scene, options.output, options.frames, options.quality, options.keep_frames)
    for obj in api.simulations():
        if api.status(obj).state == "out of date":
            note(f"'{obj.name}' has changed since it was baked; rendering the bake as it is.")
        for sentence in eclipsed(obj):
            note(f"'{obj.name}': {sentence}")
    video = api.render(
        options.output, options.frames, options.quality, options.keep_frames, options.progress
    )
    return f"Wrote {video}"
