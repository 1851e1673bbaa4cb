"""Has the playhead follow the newest frame of the running bakes, and go back when they end."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.app import handlers

from ...blender.bake import baking
from ...blender.base import compat, dependencies, events, run_timer, timeline
from ...blender.scene import retiming, simulation
from ...core.base import resources
from . import running

_SECONDS = 0.1
#: Showing frames may take this share of the machine, and this much of one core at most.
_SHARE, _MAX_CORES = 0.1, 0.5
_TRANSFORMS = "location", "rotation_euler", "rotation_quaternion", "scale"


@dataclass
class _Following:
    scene: int  # Its session_uid.
    home: int  # Where the artist left the playhead.
    frame: int  # Where it was last put. If it is elsewhere, the artist has taken it.
    due_at: float = 0.0
    cpu_at_move: float | None = None


#: The button's last choice, which holds for later bakes too. It starts off, because a change of
#: frame undoes any edit to an animated property that has no key yet.
_wanted = False
_following: _Following | None = None


def is_following() -> bool:
    return _following is not None


def start() -> None:
    """Follow the bakes that a click has just started, if the artist has chosen to."""
    if _wanted and _following is None:
        follow(True)


def follow(wanted: bool) -> None:
    """Start following, or stop and leave the playhead where it is."""
    global _wanted, _following
    scene = bpy.context.scene
    _wanted, now = wanted, scene.frame_current
    _following = _Following(scene.session_uid, now, now) if wanted else None
    events.start_timer(tick, first_interval=_SECONDS)


def tick() -> float | None:
    """Move the playhead if that is due. Return the seconds until the next tick, or None."""
    global _following
    is_baking = bool(baking.running or running.queue)
    scene = bpy.context.scene
    if _following and _is_taken(scene, _following):
        _let_go()
    elif _following and not _is_busy():
        if not is_baking:
            _move(scene, _following, _following.home)
            _following = None
        elif _is_due(_following) and (frame := _newest_frame(scene)) is not None:
            _move(scene, _following, frame)
    return _SECONDS if _following else None


def _let_go() -> None:
    global _following
    _following = None
    run_timer.redraw_sidebar()


def _is_taken(scene: bpy.types.Scene, state: _Following) -> bool:
    """Return whether the artist plays, has scrubbed, or has turned to other work."""
    screens = [window.screen for window in bpy.context.window_manager.windows]
    return (
        (scene.session_uid, scene.frame_current) != (state.scene, state.frame)
        or any(screen.is_animation_playing or screen.is_scrubbing for screen in screens)
        or bpy.context.mode not in ("OBJECT", "POSE")
    )


def _is_busy() -> bool:
    """Return whether a render or a drag needs the frame to stay as it is for now."""
    windows = bpy.context.window_manager.windows
    modal = (op.bl_idname for window in windows for op in window.modal_operators)
    return bpy.app.is_job_running("RENDER") or any(name.startswith("TRANSFORM") for name in modal)


def _is_due(state: _Following) -> bool:
    """Return whether the solver has had its share of time since the last move."""
    if state.cpu_at_move is not None:  # Blender has evaluated and drawn that frame by now.
        cost, state.cpu_at_move = time.process_time() - state.cpu_at_move, None
        state.due_at += cost / min(_SHARE * resources.cores(), _MAX_CORES)
    is_sampling = any(run.sampling for run in baking.runs())
    return time.monotonic() >= state.due_at and not is_sampling and not _view_renders_on_cpu()


def _view_renders_on_cpu() -> bool:
    """Return whether each new frame would set Cycles going on all cores."""
    scene = bpy.context.scene
    if scene.render.engine != "CYCLES" or scene.cycles.device != "CPU":
        return False
    return any(area.spaces.active.shading.type == "RENDERED" for area in events.areas("VIEW_3D"))


def _newest_frame(scene: bpy.types.Scene) -> int | None:
    """Return the scene's last frame that every bake which has frames can show."""
    ends = []
    for run in baking.runs():
        obj = simulation.by_uid(scene.objects, run.uids[0])
        if obj and not run.cancelled and not run.edits_file:
            ends += [last for _, last in retiming.spans_showing(obj, run.finished_frames)[-1:]]
    if not ends:
        return None
    frame = math.floor(timeline.scene_frame(scene, min(ends)))
    return min(frame, scene.frame_end) if frame >= scene.frame_start else None


def _move(scene: bpy.types.Scene, state: _Following, frame: int) -> None:
    if frame == scene.frame_current:
        return
    if any(_has_unkeyed_pose(obj, scene) for obj in scene.objects if obj.animation_data):
        _let_go()
        return
    state.due_at, state.cpu_at_move = time.monotonic(), time.process_time()
    scene.frame_current = frame  # Not `frame_set`, after which a window evaluates it again.
    state.frame = scene.frame_current


def _has_unkeyed_pose(obj: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    """Return whether it was moved away from its keys, which a change of frame would undo."""
    animation = obj.animation_data
    is_blended = dependencies.nla_tracks(animation) or animation.action_influence < 1
    if is_blended or not obj.visible_get():  # Then its values are not those of its keys anyway.
        return False
    now = timeline.key_frame(scene, scene.frame_current + scene.frame_subframe)
    driven = {curve.data_path for curve in animation.drivers}
    for curve in filter(dependencies.plays, compat.fcurves(obj)):
        path = curve.data_path
        if path.rpartition(".")[2] in _TRANSFORMS and path not in driven and curve.is_valid:
            try:
                value = obj.path_resolve(path)[curve.array_index]
            except ValueError:  # A bone that is gone.
                continue
            if not math.isclose(value, curve.evaluate(now), rel_tol=1e-4, abs_tol=1e-4):
                return True
    return False


@handlers.persistent
def _forget_file(*_: Any) -> None:
    global _following
    _following = None
    events.stop_timers(tick)


_HANDLERS = (("load_pre", _forget_file),)


def register() -> None:
    events.add_handlers(_HANDLERS)


def unregister() -> None:
    global _wanted
    events.remove_handlers(_HANDLERS)
    _forget_file()
    _wanted = False
