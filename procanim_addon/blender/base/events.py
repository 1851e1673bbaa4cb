"""Blender's timers, handlers and redrawing."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import bpy

Timer = Callable[[], float | None]
#: Pairs of the name of a list in `bpy.app.handlers` and a handler.
Handlers = Iterable[tuple[str, Callable[..., None]]]


def start_timer(timer: Timer, **options: Any) -> None:
    """Register a timer, unless it is already running."""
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
    """Return the areas of all windows, or only those of one type."""
    screens = (window.screen for window in bpy.context.window_manager.windows)
    return [area for screen in screens for area in screen.areas if kind in (None, area.type)]


def redraw(kind: str | None = None) -> None:
    for area in areas(kind):
        area.tag_redraw()
