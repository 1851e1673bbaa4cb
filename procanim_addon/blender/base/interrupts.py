"""Renders so that Ctrl-C stops it, and on no more threads than there are cores to be had."""

from __future__ import annotations

import signal
from contextlib import ExitStack
from typing import Any

import bpy

from ...core.base import resources


def render(**options: Any) -> None:
    """Call `bpy.ops.render.render`, and raise KeyboardInterrupt afterwards if it was interrupted.

    Otherwise that error would be raised inside Cycles' Python, where Blender swallows it.
    """
    caught = []

    def note(number: int, _: object) -> None:
        caught.append(number)
        signal.signal(number, signal.SIG_DFL)  # A second one does not wait for the frame.

    with ExitStack() as cleanup:
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) is signal.default_int_handler:
                cleanup.callback(signal.signal, number, signal.signal(number, note))
        scene = bpy.data.scenes[options["scene"]] if "scene" in options else bpy.context.scene
        _limit_threads(scene.render, cleanup)
        result = bpy.ops.render.render(**options)
    if caught or "FINISHED" not in result:
        raise KeyboardInterrupt


def _limit_threads(settings: bpy.types.RenderSettings, cleanup: ExitStack) -> None:
    """Blender's Auto-Detect counts the machine's cores, whatever a container allows."""
    if settings.threads_mode == "AUTO" and settings.threads > (cores := resources.cores()):
        cleanup.callback(setattr, settings, "threads_mode", "AUTO")
        settings.threads_mode = "FIXED"
        cleanup.callback(setattr, settings, "threads", settings.threads)
        settings.threads = cores
