"""Blender's timers, handlers and redrawing."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import bpy

Timer = Callable[[], float | None]
#: Each with the name of its list in `bpy.app.handlers`.
Handlers = Iterable[tuple[str, Callable[..., None]]]


def start_timer(timer: Timer, **options: Any) -> None:
    """One that is running goes on as it is."""
    if not bpy.app.timers.is_registered(timer):
        bpy.app.timers.register(timer, **options)


def stop_timers(*timers: Timer) -> None:
    for timer in filter(bpy.app.timers.is_registered, timers):
        bpy.app.timers.unregister(timer)


def add_handlers(handlers: Handlers) -> None:
    for name, handler in handlers:
        getattr(bpy.app.handlers, name).append(handler)


def remove_handlers(handlers: Handlers) -> None:
    for name, handler in handlers:
        getattr(bpy.app.handlers, name).remove(handler)


def areas(kind: str | None = None) -> list[bpy.types.Area]:
    """Those of all windows, of one type or of any."""
    screens = (window.screen for window in bpy.context.window_manager.windows)
    return [area for screen in screens for area in screen.areas if kind in (None, area.type)]


def redraw(kind: str | None = None) -> None:
    for area in areas(kind):
        area.tag_redraw()
