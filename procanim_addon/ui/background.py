"""The background work that a panel has started, with its progress and its outcome."""

from __future__ import annotations

import atexit
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import bpy
from bpy.props import StringProperty

from ..blender.base import run_timer
from ..core.base.errors import ProcAnimError
from ..core.runtime.runs import Run
from ..core.runtime.tasks import Task, TaskRun
from .base import Operator, declare, paragraph

#: Is given a run's result, and returns what the panel then says.
OnResult = Callable[[Any], str]


class Outcome(NamedTuple):
    text: str
    failed: bool


#: Both by the panel's key.
runs: dict[str, Run] = {}
outcomes: dict[str, Outcome] = {}


def watch(
    key: str, run: Run, on_result: OnResult, if_cancelled: str = "Cancelled. Finished work is kept."
) -> None:
    """Poll a panel's run, and keep its outcome. `on_result` may start the panel's next run."""

    def on_end(error: ProcAnimError | None) -> None:
        del runs[key]
        try:
            if error:
                raise error
            text = if_cancelled if run.cancelled else on_result(run.result)
        except ProcAnimError as failure:
            outcomes[key] = Outcome(str(failure), True)
        else:
            if lines := list(filter(None, [text, *run.notes])):
                outcomes[key] = Outcome("\n".join(lines), False)

    runs[key] = run
    outcomes.pop(key, None)
    run_timer.watch(run, on_end)


def start(key: str, task: Task, cleanup: ExitStack, on_result: OnResult) -> None:
    """Start a task in a second Blender, and `watch` it. The run takes over `cleanup`."""
    watch(key, TaskRun(task, bpy.app.binary_path, cleanup), on_result)


def cancel(key: str) -> None:
    if key in runs:
        runs[key].cancel()


def stop(key: str) -> None:
    """End a panel's run at once, with no outcome."""
    if run := runs.pop(key, None):
        run_timer.forget(run)
        run.stop()


def draw(layout: bpy.types.UILayout, context: bpy.types.Context, key: str, operator: str) -> None:
    """Draw the button that starts a panel's work, or else its progress; and its last outcome."""
    row = layout.row(align=True)
    row.scale_y = 1.5
    if key in runs:
        now = runs[key].progress()
        row.label(text=f"{now.name}: {now}", icon="TIME")
        row.operator("procanim.cancel_task", text="", icon="X").key = key
    else:
        row.operator(operator)
    if key in outcomes:
        paragraph(layout, context, *outcomes[key])


@declare(key=StringProperty(options={"HIDDEN"}))
class PROCANIM_OT_cancel_task(Operator, bpy.types.Operator):
    """Cancel. Finished work is kept and will not be done again"""

    bl_idname = "procanim.cancel_task"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        cancel(self.key)


def register() -> None:
    atexit.register(unregister)  # Else quitting would leave the copy of the file behind.


def unregister() -> None:
    atexit.unregister(unregister)
    for key in list(runs):
        stop(key)
    outcomes.clear()


CLASSES = (PROCANIM_OT_cancel_task,)
