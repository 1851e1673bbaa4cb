"""The one timer that polls background work (`Run`) in a window."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import bpy

from ...core.base.errors import ProcAnimError
from ...core.runtime.runs import Run
from . import events

#: Called when a run ends, with its error if it failed. The run is stopped after that.
OnEnd = Callable[[ProcAnimError | None], None]

#: The limits of the seconds of work that one poll may do.
_MIN_BUDGET, _MAX_BUDGET = 0.05, 0.25
#: The pause before a run that is `ready` is polled again, in which Blender handles its events.
_READY_SECONDS = 0.01


@dataclass
class _Watch:
    on_end: OnEnd
    due_at: float = 0.0
    polled_at: float = 0.0
    drawn: str = ""  # The progress that the sidebar was last redrawn for.


_watched: dict[Run, _Watch] = {}


def watch(run: Run, on_end: OnEnd = lambda _: None) -> None:
    """Poll a run until it ends, even after another file is opened."""
    _watched[run] = _Watch(on_end)
    events.start_timer(tick, persistent=True)


def runs() -> list[Run]:
    """Return the runs that are being polled."""
    return list(_watched)


def forget(*forgotten: Run) -> None:
    """Stop polling these runs, without calling their `on_end` or stopping them."""
    for run in forgotten:
        _watched.pop(run, None)
    if not _watched:
        events.stop_timers(tick)


def stop_those_using_file() -> None:
    """Stop the runs that work on the open file, because it is closing."""
    for run in runs():
        if run.uses_open_file:
            run.stop()


def tick() -> float | None:
    """Poll the runs that are due. Return the seconds until the next tick, or None when done."""
    began = time.monotonic()  # Blender counts the pause from here too.
    is_rendering = bpy.app.is_job_running("RENDER")
    for run, state in list(_watched.items()):
        if run not in _watched:  # An earlier one has ended it.
            continue
        if run.uses_open_file and is_rendering:
            state.due_at = began + run.interval
        elif began >= state.due_at:
            _poll(run, state, began)
    if not _watched:
        return None
    return max(min(state.due_at for state in _watched.values()) - began, 0.0)


def _poll(run: Run, state: _Watch, began: float) -> None:
    # Sampling makes Blender redraw the scene. The longer that takes, the more each poll does.
    away = time.monotonic() - state.polled_at
    failure = None
    try:
        if run.poll(min(max(3 * away, _MIN_BUDGET), _MAX_BUDGET)):
            state.polled_at = time.monotonic()
            state.due_at = began + (
                min(_READY_SECONDS, run.interval) if run.ready else run.interval
            )
            now = run.progress()
            if (text := f"{now.name}: {now}") != state.drawn:
                state.drawn = text
                redraw_sidebar()
            return
    except ProcAnimError as error:
        failure = error
    except Exception as error:  # Blender would drop the timer, and with it all other runs.
        traceback.print_exc()
        failure = ProcAnimError(f"ProcAnim failed ({type(error).__name__}: {error}). Try again.")
    _end(run, state, failure)


def _end(run: Run, state: _Watch, failure: ProcAnimError | None) -> None:
    _watched.pop(run, None)
    try:
        try:
            state.on_end(failure)
        finally:
            run.stop()
    except Exception:
        traceback.print_exc()
    redraw_sidebar()


def redraw_sidebar() -> None:
    for area in events.areas("VIEW_3D"):
        for region in area.regions:
            if region.type == "UI":
                region.tag_redraw()
