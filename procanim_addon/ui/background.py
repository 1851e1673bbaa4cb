"""Errands that a panel has going in a second Blender, with their progress and their outcome."""

from __future__ import annotations

import atexit
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.props import StringProperty

from ..blender.base import events
from ..core.base.errors import ProcAnimError
from ..core.runtime.tasks import Errand, ErrandRun
from .base import Operator, declare, paragraph
from .simulation import running


@dataclass
class _Going:
    run: ErrandRun
    cleanup: ExitStack
    finished: Callable[[Any], str]


#: Both by the panel's key. An outcome is a text, and whether that is an error.
going: dict[str, _Going] = {}
outcomes: dict[str, tuple[str, bool]] = {}


def start(key: str, errand: Errand, cleanup: ExitStack, finished: Callable[[Any], str]) -> None:
    """`cleanup` is taken over. `finished` gets the result, and returns what the panel then says."""
    run = ErrandRun(errand, bpy.app.binary_path)
    cleanup.callback(run.stop)
    going[key] = _Going(run, cleanup.pop_all(), finished)
    outcomes.pop(key, None)
    events.start_timer(_tick, persistent=True)


def draw(layout: bpy.types.UILayout, context: bpy.types.Context, key: str, operator: str) -> None:
    """The button that starts it, or its progress; and how it last ended."""
    row = layout.row(align=True)
    row.scale_y = 1.5
    if key in going:
        now = going[key].run.progress()
        row.label(text=f"{now.name}: {now}", icon="TIME")
        row.operator("procanim.cancel_errand", text="", icon="X").key = key
    else:
        row.operator(operator)
    if key in outcomes:
        paragraph(layout, context, *outcomes[key])


def _poll(key: str) -> None:
    errand = going[key]
    try:
        if errand.run.poll():
            return
        said = "Cancelled. Finished work is kept." if errand.run.cancelled else ""
        notes = errand.run.notes()
        outcomes[key] = " ".join([said or errand.finished(errand.run.result), *notes]), False
    except ProcAnimError as error:
        outcomes[key] = str(error), True
    going.pop(key).cleanup.close()


def _tick() -> float | None:
    for key in list(going):
        _poll(key)
    running.redraw()
    return 0.5 if going else None


@declare(key=StringProperty(options={"HIDDEN"}))
class PROCANIM_OT_cancel_errand(Operator, bpy.types.Operator):
    """Stop. Finished work is kept, and is not done again next time"""

    bl_idname = "procanim.cancel_errand"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        if self.key in going:
            going[self.key].run.cancel()


def register() -> None:
    atexit.register(unregister)  # Else quitting would leave the copy of the file behind.


def unregister() -> None:
    atexit.unregister(unregister)
    events.stop_timers(_tick)
    while going:
        going.popitem()[1].cleanup.close()
    outcomes.clear()


CLASSES = (PROCANIM_OT_cancel_errand,)
