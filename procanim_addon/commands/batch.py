"""The commands `bake` and `render`."""

from __future__ import annotations

from argparse import Namespace
from contextlib import nullcontext

import bpy

from .. import api
from ..api import assignments
from ..api.bakes import bake_in_order
from ..blender import order, saving, simulation, storage
from ..blender.crew import on_cluster
from ..blender.lookup import frame_span, simulation_of
from ..core.errands import Errand
from ..core.errors import InputError
from ..terminal import note
from .reports import describe


def bake(options: Namespace) -> str:
    names = options.object or [obj.name for obj in simulation.bakeable(api.simulations(), note)]
    if not names:
        raise InputError(f"{bpy.data.filepath} has no ProcAnim simulation to bake. Add one first.")
    values = assignments.parse(
        options.set, [bpy.data.objects[n] for n in names if n in bpy.data.objects]
    )
    redo = _set(values)
    targets = order.in_order(map(simulation_of, dict.fromkeys(names)))
    span = frame_span(options.frames)
    with nullcontext() if options.scheduler is None else on_cluster(options.scheduler) as cluster:
        try:
            bake_in_order(cluster, targets, options.resume, span, options.progress, note)
        except BaseException:
            # What did get baked is worth keeping; a bare refusal leaves the file as it was.
            if storage.with_unsaved_bakes():
                saving.save_bakes(note, redo)
            raise
        stale = saving.save_bakes(note, redo)
    return "\n".join(describe(bpy.data.objects[name], name in stale) for name in names)


def _set(values: dict[str, str]) -> Errand | None:
    """Change settings. Returns the errand that does so again, if any of them was different."""
    before = list(map(assignments.value_of, values))
    assignments.assign(values)
    if before == list(map(assignments.value_of, values)):
        return None
    return Errand(
        "commands.batch:set_again", "--set", {"values": values}, scene=bpy.context.scene.name
    )


def set_again(values: dict[str, str], **_: object) -> None:
    assignments.assign(values)


def render(options: Namespace) -> str:
    asked = options.output, options.frames, options.quality, options.keep_frames
    video = api.render(*asked, options.progress, options.scheduler, note)
    return f"Wrote {video}"
