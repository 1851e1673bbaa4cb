"""Shows in the timeline which frames are baked. A timer finds them, so a redraw only draws."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import bpy
import gpu
from bpy.app import handlers
from gpu_extras.batch import batch_for_shader  # type: ignore[import-not-found]

from ... import api
from ...blender.bake import baking, storage
from ...blender.bake import status as states
from ...blender.base import events, timeline
from ...blender.scene import retiming, simulation
from . import status_cache
from .selection import subject

TO_BAKE = "to bake"
COLOURS = {
    TO_BAKE: (0.5, 0.5, 0.5, 0.3),
    states.BAKED: (0.25, 0.75, 0.4, 1.0),
    states.BAKING: (1.0, 0.6, 0.1, 1.0),
    states.OUT_OF_DATE: (0.75, 0.3, 0.3, 0.8),
}
#: In pixels at a scale of 1: Blender's ruler, a line, and from one line to the next.
_RULER, _HEIGHT, _PITCH = 23, 4, 5
_MAX_LINES = 4
_PAUSE = 0.25


class Span(NamedTuple):
    """Frames of one state. They are counted as the playhead is, after Time Stretching."""

    line: int
    state: str
    first: float
    last: float


_handle: Any = None
_spans: list[Span] = []
_batches: list[tuple[str, gpu.types.GPUBatch]] | None = None
#: The `_shown_for` of `_spans`, or None if they were passed over while no timeline was open.
_found_for: tuple[int, int] | None = None


def spans(context: bpy.types.Context) -> list[Span]:
    """Return a line for the sidebar's simulation, and one for each other bake that is running."""
    shown = subject(context)
    objects = [shown] if simulation.is_simulation(shown) else []
    others = (run for run in baking.runs() if not (shown and shown.session_uid in run.uids))
    objects += filter(None, (simulation.by_uid(context.scene.objects, r.uids[0]) for r in others))
    found: list[Span] = []
    for line, obj in enumerate(objects[:_MAX_LINES]):
        with suppress(api.ProcAnimError):  # The panel says what is wrong with it.
            for state, frames in _frames_by_state(obj).items():
                for ends in retiming.spans_showing(obj, frames):
                    first, last = (timeline.scene_frame(context.scene, end) for end in ends)
                    found.append(Span(line, state, first, last))
    return found


def _frames_by_state(obj: bpy.types.Object) -> dict[str, Iterable[int]]:
    """Return frames of its bake. Later states are drawn over earlier ones."""
    if run := baking.running.get(obj.session_uid):
        return {TO_BAKE: run.frames, states.BAKING: run.finished_frames}
    status = status_cache.status(obj)
    frames = range(status.frame_start, status.frame_end + 1)
    state = states.OUT_OF_DATE if status.state == states.OUT_OF_DATE else states.BAKED
    done = set(frames[: status.frames_done])
    if 0 < len(done) < len(frames):  # Those that were lost need not be the last.
        bake, manifest = storage.playing(obj), storage.playing_manifest(obj)
        done = states.frames_on_disk(bake, manifest) & set(frames) if bake and manifest else done
    first, last = simulation.frame_range(obj)
    return {TO_BAKE: range(first, last + 1), state: done}


def _shown_for(context: bpy.types.Context) -> tuple[int, int]:
    return context.scene.session_uid, context.object.session_uid if context.object else 0


def _has_line(space: bpy.types.SpaceDopeSheetEditor) -> bool:
    return space.mode == "TIMELINE" and space.show_cache


def _refresh() -> float | None:
    """Find the spans again, as a timer. Return the seconds until the next time, if any."""
    global _spans, _batches, _found_for
    areas = [area for area in events.areas("DOPESHEET_EDITOR") if _has_line(area.spaces.active)]
    if not areas:
        _found_for = None
        return None
    before, _found_for = (_spans, _found_for), _shown_for(bpy.context)
    _spans = spans(bpy.context)
    if (_spans, _found_for) != before:
        _batches = None
        for region in (r for area in areas for r in area.regions if r.type == "WINDOW"):
            region.tag_redraw()
    return _PAUSE if baking.running else None


@handlers.persistent
def _changed(*_: Any) -> None:
    """Refresh once the artist's edits pause. A running bake has the timer going already."""
    if bpy.app.is_job_running("RENDER"):  # It calls from a thread of its own.
        return
    if not baking.running:
        events.stop_timers(_refresh)
    events.start_timer(_refresh, first_interval=_PAUSE, persistent=True)


def _batch(state: str, shader: gpu.types.GPUShader) -> gpu.types.GPUBatch:
    """Return the rectangles of one state, in frames across and in pixels up from the ruler."""
    corners = []
    for span in (span for span in _spans if span.state == state):
        left, right, top = span.first - 0.5, span.last + 0.5, -1 - span.line * _PITCH
        a, b, c, d = ((x, y) for x in (left, right) for y in (top, top - _HEIGHT))
        corners += [a, b, c, c, b, d]
    return batch_for_shader(shader, "TRIS", {"pos": corners})


def _draw() -> None:
    global _batches
    context = bpy.context
    if not _has_line(context.space_data):
        return
    if _found_for != _shown_for(context):
        if context.window == context.window_manager.windows[0] or _found_for is None:
            events.start_timer(_refresh, persistent=True)
        return
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    if _batches is None:
        used = [state for state in COLOURS if any(span.state == state for span in _spans)]
        _batches = [(state, _batch(state, shader)) for state in used]
    region, scale = context.region, context.preferences.system.ui_scale
    left, right = (region.view2d.region_to_view(x, 0)[0] for x in (0, region.width))
    with gpu.matrix.push_pop():
        gpu.matrix.translate((0, region.height - _RULER * scale))
        gpu.matrix.scale((region.width / (right - left), scale))
        gpu.matrix.translate((-left, 0))
        gpu.state.blend_set("ALPHA")
        for state, batch in _batches:
            shader.uniform_float("color", COLOURS[state])
            batch.draw(shader)
        gpu.state.blend_set("NONE")


_HANDLERS = [(name, _changed) for name in ("depsgraph_update_post", "undo_post", "load_post")]


def register() -> None:
    global _handle
    if bpy.app.background:
        return
    _handle = bpy.types.SpaceDopeSheetEditor.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL")
    events.add_handlers(_HANDLERS)
    status_cache.on_refresh.append(_changed)


def unregister() -> None:
    global _handle, _batches, _found_for
    if _handle is None:
        return
    bpy.types.SpaceDopeSheetEditor.draw_handler_remove(_handle, "WINDOW")
    _handle = _batches = _found_for = None
    events.remove_handlers(_HANDLERS)
    status_cache.on_refresh.remove(_changed)
    events.stop_timers(_refresh)
    events.redraw("DOPESHEET_EDITOR")
