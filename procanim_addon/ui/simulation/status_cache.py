"""Caches the slow queries that panels make, since panels redraw on every frame played."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import bpy
from bpy.app import handlers

from ... import api
from ...blender.base import events, run_timer

Answer = TypeVar("Answer")

_LIFETIME_SECONDS = 1.0
#: An answer that takes longer than `_SLOW`, as with a large mesh, is kept until the artist's edits
#: pause for `_PAUSE`. Both are in seconds.
_SLOW, _PAUSE = 0.03, 0.3


class _Entry(NamedTuple):
    answer: Any
    expires_at: float
    seconds_taken: float


#: By query and the object's session_uid.
_entries: dict[tuple[object, int], _Entry] = {}
#: Called by `refresh`, for what shows answers outside the sidebar.
on_refresh: list[Callable[[], None]] = []


def status(obj: bpy.types.Object) -> api.Status:
    return cached(api.status, obj)


def cached(query: Callable[[bpy.types.Object], Answer], obj: bpy.types.Object) -> Answer:
    """Return `query(obj)`, cached until it expires or something changes."""
    key = query, obj.session_uid
    entry = _entries.get(key)
    if entry is None or time.monotonic() > entry.expires_at:
        began = time.monotonic()
        answer = query(obj)
        took = time.monotonic() - began
        entry = _entries[key] = _Entry(answer, began + max(_LIFETIME_SECONDS, 30 * took), took)
    return entry.answer


def refresh() -> None:
    """Forget all answers, and redraw the sidebar."""
    _entries.clear()
    run_timer.redraw_sidebar()
    for listener in on_refresh:
        listener()


@handlers.persistent
def _after_change(*_: Any) -> None:
    for key in [key for key, entry in _entries.items() if entry.seconds_taken < _SLOW]:
        del _entries[key]
    events.stop_timers(refresh)
    if _entries:
        bpy.app.timers.register(refresh, first_interval=_PAUSE)


@handlers.persistent
def _after_load(*_: Any) -> None:
    _entries.clear()


_HANDLERS = (
    ("depsgraph_update_post", _after_change),
    ("save_post", _after_change),
    ("load_post", _after_load),
)


def register() -> None:
    events.add_handlers(_HANDLERS)


def unregister() -> None:
    events.remove_handlers(_HANDLERS)
    events.stop_timers(refresh)
    _entries.clear()
