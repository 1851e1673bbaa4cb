"""Lets Ctrl-C stop a render."""

from __future__ import annotations

import signal
from contextlib import ExitStack
from typing import Any

import bpy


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
        result = bpy.ops.render.render(**options)
    if caught or "FINISHED" not in result:
        raise KeyboardInterrupt
