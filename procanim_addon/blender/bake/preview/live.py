"""Which simulations have Live on, and the timer that keeps their previews in step.

Nothing of it is saved: a file always holds the full bake.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import bpy
from bpy.app import handlers

from ....core.base.errors import InputError, ProcAnimError
from ...base import events
from ...scene import simulation
from .. import storage
from .session import Session

BUSY_SECONDS, _IDLE_SECONDS = 0.005, 0.02

#: By the object's session_uid.
sessions: dict[int, Session] = {}
_drawn: object = None
_objects = 0


def start(obj: bpy.types.Object) -> None:
    simulation.require_editable(obj)
    if not simulation.kind_of(obj).result.frame_by_frame:
        raise InputError("character motion is planned as a whole and has no preview. Bake it.")
    if obj.session_uid in sessions:
        return
    sessions[obj.session_uid] = Session(obj)
    if len(sessions) == 1:
        handlers.depsgraph_update_post.append(_touch)
        bpy.app.timers.register(_tick, persistent=True)


def stop(uid: int, relink: bool = True) -> None:
    if session := sessions.pop(uid, None):
        session.close(_object(uid) if relink else None)
        if relink:
            _relink_others()
        if not sessions:
            handlers.depsgraph_update_post.remove(_touch)
            events.stop_timers(_tick)


def stop_all(relink: bool = True) -> None:
    """Without `relink` it leaves Blender's data alone, for when that is going away."""
    for uid in list(sessions):
        stop(uid, relink)


@contextmanager
def withdrawn() -> Iterator[None]:
    """Inside, every object plays its full bake."""
    showing = [session for uid, session in sessions.items() if uid in storage.previews]
    for session in showing:
        session.withdraw(_object(session.uid))
    if showing:
        _relink_others()
    try:
        yield
    finally:
        for session in showing:
            if obj := _object(session.uid):
                session.show(obj)


def _relink_others() -> None:
    """A duplicate of a live object is born playing its preview, which will soon be deleted."""
    for obj in simulation.all_simulations():
        if obj.session_uid not in storage.previews:
            with suppress(ProcAnimError):
                storage.relink(obj)


def poll() -> bool:
    """Do what is due. True while some frame on screen is still to come."""
    global _objects
    if sessions and _objects != len(bpy.data.objects):
        _relink_others()
        _objects = len(bpy.data.objects)
    waiting = False
    for uid, session in list(sessions.items()):
        obj = _object(uid)
        if obj is None or not obj.users_collection or not simulation.is_simulation(obj):
            stop(uid)
        else:
            session.poll(obj)
            waiting |= session.is_waiting(obj)
    return waiting


def wait() -> None:
    """What the timer does, for a script. Raises what kept a preview from being made."""
    _touch()
    while poll():
        time.sleep(BUSY_SECONDS)
    for session in sessions.values():
        if session.error:
            raise ProcAnimError(session.error)


def _object(uid: int) -> bpy.types.Object | None:
    return simulation.by_uid(bpy.data.objects, uid)


@handlers.persistent
def _touch(*_: Any) -> None:
    for session in sessions.values():
        session.touched = True


def _tick() -> float | None:
    global _drawn
    # Changing data while Blender's own render reads it is a known way to crash.
    waiting = not bpy.app.is_job_running("RENDER") and poll()
    now = [(s.shown, s.behind, s.compiling, s.error) for s in sessions.values()]
    if now != _drawn:
        _drawn = now
        events.redraw("VIEW_3D")
    if not sessions:
        return None
    return BUSY_SECONDS if waiting else _IDLE_SECONDS
