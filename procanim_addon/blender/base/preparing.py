"""Compiles the solvers in the background of a window, whenever it has no other work."""

from __future__ import annotations

import os
from dataclasses import dataclass

import bpy

from ...core.base.errors import ProcAnimError
from ...core.base.progress import say
from ...core.runtime.compiling.preparation import Preparation, Record
from . import events, preferences, run_timer, user_folders

#: At 0, it turns preparing off whatever the preferences say.
VARIABLE = "PROCANIM_PREPARE"
#: How often it looks whether the work that it gave way to is over.
_PAUSED_SECONDS = 2.0


@dataclass
class _State:
    record: Record
    run: Preparation | None = None
    percent: int = 0


_state: _State | None = None


def register() -> None:
    if not bpy.app.background and preferences.prepares() and os.environ.get(VARIABLE) != "0":
        events.start_timer(tick, first_interval=0.1, persistent=True)


def unregister() -> None:
    events.stop_timers(tick)
    _end()


def percent() -> int | None:
    """Return how far it has come, or None while this Blender is not preparing."""
    return _state.percent if _state and _state.run else None


def give_way() -> None:
    """End the compilers, for a bake that would wait for them. What they have saved stays."""
    if _state and _state.run:
        _state.run.stop()
        _state.run = None
        _state.record.lock.release()


def tick() -> float | None:
    """Start, poll or pause the compilers. Return the seconds until the next tick, or None."""
    global _state
    shown = percent()
    try:
        _state = _state or _State(Record(user_folders.kernels()))
        pause = _advance(_state)
    except (ProcAnimError, OSError) as error:  # No work is lost, so the console will do.
        say(f"ProcAnim: each solver will be compiled when it is first used, because: {error}")
        pause = None
    if pause is None:
        _end()
    if percent() != shown:
        run_timer.redraw_sidebar()
    return pause


def _advance(state: _State) -> float | None:
    if state.record.is_done():
        return None
    if run_timer.runs() or bpy.app.is_job_running("RENDER"):
        give_way()
        return _PAUSED_SECONDS
    if state.run is None:
        state.record.make_folder()
        if not state.record.lock.acquire():  # Another Blender is at it, but may be closed.
            return _PAUSED_SECONDS
        state.run = Preparation(user_folders.kernels(), background=True)
    if not state.run.poll():
        return None
    state.percent = max(state.percent, state.run.progress().done)
    return state.run.interval


def _end() -> None:
    global _state
    give_way()
    if _state:
        _state.record.lock.release()
    _state = None
