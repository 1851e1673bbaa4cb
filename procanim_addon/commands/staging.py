"""The commands that build a scene from nothing: `demo`, `new` and `flock`."""

from __future__ import annotations

import tempfile
from argparse import Namespace
from pathlib import Path

import bpy

from .. import api
from ..api.assignments import apply
from ..blender.bake.blends import save, start_empty
from ..blender.pipeline.render_request import output_path
from ..blender.scene import simulation
from ..cli import FLOCK_FLAGS
from ..demos import classic_flock, sets
from ..terminal import note
from .blends import new_file, save_new
from .reports import describe


def _bake_and_render(output: Path, options: Namespace) -> str:
    """Bake a new scene in a folder that is thrown away, and render it."""
    scene = bpy.context.scene
    start, end = options.frames or (scene.frame_start, scene.frame_end)
    # From the scene's own start, so that these frames are the ones that the whole film has.
    # A character plans all of its frames at once, so it needs the scene's own end as well.
    can_stop_early = all(simulation.can_stop_early(obj) for obj in api.simulations())
    last = end if can_stop_early else max(end, scene.frame_end)
    scene.frame_start, scene.frame_end = min(start, scene.frame_start), last
    with tempfile.TemporaryDirectory(prefix="procanim-") as folder:
        save(Path(folder, "shot.blend"))
        api.bake(progress=options.progress, notify=note)
        asked = output, (start, end), options.quality, options.keep_frames
        api.render(*asked, options.progress, notify=note)
        api.free()
    return f"Wrote {output}"


def demo(options: Namespace) -> str:
    output = output_path(options.output or f"{options.preset}.mp4", ".mp4")
    start_empty()
    obj = api.add_demo(options.preset, options.clips, note)
    apply(options.set, [obj])
    return _bake_and_render(output, options)


def new(options: Namespace) -> str:
    output = new_file(options, ".blend")
    start_empty()
    obj = api.add_demo(options.preset, options.clips, note)
    apply(options.set, [obj])
    save_new(output)
    ready = (
        f", with the {sim.procanim.kind} '{sim.name}' ready to bake" for sim in api.simulations()
    )
    return f"Wrote {output}{''.join(ready)}"


def flock(options: Namespace) -> str:
    output = new_file(options, ".blend", ".mp4")
    flags = {name: getattr(options, flag) for flag, name in FLOCK_FLAGS.items()}
    start_empty()
    leader = api.import_leader(options.leader, options.loops, options.up, notify=note)
    obj = api.add("flock", leader=leader, **{k: v for k, v in flags.items() if v is not None})
    layout = classic_flock.fit_to_leader(obj, keep_range=flags["range"] is not None)
    apply(options.set, [obj])
    sets.set_up_scene(bpy.context.scene, layout)
    sets.dress(obj, layout)
    if output.suffix.lower() == ".mp4":
        return _bake_and_render(output, options)
    if options.frames:
        bpy.context.scene.frame_start, bpy.context.scene.frame_end = options.frames
    api.bake(obj, progress=options.progress, notify=note)
    save_new(output)
    return f"Wrote {output}\n{describe(obj)}"
