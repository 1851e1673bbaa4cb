"""The bakes and other work on objects that the sidebar has started, and their errors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

import bpy
from bpy.app import handlers

from ... import api
from ...blender.bake import baking, groups, side_by_side
from ...blender.base import events, run_timer
from ...blender.pipeline.render_process import RenderRun
from ...blender.scene import simulation
from ...core.base.progress import Progress, say
from ...core.runtime.runs import Run
from . import status_cache

#: Bakes that wait their turn, as session_uid: whether to resume.
#: None bakes or resumes only if that is needed when the turn comes, which another bake may decide.
queue: dict[int, bool | None] = {}
#: Why each object's last bake stopped, by session_uid.
errors: dict[int, str] = {}
#: Why other work last failed, by the title that `watch` was given and then by session_uid.
other_errors: defaultdict[str, dict[int, str]] = defaultdict(dict)
_others: WeakSet[Run] = WeakSet()
#: A progress bar is a property. There is one for the render, and one for each bake.
_BARS = [f"procanim_progress_{index}" for index in range(1 + side_by_side.MAX_AT_ONCE)]


def render() -> RenderRun | None:
    """Return the video's render, if one is running."""
    return next((run for run in run_timer.runs() if isinstance(run, RenderRun)), None)


def busy() -> bool:
    """Return whether a bake, a training or a render is running or queued."""
    others = any(run in _others and not run.cancelled for run in run_timer.runs())
    return bool(baking.running or queue or render() or others)


def start_bake(obj: bpy.types.Object, resume: bool) -> None:
    """Start a bake in the background, or if another is running, queue it for its turn."""
    _forget_errors(obj)
    if baking.running or queue:
        queue[obj.session_uid] = resume
        _watch_queue()
    else:
        begin_bake(obj, None, resume)


def begin_bake(
    obj: bpy.types.Object,
    frames: tuple[int, int] | None,
    resume: bool,
    beside: Sequence[baking.BakeRun] = (),
) -> baking.BakeRun:
    """Start a bake now, whatever is queued, and poll it from the timer."""
    uid = obj.session_uid
    _forget_errors(obj)
    for partner in groups.partners(obj):  # This bake is theirs too, even if it is refused.
        queue.pop(partner.session_uid, None)
    run = baking.BakeRun(obj, frames, resume, beside=beside)

    def on_end(error: api.ProcAnimError | None) -> None:
        if error:
            _note_failure(uid, error)
        elif run.edits_file and not run.cancelled:
            _push_undo("Bake")
        status_cache.refresh()

    run_timer.watch(run, on_end)
    status_cache.refresh()
    return run


def _forget_errors(obj: bpy.types.Object) -> None:
    for member in groups.members(obj):
        errors.pop(member.session_uid, None)


def queue_if_needed(objects: list[bpy.types.Object]) -> None:
    """Queue simulations, each to be baked or resumed only if it needs that when its turn comes."""
    for obj in objects:
        errors.pop(obj.session_uid, None)
        queue.setdefault(obj.session_uid, None)
    _watch_queue()


def watch(run: Run, obj: bpy.types.Object, title: str) -> None:
    """Poll work that a kind's own operator has started on an object. `title` is for Undo."""
    uid = obj.session_uid
    other_errors[title].pop(uid, None)
    _others.add(run)

    def on_end(error: api.ProcAnimError | None) -> None:
        if error:
            other_errors[title][uid] = str(error)
        elif not run.cancelled:
            _push_undo(title)
        status_cache.refresh()

    run_timer.watch(run, on_end)
    status_cache.refresh()


def cancel_bakes(obj: bpy.types.Object | None) -> None:
    """Cancel the running or queued bake of one object's group, or with None all of them."""
    group = [member.session_uid for member in groups.members(obj)] if obj else None
    for uid in group or [*queue, *baking.running]:
        queue.pop(uid, None)
        if uid in baking.running:
            baking.running[uid].cancel()


class _Queue(Run):
    """Starts the bakes in `queue` as their turns come."""

    uses_open_file = True

    def __init__(self) -> None:
        self._turns = side_by_side.Turns()

    def poll(self, seconds: float = 0.05) -> bool:
        waiting, beside = _queued_objects(), baking.runs()
        if obj := self._turns.next(waiting, beside):
            uid, before = obj.session_uid, queue.copy()
            resume = queue.pop(uid)
            try:
                if work := plan_if_needed(obj) if resume is None else (None, resume):
                    begin_bake(obj, *work, beside)
            except api.ProcAnimError as error:
                if beside:
                    self._turns.hold(beside)
                    queue.clear()
                    queue.update(before)
                else:
                    _note_failure(uid, error)
            status_cache.refresh()
        return bool(queue)

    @property
    def ready(self) -> bool:
        return bool(queue) and not baking.running

    def progress(self) -> Progress:
        return Progress("Bake All", "waiting", 0, 1)

    def cancel(self) -> None:
        self.cancelled = True
        self.stop()

    def stop(self) -> None:
        queue.clear()


def _watch_queue() -> None:
    if not any(isinstance(run, _Queue) for run in run_timer.runs()):
        run_timer.watch(_Queue())
    status_cache.refresh()


def _queued_objects() -> list[bpy.types.Object]:
    """Return the objects in `queue`, and take out any that are no longer simulations."""
    found = {uid: simulation.by_uid(bpy.data.objects, uid) for uid in queue}
    for uid, obj in found.items():
        if not simulation.is_simulation(obj):
            del queue[uid]
    return list(filter(simulation.is_simulation, found.values()))


def plan_if_needed(obj: bpy.types.Object) -> tuple[None, bool] | None:
    """Bake or resume it, unless it is up to date. A `side_by_side.Plan`."""
    return None if api.is_up_to_date(obj) else (None, api.status(obj).can_resume)


def _note_failure(uid: int, error: api.ProcAnimError) -> None:
    errors[uid] = str(error)
    say(f"ProcAnim: {error}")


def _push_undo(name: str) -> None:
    """Add an undo step for what a timer changed, or undoing the next edit would take that too."""
    for window in bpy.context.window_manager.windows[:1]:
        with bpy.context.temp_override(window=window):
            bpy.ops.ed.undo_push(message=name)


def _runs_by_bar() -> dict[str, Run | None]:
    return dict(zip(_BARS, [render(), *baking.runs()], strict=False))


def bar_of(progress: api.Progress) -> str:
    """Return the window manager's property that shows this progress of a bake or the render."""
    bakes = zip(_BARS[1:], baking.runs(), strict=False)
    return next((bar for bar, run in bakes if run.name == progress.name), _BARS[0])


def _bar_property(bar: str) -> Any:
    def percent(_: bpy.types.WindowManager) -> int:
        progress = run.progress() if (run := _runs_by_bar().get(bar)) else None
        return int(100 * progress.share + 1e-9) if progress else 0

    return bpy.props.IntProperty(
        name="Progress",
        description="Frames finished, and the time left",
        subtype="PERCENTAGE",
        min=0,
        max=100,
        get=percent,
        set=lambda manager, value: None,
    )


@handlers.persistent
def _forget_file(*_: Any) -> None:
    for kept in (queue, errors, other_errors):
        kept.clear()


_HANDLERS = (("load_post", _forget_file),)


def register() -> None:
    for bar in _BARS:
        setattr(bpy.types.WindowManager, bar, _bar_property(bar))
    events.add_handlers(_HANDLERS)


def unregister() -> None:
    events.remove_handlers(_HANDLERS)
    for bar in _BARS:
        delattr(bpy.types.WindowManager, bar)
    _forget_file()
