"""ProcAnim's Python API. The sidebar and the command line are thin callers of it.

Functions that take a simulation take its Blender object or that object's name.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

import bpy
import numpy as np

from .blender import (
    baking,
    order,
    removal,
    render_request,
    setup,
    simulation,
    stage,
    storage,
    user_folders,
)
from .blender import render as _render
from .blender import status as _status
from .blender.cluster import bakes as _cluster_bakes
from .blender.cluster import frames as _cluster_frames
from .blender.crew import on_cluster as _on_cluster
from .blender.curves import demo as _curve_demo
from .blender.explosion import look as _explosion_look
from .blender.flock import leader as _leader
from .blender.lookup import frame_span as _frame_span
from .blender.lookup import object_of as _object
from .blender.lookup import require_registered as _require_registered
from .blender.lookup import simulation_of as _simulation
from .blender.motion import helpers as _motion_helpers
from .blender.preview import live as _live
from .blender.status import Status
from .charges_api import add_charge, charge_settings, charges, remove_charge, update_charge
from .clips_api import (
    ClipInfo,
    add_clip,
    clips,
    import_clips,
    label_clip,
    mirror_clip,
    preview_clip,
    remove_clip,
    unlabel_clip,
    update_clip,
)
from .colliders_api import add_collider, collider_settings, colliders, remove_collider
from .core import presets as _presets
from .core.errors import InputError, ProcAnimError, about
from .core.flock.leader_file import read_leader
from .core.kinds import kind_named
from .core.progress import Progress
from .curves_api import (
    CurveInfo,
    curve_info,
    refresh_curves,
    sample_curve,
    set_continuity,
    set_curve,
)
from .film_api import Film, film
from .live_api import is_live, set_live, update_live
from .motion_api import (
    Guesses,
    MotionConstraint,
    Report,
    add_constraint,
    add_mannequin,
    add_transplant,
    constraints,
    guesses,
    motion_report,
    remove_constraint,
    remove_transplant,
    train,
    transplants,
    update_constraint,
)
from .publish_api import convert_to_keyframes, pack, play_from_cache, publish
from .wedge_api import Variant, Wedge, apply_wedge, read_wedge, wedge

__all__ = [
    "ClipInfo",
    "CurveInfo",
    "Film",
    "Guesses",
    "InputError",
    "MotionConstraint",
    "ProcAnimError",
    "Progress",
    "Report",
    "Status",
    "Variant",
    "Wedge",
    "add",
    "add_charge",
    "add_clip",
    "add_collider",
    "add_constraint",
    "add_demo",
    "add_mannequin",
    "add_transplant",
    "apply_preset",
    "apply_wedge",
    "bake",
    "charge_settings",
    "charges",
    "clips",
    "collider_settings",
    "colliders",
    "constraints",
    "convert_to_keyframes",
    "curve_info",
    "film",
    "free",
    "guesses",
    "import_clips",
    "import_leader",
    "is_live",
    "is_up_to_date",
    "label_clip",
    "mirror_clip",
    "motion_report",
    "pack",
    "play_from_cache",
    "presets",
    "preview_clip",
    "publish",
    "read_frame",
    "read_wedge",
    "refresh_curves",
    "remove",
    "remove_charge",
    "remove_clip",
    "remove_collider",
    "remove_constraint",
    "remove_transplant",
    "render",
    "restore",
    "sample_curve",
    "save_preset",
    "set_continuity",
    "set_curve",
    "set_live",
    "settings",
    "simulations",
    "status",
    "train",
    "transplants",
    "unlabel_clip",
    "update",
    "update_charge",
    "update_clip",
    "update_constraint",
    "update_live",
    "wedge",
]

Simulation: TypeAlias = bpy.types.Object | str
Reporter = Callable[[Progress], None]
PathLike = str | os.PathLike[str]


def simulations(scene: bpy.types.Scene | None = None) -> list[bpy.types.Object]:
    """The simulation objects of a scene, by default the current one."""
    _require_registered()
    return simulation.all_simulations(scene or bpy.context.scene)


def add(
    kind: str,
    obj: Simulation | None = None,
    preset: str | None = None,
    name: str | None = None,
    **settings: Any,
) -> bpy.types.Object:
    """Add a simulation, on a new object or on `obj`, and return that object.

    A preset brings its helpers too, such as a leader, unless `settings` name others. The kind
    "curves" is no simulation: it adds the animated objects of one of its presets.
    """
    _require_registered()
    if kind == _presets.CURVES:
        if obj or settings or not preset:
            raise InputError(
                "Curves take a preset and no settings. For your own keys use set_curve."
            )
        layout = _presets.load(preset, user_folders.presets(), kind).scene
        return _curve_demo.add(name or preset.replace("_", " ").title(), layout)
    loaded = (
        _presets.load(preset, user_folders.presets(), kind_named(kind).name) if preset else None
    )
    target = None if obj is None else _object(obj)
    return setup.add(kind_named(kind), target, loaded, name, settings)


def add_demo(
    preset: str,
    clips: PathLike | Iterable[PathLike] | None = None,
    notify: Callable[[str], None] = print,
    **settings: Any,
) -> bpy.types.Object:
    """Add a preset with its staged set, camera and light, which take over the current scene.

    `clips` is a folder or files for a motion preset to use in place of its generated clips.
    `notify` is told of those that are left out, and of how the rest were labelled.
    """
    _require_registered()
    loaded = _presets.load(preset, user_folders.presets())
    if loaded.kind != _presets.CURVES:
        setup.checked(kind_named(loaded.kind), settings)
    character = None
    if clips is not None:
        if loaded.kind != "motion":
            raise InputError(
                f"The preset '{preset}' has no character to give clips to. Leave the clips out, "
                "or choose the preset walk_path."
            )
        character = import_clips(clips, notify=notify)
        character.name = loaded.name.replace("_", " ").title()
        character.location = bpy.context.scene.cursor.location
        notify(_motion_helpers.label_by_pace(character, loaded.scene))
    stage.set_up_scene(bpy.context.scene, loaded.scene)
    obj = add(loaded.kind, character, preset, **settings)
    stage.dress(obj, loaded.scene)
    if loaded.kind == "explosion":
        _explosion_look.render_quickly(bpy.context.scene)
    return obj


def update(obj: Simulation, **settings: Any) -> None:
    """Change settings. If one is refused, none is changed."""
    found = _simulation(obj)
    with about(found.name):
        setup.update(found, settings)


def settings(obj: Simulation) -> dict[str, Any]:
    """Every setting's present value, by name."""
    found = _simulation(obj)
    declared = simulation.kind_of(found).settings
    values = {name: simulation.value_of(found, setting) for name, setting in declared.items()}
    values["frame_start"], values["frame_end"] = simulation.frame_range(found)
    return values


def presets(kind: str | None = None) -> list[str]:
    """The names of the built-in presets and then the user's own."""
    if kind not in (None, _presets.CURVES):
        kind_named(kind)
    return list(_presets.paths(user_folders.presets(), kind))


def apply_preset(obj: Simulation, preset: str) -> None:
    """Give a simulation a preset's settings. Its objects, material and frame range stay.

    So do its vertex groups and, if the preset is partial, all the settings that it does not name.
    """
    found = _simulation(obj)
    loaded = _presets.load(preset, user_folders.presets(), found.procanim.kind)
    with about(found.name):
        setup.apply_preset(found, loaded)


def save_preset(obj: Simulation, name: str) -> Path:
    """Save a simulation's settings as a preset of the user's, and return its file."""
    found = _simulation(obj)
    kind = simulation.kind_of(found)
    values = {k: v for k, v in settings(found).items() if _presets.is_stored(kind.settings[k])}
    values = {k: v for k, v in values.items() if k not in kind.vertex_groups}
    staged_as = found.procanim.stage or kind.plain_preset
    return _presets.save(name, kind.name, values, staged_as, user_folders.presets())


def bake(
    obj: Simulation | None = None,
    resume: bool = False,
    frames: tuple[int, int] | None = None,
    progress: Reporter | None = None,
    notify: Callable[[str], None] = print,
    scheduler: str | None = None,
) -> None:
    """Bake one simulation, or all of the scene's with characters and gases first, and block.

    `resume` goes on with an unfinished bake, and leaves one that is complete and up to date.
    `frames` is (first, last), for this bake only. An exception in `progress`, or Ctrl-C, cancels.
    `notify` is told of anything in the scene that the bake ignores, such as a force field, and
    afterwards of what character motion left out or did not meet.
    `scheduler` is the address of a Dask cluster to bake on, side by side.
    """
    span, report = _frame_span(frames), progress or (lambda _: None)
    targets = order.in_order(simulations()) if obj is None else [_simulation(obj)]
    if not targets:
        raise InputError("The scene has no ProcAnim simulation to bake. Add one first.")
    if scheduler is not None:
        with _on_cluster(scheduler) as cluster:
            _cluster_bakes.bake(cluster, targets, resume, span, is_up_to_date, report, notify)
        return
    for target in targets:
        if not (resume and is_up_to_date(target, span)):
            baking.bake(target, span, resume, report, notify)


def is_up_to_date(obj: Simulation, frames: tuple[int, int] | None = None) -> bool:
    """Whether resuming would have nothing to do."""
    state = status(obj)
    wanted = frames or simulation.frame_range(_object(obj))
    same_range = wanted == (state.frame_start, state.frame_end)
    return state.state == _status.BAKED and same_range and not state.can_resume


def status(obj: Simulation) -> Status:
    """The state of a simulation's bake, with its folder, size and finished frames."""
    found = _simulation(obj)
    with about(found.name):
        return _status.status(found)


def read_frame(obj: Simulation, frame: int) -> dict[str, np.ndarray]:
    """One baked frame in world space: `position`, `velocity`, `id` and what else the kind has."""
    found = _simulation(obj)
    with about(found.name):
        cache = storage.playing(found)
        if cache is None:
            raise InputError("it is not baked. Bake it first.")
        manifest = cache.manifest()
        if manifest and frame not in manifest.frames:
            raise InputError(
                f"frame {frame} is not in its bake. "
                f"Ask for a whole frame from {manifest.frame_start} to {manifest.frame_end}."
            )
        if manifest is None or not cache.has_frame(manifest, int(frame)):
            raise ProcAnimError(
                f"frame {frame} is missing from {cache.folder}. Resume the bake or bake again."
            )
        return cache.read_frame(manifest, int(frame))


def free(obj: Simulation | None = None) -> None:
    """Delete the bakes of one simulation, or of all, unless something else uses them."""
    for target in simulations() if obj is None else [_simulation(obj)]:
        with about(target.name):
            simulation.require_editable(target)
            if run := baking.running.get(target.session_uid):
                run.stop()
            _status.free(target)


def remove(obj: Simulation) -> None:
    """Free a simulation's bakes and take it off its object, which stays."""
    found = _simulation(obj)
    set_live(found, False)
    free(found)
    removal.remove(found)


def restore(obj: Simulation) -> None:
    """After a cancelled re-bake, play the last complete bake again."""
    found = _simulation(obj)
    if not status(found).can_restore:
        raise InputError(f"'{found.name}': it has no earlier complete bake. Resume or bake again.")
    storage.assign(found, found.procanim.spare, found.procanim.bake)


def import_leader(
    path: PathLike, loops: int = 1, up: str = "z", notify: Callable[[str], None] = print
) -> bpy.types.Object:
    """Read a leader file and return a new empty keyed along it from the scene's first frame.

    `notify` is told of anything that had to be assumed, such as how an open path was closed.
    """
    file = Path(os.path.expanduser(bpy.path.abspath(os.fspath(path))))
    leader_path = read_leader(file, up)
    leader = _leader.new_leader(leader_path, loops, bpy.context.scene, "Leader")
    for note in leader_path.notes:
        notify(note)
    return leader


def render(
    output: PathLike,
    frames: tuple[int, int] | None = None,
    quality: str = "final",
    keep_frames: str | None = None,
    progress: Reporter | None = None,
    scheduler: str | None = None,
    notify: Callable[[str], None] = print,
) -> Path:
    """Render the current scene to an H.264 mp4, going on from an interrupted render's frames.

    `quality` is "draft" or "final", and `keep_frames` is "png", "exr" or None.
    `scheduler` is the address of a Dask cluster to render on; `notify` is told of lost workers.
    """
    _require_registered()
    scene, span, report = bpy.context.scene, _frame_span(frames), progress or (lambda _: None)
    with _live.withdrawn():
        here = scheduler is None
        request = render_request.request(scene, output, span, quality, keep_frames, here)
        if scheduler is None:
            _render.render_video(scene, request, report)
        else:
            with _on_cluster(scheduler) as cluster:
                _cluster_frames.render_video(cluster, scene, request, report, notify)
    return Path(request.output)
