"""The bakes, the training and the render that the sidebar has going, polled by a timer."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, TypeVar

import bpy
from bpy.app import handlers

from ... import api
from ...blender.bake import baking, graph
from ...blender.base import events
from ...blender.kinds.motion import training
from ...blender.pipeline.render_process import RenderRun
from ...blender.scene import simulation
from ...core.base.progress import say

#: Bakes that wait their turn, as session_uid: whether to resume. One at a time has all the cores.
#: None bakes or resumes only if that is needed when the turn comes, which another bake may decide.
queue: dict[int, bool | None] = {}
#: Why each object's last bake stopped, by session_uid.
errors: dict[int, str] = {}
training_errors: dict[int, str] = {}
render: RenderRun | None = None
#: How the last render ended, and whether that is an error.
render_outcome: tuple[str, bool] | None = None

Answer = TypeVar("Answer")

#: By question and session_uid: when it expires, the answer, and the seconds that it took to find.
_statuses: dict[tuple[object, int], tuple[float, Any, float]] = {}
_STATUS_SECONDS = 1.0
#: A status that takes longer, as with a large mesh, waits for a pause in the artist's edits.
_SLOW, _PAUSE = 0.03, 0.3
_drawn: object = None
#: The least and the most seconds of sampling between two redraws.
_SLICE = 0.05, 0.25
_polled = 0.0


def status(obj: bpy.types.Object) -> api.Status:
    return remembered(api.status, obj)


def remembered(question: Callable[[bpy.types.Object], Answer], obj: bpy.types.Object) -> Answer:
    """Its answer, kept until something changes: panels redraw on every frame played."""
    key = question, obj.session_uid
    known = _statuses.get(key)
    if known is None or time.monotonic() > known[0]:
        began = time.monotonic()
        answer = question(obj)
        took = time.monotonic() - began
        known = _statuses[key] = began + max(_STATUS_SECONDS, 30 * took), answer, took
    return known[1]


def busy() -> bool:
    return bool(baking.running or queue or render or training.running)


def start_bake(obj: bpy.types.Object, resume: bool) -> None:
    errors.pop(obj.session_uid, None)
    if baking.running or queue:
        queue[obj.session_uid] = resume
    else:
        baking.BakeRun(obj, resume=resume)
    wake()


def queue_if_needed(objects: list[bpy.types.Object]) -> None:
    for obj in objects:
        errors.pop(obj.session_uid, None)
        queue.setdefault(obj.session_uid, None)
    wake()


def start_training(obj: bpy.types.Object) -> None:
    training_errors.pop(obj.session_uid, None)
    training.TrainRun(obj)
    wake()


def start_render(run: RenderRun) -> None:
    global render, render_outcome
    render, render_outcome = run, None
    wake()


def cancel_bakes(obj: bpy.types.Object | None) -> None:
    for uid in [obj.session_uid] if obj else [*queue, *baking.running]:
        queue.pop(uid, None)
        if uid in baking.running:
            baking.running[uid].cancel()


def wake() -> None:
    refresh()
    events.start_timer(_tick, persistent=True)


def _waits_for_source(uid: int) -> bool:
    obj = simulation.by_uid(bpy.data.objects, uid)
    return obj is not None and any(source.session_uid in queue for source in graph.upstream(obj))


def _begin(obj: bpy.types.Object, resume: bool | None) -> None:
    if resume is not None or not api.is_up_to_date(obj):
        baking.BakeRun(obj, resume=api.status(obj).can_resume if resume is None else resume)


def _push_undo(name: str) -> None:
    """What a timer adds to the file needs a step, or undoing the next edit would take it too."""
    for window in bpy.context.window_manager.windows[:1]:
        with bpy.context.temp_override(window=window):
            bpy.ops.ed.undo_push(message=name)


def _poll_bake(run: baking.BakeRun) -> bool:
    """Sampling makes Blender redraw the scene, so a heavy one is given fewer turns to do that."""
    global _polled
    away = time.monotonic() - _polled
    going = run.poll(min(max(3 * away, _SLICE[0]), _SLICE[1]))
    _polled = time.monotonic()
    return going


def _poll_bakes() -> None:
    uid = next(iter(baking.running or sorted(queue, key=_waits_for_source)), None)
    if uid is None:
        return
    try:
        if uid in baking.running:
            run = baking.running[uid]
            if _poll_bake(run):
                return
            if run.edits_file and not run.cancelled:
                _push_undo("Bake")
        else:
            resume = queue.pop(uid)
            if obj := simulation.by_uid(bpy.data.objects, uid):
                _begin(obj, resume)
    except api.ProcAnimError as error:
        errors[uid] = str(error)
        say(f"ProcAnim: {error}")
    _statuses.clear()


def _poll_training() -> None:
    for uid, run in list(training.running.items()):
        try:
            if run.poll():
                continue
            _push_undo("Train")
        except api.ProcAnimError as error:
            training_errors[uid] = str(error)
        refresh()


def _poll_render() -> None:
    global render, render_outcome
    try:
        if render is None or render.poll():
            return
        done = "Cancelled. Render again to go on." if render.cancelled else ""
        render_outcome = "\n".join([done or f"Wrote {render.request.output}", *render.notes]), False
    except api.ProcAnimError as error:
        render_outcome = str(error), True
    render = None


def _progress() -> api.Progress | None:
    run = render or next(iter(baking.running.values()), None)
    return run.progress() if run else None


def _percent(_: bpy.types.WindowManager) -> int:
    progress = _progress()
    return 100 * progress.done // progress.total if progress else 0


def _tick() -> float | None:
    global _drawn
    # Changing data while Blender's own render reads it is a known way to crash.
    if not bpy.app.is_job_running("RENDER"):
        _poll_bakes()
        _poll_training()
    _poll_render()
    if (now := (str(_progress()), len(queue))) != _drawn or not busy():
        _drawn = now
        redraw()
    if not busy():
        return None
    return 0.01 if any(run.sampling for run in baking.running.values()) else 0.1


def redraw() -> None:
    for area in events.areas("VIEW_3D"):
        for region in area.regions:
            if region.type == "UI":
                region.tag_redraw()


def refresh() -> None:
    _statuses.clear()
    redraw()


@handlers.persistent
def _forget_statuses(*_: Any) -> None:
    for key in [key for key, known in _statuses.items() if known[2] < _SLOW]:
        del _statuses[key]
    events.stop_timers(refresh)
    if _statuses:
        bpy.app.timers.register(refresh, first_interval=_PAUSE)


@handlers.persistent
def _forget_file(*_: Any) -> None:
    for kept in (queue, errors, training_errors, _statuses):
        kept.clear()


_HANDLERS = (
    ("depsgraph_update_post", _forget_statuses),
    ("save_post", _forget_statuses),
    ("load_post", _forget_file),
)


def register() -> None:
    bpy.types.WindowManager.procanim_progress = bpy.props.IntProperty(
        name="Progress",
        description="Frames finished, and the time left",
        subtype="PERCENTAGE",
        min=0,
        max=100,
        get=_percent,
        set=lambda manager, value: None,
    )
    events.add_handlers(_HANDLERS)


def unregister() -> None:
    global render, render_outcome
    events.remove_handlers(_HANDLERS)
    events.stop_timers(_tick, refresh)
    if render:
        render.stop()
    render = render_outcome = None
    del bpy.types.WindowManager.procanim_progress
    _forget_file()
