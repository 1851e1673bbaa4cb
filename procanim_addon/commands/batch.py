"""The commands `bake`, `render` and `prepare`."""

from __future__ import annotations

from argparse import Namespace
from contextlib import nullcontext

import bpy

from .. import api
from ..api import assignments
from ..api.bakes import bake_in_order
from ..blender.bake import graph, groups, saving, storage
from ..blender.bake.executor import on_cluster
from ..blender.scene import simulation
from ..blender.scene.lookup import frame_span, simulation_of
from ..core.base.errors import InputError
from ..core.base.progress import Notifier, Reporter
from ..core.runtime.tasks import Task, entry_point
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
    targets = graph.in_order(map(simulation_of, dict.fromkeys(names)))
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
    baked = groups.with_partners(bpy.data.objects[name] for name in names)
    return "\n".join(describe(obj, obj.name in stale) for obj in baked)


def prepare(options: Namespace) -> str:
    return f"The solvers are compiled, in {api.prepare(options.progress)}"


def _set(values: dict[str, str]) -> Task | None:
    """Change settings. Returns the task that does so again, if any of them was different."""
    before = {target: _shown(target) for target in values}
    assignments.assign(values)
    changes = {t: (before[t], values[t]) for t in values if _shown(t) != before[t]}
    if not changes:
        return None
    scene = bpy.context.scene.name
    return Task(entry_point(set_again), "--set", {"changes": changes}, scene=scene)


def _shown(target: str) -> str:
    return repr(assignments.value_of(target))


def set_again(
    changes: dict[str, list[str]], renamed: dict[str, str], progress: Reporter, notify: Notifier
) -> None:
    """Repeat `_set` in a newer version of the file, except for what was changed there too."""
    values = {}
    for target, (before, value) in changes.items():
        name, _, setting = target.rpartition(".")
        now = f"{renamed.get(name, name)}.{setting}"
        try:
            if _shown(now) == before:
                values[now] = value
            else:
                notify(f"{now} has been changed in the file, and stays {_shown(now)}.")
        except InputError as error:
            notify(f"--set {target} is left out. {error}")
    assignments.assign(values)


def render(options: Namespace) -> str:
    asked = options.output, options.frames, options.quality, options.keep_frames
    video = api.render(*asked, options.progress, options.scheduler, note)
    return f"Wrote {video}"
