"""The commands `bake` and `render`."""

from __future__ import annotations

from argparse import Namespace
from contextlib import nullcontext

import bpy

from .. import api
from ..api.assignments import apply
from ..api.bakes import bake_in_order
from ..blender import adapters, order, simulation
from ..blender.blends import save
from ..blender.crew import on_cluster
from ..blender.lookup import frame_span
from ..blender.render_request import request
from ..blender.status import OUT_OF_DATE
from ..core.errors import InputError
from ..terminal import note
from .reports import describe


def bake(options: Namespace) -> str:
    names = options.object or [obj.name for obj in simulation.bakeable(api.simulations(), note)]
    if not names:
        raise InputError(f"{bpy.data.filepath} has no ProcAnim simulation to bake. Add one first.")
    apply(options.set, [bpy.data.objects[n] for n in names if n in bpy.data.objects])

    def bakes() -> list[api.Status]:
        return [api.status(name) for name in names]

    before = [state.folder for state in bakes()]
    targets = order.in_order(bpy.data.objects[name] for name in dict.fromkeys(names))
    span = frame_span(options.frames)
    with nullcontext() if options.scheduler is None else on_cluster(options.scheduler) as cluster:
        try:
            bake_in_order(cluster, targets, options.resume, span, options.progress, note)
        except BaseException:
            # What did get baked is worth keeping; a bare refusal leaves the file as it was.
            if [state.folder for state in bakes()] != before or any(s.can_resume for s in bakes()):
                save(bpy.data.filepath)
            raise
        save(bpy.data.filepath)
    return "\n".join(describe(bpy.data.objects[name]) for name in names)


def render(options: Namespace) -> str:
    # First, so that no note promises a render that is then refused.
    asked = options.output, options.frames, options.quality, options.keep_frames
    request(bpy.context.scene, *asked, here=options.scheduler is None)
    for obj in api.simulations():
        if api.status(obj).state == OUT_OF_DATE:
            note(f"'{obj.name}' has changed since it was baked; rendering the bake as it is.")
        for sentence in adapters.keys_of(obj).eclipsed(obj):
            note(f"'{obj.name}': {sentence}")
    video = api.render(*asked, options.progress, options.scheduler, note)
    return f"Wrote {video}"
