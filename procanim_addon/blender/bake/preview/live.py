"""Which simulations have Live on, and the polling that keeps their previews in step.

Nothing of it is saved: a file always holds the full bake.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import bpy
from bpy.app import handlers

from ....core.base.errors import InputError, ProcAnimError
from ....core.base.progress import Progress
from ....core.runtime.runs import Run, run_to_end
from ...base import events, run_timer
from ...scene import simulation
from .. import groups, storage
from .session import Session

BUSY_SECONDS, _IDLE_SECONDS = 0.005, 0.02


class _Previews(Run):
    """Polls all sessions: while there are any, or with `until_shown` until none is waited for."""

    uses_open_file = True

    def __init__(self, until_shown: bool = False) -> None:
        self._until_shown = until_shown
        self._drawn: object = None

    def poll(self, seconds: float = 0.05) -> bool:
        waiting = poll()
        self.interval = BUSY_SECONDS if waiting else _IDLE_SECONDS
        now = [(s.shown, s.behind, s.compiled, s.error) for s in sessions.values()]
        if now != self._drawn:
            self._drawn = now
            events.redraw("VIEW_3D")
        return waiting if self._until_shown else bool(sessions)

    def progress(self) -> Progress:
        return Progress("Live", "previewing", 0, 1)

    def cancel(self) -> None:
        self.cancelled = True
        stop_all()

    def stop(self) -> None:
        """Do nothing: a session lasts until Live is turned off, whoever polls it."""


#: By the object's session_uid.
sessions: dict[int, Session] = {}
_in_window = _Previews()
_objects = 0


def session_of(obj: bpy.types.Object) -> Session | None:
    """Return the session that previews an object: its own, or that of one in its group."""
    if obj.session_uid in sessions or not sessions:
        return sessions.get(obj.session_uid)
    return next(filter(None, (sessions.get(o.session_uid) for o in groups.partners(obj))), None)


def start(obj: bpy.types.Object) -> None:
    """Turn Live on for a simulation, and so for all that it is solved with."""
    simulation.require_editable(obj)
    if not simulation.kind_of(obj).result.frame_by_frame:
        raise InputError("all its frames are solved at once, so it has no preview. Bake it.")
    if session_of(obj):
        return
    sessions[obj.session_uid] = Session(obj)
    if len(sessions) == 1:
        handlers.depsgraph_update_post.append(_touch)
    run_timer.watch(_in_window, _on_end)


def stop(uid: int, relink: bool = True) -> None:
    if session := sessions.pop(uid, None):
        session.close(relink)
        if relink:
            _relink_others()
        if not sessions:
            handlers.depsgraph_update_post.remove(_touch)
            run_timer.forget(_in_window)


def stop_all(relink: bool = True) -> None:
    """Turn Live off everywhere.

    Without `relink` Blender's data, which may be going, is untouched.
    """
    for uid in list(sessions):
        stop(uid, relink)


@contextmanager
def withdrawn() -> Iterator[None]:
    """Make every object play its full bake while inside."""
    showing = [session for uid, session in sessions.items() if uid in storage.previews]
    for session in showing:
        session.withdraw()
    if showing:
        _relink_others()
    try:
        yield
    finally:
        for session in showing:
            session.show()


def _relink_others() -> None:
    """Relink objects that are not live.

    A duplicate starts out playing the preview of its original.
    """
    for obj in simulation.all_simulations():
        if obj.session_uid not in storage.previews:
            with suppress(ProcAnimError):
                storage.relink(obj)


def poll() -> bool:
    """Poll every session. Return True while some frame on screen is still to come."""
    global _objects
    if sessions and _objects != len(bpy.data.objects):
        _relink_others()
        _objects = len(bpy.data.objects)
    waiting, previewed = False, set[int]()
    for uid, session in list(sessions.items()):
        obj = _object(uid)
        is_covered = uid in previewed  # It has joined a group that has Live on already.
        if is_covered or not (obj and obj.users_collection and simulation.is_simulation(obj)):
            stop(uid)
        else:
            session.poll(obj)
            previewed.update(session.members)
            waiting |= session.is_waiting(obj)
    return waiting


def wait() -> None:
    """Block until every preview is on screen. Raise the error that kept one from being made."""
    _touch()
    run_to_end(_Previews(until_shown=True))
    for session in sessions.values():
        if session.error:
            raise ProcAnimError(session.error)


def _object(uid: int) -> bpy.types.Object | None:
    return simulation.by_uid(bpy.data.objects, uid)


@handlers.persistent
def _touch(*_: Any) -> None:
    for session in sessions.values():
        session.touched = True


def _on_end(error: ProcAnimError | None) -> None:
    """Show an unexpected failure in every session, since none is polled any more."""
    for session in sessions.values():
        session.error = str(error)
